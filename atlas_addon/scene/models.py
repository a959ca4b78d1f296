"""Open model files."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..core.errors import AtlasError
from .compat import blender

# What keeps its name in a model file, and so must not be renamed just because another file has the same name.
_NAMED = ("objects", "meshes", "armatures", "actions", "cameras", "lights")


@contextmanager
def explained(path: Path, failure: str) -> Iterator[None]:
    try:
        with _interruptible():
            yield
    except (RuntimeError, OSError) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("Location", " "))]
        raise AtlasError(f'"{path}" {failure}: {lines[-1].removeprefix("Error: ").rstrip(".")}') from error


@contextmanager
def _interruptible() -> Iterator[None]:
    """Blender reports Ctrl+C in an importer as a fault of the file, and some importers swallow it and go on."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    presses = []

    def interrupt(number: int, _: object) -> None:
        presses.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if presses:
            raise KeyboardInterrupt


def open_model(path: Path) -> list[str]:
    """Replace the open file. None of the model's scripts or drivers' Python is run. Returns Blender's complaints."""
    if path.suffix.lower() != ".blend":
        start_empty()
        import_model(path)
        return []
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
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def import_model(path: Path) -> list[Any]:
    """Add a model to the open file, and return its objects."""
    before, suffix = set(blender.data.objects), path.suffix.lower()
    with explained(path, "cannot be read"):
        if suffix == ".blend":
            _append(path)
        elif suffix == ".obj":
            blender.ops.wm.obj_import(filepath=str(path))
        else:
            (blender.ops.import_scene.fbx if suffix == ".fbx" else blender.ops.import_scene.gltf)(filepath=str(path))
    added = [obj for obj in blender.data.objects if obj not in before]
    if not any(obj.type == "MESH" and obj.data.polygons for obj in added):
        raise AtlasError(f'"{path}" holds no mesh. Check that it is a {suffix} file')
    return added


def _append(path: Path) -> None:
    with blender.data.libraries.load(str(path)) as (source, loaded):
        loaded.scenes = source.scenes[:1]
    for scene in loaded.scenes:
        for obj in scene.objects:
            blender.context.scene.collection.objects.link(obj)
        blender.data.scenes.remove(scene)


class KitPiece:
    """One of several models in the open file. Its names are set aside, so that the next model can have the same."""

    def __init__(self, path: Path, number: int) -> None:
        before = {datablock for kind in _NAMED for datablock in getattr(blender.data, kind)}
        self.objects = import_model(path)
        own = [datablock for kind in _NAMED for datablock in getattr(blender.data, kind) if datablock not in before]
        self._own_names = {datablock: datablock.name for datablock in own}
        self._spare_names = {datablock: f"{datablock.name[:48]} ({number}.{i})" for i, datablock in enumerate(own)}
        _rename(self._spare_names)

    @contextmanager
    def under_own_names(self) -> Iterator[None]:
        _rename(self._own_names)
        yield
        _rename(self._spare_names)


def _rename(names: dict[Any, str]) -> None:
    for datablock, name in names.items():
        datablock.name = name


def image_files() -> set[Path]:
    paths = (
        Path(image.filepath_from_user()) for image in blender.data.images if image.source == "FILE" and image.filepath
    )
    return {path for path in paths if path.is_file()}


def image_names_in(path: Path) -> list[str]:
    """Those of another .blend file, of which nothing is loaded."""
    with suppress(OSError), blender.data.temp_data() as data, data.libraries.load(str(path)) as (source, _):
        return list(source.images)
    return []
