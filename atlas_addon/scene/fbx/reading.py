"""Import an FBX file with its takes, and remember which of its objects each datablock came from."""

from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import AtlasError
from ..compat import blender, has_operator
from ..takes import owners_among, play, stash_active, takes_of
from .addon import module, replaced
from .document import name_of

_BINARY_MAGIC = b"Kaydara FBX Binary"
_OLDEST_VERSION = 7100  # That the add-on reads.


class Source(NamedTuple):
    path: Path
    axes: tuple[str, str]  # Up and forward.
    meters_per_unit: float


class Origin(NamedTuple):
    source: Source
    fbx_id: int
    is_hidden: bool


# By session UID, which Blender never gives out twice. A copy of a datablock therefore has no origin.
_ORIGINS: dict[int, Origin] = {}


def origin_of(datablock: Any) -> Origin | None:
    return _ORIGINS.get(datablock.session_uid)


def import_fbx(path: Path) -> None:
    """The add-on reads binary files from 2011 on. Blender 4.5 has a second importer, which reads the rest."""
    with path.open("rb") as file:
        header = file.read(27)
    is_recent = header.startswith(_BINARY_MAGIC) and int.from_bytes(header[23:], "little") >= _OLDEST_VERSION
    if is_recent:
        _import_with_addon(path)
    elif has_operator("wm", "fbx_import"):
        blender.ops.wm.fbx_import(filepath=str(path), anim_offset=0)
    else:
        raise AtlasError(
            f'"{path}" cannot be read: it is no binary FBX of 2011 or later. Use Blender 4.5, or save it so'
        )


def _import_with_addon(path: Path) -> None:
    importer, before = module("import_fbx"), set(blender.data.objects)
    read_properties, read_animations = importer.blen_read_custom_properties, importer.blen_read_animations

    def note_origin(element: Any, datablock: Any, settings: Any) -> None:
        read_properties(element, datablock, settings)
        if isinstance(datablock, blender.types.Object | blender.types.Material):
            source = Source(path, settings.to_axes, settings.global_scale)
            is_hidden = False
            if element.id == b"Model":
                is_hidden = not importer.elem_props_get_visibility(
                    importer.elem_find_first(element, b"Properties70"), b"Visibility", 1.0
                )
            _ORIGINS[datablock.session_uid] = Origin(source, element.props[0], is_hidden)
            if element.props[2] == b"LodGroup":
                datablock["fbx_type"] = "LodGroup"

    def read_takes(stack_template: Any, layer_template: Any, stacks: dict[int, Any], *rest: Any) -> None:
        """The add-on names each action after its object, and keeps no record of which ones make a take."""
        owners = owners_among(obj for obj in blender.data.objects if obj not in before)
        for fbx_id, stack in stacks.items():
            read_animations(stack_template, layer_template, {fbx_id: stack}, *rest)
            stash_active(owners, name_of(stack[0][0]))
        if takes := takes_of(owners):
            names = (name_of(stack[0][0]) for stack in stacks.values())
            play(takes.get(next((name for name in names if name in takes), ""), ()))

    with (
        replaced(importer, "blen_read_custom_properties", note_origin),
        replaced(importer, "blen_read_animations", read_takes),
    ):
        blender.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
