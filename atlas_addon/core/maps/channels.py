"""What the channels of a map hold, and what maps are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..images.pictures import Affine
from ..materials.groups import MergeGroup
from ..paint.light import Encoding
from ..shading.split_material import ALPHA, COLOR, DATA, OCCLUSION, UNLINKED_ALPHA, InputKey
from ..shading.terms import Terms
from .ranges import unmultiplied

_WELL_KNOWN = {
    "Base Color": "basecolor", "Color": "basecolor", "Surface": "basecolor", "Roughness": "roughness",
    "Metallic": "metallic", "Normal": "normal", "Emission Color": "emission",
}  # fmt: skip


class Channel(NamedTuple):
    """Holds (input - offset) / scale. Without a key, it holds the offset."""

    key: InputKey | None
    component: int = 0
    scale: float = 1.0
    offset: float = 0.0


@dataclass(eq=False)
class MapSpec:
    """One image that a merged material reads, on whichever page."""

    name: str
    uv_set: int
    channels: list[Channel]
    encoding: Encoding
    interpolation: str = "Linear"
    is_wired: bool = True


class Feed(NamedTuple):
    """Where the merged material reads an input."""

    spec: MapSpec
    first: int
    length: int


class Tile(NamedTuple):
    """How a converted material reads a page of its own."""

    matrix: Affine  # From its old UVs to the page.
    repeats: bool

    @property
    def is_sheared(self) -> bool:
        a, b, _, d, e, _ = self.matrix
        return abs(a * b + d * e) > 1e-6 * abs(a * e - b * d)  # More than float32 angles leave.


@dataclass(frozen=True)
class GroupMaps:
    """The maps of one merged material, and where it reads each input."""

    specs: list[MapSpec] = field(default_factory=list)
    feeds: dict[InputKey, Feed] = field(default_factory=dict)
    tiles: dict[int, Tile] = field(default_factory=dict)  # Of a converted material, by UV set.
    keeps_uvs: bool = False  # It maps its textures in nodes.


def channel_terms(inputs: dict[InputKey, Terms], channels: Sequence[Channel], count: int = 0) -> Terms:
    """What each channel stores. Where the image has `count` channels and that is more, the rest are white."""
    if channels[-1].key == UNLINKED_ALPHA and (color := channels[0].key):
        inputs = inputs | dict(zip((color, UNLINKED_ALPHA), unmultiplied(inputs[color])))
    terms = [
        offset if key is None else (inputs[key][component] - offset) * (1 / scale)
        for key, component, scale, offset in channels
    ]
    return (*terms, *[1.0] * (count - len(terms)))


def input_names(group: MergeGroup) -> dict[InputKey, str]:
    """The first input of each usual kind gets the usual name."""
    names = {ALPHA: "alpha", OCCLUSION: "occlusion"}
    clear = [number for number, node in enumerate(group.shell) if node.kind == "BsdfTransparent"]  # Never the base.
    for key in sorted(group.defaults, key=lambda key: (key.role == DATA, key.node in clear, key.node)):
        if key not in names:
            own = re.sub("[^a-z]", "", key.socket.lower())
            usual = _WELL_KNOWN.get(key.socket, own)
            usual = "basecolor" if key.socket == "A_Color" and "basecolor" not in names.values() else usual
            is_usual = usual not in names.values() and (usual != "basecolor" or key.role == COLOR)
            names[key] = usual if is_usual and usual not in ("orm", "alpha") else f"{own}{len(names)}"
    return names


def base_color_of(group: MergeGroup) -> InputKey | None:
    return next((key for key, name in input_names(group).items() if name == "basecolor"), None)
