"""Compare renders of a model before and after."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from .. import tolerances
from ..ndarrays import Bools, Floats, Ints, Pixels
from ..tolerances import Leeway
from . import color

_BLOCK = 2  # Pixels are averaged in squares of this side, so that a texel's worth of shift does not count.
_FEWEST_BLOCKS = 12  # Fewer say nothing about a material.
_CLOSE_UPS_SHOWN = 4
_BACKGROUND, _MARK = 0.05, (1.0, 0.0, 0.25)
_BLIND_SPOTS = (
    "Rendered with Cycles, not EEVEE. Not judged: mips, back-face culling, blend order, Shader to RGB, "
    "toon shading and outlines"
)


class Vantage(Enum):
    CLOSE = "close up"
    SCREEN = "at screen size"
    FAR = "from far away"
    GRAZING = "at a grazing angle"


_LEEWAYS_WITH_MIPS = {
    Vantage.CLOSE: tolerances.CLOSE_LEEWAY,
    Vantage.SCREEN: tolerances.SCREEN_LEEWAY,
    Vantage.FAR: tolerances.FAR_LEEWAY,
    Vantage.GRAZING: tolerances.SCREEN_LEEWAY,
}


class Shot(NamedTuple):
    """One view, as linear RGBA."""

    vantage: Vantage
    before: Floats
    after: Floats
    owners: Ints  # Each pixel's material, counted from 1.


@dataclass(frozen=True)
class Verdict:
    wrong_share: float  # From the vantage at which most is wrong.
    vantages: list[Vantage]  # Those from which a difference shows.
    differing: dict[str, tuple[float, Vantage]]  # Material to its worst share of wrong pixels, worst first.
    unseen: list[str]  # Materials that no view shows enough of.
    is_eevee: bool
    picture: Pixels  # A row for each view: before, after, and the differences marked.

    @property
    def is_same(self) -> bool:
        return not self.vantages

    def text(self) -> str:
        lines = [f"{'Looks the same' if self.is_same else 'Looks different'}: {self.wrong_share:.1%} of pixels differ"]
        if self.vantages:
            lines.append(f"It shows {', '.join(vantage.value for vantage in self.vantages)}")
        if not self.is_eevee:
            lines.append(_BLIND_SPOTS)
        for name, (share, vantage) in self.differing.items():
            lines.append(f'"{name}" differs in {share:.0%} of its pixels {vantage.value}')
        if self.unseen:
            lines.append(f"{len(self.unseen)} material(s) are hidden or too small to judge")
        return "\n".join(lines)


class _Marks(NamedTuple):
    """For each block of a shot."""

    shot: Shot
    is_covered: Bools
    is_wrong: Bools


def compare(shots: Sequence[Shot], names: list[str], is_eevee: bool) -> Verdict:
    """Each vantage is judged by itself, so that a fault of one is not lost among the pixels of the others."""
    leeways = _LEEWAYS_WITH_MIPS if is_eevee else dict.fromkeys(Vantage, tolerances.MIPLESS_LEEWAY)
    marks = [_marked(shot, leeways[shot.vantage]) for shot in shots]
    shares, vantages, faults, most_seen = [0.0], [], [], np.zeros(len(names))
    for vantage, leeway in leeways.items():
        seen, wrong = _tally([own for own in marks if own.shot.vantage is vantage], len(names))
        shares.append(float(wrong.sum() / max(seen.sum(), 1)))
        is_all_wrong, seen, wrong = shares[-1] > leeway.share, seen[1:], wrong[1:]
        is_faulty = (seen >= _FEWEST_BLOCKS) & (wrong > leeway.material_share * seen + leeway.stray_blocks)
        if is_all_wrong and not is_faulty.any() and wrong.any():  # Then the one that adds most is named.
            is_faulty = wrong == wrong.max()
        faults += [(float(wrong[n] / seen[n]), names[n], vantage) for n in np.flatnonzero(is_faulty)]
        vantages += [vantage] * bool(is_all_wrong or is_faulty.any())
        most_seen = np.maximum(most_seen, seen)
    differing: dict[str, tuple[float, Vantage]] = {}
    for share, name, vantage in sorted(faults, key=lambda fault: -fault[0]):
        differing.setdefault(name, (share, vantage))
    unseen = [name for name, count in zip(names, most_seen) if count < _FEWEST_BLOCKS]
    return Verdict(max(shares), vantages, differing, unseen, is_eevee, _sheet(marks))


def _marked(shot: Shot, leeway: Leeway) -> _Marks:
    old, new = _averaged(shot.before), _averaged(shot.after)
    is_covered = old[..., 3] + new[..., 3] > 0
    old, new = color.perceived(old), color.perceived(new)
    allowed = leeway.error + leeway.contrast * _contrast(old) if leeway.contrast else leeway.error
    return _Marks(shot, is_covered, is_covered & (np.abs(old - new) > allowed).any(axis=2))


def _averaged(pixels: Floats) -> Floats:
    height, width, channels = pixels.shape
    blocks = np.nan_to_num(pixels).reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK, channels)
    averages: Floats = blocks.mean(axis=(1, 3))
    return averages


def _contrast(values: Floats) -> Floats:
    """The range of each block and the eight around it."""
    padded, (height, width, _) = np.pad(values, ((1, 1), (1, 1), (0, 0)), "edge"), values.shape
    ranges: Floats = np.ptp([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)], axis=0)
    return ranges


def _tally(marks: list[_Marks], material_count: int) -> Floats:
    """Covered and wrong blocks by owner. Owner 0 is no material."""
    counts = np.zeros((2, material_count + 1))
    for shot, *masks in marks:
        owners = shot.owners[::_BLOCK, ::_BLOCK].clip(0, material_count)
        counts += [np.bincount(owners[mask], minlength=material_count + 1) for mask in masks]
    return counts


def _sheet(marks: list[_Marks]) -> Pixels:
    """The wide views, and the close-ups that differ most, all enlarged to one size."""
    close_ups = sorted((own for own in marks if own.shot.vantage is Vantage.CLOSE), key=lambda own: -own.is_wrong.sum())
    shown = [own for own in marks if own.shot.vantage is not Vantage.CLOSE] + close_ups[:_CLOSE_UPS_SHOWN]
    side, rows = max(len(own.shot.before) for own in shown), []
    for shot, _, is_wrong in reversed(shown):
        before, after = (view[..., :3] + _BACKGROUND * (1 - view[..., 3:]) for view in (shot.before, shot.after))
        is_marked = is_wrong.repeat(_BLOCK, 0).repeat(_BLOCK, 1)[..., None]
        marked = np.where(is_marked, _MARK, after.mean(axis=2, keepdims=True) * 0.3)
        row, factor = color.encode(np.nan_to_num(np.hstack([before, after, marked])), True), side // len(before)
        rows.append(row.repeat(factor, 0).repeat(factor, 1))
    return np.vstack(rows)
