"""A document's textures as samplers over pictures."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from ....core.cost import ImageCost
from ....core.errors import CannotMergeError, UnreadableImageError
from ....core.images.pictures import RENDER_LAYER, Affine, Picture, Sampler, SourceFile
from ....core.names import first_free
from ..document import Bytes, Document, Json

TRANSFORM = "KHR_texture_transform"
NEAREST, LINEAR, TRILINEAR, CLAMP = 9728, 9729, 9987, 33071
_WRAPS = {CLAMP: "EXTEND", 33648: "MIRROR"}
_FLIP_V = np.array([[1.0, 0, 0], [0, -1, 1], [0, 0, 1]])
_SIGNATURES = {
    (0, b"\x89PNG"): "png", (0, b"\xff\xd8"): "jpeg", (8, b"WEBP"): "webp", (0, b"\xabKTX 20"): "ktx2",
    (4, b"ftypavi"): "avif", (0, b"DDS "): "vnd-ms.dds", (0, b"BM"): "bmp", (0, b"GIF8"): "gif",
}  # fmt: skip

# From a file's bytes, its name, and whether it holds sRGB colors.
Decoder = Callable[[Bytes, str, bool], Picture]


def mime_type(data: Bytes) -> str | None:
    kinds = (kind for (start, mark), kind in _SIGNATURES.items() if data[start : start + len(mark)] == mark)
    return next((f"image/{kind}" for kind in kinds), None)


def suffix_of(data: Bytes) -> str:
    return "." + (mime_type(data) or "bin").replace(".", "/").rpartition("/")[2].replace("jpeg", "jpg")


def layer_name(number: int) -> str:
    return f"TEXCOORD_{number}" if number else RENDER_LAYER


class Pictures:
    """Opens each image once, also where several documents have it."""

    def __init__(self, decode: Decoder) -> None:
        self._decode = decode
        self._by_content: dict[tuple[bytes, bool], Picture] = {}
        self._by_index: dict[tuple[Document, int, bool], Picture] = {}
        self._names: set[str] = set()

    def get(self, document: Document, index: int, is_srgb: bool) -> Picture:
        if (document, index, is_srgb) not in self._by_index:
            image = document.json["images"][index]
            uri = image.get("uri", "data:")
            name = str(image.get("name") or f"Image_{index}") if uri.startswith("data:") else unquote(uri)
            if not (data := document.image_bytes(image)):
                raise UnreadableImageError(name)
            content = hashlib.sha1(data).digest(), is_srgb
            if content not in self._by_content:
                self._by_content[content] = self._opened(data, name, is_srgb, content[0])
            self._by_index[document, index, is_srgb] = self._by_content[content]
        return self._by_index[document, index, is_srgb]

    def _opened(self, data: Bytes, name: str, is_srgb: bool, digest: bytes) -> Picture:
        # Planning tells files apart by their names.
        twin = self._by_content.get((digest, not is_srgb))
        self._names.add(name := twin.name if twin else first_free(name, self._names.__contains__))
        file = SourceFile((mime_type(data) or "").removeprefix("image/").upper(), len(data))
        return replace(self._decode(data, name, is_srgb), file=file)


class Textures:
    def __init__(self, document: Document, pictures: Pictures) -> None:
        self._document, self._pictures = document, pictures

    def _source(self, index: int) -> int:
        texture = self._document.json["textures"][index]
        holders = (texture, *texture.get("extensions", {}).values())
        if (source := next((holder["source"] for holder in holders if "source" in holder), None)) is None:
            raise CannotMergeError(f"Its texture {index} has no image", "Give it one")
        return int(source)

    def settings(self, info: Json) -> Json:
        """The texture's glTF sampler."""
        texture = self._document.json["textures"][info["index"]]
        return self._document.all("samplers")[texture["sampler"]] if texture.get("sampler", -1) >= 0 else {}

    def sampler(self, info: Json, is_srgb: bool) -> Sampler:
        settings, extensions = self.settings(info), info.get("extensions", {})
        others = self._document.json["textures"][info["index"]].get("extensions", {})
        unknown = [name for name in extensions if name != TRANSFORM]
        if unknown := unknown + [name for name, extension in others.items() if "source" not in extension]:
            raise unknown_extension(f"Its texture has {unknown[0]}")
        transform = extensions.get(TRANSFORM, {})
        picture = self._pictures.get(self._document, self._source(info["index"]), is_srgb)
        layer = layer_name(int(transform.get("texCoord", info.get("texCoord", 0))))
        wraps = _WRAPS.get(settings.get("wrapS", 0), "REPEAT"), _WRAPS.get(settings.get("wrapT", 0), "REPEAT")
        interpolation = "Closest" if settings.get("magFilter") == NEAREST else "Linear"
        return Sampler(picture, layer, _matrix(transform), wraps, interpolation)

    def costs(self, indices: list[tuple[int, bool]]) -> list[ImageCost]:
        """Of these textures, each with whether it is read as sRGB."""
        found = []
        for index, is_srgb in indices:
            with suppress(CannotMergeError):
                picture = self._pictures.get(self._document, self._source(index), is_srgb)
                found.append(ImageCost.of(picture)._replace(bits=8))
        return found


def unknown_extension(fault: str) -> CannotMergeError:
    return CannotMergeError(f"{fault}, which Atlas does not know", "Merge before that extension is added")


def _matrix(transform: Json) -> Affine:
    """In Atlas V points up, and in glTF down."""
    (x, y), (across, down) = transform.get("offset", (0, 0)), transform.get("scale", (1, 1))
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    matrix = np.array([[cos * across, sin * down, x], [-sin * across, cos * down, y], [0, 0, 1]], float)
    flipped = (_FLIP_V @ matrix @ _FLIP_V)[:2].ravel()
    # A quarter turn is stored as a rounded number of radians.
    a, b, c, d, e, f = np.where(np.abs(flipped) < 1e-7, 0.0, flipped).tolist()
    return a, b, c, d, e, f
