"""Choose the file format of each map, and estimate what its file will weigh."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..images.artifacts import EXACT, FILTERED
from ..images.file_formats import JPEG, MAX_WEBP_SIDE, PNG, QUALITIES, WEBP, Quality
from ..maps.channels import Channel
from ..ndarrays import Pixels
from ..paint.page import Blit
from ..rebuild.stored_layout import StoredLayout
from ..shading.split_material import ALPHA, DATA, UNLINKED_ALPHA, InputKey
from ..shading.terms import samplers_of
from .placing import PageImage
from .plan import Plan

# As PNG, lossy texels take five to ten times their bytes. From this share on, that doubles a map's download.
_LOSSY_SHARE = 1 / 8
# Live nodes may magnify an error without limit. With this gain, hardly more than rounding passes.
_DATA_GAIN = 3.0
# Bytes per texel and channel, as measured on photographic maps. For sources whose own files tell nothing.
USUAL_BYTES = {PNG: 0.35, JPEG: 0.08, WEBP: 0.05}
_HEADER_BYTES = 500  # About what a JPEG's tables take.


class Storage(NamedTuple):
    """How a map is to be written. It is a PNG unless one of the qualities serves."""

    qualities: Sequence[Quality] = ()
    is_required: bool = False  # The user asked for the format, so it need not pay, and its best quality has to do.
    gain: float = 1.0  # By how much the material magnifies an error.
    is_blended: bool = False  # Its alpha is coverage, and even the least of it would show.
    is_download: bool = False  # Bytes count for more than the time to write them.

    @property
    def formats(self) -> list[str]:
        """The likeliest comes first."""
        return list(dict.fromkeys([*(quality.format for quality in self.qualities), PNG]))


class WrittenImage(NamedTuple):
    format: str
    size: int
    is_faithful: bool = True  # Else the required format shows even at its best.


def storage_of(plan: Plan, image: PageImage, blits: list[Blit]) -> Storage:
    is_exported = plan.target.output == "FILE" and plan.target.format == "GLTF"
    lossy = plan.snapshot.lossy_formats or ((JPEG, WEBP) if is_exported else ())
    covering = (group for group, spec in image.specs.items() if spec.channels[-1].key == ALPHA)
    is_blended = any(_shows_faint_alpha(group.traits, plan.target.rounds_alpha) for group in covering)
    if (wanted := plan.settings.image_format) != "AUTO":
        qualities = _qualities_for(image, wanted, is_blended)
    else:
        qualities = _like_sources(image, blits, lossy, is_blended) if image.is_wired else []
    channels = (channel for spec in image.specs.values() for channel in spec.channels)
    return Storage(qualities, wanted != "AUTO", _gain_of(image, channels), is_blended, is_download=bool(lossy))


def stored_storage(layout: StoredLayout, number: int, image: PageImage, file_format: str) -> Storage:
    """For painting this one of a record's images again."""
    stored = next(own for page in layout["pages"] for own in page["images"] if own["number"] == number)
    is_rounded = layout["target"].get("rounds_alpha", True)
    is_blended = any(
        layout["families"][own["family"]]["facts"].get('"is_soft"') or not is_rounded
        for own in stored["contents"]
        if tuple(own["channels"][-1]["key"] or ()) == ALPHA
    )
    channels = (
        Channel(InputKey(*channel["key"]), scale=channel["scale"])
        for content in stored["contents"]
        for channel in content["channels"]
        if channel["key"]
    )
    return Storage(_qualities_for(image, file_format, is_blended), True, _gain_of(image, channels), is_blended)


def _shows_faint_alpha(traits: Mapping[Any, Any], is_rounded: bool) -> bool:
    """A material with an alpha mode of its own may have any cutoff."""
    return bool(traits.get("is_soft") or traits.get("alpha_mode") or "alpha_cutoff" in traits or not is_rounded)


def _qualities_for(image: PageImage, file_format: str, is_blended: bool) -> list[Quality]:
    """Lossless WebP makes clear texels black, which would darken the edges of a blended map at a distance."""
    qualities = [] if obstacle_to(image, file_format) else list(QUALITIES.get(file_format, ()))
    return qualities[:-1] if is_blended and image.channels in (2, 4) else qualities


def obstacle_to(image: PageImage, file_format: str) -> str:
    """Why the format cannot hold the image, if it cannot."""
    if file_format != PNG and image.encoding.bits > 8:
        return "has only 8 bits"
    if file_format == JPEG and image.channels in (2, 4):
        return "has no alpha"
    if file_format == WEBP and any(spec.channels[-1].key == UNLINKED_ALPHA for spec in image.specs.values()):
        return "would not be darkened by its unlinked alpha in Cycles"
    if file_format == WEBP and max(image.width, image.height) > MAX_WEBP_SIDE:
        return f"ends at {MAX_WEBP_SIDE:,} pixels a side"
    return ""


def _gain_of(image: PageImage, channels: Iterable[Channel]) -> float:
    gains = (
        _DATA_GAIN if key.role == DATA else abs(scale) ** (1 / 2.2 if image.encoding.is_srgb else 1)
        for key, _, scale, _ in channels
        if key and (key.role == DATA or image.encoding.is_srgb)
    )
    return max([1.0, *gains])


def _like_sources(image: PageImage, blits: list[Blit], allowed: Sequence[str], is_blended: bool) -> list[Quality]:
    texels: Counter[str] = Counter()
    for blit in blits if allowed else ():
        if pictures := [sampler.picture for sampler in samplers_of(blit.terms)]:
            file = max(pictures, key=lambda picture: picture.width * picture.height).file
            texels[file.format if file else PNG] += blit.placement.area
    if texels[JPEG] + texels[WEBP] <= _LOSSY_SHARE * texels.total():
        return []
    jpeg = _qualities_for(image, JPEG, is_blended)
    if WEBP not in allowed or not texels[WEBP] or (jpeg and texels[JPEG] > texels[WEBP]):
        return jpeg
    # Where halved chroma shows, a JPEG that keeps it is far smaller than a lossless file.
    webp = _qualities_for(image, WEBP, is_blended)
    return [*webp[:-1], *(quality for quality in jpeg if quality.keeps_chroma), *webp[-1:]]


def has_lossy_sources(blits: Iterable[Blit]) -> bool:
    files = (sampler.picture.file for blit in blits for sampler in samplers_of(blit.terms))
    return any(file and file.format in (JPEG, WEBP) for file in files)


def reading_of(image: PageImage, blits: Iterable[Blit]) -> Pixels:
    """How faces read each texel. Padding shows only in mips, which average errors away."""
    reading = np.zeros((image.height, image.width), np.uint8)
    for blit in blits:
        if blit.grid:
            for read in filter(None, map(blit.placement.inner.overlap, blit.placement.parts)):
                x, y, width, height = (value // image.reduction for value in read)
                reading[y : y + height, x : x + width] = EXACT if blit.grid.is_crisp else FILTERED
        else:
            x, y, width, height = (value // image.reduction for value in blit.placement.outer)
            reading[y + (height - 1) // 2 : y + height // 2 + 1, x + (width - 1) // 2 : x + width // 2 + 1] = EXACT
    return reading


def estimated_bytes(plan: Plan, image: PageImage, blits: list[Blit]) -> int:
    """A region weighs per texel what its source does, if their formats are alike. Plain values weigh nothing."""
    file_format, total = storage_of(plan, image, blits).formats[0], 0.0
    usual = USUAL_BYTES[file_format] * min(image.channels, 3) * image.encoding.bits / 8
    for blit in blits:
        weights = [
            picture.file.size / (picture.width * picture.height)
            if picture.file and picture.file.format == file_format
            else usual
            for picture in {sampler.picture for sampler in samplers_of(blit.terms)}
        ]
        total += max(weights, default=0) * blit.placement.area
    return _HEADER_BYTES + round(total / image.reduction**2)
