"""Maps that only an engine reads, such as Unity's metallic and smoothness."""

from collections.abc import Mapping
from typing import NamedTuple

from ..materials.groups import MergeGroup
from ..paint.light import Encoding
from ..shading.split_material import InputKey
from ..target import EngineMap
from .channels import Channel, MapSpec

_NEUTRAL = {"occlusion": 1.0, "roughness": 0.5, "metallic": 0.0}


class _Wanted(NamedTuple):
    name: str  # Of an input, or a number.
    component: int
    is_inverted: bool


def engine_spec(engine_map: EngineMap, group: MergeGroup, keys: Mapping[str, InputKey]) -> MapSpec | None:
    """None if it would hold nothing that varies. `keys` gives the group's inputs by their usual names."""
    wanted = [_parsed(text) for text in engine_map.channels]
    uv_sets = [group.varying[keys[one.name]] for one in wanted if keys.get(one.name) in group.varying]
    if not uv_sets:
        return None
    channels = [_channel(one, keys.get(one.name), group, min(uv_sets)) for one in wanted]
    encoding = Encoding(is_normal=wanted[0].name == "normal")
    return MapSpec(engine_map.name, min(uv_sets), channels, encoding, is_wired=False)


def _parsed(text: str) -> _Wanted:
    name, _, axis = text.removeprefix("1-").partition(".")
    return _Wanted(name, "xyz".index(axis or "x"), text.startswith("1-"))


def _channel(wanted: _Wanted, key: InputKey | None, group: MergeGroup, uv_set: int) -> Channel:
    name, component, is_inverted = wanted
    if key and group.varying.get(key) == uv_set:
        return Channel(key, component, -1.0, 1.0) if is_inverted else Channel(key, component)
    value = group.defaults[key][component] if key and key not in group.varying else None
    if not isinstance(value, float):
        value = _NEUTRAL[name] if name in _NEUTRAL else float(name)
    return Channel(None, offset=1 - value if is_inverted else value)
