"""Put a merge into the FBX file that the model came from.

Blender cannot hold pivots, curve tangents, layers of animation or constraints as FBX has them. So the source stays,
and takes from Blender's export only what the merge changed: materials, UVs, and the faces of a cut or joined mesh.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from ...core.ndarrays import Floats
from .document import Document, Element, child, children, element, name_of, properties_of, swap_children, value_of

_MERGED_LAYERS = (b"LayerElementUV", b"LayerElementMaterial")
_PARTS = (b"Geometry", b"Deformer", b"NodeAttribute", b"Material", b"Texture", b"LayeredTexture", b"Video")
_PER_VERTEX = (b"Indexes", b"Weights", b"Vertices", b"Normals")


class CannotGraftError(Exception):
    """The export cannot be matched with the source. The argument names the mesh."""


class Origins(NamedTuple):
    """The source's IDs, by the names in the export. A material is here only if the merge left it as it was."""

    models: dict[str, int]
    materials: dict[str, int]
    absorbed: set[int]  # The models that Join took into others.


def mesh_models(document: Document) -> dict[int, Element]:
    """Those that have faces."""
    return {model.props[0]: model for model in document.of_kind(b"Model") if _mesh_of(document, model)}


def _mesh_of(document: Document, model: Element) -> Element:
    """None if it has no faces."""
    return next((own for own in document.parts_of(model, b"Geometry") if value_of(own, b"PolygonVertexIndex")), None)


class Graft:
    """Changes the source in place."""

    def __init__(self, source: Document, export: Document, origins: Origins) -> None:
        self._source, self._export, self._origins = source, export, origins
        self._free_ids = (number for number in count(1_000_000) if number not in source.objects)
        self._moved: dict[int, int] = {}  # From the export's IDs to the source's.
        self._new_links: list[Element] = []
        self._old_links: set[int] = set()

    def run(self) -> None:
        source, export = self._source, self._export
        staying = (model for fbx_id, model in mesh_models(source).items() if fbx_id not in self._origins.absorbed)
        users = Counter(_mesh_of(source, model).props[0] for model in staying)
        changed: dict[int, list[tuple[Element, Element]]] = {}
        for exported in mesh_models(export).values():
            model = source.objects[self._origins.models[name_of(exported)]]
            if any(name_of(own) not in self._origins.materials for own in export.parts_of(exported, b"Material")):
                changed.setdefault(_mesh_of(source, model).props[0], []).append((model, exported))
        in_use = self._parts_in_use()
        for mesh_id, pairs in changed.items():
            self._edit_mesh(source.objects[mesh_id], pairs, is_shared=len(pairs) < users[mesh_id])
            for model, exported in pairs:
                materials = map(self._material_id, export.parts_of(exported, b"Material"))
                self._relink(model, source.links_into(model, b"Material"), list(materials))
        source.links[:] = [link for link in source.links if id(link) not in self._old_links] + self._new_links
        source.index()
        self._remove(self._origins.absorbed)
        self._remove(in_use - self._parts_in_use())
        _count_objects(source)

    def _relink(self, model: Element, old: list[Element], part_ids: list[int]) -> None:
        self._old_links.update(map(id, old))
        self._link(model, *part_ids)

    def _link(self, user: Element, *part_ids: int) -> None:
        self._new_links += [element(b"C", b"SLL", b"OO", part_id, user.props[0]) for part_id in part_ids]

    def _edit_mesh(self, mesh: Element, pairs: list[tuple[Element, Element]], is_shared: bool) -> None:
        """Models that shared a mesh but not their materials now have different UVs. The last ones keep the mesh."""
        groups: dict[bytes, tuple[Element, list[Element]]] = {}
        contents: dict[int, bytes] = {}
        for model, exported in pairs:
            if (edited := _mesh_of(self._export, exported)).props[0] not in contents:
                contents[edited.props[0]] = _merged_content(edited)
            groups.setdefault(contents[edited.props[0]], (edited, []))[1].append(model)
        for number, (edited, models) in enumerate(groups.values(), 1):
            own = mesh
            if is_shared or number < len(groups):
                if self._source.parts_of(mesh, b"Deformer"):
                    raise CannotGraftError(name_of(models[0]))
                own = self._add(_copy(mesh))
                for model in models:
                    self._relink(model, self._source.links_into(model, b"Geometry"), [own.props[0]])
            if not _starts_alike(own, edited):
                raise CannotGraftError(name_of(models[0]))
            if value_of(own, b"PolygonVertexIndex") == value_of(edited, b"PolygonVertexIndex"):
                _take_layers(own, edited)
            else:
                swap_children(own, _shape_of(own), _shape_of(edited))
                self._take_deformers(own, edited, name_of(models[0]))

    def _take_deformers(self, mesh: Element, edited: Element, name: str) -> None:
        """Cuts and joins add vertices, and these need weights and shape offsets too."""
        exported = dict(_deformers(self._export, edited))
        own = list(_deformers(self._source, mesh))
        if len(dict(own)) < len(own) or any(key not in exported and value_of(one, b"Indexes") for key, one in own):
            raise CannotGraftError(name)
        for key, deformer in (pair for pair in own if pair[0] in exported):
            swap_children(deformer, children(deformer, *_PER_VERTEX), children(exported.pop(key), *_PER_VERTEX))
        for (kind, bone), cluster in exported.items():
            if kind == b"Bone" and value_of(cluster, b"Indexes"):
                self._add_cluster(mesh, bone, cluster, name)
        self._add_shapes(mesh, edited, {id(shape) for shape in exported.values()})

    def _add_cluster(self, mesh: Element, bone_name: str, exported: Element, name: str) -> None:
        """For a bone that only the absorbed meshes used. Its bind pose is the source's, seen from this mesh."""
        source = self._source
        skins = [own for own in source.parts_of(mesh, b"Deformer") if own.props[2] == b"Skin"]
        siblings = source.parts_of(skins[0], b"Deformer") if skins else []
        bones = self._clusters_by_bone.get(bone_name, {})
        if len(bones) != 1 or not siblings:
            raise CannotGraftError(name)
        ((bone_id, model),) = bones.items()
        cluster = self._add(_copy(model))
        swap_children(cluster, children(cluster, *_PER_VERTEX), children(exported, *_PER_VERTEX))
        # Transform is the mesh in the bone's space, and TransformLink the bone in the world. Both are transposed.
        in_world = _matrix(siblings[0], b"Transform") @ _matrix(siblings[0], b"TransformLink")
        child(cluster, b"Transform").props[0] = (in_world @ np.linalg.pinv(_matrix(cluster, b"TransformLink"))).ravel()
        self._link(skins[0], cluster.props[0])
        self._link(cluster, bone_id)

    @cached_property
    def _clusters_by_bone(self) -> dict[str, dict[int, Element]]:
        """By the bone's name, and then by its ID, since names can repeat."""
        found: dict[str, dict[int, Element]] = {}
        for cluster in self._source.of_kind(b"Deformer"):
            for bone in self._source.parts_of(cluster, b"Model"):
                found.setdefault(name_of(bone), {})[bone.props[0]] = cluster
        return found

    def _add_shapes(self, mesh: Element, edited: Element, new_shapes: set[int]) -> None:
        export = self._export
        for deformer in export.parts_of(edited, b"Deformer"):
            channels = export.parts_of(deformer, b"Deformer")
            if new := [own for own in channels if new_shapes & set(map(id, export.parts_of(own, b"Geometry")))]:
                own = next((own for own in self._source.parts_of(mesh) if own.props[2] == b"BlendShape"), None)
                if own is None:
                    self._link(mesh, (own := self._add(_copy(deformer))).props[0])
                self._link(own, *map(self._move, new))

    def _material_id(self, material: Element) -> int:
        known = self._origins.materials.get(name_of(material))
        return self._move(material) if known is None else known

    def _move(self, exported: Element) -> int:
        """Bring an object over with its parts, such as a material with its textures and their images."""
        if (old_id := exported.props[0]) not in self._moved:
            own = self._add(_copy(exported))
            # The export leaves out what its templates say, and the source has templates of its own.
            properties, stated = child(own, b"Properties70"), properties_of(own)
            template = child(_definition(self._export, own.id), b"PropertyTemplate")
            properties.elems.extend(value for name, value in properties_of(template).items() if name not in stated)
            self._moved[old_id] = own.props[0]
            for link in self._export.links_into(exported):
                part_id = self._move(self._export.objects[link.props[1]])
                self._new_links.append(link._replace(props=[link.props[0], part_id, own.props[0], *link.props[3:]]))
        return self._moved[old_id]

    def _add(self, obj: Element) -> Element:
        obj.props[0] = next(self._free_ids)
        self._source.objects[obj.props[0]] = obj
        return obj

    def _parts_in_use(self) -> set[int]:
        queue = self._source.of_kind(b"Model")
        found: set[int] = set()
        for user in queue:
            fresh = [own for own in self._source.parts_of(user, *_PARTS) if own.props[0] not in found]
            found.update(own.props[0] for own in fresh)
            queue += fresh
        return found

    def _remove(self, unused: set[int]) -> None:
        source = self._source
        gone = [source.objects.pop(fbx_id) for fbx_id in unused]
        source.links[:] = [link for link in source.links if unused.isdisjoint(link.props[1:3])]
        source.index()
        for pose in source.of_kind(b"Pose"):
            nodes = children(pose, b"PoseNode")
            swap_children(pose, nodes, kept := [node for node in nodes if value_of(node, b"Node") not in unused])
            swap_children(pose, children(pose, b"NbPoseNodes"), [element(b"NbPoseNodes", b"I", len(kept))])
        # Of several videos with one file, only the first holds its bytes.
        embedded = {value_of(own, b"Filename"): child(own, b"Content") for own in gone if value_of(own, b"Content")}
        for video in source.of_kind(b"Video"):
            if content := embedded.pop(value_of(video, b"Filename"), None):
                swap_children(video, children(video, b"Content"), [content])


def _copy(original: Element) -> Element:
    return original._replace(props=list(original.props), elems=[_copy(own) for own in original.elems])


def _matrix(cluster: Element, name: bytes) -> Floats:
    return np.reshape(value_of(cluster, name, np.identity(4)), (4, 4))


def _merged_content(mesh: Element) -> bytes:
    """The exporter copies the mesh for each object that has a material of its own, so only the data tells."""
    layers = (own for layer in children(mesh, *_MERGED_LAYERS) for own in layer.elems)
    return b"".join(bytes(own.props[0]) for own in layers if own.props_type in (b"i", b"d"))


def _starts_alike(mesh: Element, edited: Element) -> bool:
    """Whether the export's first vertices are the source's, in single precision."""
    old, new = np.asarray(value_of(mesh, b"Vertices")), np.asarray(value_of(edited, b"Vertices"))
    return len(new) >= len(old) and np.allclose(old, new[: len(old)], rtol=1e-5, equal_nan=True)


def _shape_of(mesh: Element) -> list[Element]:
    return [own for own in mesh.elems if own.id.startswith((b"Vertices", b"PolygonVertexIndex", b"Edges", b"Layer"))]


def _take_layers(mesh: Element, edited: Element) -> None:
    for kind in _MERGED_LAYERS:
        swap_children(mesh, children(mesh, kind), children(edited, kind))
    # Readers want the data before the layers that list it.
    layers = {layer.props[0]: layer for layer in children(mesh, b"Layer")}
    swap_children(mesh, layers.values(), [])
    for layer in layers.values():
        swap_children(layer, _merged_entries(layer), [])
    for layer in children(edited, b"Layer"):
        if entries := _merged_entries(layer):
            empty = layer._replace(elems=children(layer, b"Version"))
            layers.setdefault(layer.props[0], empty).elems.extend(entries)
    mesh.elems.extend(layers.values())


def _merged_entries(layer: Element) -> list[Element]:
    return [own for own in children(layer, b"LayerElement") if value_of(own, b"Type") in _MERGED_LAYERS]


def _deformers(document: Document, mesh: Element) -> Iterator[tuple[tuple[bytes, str], Element]]:
    """Each bone's weights by the name of the bone, and each shape by its own."""
    for deformer in document.parts_of(mesh, b"Deformer"):
        for own in document.parts_of(deformer, b"Deformer"):
            yield from (((b"Bone", name_of(bone)), own) for bone in document.parts_of(own, b"Model"))
            yield from (((b"Shape", name_of(shape)), shape) for shape in document.parts_of(own, b"Geometry"))


def _definition(document: Document, kind: bytes) -> Element:
    definitions = child(document.root, b"Definitions")
    if not (found := [own for own in children(definitions, b"ObjectType") if own.props[0] == kind]):
        definitions.elems.extend(found := [element(b"ObjectType", b"S", kind)])
    return found[0]


def _count_objects(document: Document) -> None:
    counts = Counter(obj.id for obj in document.objects.values())
    definitions = child(document.root, b"Definitions")
    for kind in (kind for kind in (b"Model", *_PARTS) if counts[kind]):
        own = _definition(document, kind)
        swap_children(own, children(own, b"Count"), [element(b"Count", b"I", counts[kind])])
    total = sum(value_of(own, b"Count", 0) for own in children(definitions, b"ObjectType"))
    swap_children(definitions, children(definitions, b"Count"), [element(b"Count", b"I", total)])
