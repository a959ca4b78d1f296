"""Group members that can become one material."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..images.pictures import RENDER_LAYER
from ..passes import Treatment
from ..shading.lowering import FLAT_NORMAL
from ..shading.split_material import InputKey, Shell, trait_words
from ..shading.terms import Terms, is_constant
from ..snapshot import MAX_UV_LAYERS, Material, Mesh
from .prepared import PreparedMaterial


@dataclass(frozen=True, eq=False)
class MergeGroup:
    """Materials that can become one. Each of its UV sets has an atlas of its own, read through one UV map."""

    members: list[PreparedMaterial]
    traits: dict[Any, Any]
    layers: list[str]  # The UV map of each set.
    read_layers: dict[PreparedMaterial, dict[int, str]]  # The UV map that a member reads now, by set.
    set_of: dict[InputKey, int]  # For the inputs that some member has textured.
    # A constant for every input: the value that members share, or one to use where it does not matter.
    defaults: dict[InputKey, Terms]
    varying: dict[InputKey, int]  # The set of each input that needs a map.

    @property
    def shell(self) -> Shell:
        return self.members[0].split.shell

    @property
    def atlas_id(self) -> str:
        return self.members[0].surface.atlas_id

    @property
    def is_converted(self) -> bool:
        """One material that gets images of its own, and is not merged."""
        return self.members[0].use.treatment is not Treatment.MERGED

    @property
    def is_pinned(self) -> bool:
        return self.members[0].use.treatment is Treatment.PINNED

    @cached_property
    def materials(self) -> set[Material]:
        return {member.surface.material for member in self.members}

    @property
    def used_sets(self) -> list[int]:
        return sorted(set(self.varying.values()))

    @cached_property
    def is_cut_out(self) -> bool:
        return not self.traits.get("is_soft") and any(member.split.is_cut_out for member in self.members)

    @property
    def is_blended(self) -> bool:
        return bool(self.traits.get("is_soft")) or "BLEND" in (self.traits.get("alpha_mode") or ())

    def with_map(self, key: InputKey, uv_set: int) -> "MergeGroup":
        """With a map for an input that may not vary."""
        return replace(self, varying=self.varying | {key: uv_set})


def is_alike(terms: Any, shared: Any) -> bool:
    """Whether an input can take the constant that its group shares."""
    if terms == shared:
        return True
    # Closer than a step of 16 bits, so no map could tell them apart.
    return is_constant(terms) and all(abs(a - b) <= 1e-5 * max(abs(b), 1) for a, b in zip(terms, shared))


def merge_groups_of(
    members: Iterable[PreparedMaterial], may_overwrite_uvs: bool = False, kinds: Mapping[Material, Hashable] = {}
) -> list[MergeGroup]:
    """Materials of different `kinds` are kept apart."""
    # Textured members come first: they decide the UV sets that plain ones then have to fit.
    ordered = sorted(members, key=lambda m: (RENDER_LAYER not in m.textured, -len(m.textured)))
    read: dict[Mesh, set[str]] = {}
    for member in ordered:
        for patch in member.surface.patches:
            read.setdefault(patch.mesh, set()).update(member.textured)
    candidates: dict[tuple[str, Shell, Hashable], list[_GroupBuilder]] = {}
    for member in ordered:
        key = member.surface.atlas_id, member.split.shell, kinds.get(member.use.material)
        siblings = candidates.setdefault(key, [])
        if not any(builder.adopt(member, None if may_overwrite_uvs else read) for builder in siblings):
            siblings.append(_GroupBuilder())
            siblings[-1].adopt(member, None)
    return [builder.finished() for siblings in candidates.values() for builder in siblings]


class _GroupBuilder:
    def __init__(self) -> None:
        self._traits: dict[Any, Any] = {}
        self._layers: list[str] = []
        self._read_layers: dict[PreparedMaterial, dict[int, str]] = {}
        self._set_of: dict[InputKey, int] = {}

    def adopt(self, member: PreparedMaterial, read: dict[Mesh, set[str]] | None) -> bool:
        traits = member.split.traits
        if any(self._traits.get(name, value) != value for name, value in traits.items()):
            return False
        layers, read_layers = list(self._layers), {}
        for layer, textured in sorted(member.textured.items()):
            known = {self._set_of[key] for key in textured.inputs if key in self._set_of}
            if not known and layer not in layers:
                layers.append(layer)
            uv_set = known.pop() if known else layers.index(layer)
            if known or uv_set in read_layers:
                return False
            read_layers[uv_set] = layer
        layers = layers or [RENDER_LAYER]
        affected = [(member, read_layers), *(self._read_layers.items() if layers != self._layers else ())]
        if read is not None and not all(_can_write(one, own, layers, read) for one, own in affected):
            return False
        self._traits |= traits
        self._layers, self._read_layers[member] = layers, read_layers
        self._set_of |= {key: uv_set for uv_set, layer in read_layers.items() for key in member.textured[layer].inputs}
        return True

    def finished(self) -> MergeGroup:
        members, found = list(self._read_layers), dict[InputKey, Terms]()
        for member in reversed(members):
            found |= member.split.inputs
        defaults = {
            key: found[key] if is_constant(found[key]) else FLAT_NORMAL[: len(found[key])]
            for key in (*members[0].split.inputs, *found)
        }
        varying = {
            key: self._set_of.get(key, 0)
            for key, default in defaults.items()
            if key in self._set_of
            or not all(is_alike(terms, default) for terms in {m.split.inputs.get(key, default) for m in members})
        }
        return MergeGroup(members, self._traits, self._layers, self._read_layers, self._set_of, defaults, varying)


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


def reasons_apart(
    loners: list[MergeGroup], groups: list[MergeGroup], parted: Mapping[Material, str] = {}
) -> dict[Material, str]:
    """What keeps each loner from the largest group that has its shell. `parted` says why some left their groups."""
    relatives: dict[tuple[str, Shell], list[MergeGroup]] = {}
    for group in sorted(groups, key=lambda group: -len(group.members)):
        relatives.setdefault((group.atlas_id, group.shell), []).append(group)
    reasons: dict[Material, str] = {}
    for loner in loners:
        reason = "No other material has its shader"
        if other := next((f for f in relatives[loner.atlas_id, loner.shell] if f is not loner), None):
            names = (name for name, value in loner.traits.items() if other.traits.get(name, value) != value)
            words = dict.fromkeys(trait_words(name) for name in names)
            reason = f'It differs from "{other.members[0].name}" in {" and ".join(words or ["UV maps"])}'
            if not words and (why := parted.get(other.members[0].use.material)):
                reason = f'"{other.members[0].name}" is better off without it ({why[0].lower()}{why[1:]})'
        reasons |= dict.fromkeys(loner.materials, staying_because(reason))
    return reasons


def staying_because(reason: str) -> str:
    return f"{reason}, so it stays as it is"
