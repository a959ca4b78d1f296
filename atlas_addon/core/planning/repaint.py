"""Fill the stored layout of an earlier merge from its materials as they are now."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..errors import AtlasError
from ..paint.light import Encoding
from ..paint.page import Stroke
from ..paint.sampling import Window
from ..settings import MaterialSettings, MergeSettings
from ..shading.frames import Frame
from ..shading.look import UNLINKED_ALPHA, InputKey
from ..shading.terms import Terms
from .atlas_pages import PageImage
from .channels import Channel, channel_terms
from .families import is_alike
from .members import Member
from .ranges import range_of, unmultiplied
from .recipe import Data, IndexOf, mapping_of, member_key, shader_facts


class Repaint(NamedTuple):
    image: PageImage
    strokes: list[Stroke]
    datablock: int  # Its index in the record, or -1.
    file_name: str


def _plain(value: Any) -> Any:
    """As it comes back from JSON."""
    return json.loads(json.dumps(value))


def settings_of(recipe: Data, name_of: Callable[[int], str], all_names: set[str]) -> MergeSettings:
    """Settings that read just the materials that were merged, as they were read then."""
    merged = {name_of(int(key.split()[0])) for key, _, _ in recipe["members"]}
    return MergeSettings(**recipe["settings"], materials=dict.fromkeys(all_names - merged, MaterialSettings(False)))


class _Source(NamedTuple):
    """A member as it is now, seen through the merged material that it went into."""

    name: str
    family: int
    inputs: dict[InputKey, Terms]
    frames: dict[int, Frame]  # By UV set.


def _needs_merge(name: str, what: str) -> AtlasError:
    return AtlasError(
        f'"{name}" has changed {what}, which the atlas cannot hold as it is laid out. Merge again instead'
    )


def _source(member: Member, number: int, family: Data, mappings: list[Any]) -> _Source:
    look, stored = member.look, {InputKey(*key): (tuple(terms), uv_set) for key, terms, uv_set in family["inputs"]}
    facts = shader_facts(look.shell, look.traits)
    is_other_shader = any(family["facts"].get(name, fact) != fact for name, fact in facts.items())
    if is_other_shader or look.is_cut_out > family["is_cut_out"]:
        raise _needs_merge(member.name, "its shader or its kind of transparency")
    inputs, frames = {key: terms for key, (terms, _) in stored.items()} | look.inputs, {}
    for layer, textured in member.textured.items():
        uv_set = next((uv_set for uv_set, mapping in mappings if mapping == _plain(mapping_of(member, layer))), None)
        if uv_set is None or any(stored.get(key, (0, None))[1] != uv_set for key in textured.inputs):
            raise _needs_merge(member.name, "which textures it has, or how they are mapped")
        inputs |= textured.inputs
        frames[uv_set] = textured.frame
    for key, (shared, uv_set) in stored.items():
        if uv_set is None and not is_alike(inputs[key], shared):
            raise _needs_merge(member.name, f"its {key.socket}")
    return _Source(member.name, number, inputs, frames)


def repaints(recipe: Data, members: list[Member], index_of: IndexOf) -> Iterator[Repaint]:
    """The stored layout, filled from the members as they are now. Regions that no face shows any more are dropped."""
    current = {member_key(member, index_of): member for member in members}
    if unknown := current.keys() - {key for key, _, _ in recipe["members"]}:
        raise _needs_merge(current[min(unknown)].name, "the UV maps or the group that it is used with")
    sources = [
        _source(current[key], number, recipe["families"][number], mappings) if key in current else None
        for key, number, mappings in recipe["members"]
    ]
    for page in recipe["pages"]:
        for stored in page["images"]:
            name, width, height, count, encoding, reduction = stored["shape"]
            image = PageImage(name, width, height, count, Encoding(*encoding), reduction, {})
            channels = {
                family: [Channel(key and InputKey(*key), *rest) for key, *rest in own]
                for family, own in stored["channels"]
            }
            strokes: list[Stroke] = []
            for numbers, *places in page["regions"]:
                users = [source for number in numbers if (source := sources[number]) and source.family in channels]
                found = {_stroke(user, channels[user.family], count, page["uv_set"], *places): user for user in users}
                if len(found) > 1:
                    raise _needs_merge(list(found.values())[-1].name, "from a material whose texels it shared")
                strokes += found
            if strokes:
                yield Repaint(image, strokes, stored["index"], stored["file"])


def _stroke(source: _Source, channels: list[Channel], count: int, uv_set: int, old_size: Any, *windows: Any) -> Stroke:
    inputs, frame = dict(source.inputs), source.frames.get(uv_set)
    window, inner, outer = (Window(*numbers) for numbers in windows)
    if frame and window.width * window.height > 16 * math.prod(old_size):
        frame = frame._replace(width=old_size[0], height=old_size[1])  # Many repeats stay as coarse as they were.
    elif frame and list(frame.size) != old_size:
        window = Window(*(value * new / old for value, new, old in zip(window, frame.size * 2, old_size * 2)))
    if channels[-1].key == UNLINKED_ALPHA and (color := channels[0].key):
        inputs[color], inputs[UNLINKED_ALPHA] = unmultiplied(inputs[color])
    for key, component, scale, offset in channels:
        if key and component == 0 and scale > 0:
            low, high = range_of(key, inputs[key], frame, [Window(*map(round, window))])
            if low < offset - 1e-3 or high > (offset + scale) * 1.001:
                raise _needs_merge(source.name, f"the range of its {key.socket}")
    return Stroke(channel_terms(inputs, channels, count), frame, window, inner, outer)
