"""Give each input that varies its channels in an image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..errors import CannotMergeError, UnreadableImageError
from ..paint.resample import Encoding
from ..paint.sampling import Window
from ..paint.texels import load_pictures, value_strips
from ..shading.frames import Frame
from ..shading.look import ALPHA, COLOR, DATA, FACTOR, NORMAL, OCCLUSION, UNLINKED_ALPHA, InputKey, is_avatar
from ..shading.terms import Operation, Term, Terms, Texel, Varying, bounds, samplers_of, with_samplers
from .charts import Chart, LeftOutError
from .families import Family
from .target import EngineMap, Target

_ORM = ("occlusion", "roughness", "metallic")
_WELL_KNOWN = {
    "Base Color": "basecolor", "Color": "basecolor", "Surface": "basecolor", "Roughness": "roughness",
    "Metallic": "metallic", "Normal": "normal", "Emission Color": "emission",
}  # fmt: skip
_NEUTRAL = {"occlusion": 1.0, "roughness": 0.5, "metallic": 0.0}
# Ranges beyond these would show the steps of 8 bits.
_WIDE_COLOR_RANGE, _WIDE_VALUE_RANGE = 16, 4


class Channel(NamedTuple):
    """Holds (input - offset) / scale. Without a key, it holds the offset."""

    key: InputKey | None
    component: int = 0
    scale: float = 1.0
    offset: float = 0.0


@dataclass(eq=False)
class MapSpec:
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


@dataclass
class FamilyMaps:
    specs: list[MapSpec] = field(default_factory=list)
    feeds: dict[InputKey, Feed] = field(default_factory=dict)


def channel_terms(inputs: dict[InputKey, Terms], channels: Sequence[Channel], count: int = 0) -> Terms:
    """What each channel stores. Where the image has `count` channels and that is more, the rest are white."""
    terms = [
        offset if key is None else (inputs[key][component] - offset) * (1 / scale)
        for key, component, scale, offset in channels
    ]
    return (*terms, *[1.0] * (count - len(terms)))


def input_names(family: Family) -> dict[InputKey, str]:
    """The first input of each usual kind gets the usual name."""
    names = {ALPHA: "alpha", OCCLUSION: "occlusion"}
    for key in sorted(family.defaults, key=lambda key: (key.role == DATA, key.node)):
        if key not in names:
            own = re.sub("[^a-z]", "", key.socket.lower())
            usual = _WELL_KNOWN.get(key.socket, own)
            usual = "basecolor" if key.socket == "A_Color" and "basecolor" not in names.values() else usual
            is_usual = usual not in names.values() and (usual != "basecolor" or key.role == COLOR)
            names[key] = usual if is_usual and usual not in ("orm", "alpha") else f"{own}{len(names)}"
    return names


def maps_of(family: Family, charts: list[Chart], target: Target, limit: int) -> FamilyMaps:
    """Raises LeftOutError for an unreadable image, or for more than `limit` maps."""
    if is_avatar(family.shell):  # Its slots take whole images.
        target = replace(target, packs_channels=False, engine_maps=())
    try:
        maps = _Assigner(family, charts, target).assign()
    except UnreadableImageError as problem:
        users = [chart for chart in charts if problem.path in chart.picture_names]
        raise LeftOutError(dict.fromkeys(users or charts, problem)) from problem
    if len(maps.specs) > limit:
        too_many = CannotMergeError(f"Its shader would need over {limit} maps", "Take fewer materials at a time")
        raise LeftOutError(dict.fromkeys(charts, too_many))
    return maps


class _Assigner:
    def __init__(self, family: Family, charts: list[Chart], target: Target) -> None:
        self._family, self._target, self._maps = family, target, FamilyMaps()
        self._charts = {uv_set: [chart for chart in charts if chart.uv_set == uv_set] for uv_set in family.used_sets}
        self._names = input_names(family)
        self._keys = {name: key for key, name in self._names.items()}

    def assign(self) -> FamilyMaps:
        family, feeds = self._family, self._maps.feeds
        self._add_base_color()
        orm = [key for name in _ORM if (key := self._keys.get(name)) in family.varying and key.role == FACTOR]
        together = [key for key in orm if self._can_share(key, orm[-1])] if self._target.packs_channels else []
        if together and together != [OCCLUSION]:
            channels = [
                Channel(key) if (key := self._keys.get(name)) in together else Channel(None, offset=1) for name in _ORM
            ]
            self._add("orm", channels, Encoding())
        seen: dict[tuple[object, ...], InputKey] = {}
        for key in sorted(family.varying, key=lambda key: key not in feeds):
            column = (
                key.role,
                self._interpolation(key),
                *(chart.inputs[key] for chart in self._charts[family.varying[key]]),
            )
            twin = seen.setdefault((family.varying[key], *column), key)
            if key not in feeds:
                if twin != key and key != ALPHA and not is_avatar(family.shell):
                    feeds[key] = feeds[twin]
                else:
                    self._add_input(key)
        for engine_map in self._target.engine_maps:
            self._add_engine_map(engine_map)
        return self._maps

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
        channels, bits = self._channels(key)
        name, last = self._names[key], self._maps.specs[-1] if self._maps.specs else None
        if len(channels) == 1 and self._target.packs_channels and name not in (*_ORM, "alpha"):
            held = [channel.key for channel in last.channels] if last and last.name.startswith("values") else []
            if last and None in held and last.encoding.bits == bits and all(self._can_share(key, k) for k in held if k):
                last.channels[held.index(None)] = channels[0]
                last.interpolation = self._interpolation(key) or last.interpolation
                self._maps.feeds[key] = Feed(last, held.index(None), 1)
                return
            number = sum(spec.name.startswith("values") for spec in self._maps.specs)
            name, channels = f"values{number + 1 if number else ''}", [*channels, Channel(None), Channel(None)]
        self._add(name, channels, Encoding(key.role == COLOR, key.role == NORMAL, bits))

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

    def _add_engine_map(self, engine_map: EngineMap) -> None:
        family, channels = self._family, []
        parsed = [(text.startswith("1-"), *text.removeprefix("1-").partition(".")[::2]) for text in engine_map.channels]
        sets = [family.varying[key] for _, name, _ in parsed if (key := self._keys.get(name)) in family.varying and key]
        if not sets:
            return
        for is_inverted, name, axis in parsed:
            key, component = self._keys.get(name), "xyz".index(axis or "x")
            if key and family.varying.get(key) == min(sets):
                channels.append(Channel(key, component, -1.0, 1.0) if is_inverted else Channel(key, component))
                continue
            value = family.defaults[key][component] if key and key not in family.varying else None
            constant = value if isinstance(value, float) else _NEUTRAL[name] if name in _NEUTRAL else float(name)
            channels.append(Channel(None, offset=1 - constant if is_inverted else constant))
        encoding = Encoding(is_normal=parsed[0][1] == "normal")
        twin = next((s for s in self._maps.specs if s.name == engine_map.name and s.uv_set == min(sets)), None)
        if not twin:
            self._maps.specs.append(MapSpec(engine_map.name, min(sets), channels, encoding, is_wired=False))


def _is_stored_exactly(term: object) -> bool:
    if isinstance(term, Texel):
        return not (term.sampler.picture.is_srgb and term.channel < 3) and not term.sampler.picture.is_float
    return term in (0, 1)


def unmultiplied(color: Terms) -> tuple[Terms, Terms]:
    """A color without the alpha that Blender multiplied into its image, and that alpha."""
    samplers = samplers_of(color)
    source = samplers[0].picture.unmultiplied if len(samplers) == 1 else None
    if not source or not all(isinstance(term, Texel) or term == 0 or _is_scaled_bytes(term) for term in color):
        return color, (1.0,)
    straight = samplers[0]._replace(picture=source)
    return with_samplers(color, {samplers[0]: straight}), (Texel(straight, 3),)


def range_of(key: InputKey, terms: Terms, frame: Frame | None, windows: list[Window]) -> tuple[float, float]:
    """Texels are read only if the terms alone do not show that the values lie within 0..1."""
    if key.role in (FACTOR, NORMAL):
        return 0, 1
    ranges = [bounds(term) for term in terms]
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    varying = [term for term in terms if isinstance(term, Varying)]
    if (low >= 0 and high <= 1) or not varying or not frame or all(map(_is_scaled_bytes, varying)):
        return low, high
    loaded = load_pictures(terms)
    strips = (value_strips(terms, frame.size, window.grown(1, 1), loaded) for window in windows)
    found = [(float(v.min()), float(v.max())) for strip in strips for _, values in strip for v in values]
    return min(low for low, _ in found), max(high for _, high in found)


def _is_scaled_bytes(term: Term) -> bool:
    """An 8-bit image times a strength: its bytes can stay as they are."""
    match term:
        case Operation(function="multiply", arguments=(Texel(sampler=sampler), float())):
            return not sampler.picture.is_float
    return False
