"""Tell whether a merged material is still as Atlas built it."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from bpy.types import ID, Node, NodeSocket, PropertyGroup

from ..avatars.mtoon import toon_settings_of
from ..blender_types import NodeMaterial
from ..compat import custom_properties, is_animated
from ..nodes.kinds import node_type
from ..nodes.settings import plain
from ..read.materials import MATERIAL_SETTINGS

# Checksums by node and then by socket or setting. The material's own settings have the empty name.
Facts = dict[str, dict[str, int]]
_RENAMED_BY_BLENDER = ("subsurface_method",)  # Opening a file in Blender 5.3 changes it. Only Cycles reads it.
_TOON_HOUSEKEEPING = ("rna_type", "name", "addon_version", "show_", "outline_material", "source_not_sync")
_KEYS = "animation and custom properties"


def facts_of(material: NodeMaterial, numbers: Mapping[ID | None, int]) -> Facts:
    """`numbers` stands for the images that belong in it, since names change."""
    facts: dict[str, dict[str, object]] = {"": {_KEYS: _keys_of(material)}}
    if toon := toon_settings_of(material):  # Its nodes and Blender's settings only follow from these.
        facts["MToon"] = dict(_toon_values(toon, numbers))
    else:
        facts[""] = {name: getattr(material, name) for name in MATERIAL_SETTINGS} | facts[""]
        links: list[Any] = material.node_tree.links[:]
        sources = {link.to_socket: (link.from_node.name, link.from_socket.identifier, link.is_muted) for link in links}
        for node in (node for node in material.node_tree.nodes[:] if node.type != "FRAME"):
            inputs = {socket.identifier: sources.get(socket) or _value_of(socket) for socket in node.inputs[:]}
            facts[node.name] = inputs | _settings_of(node, numbers)
    return {owner: {name: zlib.crc32(repr(own[name]).encode()) for name in own} for owner, own in facts.items()}


def edits_in(built: Facts, now: Facts) -> list[str]:
    """A socket or setting that only one side has comes from another version of Blender, and is no edit."""
    edits = [f'the node "{name}"' for name in sorted(built.keys() ^ now.keys())]
    for owner, own in built.items():
        changed = [name for name, fact in own.items() if now.get(owner, {}).get(name, fact) != fact]
        edits += [f'{name} of "{owner}"' if owner else name for name in changed]
    return edits


def _keys_of(material: NodeMaterial) -> tuple[bool, list[tuple[str, object]]]:
    # Groups are the settings of add-ons, which Blender stores only once something has looked at them.
    own = [(name, material[name]) for name in custom_properties(material)]
    own = [(name, value) for name, value in own if isinstance(value, int | float | str)]
    return is_animated(material) or is_animated(material.node_tree), sorted(own)


def _toon_values(
    group: PropertyGroup, numbers: Mapping[ID | None, int], path: str = ""
) -> Iterator[tuple[str, object]]:
    for name, kind in ((one.identifier, one.type) for one in group.bl_rna.properties):
        if name.startswith(_TOON_HOUSEKEEPING) or kind == "COLLECTION":
            continue
        value = getattr(group, name)
        if isinstance(value, PropertyGroup):
            yield from _toon_values(value, numbers, f"{path}{name}.")
        else:
            yield path + name, numbers.get(value) if kind == "POINTER" else plain(value)


def _value_of(socket: NodeSocket) -> object:
    value = getattr(socket, "default_value", None)
    return None if value is None or hasattr(value, "bl_rna") else plain(value)


def _settings_of(node: Node, numbers: Mapping[ID | None, int]) -> dict[str, object]:
    settings: dict[str, object] = {"muting": node.mute}
    for name, is_pointer in node_type(node).settings:
        value = getattr(node, name)
        if name == "color_ramp":
            settings[name] = [(stop.position, plain(stop.color)) for stop in value.elements]
        elif name == "mapping":
            settings[name] = [[plain(point.location) for point in curve.points] for curve in value.curves]
        elif name == "image":
            settings[name] = numbers.get(value)
        elif not is_pointer and name not in _RENAMED_BY_BLENDER:
            settings[name] = plain(value)
    if node.type in ("VALUE", "RGB"):
        settings["value"] = _value_of(node.outputs[0])
    return settings
