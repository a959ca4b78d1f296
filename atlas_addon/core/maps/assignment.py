"""Give each input that varies its channels in an image."""

from dataclasses import replace

from ..atlas.sources import TextureSource, rejecting
from ..errors import CannotMergeError, UnreadableImageError
from ..materials.groups import MergeGroup
from ..paint.light import Encoding
from ..passes import Outcome
from ..shading.split_material import ALPHA, COLOR, DATA, FACTOR, NORMAL, OCCLUSION, UNLINKED_ALPHA, InputKey, is_avatar
from ..shading.terms import Texel, bounds, samplers_of
from ..target import Target
from .channels import Channel, Feed, GroupMaps, MapSpec, base_color_of, input_names
from .engine_maps import engine_spec
from .fixed_maps import fixed_maps, on_other_uv_sets, places_of
from .ranges import range_of, unmultiplied

_ORM = ("occlusion", "roughness", "metallic")
_VALUES = "values"  # The maps that hold single values of no usual kind.
# Ranges beyond these would show the steps of 8 bits.
_WIDE_COLOR_RANGE, _WIDE_VALUE_RANGE = 16, 4


def with_base_color_for_alpha(group: MergeGroup) -> MergeGroup:
    """glTF has alpha only in the base color image, so that has to exist."""
    key = base_color_of(group)
    is_missing = key not in group.varying and ALPHA in group.varying and not places_of(group.shell)
    if key and is_missing and max(bounds(term)[1] for term in group.defaults[key]) <= 1:
        return group.with_map(key, group.varying[ALPHA])
    return group


def maps_of(group: MergeGroup, sources: list[TextureSource], target: Target, limit: int) -> Outcome[GroupMaps]:
    """Rejects the users of an unreadable image, and a group with more than `limit` maps."""
    if is_avatar(group.shell):  # Its slots take whole images.
        target = replace(target, packs_channels=False, engine_maps=())
    places = places_of(group.shell)
    if misfits := on_other_uv_sets(group, sources, places):
        return Outcome(GroupMaps(), misfits)
    try:
        maps = fixed_maps(group, sources, places) if places else _Assigner(group, sources, target).assign()
    except UnreadableImageError as problem:
        users = [source for source in sources if problem.path in source.picture_names]
        return Outcome(GroupMaps(), rejecting(users or sources, problem))
    _add_engine_maps(maps, group, target)
    too_many = CannotMergeError(f"Its shader would need over {limit} maps", "Take fewer materials at a time")
    return Outcome(maps, rejecting(sources if len(maps.specs) > limit else [], too_many))


def _add_engine_maps(maps: GroupMaps, group: MergeGroup, target: Target) -> None:
    keys = {name: key for key, name in input_names(group).items()}
    for spec in filter(None, (engine_spec(wanted, group, keys) for wanted in target.engine_maps)):
        if not any((other.name, other.uv_set) == (spec.name, spec.uv_set) for other in maps.specs):
            maps.specs.append(spec)


class _Assigner:
    def __init__(self, group: MergeGroup, sources: list[TextureSource], target: Target) -> None:
        self._group, self._target, self._maps = group, target, GroupMaps()
        self._sources = {
            uv_set: [source for source in sources if source.uv_set == uv_set] for uv_set in group.used_sets
        }
        self._names = input_names(group)
        self._keys = {name: key for key, name in self._names.items()}

    def assign(self) -> GroupMaps:
        self._add_base_color()
        if self._target.packs_channels:
            self._add_orm()
        self._add_other_inputs()
        return self._maps

    def _add_orm(self) -> None:
        keys = [self._keys.get(name) for name in _ORM]
        varying = [key for key in keys if key and key in self._group.varying and key.role == FACTOR]
        together = [key for key in varying if self._can_share(key, varying[-1])]
        if together and together != [OCCLUSION]:
            self._add("orm", [Channel(key) if key in together else Channel(None, offset=1) for key in keys], Encoding())

    def _add_other_inputs(self) -> None:
        """Inputs that have the same texels everywhere share one map."""
        group, feeds = self._group, self._maps.feeds
        firsts: dict[tuple[object, ...], InputKey] = {}
        for key in sorted(group.varying, key=lambda key: key not in feeds):
            uv_set = group.varying[key]
            content = (source.inputs[key] for source in self._sources[uv_set])
            is_unmultiplied = key in feeds and feeds[key].spec.channels[-1].key == UNLINKED_ALPHA
            first = firsts.setdefault((uv_set, key.role, self._interpolation(key), is_unmultiplied, *content), key)
            if key in feeds:
                continue
            if first == key or key == ALPHA:
                self._add_input(key)
            else:
                feeds[key] = feeds[first]

    def _interpolation(self, key: InputKey) -> str | None:
        return self._group.traits.get((key, "interpolation"))

    def _can_share(self, key: InputKey, other: InputKey) -> bool:
        kinds = {self._interpolation(key), self._interpolation(other)} - {None}
        return self._group.varying[key] == self._group.varying[other] and len(kinds) < 2

    def _add(self, name: str, channels: list[Channel], encoding: Encoding) -> None:
        keys = [channel.key for channel in channels]
        varying = [key for key in dict.fromkeys(keys) if key in self._group.varying and key]
        # Plain values look the same either way, so they follow the textures and the material has one kind of filtering.
        kinds = (self._interpolation(key) for key in (*varying, *self._group.set_of))
        spec = MapSpec(name, self._group.varying[varying[0]], channels, encoding, next(filter(None, kinds), "Linear"))
        self._maps.specs.append(spec)
        self._maps.feeds.update({key: Feed(spec, keys.index(key), keys.count(key)) for key in varying})

    def _add_base_color(self) -> None:
        varying, key = self._group.varying, self._keys.get("basecolor")
        if key in varying and key:
            channels, bits = self._channels(key)
            with_alpha = ALPHA in varying and self._can_share(ALPHA, key)
            if with_alpha:
                channels.append(Channel(ALPHA))
            elif bits == 8 and not is_avatar(self._group.shell) and self._has_unlinked_alpha(key):
                channels.append(Channel(UNLINKED_ALPHA))
            self._add("basecolor", channels, Encoding(is_srgb=True, bits=bits))

    def _has_unlinked_alpha(self, key: InputKey) -> bool:
        """EEVEE, Cycles and the exporters each treat an unlinked alpha differently. Keeping it suits them all."""
        return any(unmultiplied(source.inputs[key])[1] != (1.0,) for source in self._sources[self._group.varying[key]])

    def _add_input(self, key: InputKey) -> None:
        (channels, bits), name = self._channels(key), self._names[key]
        if len(channels) > 1 or not self._target.packs_channels or name in (*_ORM, "alpha"):
            self._add(name, channels, Encoding(key.role == COLOR, key.role == NORMAL, bits))
        elif not self._takes_spare_channel(key, channels[0], bits):
            count = sum(spec.name.startswith(_VALUES) for spec in self._maps.specs)
            name = f"{_VALUES}{count + 1}" if count else _VALUES
            self._add(name, [*channels, Channel(None), Channel(None)], Encoding(key.role == COLOR, bits=bits))

    def _takes_spare_channel(self, key: InputKey, channel: Channel, bits: int) -> bool:
        """Put a single value into the last map, if that holds such values and has room."""
        if not self._maps.specs or not (last := self._maps.specs[-1]).name.startswith(_VALUES):
            return False
        held = [own.key for own in last.channels]
        if None not in held or last.encoding.bits != bits or not all(self._can_share(key, k) for k in held if k):
            return False
        last.channels[held.index(None)] = channel
        last.interpolation = self._interpolation(key) or last.interpolation
        self._maps.feeds[key] = Feed(last, held.index(None), 1)
        return True

    def _channels(self, key: InputKey) -> tuple[list[Channel], int]:
        sources = self._sources[self._group.varying[key]]
        count = len(self._group.defaults[key])
        ranges = [range_of(key, source.inputs[key], source.grid, source.regions.windows) for source in sources]
        low, high = min(0.0, *(low for low, _ in ranges)), max(1.0, *(high for _, high in ranges))
        is_deep = high - low > (_WIDE_COLOR_RANGE if key.role == COLOR else _WIDE_VALUE_RANGE)
        terms = [term for source in sources for term in source.inputs[key]]
        if key.role in (NORMAL, DATA):
            is_deep |= any(s.picture.is_float and not s.picture.is_baked for s in samplers_of(terms))
        if key.role == DATA:
            is_deep |= not all(_is_stored_exactly(term) for term in terms)
        return [Channel(key, component, high - low, low) for component in range(count)], 16 if is_deep else 8


def _is_stored_exactly(term: object) -> bool:
    if isinstance(term, Texel):
        return not (term.sampler.picture.is_srgb and term.channel < 3) and not term.sampler.picture.is_float
    return term in (0, 1)
