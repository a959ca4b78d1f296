"""Where an array goes, and whether what an earlier build left there is this one's to replace."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import AtlasError
from ..core.texture_arrays.catalog import TextureArray
from ..core.texture_arrays.report import ArrayReport, array_report
from ..core.texture_arrays.settings import ArraySettings
from ..formats.real_paths import is_same_file
from ..formats.staged_files import Receipt, StagedFiles
from ..formats.texture_arrays.files import file_names, sheet_name, write_array, write_godot_materials
from ..formats.texture_arrays.manifest import manifest_text, read_manifest
from ..formats.texture_arrays.owner import Owner, owner_in
from ..scene.compat import blender
from .progress import Steps, within


class ArrayOutput:
    """The files that start with one prefix."""

    def __init__(self, prefix: Path, settings: ArraySettings, sources: Iterable[Path], overwrite: bool = False) -> None:
        self.prefix, self.path = prefix.name, prefix.with_name(f"{prefix.name}.json")
        self.earlier, self.receipt = read_manifest(self.path), Receipt(self.path)
        self.settings = self.earlier.applied_to(settings)
        self._unchanged = self.receipt.unchanged()
        self.pending = StagedFiles(prefix.parent, self._unchanged | {self.path}, overwrite)
        self._earlier_owner = owner_in(self.receipt) if self.earlier.stored else None
        self.owner = Owner(frozenset(sources), self._earlier_owner.identity if self._earlier_owner else "")

    def other_source(self) -> Path | None:
        """What the array was built from, if that is still there and is none of this build's sources."""
        earlier = self._earlier_owner
        is_own_model = any(is_same_file(path, source) for path in self.receipt.files for source in self.owner.sources)
        return None if not earlier or is_own_model or earlier.is_at(self.owner.sources) else earlier.present_source()

    def check_owner(self) -> None:
        if not self.pending.overwrite and (source := self.other_source()):
            raise AtlasError(
                f'"{self.path}" was built from "{source}", which would lose its slices. '
                "Choose another output, or allow it with --overwrite"
            )

    def is_of_open_file(self) -> bool:
        earlier = self._earlier_owner
        if not self.earlier.stored:
            return True
        if self.other_source():  # Even with the same identity: this file is a copy of that one.
            return False
        if earlier and earlier.identity in _identities():
            return True
        if earlier and earlier.identity and not earlier.is_at(self.owner.sources):
            return False
        # The identity was undone or never saved, or the array is from before there were any.
        return any(name in blender.data.materials for name in self.earlier.known_indices.places)

    def give_to_open_file(self) -> None:
        """The file is told only once the build has succeeded, by `remember_owner`."""
        self.owner = self.owner._replace(identity=blender.context.scene.atlas_array.identity or secrets.token_hex(16))

    def remember_owner(self) -> None:
        blender.context.scene.atlas_array.identity = self.owner.identity

    def publish(self) -> None:
        """Files that this build has no use for stay on the receipt, as a later one may write them again."""
        self.pending.publish(self.receipt, self.owner.text(self.receipt), kept=self._unchanged)

    def earlier_files(self) -> set[Path]:
        return self.receipt.listed() | {self.path.parent / name for name in self.earlier.files}

    def write(self, arrays: list[TextureArray], formats: frozenset[str], uv_set: int | None) -> Steps[ArrayReport]:
        for array in arrays:
            names = [
                name for one in array.catalog.maps for name in file_names(array, one, self.prefix, formats).values()
            ]
            for name in (*names, sheet_name(array, self.prefix)):
                self.pending.check_free(self.pending.folder / name)
            if "GRID" in formats:
                write_godot_materials(array, self.prefix, uv_set, self.pending)
        for number, array in enumerate(arrays):
            start, end = (0.15 + 0.8 * (number + done) / len(arrays) for done in (0, 1))
            yield from within(write_array(array, self.prefix, formats, self.pending), start, end, "Painting slices")
        text = manifest_text(self.earlier, arrays, self.prefix, self.settings, uv_set)
        self.pending.stage(self.path.name).write_bytes(text.encode())
        return array_report(arrays, self.earlier.known_indices, self.prefix, str(self.path))


def _identities() -> set[str]:
    return {scene.atlas_array.identity for scene in blender.data.scenes if not scene.library} - {""}
