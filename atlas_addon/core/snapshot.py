"""What was read from the scene. Planning sees nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from .cost import ImageCost
from .errors import CannotMergeError
from .images.pictures import RENDER_LAYER
from .ndarrays import Floats, Ints
from .shading.graph import Graph
from .shading.split_material import SplitMaterial

MAX_UV_LAYERS = 8


@dataclass(eq=False, kw_only=True)
class SplitGraph(Graph):
    """A material from a model file. It has no nodes, and comes already split into its shell and inputs."""

    split: SplitMaterial


@dataclass(eq=False)
class Material:
    name: str
    handle: Any
    graph: Graph | None  # None if it could not be read at all.
    problem: CannotMergeError | None
    stand_in: Callable[[], Graph]  # A plain shader of its viewport color.
    images: Callable[[], list[ImageCost]]
    lacks_tangents: bool = False  # In the written file, so that a viewer has to derive them from the UVs.


class Geometry(Protocol):
    """A mesh's arrays, read on demand."""

    def uvs(self, layer: str) -> Floats:
        """(corners, 2). Zeros if there is no such UV map."""

    def corner_verts(self) -> Ints: ...

    def positions(self) -> Floats:
        """(vertices, 3), at the object's scale."""

    def diagonals(self) -> Floats:
        """(objects, 2, 3) opposite corners of its box, in the world."""

    def has_varied_scale(self) -> bool:
        """Between the axes, or between its objects."""

    def triangles(self) -> Ints:
        """(triangles, 3) corners, in the order of their faces."""


class Reshaping(IntEnum):
    """How far modifiers and shape keys take the drawn surface from the mesh."""

    NONE = 0
    DEFORMED = 1
    REBUILT = 2


@dataclass(eq=False)
class Mesh:
    """A mesh together with the objects that show it in the same materials."""

    name: str  # Of its first object.
    handle: Any
    geometry: Geometry
    starts: Ints
    face_slots: Ints | None  # None if every face has the first.
    slots: list[Material | None]
    render_layer: str | None = None
    layers: frozenset[str] = frozenset()
    instances: int = 1
    collection: str = ""
    problem: CannotMergeError | None = None
    reshaping: Reshaping = Reshaping.NONE
    forbids_cuts: str = ""  # Name of the modifier that does.
    keeps_islands: bool = False
    # How far, in UV units, these faces' texture would slide if their UVs were parted from the other faces'.
    slide: Callable[[str, Ints], float] | None = None
    first_layer: str | None = None
    # By slot, where a file stores vertices once for several materials: how many vertices, and how many materials.
    shared_vertices: Sequence[tuple[int, int]] = ()

    @property
    def used_slots(self) -> list[int]:
        return [0] if self.face_slots is None else np.flatnonzero(np.bincount(self.face_slots)).tolist()

    def layer_key(self, name: str) -> str:
        return RENDER_LAYER if name == self.render_layer else name

    def has_layer(self, layer: str) -> bool:
        return bool(self.layers) if layer == RENDER_LAYER else layer in self.layers


class LeftOut(NamedTuple):
    kind: str  # MATERIAL, OBJECT or FACES.
    name: str
    reason: str
    remedy: str

    @staticmethod
    def of(kind: str, name: str, problem: CannotMergeError) -> "LeftOut":
        return LeftOut(kind, name, problem.reason, problem.remedy)


class Change(NamedTuple):
    """What a material gave up to be merged."""

    material: Material
    text: str


@dataclass
class SceneSnapshot:
    """The meshes and materials of a job, as plain data."""

    name: str
    meshes: list[Mesh]
    left_out: list[LeftOut] = field(default_factory=list)  # Objects that are not meshes.
    notes: list[str] = field(default_factory=list)
    lossy_formats: tuple[str, ...] = ()  # For glTF files: those that their readers need already.
