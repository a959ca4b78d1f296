"""Group members that can become one material."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..images.pictures import RENDER_LAYER, Affine
from ..shading.split_material import InputKey, Shell, trait_words
from ..shading.terms import Terms, is_constant
from ..snapshot import MAX_UV_LAYERS, Material, Mesh
from .prepared import PreparedMaterial


class Tile(NamedTuple):
    """How a leftover reads a page of its own."""

    matrix: Affine  # From its old UVs to the page.
    repeats: bool

    @property
    def is_sheared(self) -> bool:
        a, b, _, d, e, _ = self.matrix
        return abs(a * b + d * e) > 1e-6 * abs(a * e - b * d)


@dataclass(eq=False)
class MergeGroup:
    """Each of its UV sets has an atlas of its own, read through one UV map."""

    shell: Shell
    atlas_id: str
    members: list[PreparedMaterial] = field(default_factory=list)
    traits: dict[Any, Any] = field(default_factory=dict)
    layers: list[str] = field(default_factory=list)  # The UV map of each set.
    set_of: dict[InputKey, int] = field(default_factory=dict)  # For the inputs that some member has textured.
    read_layers: dict[PreparedMaterial, dict[int, str]] = field(
        default_factory=dict
    )  # The UV map that a member reads now, by set.
    is_leftover: bool = False  # One material that is converted, and not merged.
    is_pinned: bool = False  # A leftover on objects that are left out.
    keeps_uvs: bool = False  # A leftover that maps its textures in nodes.
    tiles: dict[int, Tile] = field(default_factory=dict)  # A leftover's, by set.

    @cached_property
    def defaults(self) -> dict[InputKey, Terms]:
        """A constant for every input: the value that members share, or one to use where it does not matter."""
        found: dict[InputKey, Terms] = {}
        for member in reversed(self.members):
            found |= member.split.inputs
        constants = {
            key: terms if is_constant(terms) else (0.5, 0.5, 1.0)[: len(terms)] for key, terms in found.items()
        }
        return {key: constants[key] for key in (*self.members[0].split.inputs, *constants)}

    @cached_property
    def varying(self) -> dict[InputKey, int]:
        """The set of each input that needs a map."""
        return {key: self.set_of.get(key, 0) for key in self.defaults if key in self.set_of or self._differs(key)}

    def _differs(self, key: InputKey) -> bool:
        default = self.defaults[key]
        values = {member.split.inputs.get(key, default) for member in self.members}
        return not all(is_alike(terms, default) for terms in values)

    @cached_property
    def materials(self) -> set[Material]:
        return {member.surface.material for member in self.members}

    @property
    def used_sets(self) -> list[int]:
        return sorted(set(self.varying.values()))

    @property
    def is_cut_out(self) -> bool:
        return not self.traits.get("is_soft") and any(member.split.is_cut_out for member in self.members)


def is_alike(terms: Any, shared: Any) -> bool:
    """Whether an input can take the constant that its group shares."""
    if terms == shared:
        return True
    return is_constant(terms) and all(abs(a - b) <= 1e-5 * max(abs(b), 1) for a, b in zip(terms, shared))


def merge_groups_of(members: Iterable[PreparedMaterial], may_overwrite_uvs: bool = False) -> list[MergeGroup]:
    # Textured members come first: they decide the UV sets that plain ones then have to fit.
    ordered = sorted(members, key=lambda m: (RENDER_LAYER not in m.textured, -len(m.textured)))
    read: dict[Mesh, set[str]] = {}
    for member in ordered:
        for patch in member.surface.patches:
            read.setdefault(patch.mesh, set()).update(member.textured)
    candidates: dict[tuple[str, Shell], list[MergeGroup]] = {}
    for member in ordered:
        siblings = candidates.setdefault((member.surface.atlas_id, member.split.shell), [])
        if not any(_adopt(group, member, None if may_overwrite_uvs else read) for group in siblings):
            siblings.append(MergeGroup(member.split.shell, member.surface.atlas_id))
            _adopt(siblings[-1], member, None)
    return [group for siblings in candidates.values() for group in siblings]


def _adopt(group: MergeGroup, member: PreparedMaterial, read: dict[Mesh, set[str]] | None) -> bool:
    traits = member.split.traits
    if any(group.traits.get(name, value) != value for name, value in traits.items()):
        return False
    layers, read_layers = list(group.layers), {}
    for layer, textured in sorted(member.textured.items()):
        known = {group.set_of[key] for key in textured.inputs if key in group.set_of}
        if not known and layer not in layers:
            layers.append(layer)
        uv_set = known.pop() if known else layers.index(layer)
        if known or uv_set in read_layers:
            return False
        read_layers[uv_set] = layer
    layers = layers or [RENDER_LAYER]
    if read is not None:
        affected = [(other, group.read_layers[other]) for other in group.members] if layers != group.layers else []
        if not all(_can_write(one, own, layers, read) for one, own in [(member, read_layers), *affected]):
            return False
    group.members.append(member)
    group.traits |= traits
    group.layers, group.read_layers[member] = layers, read_layers
    group.set_of |= {key: uv_set for uv_set, layer in read_layers.items() for key in member.textured[layer].inputs}
    return True


def _can_write(
    member: PreparedMaterial, read_layers: dict[int, str], layers: list[str], read: dict[Mesh, set[str]]
) -> bool:
    """A UV map that no material reads may be a lightmap, and is never written."""
    if list(read_layers.values()) == layers:
        return True
    for mesh, _ in member.surface.patches:
        keys = [mesh.layer_key(layer) for layer in layers]
        missing = [key for key in keys if not mesh.has_layer(key)]
        unread = {key for key in keys if key not in missing and key not in read[mesh]}
        if not member.textured:
            unread.discard(RENDER_LAYER)
        if unread or len(set(keys)) < len(keys) or len(mesh.layers) + len(missing) > MAX_UV_LAYERS:
            return False
    return True


def reasons_apart(loners: list[MergeGroup], groups: list[MergeGroup]) -> dict[Material, str]:
    """What keeps the material of each loner from the largest group that has its shell."""
    relatives: dict[tuple[str, Shell], list[MergeGroup]] = {}
    for group in sorted(groups, key=lambda group: -len(group.members)):
        relatives.setdefault((group.atlas_id, group.shell), []).append(group)
    reasons: dict[Material, str] = {}
    for loner in loners:
        reason = "No other material has its shader"
        if other := next((f for f in relatives[loner.atlas_id, loner.shell] if f is not loner), None):
            names = (name for name, value in loner.traits.items() if other.traits.get(name, value) != value)
            words = dict.fromkeys(trait_words(name) for name in names) or ["UV maps"]
            reason = f'It differs from "{other.members[0].name}" in {" and ".join(words)}'
        reasons |= dict.fromkeys(loner.materials, reason)
    return reasons
