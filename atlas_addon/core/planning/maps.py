"""Give each input that varies its channels in an image."""

from dataclasses import replace

from ..errors import CannotMergeError, UnreadableImageError
from ..paint.light import Encoding
from ..shading.look import ALPHA, COLOR, DATA, FACTOR, NORMAL, OCCLUSION, UNLINKED_ALPHA, InputKey, is_avatar
from ..shading.terms import Texel, bounds, samplers_of
from .channels import Channel, FamilyMaps, Feed, MapSpec, input_names
from .charts import Chart, LeftOutError
from .engine_maps import engine_spec
from .families import Family
from .fixed_maps import fixed_maps, places_of
from .ranges import range_of, unmultiplied
from .target import Target

_ORM = ("occlusion", "roughness", "metallic")
_VALUES = "values"  # The maps that hold single values of no usual kind.
# Ranges beyond these would show the steps of 8 bits.
_WIDE_COLOR_RANGE, _WIDE_VALUE_RANGE = 16, 4


def maps_of(family: Family, charts: list[Chart], target: Target, limit: int) -> FamilyMaps:
    """Raises LeftOutError for an unreadable image, or for more than `limit` maps."""
    if is_avatar(family.shell):  # Its slots take whole images.
        target = replace(target, packs_channels=False, engine_maps=())
    try:
        places = places_of(family.shell)
        maps = fixed_maps(family, charts, places) if places else _Assigner(family, charts, target).assign()
        _add_engine_maps(maps, family, target)
    except UnreadableImageError as problem:
        users = [chart for chart in charts if problem.path in chart.picture_names]
        raise LeftOutError(dict.fromkeys(users or charts, problem)) from problem
    if len(maps.specs) > limit:
        too_many = CannotMergeError(f"Its shader would need over {limit} maps", "Take fewer materials at a time")
        raise LeftOutError(dict.fromkeys(charts, too_many))
    return maps


def _add_engine_maps(maps: FamilyMaps, family: Family, target: Target) -> None:
    keys = {name: key for key, name in input_names(family).items()}
    for spec in filter(None, (engine_spec(wanted, family, keys) for wanted in target.engine_maps)):
        if not any((other.name, other.uv_set) == (spec.name, spec.uv_set) for other in maps.specs):
            maps.specs.append(spec)


class _Assigner:
    def __init__(self, family: Family, charts: list[Chart], target: Target) -> None:
        self._family, self._target, self._maps = family, target, FamilyMaps()
        self._charts = {uv_set: [chart for chart in charts if chart.uv_set == uv_set] for uv_set in family.used_sets}
        self._names = input_names(family)
        self._keys = {name: key for key, name in self._names.items()}

    def assign(self) -> FamilyMaps:
        self._add_base_color()
        if self._target.packs_channels:
            self._add_orm()
        self._add_other_inputs()
        return self._maps

    def _add_orm(self) -> None:
        keys = [self._keys.get(name) for name in _ORM]
        varying = [key for key in keys if key and key in self._family.varying and key.role == FACTOR]
        together = [key for key in varying if self._can_share(key, varying[-1])]
        if together and together != [OCCLUSION]:
            self._add("orm", [Channel(key) if key in together else Channel(None, offset=1) for key in keys], Encoding())

    def _add_other_inputs(self) -> None:
        """Inputs that have the same texels everywhere share one map."""
        family, feeds = self._family, self._maps.feeds
        firsts: dict[tuple[object, ...], InputKey] = {}
        for key in sorted(family.varying, key=lambda key: key not in feeds):
            uv_set = family.varying[key]
            content = (chart.inputs[key] for chart in self._charts[uv_set])
            first = firsts.setdefault((uv_set, key.role, self._interpolation(key), *content), key)
            if key in feeds:
                continue
            if first == key or key == ALPHA or is_avatar(family.shell):
                self._add_input(key)
            else:
                feeds[key] = feeds[first]

    def _interpolation(self, key: InputKey) -> str | None:
        return self._family.traits.get((key, "interpolation"))

    def _can_share(self, key: InputKey, other: InputKey) -> bool:
        kinds = {self._interpolation(key), self._interpolation(other)} - {None}
        return self._family.varying[key] == self._family.varying[other] and len(kinds) < 2

    def _add(self, name: str, channels: list[Channel], encoding: Encoding) -> None:
        keys = [channel.key for channel in channels]
        varying = [key for key in dict.fromkeys(keys) if key in self._family.varying and key]
        # Plain values look the same either way, so they follow the textures and the material has one kind of filtering.
        kinds = (self._interpolation(key) for key in (*varying, *self._family.set_of))
        spec = MapSpec(name, self._family.varying[varying[0]], channels, encoding, next(filter(None, kinds), "Linear"))
        self._maps.specs.append(spec)
        self._maps.feeds |= {key: Feed(spec, keys.index(key), keys.count(key)) for key in varying}

    def _add_base_color(self) -> None:
        varying, key = self._family.varying, self._keys.get("basecolor")
        if key in varying and key:
            channels, bits = self._channels(key)
            with_alpha = ALPHA in varying and self._can_share(ALPHA, key)
            if with_alpha:
                channels.append(Channel(ALPHA))
            elif bits == 8 and not is_avatar(self._family.shell) and self._unmultiply(key):
                channels.append(Channel(UNLINKED_ALPHA))
            self._add("basecolor", channels, Encoding(is_srgb=True, bits=bits))
        elif ALPHA in varying and key and max(bounds(term)[1] for term in self._family.defaults[key]) <= 1:
            # glTF has alpha only in the base color image, so that has to exist.
            varying[key] = varying[ALPHA]
            for chart in self._charts[varying[key]]:
                chart.inputs[key] = self._family.defaults[key]
            self._add_base_color()

    def _unmultiply(self, key: InputKey) -> bool:
        """EEVEE, Cycles and the exporters each treat an unlinked alpha differently. Keeping it suits them all."""
        charts = self._charts[self._family.varying[key]]
        for chart in charts:
            chart.inputs[key], chart.inputs[UNLINKED_ALPHA] = unmultiplied(chart.inputs[key])
        return any(chart.inputs[UNLINKED_ALPHA] != (1.0,) for chart in charts)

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
        charts = self._charts[self._family.varying[key]]
        count = len(self._family.defaults[key])
        ranges = [range_of(key, chart.inputs[key], chart.frame, chart.regions.windows) for chart in charts]
        low, high = min(0.0, *(low for low, _ in ranges)), max(1.0, *(high for _, high in ranges))
        is_deep = high - low > (_WIDE_COLOR_RANGE if key.role == COLOR else _WIDE_VALUE_RANGE)
        terms = [term for chart in charts for term in chart.inputs[key]]
        if key.role in (NORMAL, DATA):
            is_deep |= any(s.picture.is_float and not s.picture.is_baked for s in samplers_of(terms))
        if key.role == DATA:
            is_deep |= not all(_is_stored_exactly(term) for term in terms)
        return [Channel(key, component, high - low, low) for component in range(count)], 16 if is_deep else 8


def _is_stored_exactly(term: object) -> bool:
    if isinstance(term, Texel):
        return not (term.sampler.picture.is_srgb and term.channel < 3) and not term.sampler.picture.is_float
    return term in (0, 1)
