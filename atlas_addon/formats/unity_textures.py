"""Unity imports every image as sRGB color, unless a .meta file beside it says otherwise."""

import shutil
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from ..core.atlas.placing import PageImage
from ..core.ndarrays import power_of_two_above
from ..core.target import Target
from .staged_files import StagedFiles, digest_of

_USUAL_SIZE_LIMIT = 2048


def stage_import_settings(names: Mapping[PageImage, Path], target: Target, pending: StagedFiles) -> None:
    """For images that are staged. A .meta that is there already stays: scenes refer to its guid."""
    for image, name in names.items():
        if image.is_wired and target.format == "GLTF":  # The model itself says how to read these.
            continue
        meta = name.with_name(f"{name.name}.meta")
        if (pending.folder / meta).is_file():
            shutil.copyfile(pending.folder / meta, pending.stage(meta))
        else:
            guid = sha256(f"{name.name} {digest_of(pending.stage(name))}".encode()).hexdigest()[:32]
            pending.stage(meta).write_bytes(_meta(image, guid).encode())


def _meta(image: PageImage, guid: str) -> str:
    size_limit = max(_USUAL_SIZE_LIMIT, power_of_two_above(max(image.width, image.height)))
    is_crisp = any(spec.interpolation == "Closest" for spec in image.specs.values())
    return f"""\
fileFormatVersion: 2
guid: {guid}
TextureImporter:
  serializedVersion: 11
  mipmaps:
    enableMipMap: 1
    sRGBTexture: {int(image.encoding.is_srgb)}
  maxTextureSize: {size_limit}
  textureSettings:
    serializedVersion: 2
    filterMode: {0 if is_crisp else 1}
  alphaUsage: 1
  textureType: {int(image.encoding.is_normal)}
  textureShape: 1
  platformSettings:
  - serializedVersion: 3
    buildTarget: DefaultTexturePlatform
    maxTextureSize: {size_limit}
    textureFormat: -1
    textureCompression: 1
"""
