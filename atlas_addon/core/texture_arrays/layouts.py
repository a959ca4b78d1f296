"""The maps of an array. The usual ones are always there, in one layout, so that one shader reads any array."""

from collections.abc import Mapping, Sequence

from ..maps.channels import Channel, GroupMaps, MapSpec
from ..paint.light import Encoding
from ..shading.split_material import COLOR, UNLINKED_ALPHA, InputKey
from ..shading.terms import Terms, bounds
from .catalog import FALLBACK, ArrayMap

_USUAL = {
    "basecolor": (("basecolor",), Encoding(is_srgb=True)),
    "normal": (("normal",), Encoding(is_normal=True)),
    "orm": (("occlusion", "roughness", "metallic"), Encoding()),
    "emission": (("emission",), Encoding(is_srgb=True)),
}


def array_maps(names: Mapping[InputKey, str], shared: Mapping[InputKey, Terms], wired: GroupMaps) -> list[ArrayMap]:
    """`wired` has the maps of the inputs that vary. `shared` gives the values of the others."""
    keys, specs = {name: key for key, name in names.items()}, {spec.name: spec for spec in wired.specs}
    maps = []
    for name, (inputs, encoding) in _USUAL.items():
        key, spec = keys.get(name), specs.pop(name, None)
        if name == "emission" and not (key and (key in wired.feeds or any(shared[key]))):
            continue
        channels = [channel for one in inputs for channel in _channels(keys.get(one), one, shared, wired)]
        meanings = inputs if len(inputs) == 3 else tuple(f"{name}.{axis}" for axis in _axes(encoding))
        if spec and len(spec.channels) == 4:
            channels.append(spec.channels[3])
        has_alpha = len(channels) == 4 and channels[3].key != UNLINKED_ALPHA
        feeds = (wired.feeds[channel.key].spec for channel in channels if channel.key in wired.feeds)
        interpolation = next((own.interpolation for own in feeds), "Linear")
        meanings = (*meanings, "alpha" if has_alpha else "unused")
        maps.append(ArrayMap(name, tuple(channels), meanings, spec.encoding if spec else encoding, interpolation, spec))
    return maps + [_other_map(spec, names) for spec in specs.values()]


def _axes(encoding: Encoding) -> str:
    return "rgb" if encoding.is_srgb else "xyz"


def _channels(key: InputKey | None, name: str, shared: Mapping[InputKey, Terms], wired: GroupMaps) -> list[Channel]:
    if key is None or len(shared[key]) != len(FALLBACK[name]):
        return [Channel(None, offset=bounds(value)[0]) for value in FALLBACK[name]]
    if feed := wired.feeds.get(key):
        return [channel._replace(key=key) for channel in feed.spec.channels[feed.first : feed.first + feed.length]]
    scale = max(1.0, *(bounds(value)[1] for value in shared[key])) if key.role == COLOR else 1.0
    return [Channel(key, component, scale) for component in range(len(shared[key]))]


def _other_map(spec: MapSpec, names: Mapping[InputKey, str]) -> ArrayMap:
    channels: Sequence[Channel] = spec.channels * 3 if len(spec.channels) == 1 else spec.channels
    is_vector = channels[1].component == 1
    meanings = [
        "unused" if key is None else names[key] + f".{_axes(spec.encoding)[component]}" * is_vector
        for key, component, _, _ in channels
    ]
    return ArrayMap(spec.name, tuple(channels), (*meanings, "unused"), spec.encoding, spec.interpolation, spec)


def fallback_inputs(names: Mapping[InputKey, str], shared: Mapping[InputKey, Terms]) -> dict[InputKey, Terms]:
    neutral = {key: FALLBACK.get(names[key], ()) for key in shared}
    return {key: neutral[key] if len(neutral[key]) == len(own) else own for key, own in shared.items()}
