"""What a merge remembers, so that it can be taken back or repainted.

The record is JSON in a property of a hidden text, which a frame in each merged material shows. The text points to the
originals, which therefore survive purging and renaming. No exporter looks at either. (A custom property on the node
tree would be simpler, but EEVEE miscounts the users of those.) Each face has the number of its old slot in a hidden
attribute, and each corner its old UVs, so they follow later edits to the mesh.
"""

import json
import zlib
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..core.errors import AtlasError
from .compat import blender
from .slots import Slot

FORMAT_VERSION = 1
SLOT_ATTRIBUTE = ".atlas_slot"
UV_ATTRIBUTE = ".atlas_uv{}"
ATTRIBUTE_PREFIX = ".atlas_"
_KEY = "atlas_record"
_FRAME = blender.types.NodeFrame


class ChangedLayer(NamedTuple):
    name: str
    position: int  # Among the UV maps, for when it has been renamed.
    was_added: bool


class MeshRecord(NamedTuple):
    first_number: int  # Of its first slot.
    slots: list[tuple[int, int, bool]]  # As Slot, with indices into the datablocks. -1 is none.
    layers: list[ChangedLayer]
    origin: int  # The mesh that it was copied from, or -1.


@dataclass(eq=False)
class Record:
    meshes: list[MeshRecord] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # For Rebuild.
    datablocks: list[Any] = field(default_factory=list)
    holder: Any = None

    def __post_init__(self) -> None:
        self.indices = {datablock: index for index, datablock in enumerate(self.datablocks)}

    def index_of(self, datablock: Any) -> int:
        if datablock is None:
            return -1
        if datablock not in self.indices:
            self.indices[datablock] = len(self.datablocks)
            self.datablocks.append(datablock)
        return self.indices[datablock]

    def datablock(self, index: int) -> Any:
        return None if index < 0 else self.datablocks[index]

    def add_mesh(self, name: str, slots: Iterable[Slot], layers: list[ChangedLayer], origin: Any) -> int:
        """Returns the number of its first slot. Numbers start anywhere, so that two merges do not share any."""
        last = self.meshes[-1] if self.meshes else None
        first = last.first_number + len(last.slots) if last else 1 + zlib.crc32(name.encode()) % 2**30
        stored = [(self.index_of(slot.on_mesh), self.index_of(slot.on_object), slot.is_object_linked) for slot in slots]
        self.meshes.append(MeshRecord(first, stored, layers, self.index_of(origin)))
        return first

    def mesh_of(self, number: int) -> MeshRecord | None:
        found = self.meshes[bisect_right(self.meshes, number, key=lambda mesh: mesh.first_number) - 1]
        return found if 0 <= number - found.first_number < len(found.slots) else None

    def note_renamed_layer(self, mesh: Any, old_name: str, new_name: str) -> None:
        if own := self.mesh_of(mesh.attributes[SLOT_ATTRIBUTE].data[0].value):
            own.layers[:] = [layer._replace(name=new_name) if layer.name == old_name else layer for layer in own.layers]

    def slots_of(self, mesh: MeshRecord) -> list[Slot]:
        return [
            Slot(self.datablock(on_mesh), self.datablock(on_object), linked)
            for on_mesh, on_object, linked in mesh.slots
        ]

    def attach(self, materials: Iterable[Any], undo: ExitStack) -> None:
        self.holder = blender.data.texts.new(".Atlas Record")
        undo.callback(blender.data.texts.remove, self.holder)
        self.holder.use_fake_user = self.holder.use_extra_user = False
        self.holder.write("Restore and Rebuild need this frame.\nMake Permanent removes it.")
        self.holder["datablocks"] = [{"id": datablock} for datablock in self.datablocks]
        self.save()
        for material in materials:
            frame = material.node_tree.nodes.new("NodeFrame")
            frame.text, frame.label, frame.label_size, frame.shrink = self.holder, "Atlas", 12, False
            frame.location, frame.width, frame.height, frame.select = (0, 150), 260, 90, False

    def save(self) -> None:
        self.holder[_KEY] = json.dumps({"version": FORMAT_VERSION, "meshes": self.meshes, "details": self.details})


def _frame_of(material: Any) -> Any:
    nodes = material.node_tree.nodes[:] if material and material.node_tree else ()
    frames = (node for node in nodes if type(node) is _FRAME)
    return next((frame for frame in frames if frame.text and _KEY in frame.text), None)


def holder_of(material: Any) -> Any:
    """None unless the material was made by a merge that can still be taken back."""
    frame = _frame_of(material)
    return frame and frame.text


def remove_orphans(holders: set[Any]) -> None:
    """Blender gives texts a user of their own, so counting users would not find them."""
    if holders:
        blender.data.batch_remove(holders - set(map(holder_of, blender.data.materials)))


def detach(material: Any) -> None:
    material.node_tree.nodes.remove(_frame_of(material))


def forget(mesh: Any) -> None:
    for name in [name for name in mesh.attributes.keys() if name.startswith(ATTRIBUTE_PREFIX)]:  # noqa: SIM118
        mesh.attributes.remove(mesh.attributes[name])
    mesh.update()


class Records:
    """Reads each record once."""

    def __init__(self) -> None:
        self._by_holder: dict[Any, Record] = {}
        self._by_material: dict[Any, Record | None] = {}

    def of(self, material: Any) -> Record | None:
        if material not in self._by_material:
            holder = holder_of(material)
            if holder is not None and holder not in self._by_holder:
                self._by_holder[holder] = _read(holder, material.name)
            self._by_material[material] = self._by_holder.get(holder)
        return self._by_material[material]


def _read(holder: Any, material_name: str) -> Record:
    stored = json.loads(holder[_KEY])
    if stored["version"] > FORMAT_VERSION:
        raise AtlasError(f'"{material_name}" was merged by a newer version of Atlas. Update the add-on')
    meshes = [
        MeshRecord(first_number, slots, [ChangedLayer(*layer) for layer in layers], origin)
        for first_number, slots, layers, origin in stored["meshes"]
    ]
    return Record(meshes, stored["details"], [entry.get("id") for entry in holder["datablocks"]], holder)
