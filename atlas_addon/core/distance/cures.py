"""Keep the look from far away, where mips blend each region with its neighbors on the page.

What would be wrong gets the cheapest cure: a wider margin, a material shared only with lookalikes, or its own textures.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from ..atlas.placing import AtlasPage
from ..atlas.sources import TextureSource, rejecting
from ..errors import UnreadableImageError
from ..grouping import grouped
from ..materials.preparing import Request
from ..ndarrays import Floats
from ..partition.loners import REPEATS_TOO_OFTEN
from ..passes import Rejections
from ..shading.split_material import ALPHA
from ..snapshot import Material
from ..tolerances import BLEEDING_SHARES
from .bleeding import POINTS, DistantPage
from .exposure import Exposure, exposures_of

_MARGINS_PX = (4, 8, 16, 32, 64)  # A wider one would store the texture's repeats, which it has already.
# Surfaces are seen at every angle, and an engine without anisotropic filtering picks the mip of the longer side.
_STRETCHES = 1 / np.linspace(1 / 8, 1, POINTS)
# Shares of the error that the model may have. A cure brings new neighbors, so it aims lower, and a few sources can
# each keep the second.
_AIM, _CURED = 0.7, 0.25


class _Risk(NamedTuple):
    source: TextureSource
    page: DistantPage
    errors: Floats  # For no new margin and for each of the others. 1 is all that the model may have.


def review_distance(pages: list[AtlasPage], request: Request, known: Rejections) -> Rejections:
    """Rejects what would show holes, or the colors of its neighbors."""
    if request.settings.single_material:
        return Rejections()
    page_of = {region.source: page for page in pages for region in page.regions if _is_mipmapped(region.source)}
    solid = [source for source in page_of if source.group.is_cut_out and ALPHA in source.inputs and _is_solid(source)]
    exposures = exposures_of([source for source in page_of if not _is_asked_for(source, request)], request)
    distant = {page: DistantPage(page) for page in {page_of[source] for source in (*solid, *exposures)}}
    try:
        if holes := _holes({source: distant[page_of[source]] for source in solid}, request).unless_in(known):
            return holes
        risks = [_risk(source, exposure, distant[page_of[source]]) for source, exposure in exposures.items()]
    except UnreadableImageError as problem:
        users = (source for source in page_of if problem.path in source.picture_names)
        return rejecting(users, problem)
    return _cures(risks, request, known)


def _is_mipmapped(source: TextureSource) -> bool:
    """A cell of plain values is read at one point, and so always at the sharpest level."""
    return bool(source.grid and source.group.traits.get("mipmaps", True) and not source.group.is_converted)


def _is_asked_for(source: TextureSource, request: Request) -> bool:
    return source.tiling in ("CUT", "REPEAT") or request.settings.overflow == "SHRINK"


def _holes(solid: dict[TextureSource, DistantPage], request: Request) -> Rejections:
    """An opaque source that some mip makes clear gets a margin. If that is not enough, the cut-outs go."""
    on_page = grouped((page, source) for source, page in solid.items())
    margins, apart = dict[Material, int](), dict[frozenset[Material], str]()
    for source in (source for page, own in on_page.items() for source in page.with_holes(own)):
        assert source.grid
        if source.margin_px or request.settings.padding >= 0:
            cut_out = frozenset(member.use.material for member in source.group.members if member.split.is_cut_out)
            apart[cut_out] = "From a distance, its alpha would make holes in opaque materials"
        else:
            margins |= {use.material: min(max(source.grid.size) // 4 + 1, _MARGINS_PX[-1]) for use in source.uses}
    return Rejections(apart=apart, margins=margins)


def _risk(source: TextureSource, exposure: Exposure, page: DistantPage) -> _Risk:
    errors = np.zeros(1 + len(_MARGINS_PX))
    for model_px, allowed in BLEEDING_SHARES.items():
        reads = page.reads(source, exposure.texels_across / model_px * _STRETCHES)
        shares = [page.wrong_share(source, reads, margin) for margin in (0, *_MARGINS_PX)]
        errors = np.maximum(errors, np.array(shares) * exposure.share / allowed)
    return _Risk(source, page, errors)


def _cures(risks: list[_Risk], request: Request, known: Rejections) -> Rejections:
    """The worst come first, until the rest would not be noticed."""
    margins, alone, apart = dict[Material, int](), dict[Material, str](), dict[frozenset[Material], str]()
    if (total := sum(risk.errors[0] for risk in risks)) <= 1:
        return Rejections()
    hopeless = {use.material for risk in risks if risk.errors[-1] > _CURED for use in risk.source.uses}
    for source, page, errors in sorted(risks, key=lambda risk: -risk.errors[0]):
        if total <= _AIM:
            break
        materials, total = {use.material for use in source.uses}, total - errors[0]
        wider = (pair for pair in zip(_MARGINS_PX, errors[1:]) if pair[0] > source.margin_px)
        spare = max(_AIM - total, min(_CURED, errors[0] / 2))
        enough = [pair for pair in wider if pair[1] <= spare and request.settings.padding < 0]
        if not materials.isdisjoint(chain(*apart)):
            continue
        if enough:
            margins |= dict.fromkeys(materials, enough[0][0])
            total += enough[0][1]
        elif total + errors[0] <= 1 or errors[0] <= _CURED:  # Not worth a material.
            total += errors[0]
        else:
            company = _company(source, page, hopeless).difference(alone, *apart)
            if company > materials and company not in known.apart:
                apart[company] = "From a distance, other colors would bleed into its repeats"
            else:
                alone |= dict.fromkeys(materials, REPEATS_TOO_OFTEN)
    return Rejections(alone=alone, apart=apart, margins=margins)


def _company(source: TextureSource, page: DistantPage, hopeless: set[Material]) -> frozenset[Material]:
    """The lookalikes that could share a material with it. Where most are, it is the few others that have to go."""
    everyone, is_solid = source.group.materials, _is_solid(source)
    alike = (other for other in page.lookalikes(source) if _is_solid(other) == is_solid)
    company = frozenset(use.material for other in alike for use in other.uses) & everyone
    return company if len(everyone) / 2 < len(company) < len(everyone) else company & hopeless


def _is_solid(source: TextureSource) -> bool:
    return source.inputs.get(ALPHA, (1.0,)) == (1.0,)
