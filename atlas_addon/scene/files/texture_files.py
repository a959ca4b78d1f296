"""FBX and OBJ only name their images, so those of materials that were not merged must lie beside the output too."""

import shutil
from pathlib import Path

from ...core.names import safe_stem
from ...formats.side_files import TEXTURES
from ...formats.staged_files import StagedFiles
from ..blender_types import Image
from .blender_io import written_whole


class TextureFiles:
    """Stages each image once. The paths that it returns start at the model's folder."""

    def __init__(self, pending: StagedFiles, model: Path) -> None:
        self.model, self._pending = model, pending
        self._copies: dict[Path, Path] = {}

    def copy_of_file(self, source: Path) -> Path:
        if (source := source.resolve()) not in self._copies:
            self._copies[source] = self._free_name(source.stem, source.suffix)
            shutil.copyfile(source, self._pending.stage(self._copies[source]))
        return self._copies[source]

    def copy_of_image(self, image: Image) -> Path | None:
        """The image then reads the copy. None if its file is missing."""
        source, staging = Path(image.filepath_from_user()), self._pending.staging
        if source.is_relative_to(staging):
            return source.relative_to(staging)
        if image.packed_file or image.source == "GENERATED":
            is_jpeg = image.packed_file and image.packed_file.data[:2] == b"\xff\xd8"
            name = self._free_name(source.stem or image.name, source.suffix or (".jpg" if is_jpeg else ".png"))
            self._save(image, self._pending.stage(name))
        elif source.is_file():
            name = self.copy_of_file(source)
        else:
            return None
        image.filepath_raw = str(staging / name)
        return name

    def _free_name(self, stem: str, suffix: str) -> Path:
        return self._pending.free_name(TEXTURES / f"{safe_stem(f'{self.model.stem}_{stem}')}{suffix}")

    def _save(self, image: Image, path: Path) -> None:
        if image.packed_file:
            path.write_bytes(image.packed_file.data)
        else:
            with written_whole(self.model, path):
                image.save(filepath=str(path))
