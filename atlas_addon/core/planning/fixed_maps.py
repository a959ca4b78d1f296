"""Maps for a material whose file format says which channel holds what, in 8 bits."""

from collections.abc import Iterable
from typing import NamedTuple

from ..errors import CannotMergeError
from ..names import first_free
from ..paint.light import Encoding
from ..shading.look import COLOR, NORMAL, NUMBER, InputKey, Shell, ShellNode
from ..shading.terms import samplers_of
from .channels import Channel, FamilyMaps, Feed, MapSpec, channel_terms
from .charts import Chart, LeftOutError
from .families import Family
from .ranges import range_of

_WHITE = Channel(None, offset=1)


class Place(NamedTuple):
    key: InputKey
    map: str
    first: int  # Channel.
    texture: str  # Inputs that name the same one can only be read together.


def fixed_shell(places: Iterable[Place]) -> Shell:
    return (ShellNode("OutputMaterial", (("places", frozenset(enumerate(places))),), ()),)


def places_of(shell: Shell) -> list[Place]:
    """Empty for a material that is made of nodes."""
    return [place for _, place in sorted(dict(shell[0].props).get("places", ()))]


def fixed_maps(family: Family, charts: list[Chart], places: list[Place]) -> FamilyMaps:
    """A channel that nothing varies in is white, so that the material's factor gives its value."""
    textures: dict[str, list[Place]] = {}
    for place in places:
        if place.key in family.varying:
            textures.setdefault(place.texture, []).append(place)
    images: dict[tuple[str, int, str], list[Place]] = {}
    for own in textures.values():
        keys = [place.key for place in own]
        kinds = (family.traits.get((key, "interpolation")) for key in (*keys, *family.set_of))
        kind = own[0].map, _uv_set(family, keys, charts), next(filter(None, kinds), "Linear")
        images.setdefault(kind, []).extend(own)
    maps, srgb = FamilyMaps(), {place.map for place in places if place.key.role == COLOR}
    for (name, uv_set, interpolation), own in images.items():
        in_set = [chart for chart in charts if chart.uv_set == uv_set]
        channels = [_WHITE] * 3
        for key, _, first, _ in own:
            count = len(family.defaults[key])
            channels[first : first + count] = [
                Channel(key, part, *_scale_and_offset(key, in_set)) for part in range(count)
            ]
        taken = {spec.name for spec in maps.specs if spec.uv_set == uv_set}
        encoding = Encoding(name in srgb, own[0].key.role == NORMAL)
        spec = MapSpec(first_free(name, taken.__contains__), uv_set, channels, encoding, interpolation)
        if not (twin := next((other for other in maps.specs if _holds(other, spec, in_set)), None)):
            maps.specs.append(spec)
        maps.feeds |= {key: Feed(twin or spec, first, len(family.defaults[key])) for key, _, first, _ in own}
    return maps


def _uv_set(family: Family, keys: list[InputKey], charts: list[Chart]) -> int:
    if len(uv_sets := {family.varying[key] for key in keys}) == 1:
        return uv_sets.pop()
    odd = [c for c in charts if c.uv_set == max(uv_sets) and any(samplers_of(c.inputs.get(key, ())) for key in keys)]
    reason = f"Its {keys[0].socket.lower()} texture is read through another UV set than the other materials need"
    raise LeftOutError(dict.fromkeys(odd, CannotMergeError(reason, "Merge it by itself")))


def _scale_and_offset(key: InputKey, charts: list[Chart]) -> tuple[float, float]:
    """A number fills its channel, however small it is. Other values are scaled only where they go past 1."""
    ranges = [range_of(key, chart.inputs[key], chart.frame, chart.regions.windows) for chart in charts]
    low, high = min(0.0, *(low for low, _ in ranges)), max(float(key.role != NUMBER), *(high for _, high in ranges))
    return high - low or 1.0, low


def _holds(other: MapSpec, spec: MapSpec, charts: list[Chart]) -> bool:
    """Whether a map has all the texels of `spec` already."""
    if (other.uv_set, other.encoding, other.interpolation) != (spec.uv_set, spec.encoding, spec.interpolation):
        return False
    channels = other.channels[: len(spec.channels)]
    return [own[2:] for own in channels] == [own[2:] for own in spec.channels] and all(
        channel_terms(chart.inputs, channels) == channel_terms(chart.inputs, spec.channels) for chart in charts
    )
