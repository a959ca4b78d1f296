"""What a merge remembers, so that it can be taken back or repainted.

The record is JSON in properties of a hidden text, which a frame in each merged material shows. The text points to the
originals, which therefore survive purging and renaming. No exporter looks at either. (A custom property on the node
tree would be simpler, but EEVEE miscounts the users of those.) Each face has the number of its old slot in a hidden
attribute, and each corner its old UVs, so they follow later edits to the mesh.

The VRM add-on clears an MToon material's nodes when it pleases, so there its own settings point to the text too.

Restore's half and Rebuild's, the layout, are separate properties. Restore never reads the layout.
"""

import json
import secrets
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from bpy.types import ID, Material, Mesh, NodeFrame, Object, Text

from ...core.errors import AtlasError
from ...core.rebuild.stored_layout import StoredLayout
from ...formats.record_migration import from_version_1
from ..avatars.mtoon import toon_settings_of
from ..blender_types import Image, MeshObject, NodeMaterial, is_mesh
from ..compat import blender
from ..mesh.mesh_arrays import read_attribute
from ..mesh.slots import Slot
from .material_edits import edits_in, facts_of

FORMAT_VERSION = 2
SLOT_ATTRIBUTE = ".atlas_slot"
UV_ATTRIBUTE = ".atlas_uv{}"
ATTRIBUTE_PREFIX = ".atlas_"
_KEY, _LAYOUT_KEY, _FACTS_KEY = "atlas_record", "atlas_recipe", "atlas_facts"


class StoredSlot(NamedTuple):
    """As Slot, with indices into the datablocks. -1 is none."""

    on_mesh: int
    on_object: int
    is_object_linked: bool


class ChangedLayer(NamedTuple):
    name: str
    position: int  # Among the UV maps, for when it has been renamed.
    was_added: bool


class MeshRecord(NamedTuple):
    first_number: int  # Of its first slot.
    slots: list[StoredSlot]
    layers: list[ChangedLayer]
    copied_from: int  # The mesh that it shared its data with, or -1.


@dataclass
class ImageRecord:
    datablock: int  # -1 for a file that only an engine reads.
    file: str
    digest: str  # Of the file as Atlas last wrote it. Version 1 has none.
    identity: str  # The digest that it had when it was merged. Rebuilding keeps this, as it keeps the layout.


@dataclass(eq=False)
class Record:
    """All that Restore and Rebuild need to know of one merge."""

    meshes: list[MeshRecord] = field(default_factory=list)
    images: list[ImageRecord] = field(default_factory=list)
    owner: str = ""  # The .blend that wrote the images, as seen from their folder.
    datablocks: list[Any] = field(default_factory=list)
    holder: Any = None

    def __post_init__(self) -> None:
        self.indices = {datablock: index for index, datablock in enumerate(self.datablocks)}

    @cached_property
    def layout(self) -> StoredLayout | None:
        """None for a texture array."""
        stored: StoredLayout | None = json.loads(self.holder.get(_LAYOUT_KEY, "null"))
        return stored

    def index_of(self, datablock: ID | None) -> int:
        if datablock is None:
            return -1
        if datablock not in self.indices:
            self.indices[datablock] = len(self.datablocks)
            self.datablocks.append(datablock)
        return self.indices[datablock]

    def datablock(self, index: int) -> Any:
        return None if index < 0 else self.datablocks[index]

    def add_image(self, image: Image | None, file: str, digest: str, identity: str = "") -> None:
        self.images.append(ImageRecord(self.index_of(image), file, digest, identity or digest))

    def loaded_images(self) -> Iterator[tuple[Image, ImageRecord]]:
        return ((image, stored) for stored in self.images if (image := self.datablock(stored.datablock)))

    def add_mesh(self, slots: Iterable[Slot], layers: list[ChangedLayer], copied_from: Mesh | None) -> int:
        """Returns the number of its first slot. Numbers start at random, so they also tell a face's merge."""
        last = self.meshes[-1] if self.meshes else None
        first = last.first_number + len(last.slots) if last else 1 + secrets.randbelow(2**30)
        stored = [StoredSlot(self.index_of(s.on_mesh), self.index_of(s.on_object), s.is_object_linked) for s in slots]
        self.meshes.append(MeshRecord(first, stored, layers, self.index_of(copied_from)))
        return first

    def mesh_of(self, number: int) -> MeshRecord | None:
        found = self.meshes[bisect_right(self.meshes, number, key=lambda mesh: mesh.first_number) - 1]
        return found if 0 <= number - found.first_number < len(found.slots) else None

    def note_renamed_layer(self, mesh: Any, old_name: str, new_name: str) -> None:
        if own := self.mesh_of(mesh.attributes[SLOT_ATTRIBUTE].data[0].value):
            own.layers[:] = [layer._replace(name=new_name) if layer.name == old_name else layer for layer in own.layers]

    def slots_of(self, mesh: MeshRecord) -> list[Slot]:
        return [Slot(self.datablock(s.on_mesh), self.datablock(s.on_object), s.is_object_linked) for s in mesh.slots]

    def attach(self, materials: Iterable[NodeMaterial], undo: ExitStack) -> None:
        """The materials have to be finished: any later change to them counts as the user's."""
        self.holder = blender.data.texts.new(".Atlas Record")
        undo.callback(blender.data.texts.remove, self.holder)
        self.holder.use_fake_user = self.holder.use_extra_user = False
        self.holder.write("Restore and Rebuild need this frame.\nMake Permanent removes it.")
        self.holder["datablocks"] = [{"id": datablock} for datablock in self.datablocks]
        self.save()
        for material in materials:
            detach(material)  # An avatar's is a copy of a source, which may come from an earlier merge.
            facts = json.dumps(facts_of(material, self.indices))
            frame: Any = material.node_tree.nodes.new("NodeFrame")
            frame.text, frame.label, frame.label_size, frame.shrink = self.holder, "Atlas", 12, False
            frame.location, frame.width, frame.height, frame.select = (0, 150), 260, 90, False
            if toon := toon_settings_of(material):
                toon[_KEY] = self.holder
            (toon or frame)[_FACTS_KEY] = facts

    def save(self) -> None:
        meshes = [
            mesh._asdict() | {"slots": [s._asdict() for s in mesh.slots], "layers": [c._asdict() for c in mesh.layers]}
            for mesh in self.meshes
        ]
        images = [asdict(image) for image in self.images]
        stored = {"version": FORMAT_VERSION, "meshes": meshes, "images": images, "owner": self.owner}
        self.holder[_LAYOUT_KEY], self.holder[_KEY] = json.dumps(self.layout), json.dumps(stored)


def _frame_of(material: Material | None) -> Any:
    nodes = material.node_tree.nodes[:] if material and material.node_tree else ()
    frames: Iterator[Any] = (node for node in nodes if type(node) is NodeFrame)
    return next((frame for frame in frames if frame.text and _KEY in frame.text), None)


def holder_of(material: Material | None) -> Any:
    """None unless the material was made by a merge that can still be taken back."""
    if frame := _frame_of(material):
        return frame.text
    return (toon := toon_settings_of(material)) and toon.get(_KEY)


def detach(material: Any) -> None:
    if frame := _frame_of(material):
        material.node_tree.nodes.remove(frame)
    if (toon := toon_settings_of(material)) and _KEY in toon:
        del toon[_KEY], toon[_FACTS_KEY]


def forget(mesh: Mesh) -> None:
    for name in [name for name in mesh.attributes.keys() if name.startswith(ATTRIBUTE_PREFIX)]:  # noqa: SIM118
        mesh.attributes.remove(mesh.attributes[name])
    mesh.update()


def slot_numbers(mesh: Mesh) -> list[int]:
    return np.unique(read_attribute(mesh, SLOT_ATTRIBUTE)).tolist() if SLOT_ATTRIBUTE in mesh.attributes else []


class Records:
    """Reads each record once."""

    def __init__(self) -> None:
        self._read = cache(_read)
        self._by_material: dict[Material | None, Record | None] = {}

    def of(self, material: Material | None) -> Record | None:
        if material not in self._by_material:
            holder = holder_of(material)
            self._by_material[material] = holder and self._read(holder)
        return self._by_material[material]

    @cached_property
    def in_file(self) -> list[Record]:
        """Without those of a newer version, which matter only where a material shows them."""
        holders = [text for text in blender.data.texts if _KEY in text]
        return [self._read(holder) for holder in holders if json.loads(holder[_KEY])["version"] <= FORMAT_VERSION]

    def holding(self, number: int) -> Record | None:
        """The record of a face that has lost its merged material."""
        return next((record for record in self.in_file if record.mesh_of(number)), None) if number else None

    def edits_of(self, material: NodeMaterial) -> list[str]:
        """What has been changed in a merged material. Version 1 cannot tell."""
        record, stored = self.of(material), (toon_settings_of(material) or _frame_of(material)).get(_FACTS_KEY)
        return edits_in(json.loads(stored), facts_of(material, record.indices)) if record and stored else []

    def among(self, materials: Iterable[Material | None]) -> list[Record]:
        return [record for record in dict.fromkeys(map(self.of, materials)) if record]

    def shown_by(self, obj: MeshObject) -> list[Record]:
        return self.among((*obj.data.materials, *(slot.material for slot in obj.material_slots)))

    def is_merged(self, obj: Object) -> TypeGuard[MeshObject]:
        if not is_mesh(obj) or SLOT_ATTRIBUTE not in obj.data.attributes:
            return False
        return any(map(self.of, obj.data.materials)) or any(map(self.holding, slot_numbers(obj.data)))


def _read(holder: Text) -> Record:
    stored, record = json.loads(holder[_KEY]), Record(datablocks=[entry.get("id") for entry in holder["datablocks"]])
    if stored["version"] > FORMAT_VERSION:
        raise AtlasError("These objects were merged by a newer version of Atlas. Update the add-on")
    if stored["version"] == 1:
        stored, record.layout = from_version_1(stored)
    for mesh in stored["meshes"]:
        slots, layers = [StoredSlot(**s) for s in mesh["slots"]], [ChangedLayer(**c) for c in mesh["layers"]]
        record.meshes.append(MeshRecord(mesh["first_number"], slots, layers, mesh["copied_from"]))
    record.images, record.owner = [ImageRecord(**image) for image in stored["images"]], stored["owner"]
    record.holder = holder
    return record
