"""Give a mesh the primitives that its edit asks for. Those that merge with nothing are not touched."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....core.atlas.remapping import AtlasMaterial, MeshEdit
from ....core.geometry.cutting import Cut
from ....core.ndarrays import Floats, Ints, next_in_loop, runs, starts_of
from ..accessors import Column, add_attribute
from ..document import Json
from ..draco import DRACO, Draco
from ..read.geometry import TRIANGLES, Primitive, distinct_rows, flipped
from ..read.snapshot import MeshSource
from .materials import texcoord_of
from .shapes import Shape, add_primitive, combined

_NO_SHARE = 1e-9  # A weight below this is rounding.


def rewrite_mesh(edit: MeshEdit, materials: Mapping[AtlasMaterial, int], draco: Draco | None) -> None:
    """A combined primitive takes the place of its first part, since their order can be draw order."""
    source: MeshSource = edit.mesh.handle
    mesh, pieces = source.document.json["meshes"][source.number], _Pieces(edit, materials)
    numbers = {id(primitive.json): number for number, primitive in enumerate(source.primitives)}
    groups: dict[Hashable, list[_Piece]] = {}
    for place, old in enumerate(mesh["primitives"]):
        own = pieces.of(numbers[id(old)]) if id(old) in numbers else []
        if not own:
            groups[place] = []
        for piece in own:
            # An extension of the mesh may count its primitives. A strip would become a longer list of triangles.
            stays_apart = "extensions" in mesh or (piece.is_whole and old.get("mode", TRIANGLES) != TRIANGLES)
            groups.setdefault((place if stays_apart else None, piece.shape.kind), []).append(piece)
    mesh["primitives"] = [
        _written(source, group, draco) if group else mesh["primitives"][key] for key, group in groups.items()
    ]


class _Piece(NamedTuple):
    """The faces of one primitive that get one material."""

    source: Primitive
    shape: Shape
    vertices: Ints  # The source's, for each of the shape's.
    is_whole: bool  # It has all the source's faces, and neither cuts them nor splits a vertex.
    new_uvs: list[str]


def _written(source: MeshSource, group: list[_Piece], draco: Draco | None) -> Json:
    (old, _, count), shape, vertices, is_whole, new_uvs = group[0]
    # Where primitives share a long list of vertices, each would get UVs for all of it.
    is_worth_keeping = 2 * len(vertices) >= count or old.get("mode", TRIANGLES) != TRIANGLES
    if len(group) > 1 or not is_whole or not is_worth_keeping or (new_uvs and DRACO in old.get("extensions", {})):
        return add_primitive(source.document, combined([piece.shape for piece in group]), draco)
    attributes = dict(old["attributes"])
    for name in new_uvs:
        uvs = np.zeros((count, 2), np.float32)
        uvs[vertices] = shape.attributes[name].values
        attributes[name] = add_attribute(source.document, name, Column(uvs, "VEC2"))
    return old | {"attributes": attributes, "material": shape.rest["material"]}


def _fan_centers(cut: Cut) -> Ints:
    """For each face, a corner whose neighbors are real corners. One on a straight edge would give a sliver."""
    following = next_in_loop(cut.starts)
    edges = cut.corner_weights[following, :2] - cut.corner_weights[:, :2]
    turns_next = np.abs(edges[:, 0] * edges[following, 1] - edges[:, 1] * edges[following, 0]) > _NO_SHARE
    two_on = following[following]
    is_good = np.zeros(len(following), bool)
    is_good[two_on] = turns_next & turns_next[two_on]
    faces, places = runs(np.diff(cut.starts))
    centers: Ints = places[np.lexsort((~is_good, faces))[cut.starts[:-1]]]
    return centers


class _Pieces:
    def __init__(self, edit: MeshEdit, materials: Mapping[AtlasMaterial, int]) -> None:
        self._edit, self._materials, self._source = edit, materials, edit.mesh.handle
        cut, starts = edit.cut, (edit.cut or edit.mesh).starts
        # The parts of a cut face are convex, and are drawn where that face was.
        order = np.argsort(cut.face_sources, kind="stable") if cut else np.arange(len(starts) - 1)
        run, step = runs(np.diff(starts)[order] - 2)
        self._faces = order[run]
        fans = np.column_stack([step * 0, step + 1, step + 2])
        if cut:
            fans = (fans + _fan_centers(cut)[self._faces, None]) % np.diff(starts)[self._faces, None]
        self._triangles = starts[self._faces, None] + fans
        self._spans = list(pairwise(starts_of(np.bincount(edit.old_face_slots[self._faces])).tolist()))
        self._first_corners = starts_of(np.array([own.triangles.size for own in self._source.primitives]))

    def of(self, number: int) -> list[_Piece]:
        """Empty if the primitive stays as it is."""
        span = slice(*self._spans[number])
        slots = self._edit.face_slots[self._faces[span]]
        used = {slot: self._edit.slots[slot] for slot in np.flatnonzero(np.bincount(slots)).tolist()}
        if not any(isinstance(material, AtlasMaterial) for material in used.values()):
            return []
        return [self._piece(number, self._triangles[span][slots == slot].ravel(), own) for slot, own in used.items()]

    def _new_uvs(self, material: AtlasMaterial, primitive: Json, corners: Ints) -> dict[str, Floats]:
        group, uvs = material.group, dict[str, Floats]()
        for layer in (group.layers[uv_set] for uv_set in group.used_sets):
            # UV sets are numbered without gaps.
            skipped = (f"TEXCOORD_{number}" for number in range(texcoord_of(layer)))
            uvs = {
                name: np.zeros((len(corners), 2), np.float32) for name in skipped if name not in primitive["attributes"]
            } | uvs
            uvs[f"TEXCOORD_{texcoord_of(layer)}"] = flipped(self._edit.uvs[layer][corners]).astype(np.float32)
        return uvs

    def _piece(self, number: int, corners: Ints, material: int | AtlasMaterial) -> _Piece:
        primitive, cut = self._source.primitives[number], self._edit.cut
        shape, uvs = Shape.of(self._source.document, primitive.json, primitive.triangles), {}
        if isinstance(material, AtlasMaterial):
            shape.rest["material"] = self._materials[material]
            uvs = self._new_uvs(material, primitive.json, corners)
        old_corners = (cut.corner_sources[corners] if cut else corners[:, None]) - self._first_corners[number]
        sources = primitive.triangles.ravel()[old_corners]
        weights = cut.corner_weights[corners] if cut else np.ones((len(corners), 1))
        vertices = sources[np.arange(len(corners)), weights.argmax(axis=1)]
        # A vertex is split wherever its corners got different UVs.
        keys = [vertices, *(axis for own in uvs.values() for axis in own.view(np.int32).T)]
        is_cut = bool(weights.max(axis=1).min() < 1)
        if cut and is_cut:
            keys += [cut.corner_verts[corners], *np.sort(np.where(weights > _NO_SHARE, sources, -1), axis=1).T]
        firsts, places = distinct_rows(keys)
        vertices = vertices[firsts]
        shape = shape.with_blends(sources[firsts], weights[firsts]) if is_cut else shape.with_vertices(vertices)
        attributes = shape.attributes | {name: Column(own[firsts], "VEC2") for name, own in uvs.items()}
        shape = shape._replace(attributes=attributes, triangles=places.reshape(-1, 3))
        is_whole = len(corners) == primitive.triangles.size and not is_cut and bool(np.diff(vertices).all())
        return _Piece(primitive, shape, vertices, is_whole, list(uvs))
