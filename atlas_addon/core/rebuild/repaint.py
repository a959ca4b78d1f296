"""Fill the stored layout of an earlier merge from its materials as they are now."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..atlas.placing import PageImage
from ..errors import AtlasError, UnreadableImageError
from ..geometry.faces import face_bounds
from ..geometry.outlines import Outline
from ..images.pictures import RENDER_LAYER, Picture, Sampler
from ..layout.placement import Placement
from ..maps.channels import Channel, channel_terms
from ..maps.ranges import range_of
from ..materials.groups import is_alike
from ..materials.prepared import PreparedMaterial
from ..materials.surfaces import TILE_SLACK
from ..paint.footprint import Footprint
from ..paint.light import Encoding
from ..paint.page import Blit
from ..paint.sampling import Window
from ..resolution.measuring import cutoff_of
from ..resolution.rechecking import Recheck, whole_footprint
from ..resolution.reduction import needed_factor
from ..settings import MergeSettings
from ..shading.grids import TexelGrid, transformed
from ..shading.split_material import UNLINKED_ALPHA, InputKey
from ..shading.terms import Terms, Texel, is_constant
from .stored_layout import (
    IndexOf,
    StoredImage,
    StoredLayout,
    StoredMapping,
    StoredMember,
    StoredPage,
    StoredRegion,
    baked_faces_of,
    mapping_of,
    shader_facts,
)


class Repaint(NamedTuple):
    number: int  # Among the record's images.
    image: PageImage
    blits: list[Blit]
    unknown: list[Placement]  # Regions of materials that no merged face has any more. Something else may show them.
    shared: dict[Window, str]  # Repainted regions that such a material has too, and who repaints them.

    def keeping(self, old: Picture) -> list[Blit]:
        """With the unknown regions copied from the image as it was."""
        image, sampler = self.image, Sampler(old, RENDER_LAYER, wraps=("EXTEND", "EXTEND"), interpolation="Closest")
        grid = TexelGrid(image.width * image.reduction, image.height * image.reduction, (0, 0), (True, True), True)
        terms = tuple(Texel(sampler, channel) for channel in range(image.channels))
        return self.blits + [Blit(terms, grid, own._replace(window=own.outer, inner=own.outer)) for own in self.unknown]


def settings_of(layout: StoredLayout) -> MergeSettings:
    """Settings that read the materials as they were read then. A mesh's collection stands for its atlas."""
    return MergeSettings(
        atlas_per="COLLECTION", bake_density=layout["bake_density"], single_material=layout["single_material"]
    )


def atlases_by_image(layout: StoredLayout) -> dict[int, int]:
    """An atlas is known by its images, since the objects and collections that it was named for can be renamed."""
    return {
        image["number"]: layout["members"][page["regions"][0]["members"][0]]["group"]
        for page in layout["pages"]
        for image in page["images"]
    }


class _Current(NamedTuple):
    """A member as it is now, seen through the merged material that it went into."""

    name: str
    group: int
    inputs: dict[InputKey, Terms]
    grids: dict[int, TexelGrid]  # By UV set.
    rechecks: dict[int, Recheck]


def needs_merge(name: str, what: str) -> AtlasError:
    return AtlasError(
        f'"{name}" has changed {what}, which the atlas cannot hold as it is laid out. Merge again instead'
    )


def repaints(layout: StoredLayout, members: list[PreparedMaterial], index_of: IndexOf) -> Iterator[Repaint]:
    """The stored layout, filled from the members as they are now."""
    by_key = {_key_of(member, index_of): member for member in members}
    keys = [_stored_key(stored) for stored in layout["members"]]
    if unknown := by_key.keys() - set(keys):
        raise needs_merge(by_key[min(unknown)].name, "the UV maps or the group that it is used with")
    regions: dict[tuple[int, int], list[StoredRegion]] = {}
    for page in layout["pages"]:
        for region in page["regions"]:
            for number in region["members"]:
                regions.setdefault((number, page["uv_set"]), []).append(region)
    currents = [
        _current(by_key[key], layout, stored, lambda uv_set, n=number: regions[n, uv_set]) if key in by_key else None
        for number, (key, stored) in enumerate(zip(keys, layout["members"]))
    ]
    footprints = list(map(Footprint.from_text, layout.get("footprints", ())))
    jobs = (_repaint(layout, page, image, currents, footprints) for page in layout["pages"] for image in page["images"])
    return (job for job in jobs if job.blits)


def _key_of(member: PreparedMaterial, index_of: IndexOf) -> str:
    surface = member.surface
    render_layer, others = surface.names
    return json.dumps([index_of(surface.material.handle), render_layer, sorted(others), surface.tile, surface.atlas_id])


def _stored_key(stored: StoredMember) -> str:
    return json.dumps(
        [
            stored["material"],
            stored["render_layer"],
            stored["other_layers"],
            stored["tile"],
            atlas_id_for(stored["group"]),
        ]
    )


def atlas_id_for(number: int) -> str:
    """The first has no name, like the only atlas of a single material."""
    return str(number or "")


def _current(
    member: PreparedMaterial, layout: StoredLayout, stored: StoredMember, regions_of: Callable[..., list[StoredRegion]]
) -> _Current:
    split, group = member.split, layout["families"][stored["family"]]
    shared = {InputKey(*one["key"]): (tuple(one["default"]), one["uv_set"]) for one in group["inputs"]}
    is_other_shader = any(
        group["facts"].get(n, fact) != fact for n, fact in shader_facts(split.shell, split.traits).items()
    )
    if is_other_shader or (split.is_cut_out and not split.traits["is_soft"]) > group["is_cut_out"]:
        raise needs_merge(member.name, "its shader or its kind of transparency")
    if baked_faces_of(member) < stored["baked_faces"] and member.bake and not member.bake.is_flat:
        raise needs_merge(member.name, "the faces that it is baked on")
    inputs, grids = {key: terms for key, (terms, _) in shared.items()} | split.inputs, {}
    plain, rechecks = {key: terms for key, terms in inputs.items() if is_constant(terms)}, {}
    for layer, textured in member.textured.items():
        mapping = next((one for one in stored["mappings"] if _is_mapped_alike(member, layer, one)), None)
        if mapping is None or any(shared.get(key, (0, None))[1] != mapping["uv_set"] for key in textured.inputs):
            raise needs_merge(member.name, "which textures it has, or how they are mapped")
        if not _wraps_alike(member, mapping, regions_of(mapping["uv_set"])):
            raise needs_merge(member.name, "how its textures repeat")
        inputs |= textured.inputs
        grids[mapping["uv_set"]] = textured.grid
        rechecks[mapping["uv_set"]] = Recheck(plain | textured.inputs, cutoff_of(split.traits, group["is_cut_out"]))
    for key, (terms, uv_set) in shared.items():
        if uv_set is None and not is_alike(inputs[key], terms):
            raise needs_merge(member.name, f"its {key.socket}")
    return _Current(member.name, stored["family"], inputs, grids, rechecks)


def _is_mapped_alike(member: PreparedMaterial, layer: str, stored: StoredMapping) -> bool:
    return mapping_of(member, layer, stored["uv_set"]) | {"wrapping": stored["wrapping"]} == stored


def _wraps_alike(member: PreparedMaterial, stored: StoredMapping, regions: list[StoredRegion]) -> bool:
    """Faces beyond the first tile were moved by whole periods, or squashed against a clamped edge."""
    layer = stored["layer"]
    if member.own_uvs is not None or mapping_of(member, layer, stored["uv_set"]) == stored:
        return True
    grid, to_tile, _ = member.textured[layer]
    patches = member.surface.patches
    bounds = [face_bounds(transformed(to_tile, patch.uvs(layer)), patch.selection.starts) for patch in patches]
    low, high = (np.hstack(ends) for ends in zip(*bounds))
    if low.min() >= -TILE_SLACK and high.max() <= 1 + TILE_SLACK:
        return True
    if stored["wrapping"]:
        return False
    # Version 1 does not say how they wrapped. At least the texels that each face needs now must have been stored.
    centers, is_stored = (low + high) / 2, np.zeros(low.shape[1], bool)
    periods, clamps = np.array(grid.periods)[:, None], np.array(grid.clamps)[:, None]
    for region in regions:
        texel = 1 / np.array(region["frame_size"])[:, None]
        start, size = np.reshape(region["window"], (2, 2, 1)) * texel
        offsets = np.where(clamps, centers.clip(-texel, 1 + texel), centers) - start
        offsets = np.where(periods, (offsets + TILE_SLACK) % periods.clip(1), offsets + TILE_SLACK)
        is_stored |= ((offsets >= 0) & (offsets <= size + 2 * TILE_SLACK)).all(axis=0)
    return bool(is_stored.all())


def _repaint(
    layout: StoredLayout,
    page: StoredPage,
    stored: StoredImage,
    currents: list[_Current | None],
    footprints: list[Footprint],
) -> Repaint:
    size, encoding = (stored["width"], stored["height"], stored["channel_count"]), Encoding(**stored["encoding"])
    job = Repaint(stored["number"], PageImage(stored["name"], *size, encoding, stored["reduction"], {}), [], [], {})
    channels = {content["family"]: [_channel(**one) for one in content["channels"]] for content in stored["contents"]}
    for region in page["regions"]:
        users = [currents[number] for number in region["members"] if layout["members"][number]["family"] in channels]
        placement = _placement_of(region)
        found = {
            _blit(user, channels[user.group], job.image.channels, page["uv_set"], region, placement): user.name
            for user in users
            if user
        }
        if len(found) > 1:
            raise needs_merge(list(found.values())[-1], "from a material whose texels it shared")
        if found and "footprints" in layout:
            user, (blit,) = next(filter(None, users)), found
            keys = [channel.key for channel in channels[user.group] if channel.key]
            found = {_rechecked(blit, user, keys, page["uv_set"], region, job.image.reduction, footprints): user.name}
        job.blits.extend(found)
        if None in users and found:
            job.shared.update(dict.fromkeys(placement.parts, next(iter(found.values()))))
        elif users and not found:
            job.unknown.append(placement)
    return job


def _placement_of(region: StoredRegion) -> Placement:
    outline = Outline.from_text(region["outline"]) if "outline" in region else None
    return Placement(Window(*region["window"]), Window(*region["inner"]), Window(*region["outer"]), outline)


def _channel(key: Any, **fields: Any) -> Channel:
    return Channel(key and InputKey(*key), **fields)


def _blit(
    current: _Current, channels: list[Channel], count: int, uv_set: int, region: StoredRegion, placement: Placement
) -> Blit:
    """On the grid that was stored, whatever size the sources have now."""
    measured = [Window(*own) for own in region.get("measured", [placement.window])]
    grid = current.grids.get(uv_set)
    grid = grid and grid._replace(width=region["frame_size"][0], height=region["frame_size"][1])
    for key, component, scale, offset in channels:
        if measured and key and key != UNLINKED_ALPHA and component == 0 and scale > 0:
            low, high = range_of(key, current.inputs[key], grid, measured)
            if low < offset - 1e-3 or high > (offset + scale) * 1.001:  # A thousandth is less than a step of a byte.
                raise needs_merge(current.name, f"the range of its {key.socket}")
    return Blit(channel_terms(current.inputs, channels, count), grid, placement)


def _rechecked(
    blit: Blit,
    current: _Current,
    keys: list[InputKey],
    uv_set: int,
    region: StoredRegion,
    reduction: int,
    footprints: list[Footprint],
) -> Blit:
    """What was stored smaller for having little detail must still have that little."""
    detail, grid, window = region.get("detail"), blit.grid, blit.placement.window
    if not grid or (reduction == 1 and not (detail and detail["is_reduced"])):
        return blit
    # Sources that have all been enlarged alike line up as they did.
    needed = min(needed_factor(blit.terms, own, blit.placement, reduction) for own in (grid, current.grids[uv_set]))
    if needed == 1:
        return blit
    footprint = footprints[detail["footprint"]] if detail else whole_footprint(window, grid)
    outline = Outline.from_text(detail["outline"]) if detail and detail["outline"] else None
    with suppress(UnreadableImageError):  # Painting will say so.
        if current.rechecks[uv_set].factor(keys, grid, footprint, window, outline) < needed:
            raise needs_merge(current.name, "to finer detail where it was stored small")
    return blit._replace(footprint=footprint)
