"""Open model files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bpy.types import Object

from ...core.errors import AtlasError
from ..compat import blender
from ..fbx.reading import forget_sources
from .blender_io import explained
from .importers import IMPORTERS
from .takes import frame_rate, owners_among, set_frame_rate, takes_of

# What keeps its name in a model file, and so must not be renamed just because another file has the same name.
_NAMED = ("objects", "meshes", "armatures", "actions", "cameras", "lights")


def open_model(path: Path) -> list[str]:
    """Replace the open file. None of the model's scripts or drivers' Python is run. Returns notes for the report."""
    if path.suffix.lower() != ".blend":
        start_empty()
        return import_model(path).notes
    old_scene = blender.context.scene.session_uid
    try:
        with explained(path, "cannot be read"):
            blender.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    except AtlasError as error:
        if blender.context.scene.session_uid == old_scene:
            raise
        return [str(error).replace("cannot be read", "was read only in part", 1)]  # Such as old sequencer strips.
    return []


def start_empty() -> None:
    forget_sources()
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


class Imported(NamedTuple):
    objects: list[Object]
    notes: list[str]


def import_model(path: Path) -> Imported:
    """Add a model to the open file. If it is animated, the scene takes its frame rate."""
    scene, suffix = blender.context.scene, path.suffix.lower()
    old_objects, old_actions, old_rate = set(blender.data.objects), set(blender.data.actions), frame_rate(scene)
    with explained(path, "cannot be read"):
        notes = IMPORTERS[suffix](path) or []
    if old_actions:
        rate = frame_rate(scene) if len(blender.data.actions) > len(old_actions) else old_rate
        set_frame_rate(old_rate)
        set_frame_rate(rate, old_actions)
    added = [obj for obj in blender.data.objects if obj not in old_objects]
    if not any(obj.data.polygons if obj.type == "MESH" else obj.type in ("CURVE", "FONT", "SURFACE") for obj in added):
        raise AtlasError(f'"{path}" holds no mesh. Check that it is a {suffix} file')
    return Imported(added, notes)


class KitPiece:
    """One of several models in the open file. Its names are set aside, so that the next model can have the same."""

    def __init__(self, path: Path, number: int) -> None:
        before = {datablock for kind in _NAMED for datablock in getattr(blender.data, kind)}
        objects, self.notes = import_model(path)
        # A collection follows what is added and removed later. Its property keeps Join from mixing the pieces.
        self._collection = blender.data.collections.new(path.stem)
        self._collection["atlas_piece"] = number
        in_scene = set(blender.context.scene.objects)
        for obj in filter(in_scene.__contains__, objects):
            self._collection.objects.link(obj)
        self._frame_rate = frame_rate(blender.context.scene)
        own = [datablock for kind in _NAMED for datablock in getattr(blender.data, kind) if datablock not in before]
        self._own_names = {datablock.session_uid: datablock.name for datablock in own}
        # Like the number of a copy, which Join's rules for names see through.
        self._spare_names = {uid: f"{name[:56]}.{9000 + number}" for uid, name in self._own_names.items()}
        _rename(self._spare_names)

    @property
    def objects(self) -> list[Object]:
        return list(self._collection.objects)

    @contextmanager
    def under_own_names(self) -> Iterator[None]:
        set_frame_rate(self._frame_rate, blender.data.actions)
        for clip in (clip for clips in takes_of(owners_among(self.objects)).values() for clip in clips):
            if clip.action and clip.track.name == clip.action.name:  # The take was named after the spare name.
                clip.track.name = self._own_names.get(clip.action.session_uid, clip.track.name)
        _rename(self._own_names)
        yield
        _rename(self._spare_names)


def _rename(names: dict[int, str]) -> None:
    """By session UID, since Join removes some of them."""
    for datablock in [own for kind in _NAMED for own in getattr(blender.data, kind) if own.session_uid in names]:
        datablock.name = names[datablock.session_uid]


def image_files() -> set[Path]:
    paths = (
        Path(image.filepath_from_user()) for image in blender.data.images if image.source == "FILE" and image.filepath
    )
    return {path for path in paths if path.is_file()}
