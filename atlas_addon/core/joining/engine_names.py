"""Names and custom properties that mean something to an engine, and that a join would lose or spread."""

import re
from collections.abc import Iterable

# Godot takes these after "-" or "_" at the end, or after "$" anywhere, in any case. It skips a copy's number.
_HINTS = "col|colonly|convcol|convcolonly|navmesh|noimp|occ|occonly|rigid|vehicle|wheel"
_GODOT = re.compile(rf"[-_](?:{_HINTS})[\d\s._]*$|\$(?:{_HINTS})", re.IGNORECASE)
# Unreal's collision shapes are named for the mesh that they belong to, with or without a number.
_UNREAL = re.compile(r"(?:UBX|UCP|UCX|USP|MCDCX)_(.*)", re.IGNORECASE | re.DOTALL)
_SOCKET = re.compile(r"SOCKET_", re.IGNORECASE)
_LOD = re.compile(r"(?:^|[-_. ])LOD_?\d+(?![a-z\d])", re.IGNORECASE)
_LOD_GROUP = re.compile(r"^LOD_|LOD_?Group", re.IGNORECASE)
# Written on every object by Blender, 3ds Max, Maya and importers, for their own use.
_BOOKKEEPING = re.compile(
    r"_RNA_UI|cycles|cycles_visibility|MaxHandle|mr displacement .*|currentUVSet|lockInfluenceWeights|filmboxTypeID"
)


def meaning_of(name: str) -> str:
    """What an engine reads from this name, or nothing."""
    if _GODOT.search(name):
        return "an import hint for Godot"
    if _UNREAL.match(name) or _SOCKET.match(name):
        return "a collision shape or socket for Unreal"
    return "a level of detail" if _LOD.search(name) else ""


def is_lod_group(name: str, properties: Iterable[str]) -> bool:
    """Whether each child is one level of detail. `fbx_type` is how Blender marks such a group for FBX."""
    return "fbx_type" in properties or bool(_LOD_GROUP.search(name) and not _LOD.search(name))


def plain(name: str) -> str:
    """In lower case, and without the numbers that Blender gives to copies."""
    return re.sub(r"(\.\d{3,})+$", "", name.lower())


def names_depended_on(names: Iterable[str]) -> set[str]:
    """The meshes that collision shapes and levels of detail are named for, as `plain` gives their names."""
    found = set()
    for name in map(plain, names):
        if shape := _UNREAL.match(name):
            found |= {shape[1], re.sub(r"_\d+$", "", shape[1])}
        if level := _LOD.search(name):
            found.add(name[: level.start()])
    return found


def users_own(properties: Iterable[str]) -> list[str]:
    return [name for name in properties if not _BOOKKEEPING.fullmatch(name)]
