"""A material as a shell and its inputs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .dependence import Dependence
from .graph import Constant, Value
from .terms import Terms, is_constant

# How an input is stored. Restore records hold these strings.
COLOR = "COLOUR"  # sRGB, scaled down if it goes past 1.
FACTOR = "FACTOR"  # One number that the shader clamps to 0..1.
NUMBER = "NUMBER"  # One number of any range.
NORMAL = "NORMAL"  # A tangent-space normal map.
DATA = "DATA"  # One or three numbers of any range, for nodes that may magnify small errors.

WHOLE_SHADER, EXPORT_ONLY = -1, -2


class InputKey(NamedTuple):
    node: int  # Index into the shell, or one of the two above.
    socket: str
    role: str


ALPHA = InputKey(WHOLE_SHADER, "Alpha", FACTOR)
OCCLUSION = InputKey(EXPORT_ONLY, "Occlusion", FACTOR)
# The alpha of a base color image that is not linked, which Blender multiplies into the color.
UNLINKED_ALPHA = InputKey(WHOLE_SHADER, "Unlinked Alpha", FACTOR)


class ShellLink(NamedTuple):
    node: int
    socket: str
    type: str


class ShellNode(NamedTuple):
    kind: str
    props: tuple[tuple[str, Any], ...]
    fixed: tuple[tuple[str, ShellLink | Constant], ...]  # The sockets that are not inputs.


# The output node comes first. Materials with equal shells can merge.
Shell = tuple[ShellNode, ...]


def is_avatar(shell: Shell) -> bool:
    """An avatar add-on's shader has no nodes in the shell, only texture slots."""
    return shell[0].kind != "OutputMaterial"


_TRAIT_WORDS = {
    "use_backface_culling": "back-face culling",
    "use_backface_culling_shadow": "shadow culling",
    "use_transparent_shadow": "transparent shadows",
    "surface_render_method": "render method",
    "is_soft": "being see-through",
    "interpolation": "texture filtering",
    "is_glass": "transmission",
    "only_glows": "being lit",
    "is_too_bright": "brightness",
}
# The trait (input, ONE_VALUE) is the value of an input that the model format has no map for.
ONE_VALUE = "value"


def trait_words(trait: Any) -> str:
    """A trait is named by a string, or by its node or input and a string."""
    name: str = trait[1] if isinstance(trait, tuple) else trait
    if name == ONE_VALUE:
        return str(trait[0].socket)
    return _TRAIT_WORDS.get(name) or name.removeprefix("use_").replace("_", " ")


@dataclass(eq=False)
class SplitMaterial:
    """A material as its shell, the nodes that stay live, and its inputs, the values that texels can hold."""

    shell: Shell
    # An input that cannot show, such as coat roughness without a coat, is absent and may take any value.
    inputs: dict[InputKey, Terms]
    # What texels cannot hold. Materials merge unless they give one trait different values.
    traits: dict[Any, Any]
    dependence: Dependence
    settings: dict[str, Any]  # Of the material.
    layers: set[str]  # The UV maps that it reads.
    wiring: dict[InputKey, Value] = field(default_factory=dict)  # The nodes behind each linked input.
    unbaked: frozenset[InputKey] = frozenset()
    is_cut_out: bool = False  # If so, alpha is to be rounded.
    is_hardened: bool = False  # Its own nodes did not round it.
    lost: list[str] = field(default_factory=list)  # What the model format cannot hold of its values.

    def textured_inputs(self) -> dict[InputKey, Terms]:
        return {key: terms for key in self.wiring if (terms := self.inputs.get(key)) and not is_constant(terms)}
