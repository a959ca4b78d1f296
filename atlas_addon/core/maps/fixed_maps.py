"""Maps for a material whose file format says which channel holds what, in 8 bits."""

from collections.abc import Iterable
from typing import NamedTuple

from ..atlas.sources import TextureSource, rejecting
from ..errors import CannotMergeError
from ..materials.groups import MergeGroup
from ..names import first_free
from ..paint.light import Encoding
from ..passes import Rejections
from ..shading.split_material import COLOR, NORMAL, NUMBER, InputKey, Shell, ShellNode
from ..shading.terms import samplers_of
from .channels import Channel, Feed, GroupMaps, MapSpec, channel_terms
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


def fixed_maps(group: MergeGroup, sources: list[TextureSource], places: list[Place]) -> GroupMaps:
    """A channel that nothing varies in is white, so that the material's factor gives its value."""
    images: dict[tuple[str, int, str], list[Place]] = {}
    for own in _by_texture(group, places):
        keys = [place.key for place in own]
        kinds = (group.traits.get((key, "interpolation")) for key in (*keys, *group.set_of))
        kind = own[0].map, group.varying[keys[0]], next(filter(None, kinds), "Linear")
        images.setdefault(kind, []).extend(own)
    maps, srgb = GroupMaps(), {place.map for place in places if place.key.role == COLOR}
    for (name, uv_set, interpolation), own in images.items():
        in_set = [source for source in sources if source.uv_set == uv_set]
        channels = [_WHITE] * 3
        for key, _, first, _ in own:
            count = len(group.defaults[key])
            channels[first : first + count] = [
                Channel(key, part, *_scale_and_offset(key, in_set)) for part in range(count)
            ]
        taken = {spec.name for spec in maps.specs if spec.uv_set == uv_set}
        encoding = Encoding(name in srgb, own[0].key.role == NORMAL)
        spec = MapSpec(first_free(name, taken.__contains__), uv_set, channels, encoding, interpolation)
        if not (twin := next((other for other in maps.specs if _holds(other, spec, in_set)), None)):
            maps.specs.append(spec)
        maps.feeds.update({key: Feed(twin or spec, first, len(group.defaults[key])) for key, _, first, _ in own})
    return maps


def on_other_uv_sets(group: MergeGroup, sources: list[TextureSource], places: list[Place]) -> Rejections:
    """Rejects the sources that keep the inputs of one texture from sharing a UV set."""
    for own in _by_texture(group, places):
        keys = [place.key for place in own]
        if len(uv_sets := {group.varying[key] for key in keys}) > 1:
            odd = [
                s for s in sources if s.uv_set == max(uv_sets) and any(samplers_of(s.inputs.get(k, ())) for k in keys)
            ]
            reason = (
                f"Its {keys[0].socket.lower()} texture is read through another UV set than the other materials need"
            )
            return rejecting(odd, CannotMergeError(reason, "Merge it by itself"))
    return Rejections()


def _by_texture(group: MergeGroup, places: list[Place]) -> list[list[Place]]:
    textures: dict[str, list[Place]] = {}
    for place in places:
        if place.key in group.varying:
            textures.setdefault(place.texture, []).append(place)
    return list(textures.values())


def _scale_and_offset(key: InputKey, sources: list[TextureSource]) -> tuple[float, float]:
    """A number fills its channel, however small it is. Other values are scaled only where they go past 1."""
    ranges = [range_of(key, source.inputs[key], source.grid, source.regions.windows) for source in sources]
    low, high = min(0.0, *(low for low, _ in ranges)), max(float(key.role != NUMBER), *(high for _, high in ranges))
    return high - low or 1.0, low


def _holds(other: MapSpec, spec: MapSpec, sources: list[TextureSource]) -> bool:
    """Whether a map has all the texels of `spec` already."""
    if (other.uv_set, other.encoding, other.interpolation) != (spec.uv_set, spec.encoding, spec.interpolation):
        return False
    channels = other.channels[: len(spec.channels)]
    return [own[2:] for own in channels] == [own[2:] for own in spec.channels] and all(
        channel_terms(source.inputs, channels) == channel_terms(source.inputs, spec.channels) for source in sources
    )
