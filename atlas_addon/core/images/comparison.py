"""Compare renders of a model before and after."""

from dataclasses import dataclass

import numpy as np

from ..ndarrays import Floats, Ints, Pixels
from . import color

_VISIBLE_ERROR = 10 / 255
_MOST_WRONG, _MOST_WRONG_PER_MATERIAL = 0.01, 0.05
_FEWEST_PIXELS = 12
_BLOCK = 2  # Rays are averaged in squares of this side, so that a texel's worth of shift does not count.
_BACKGROUND, _MARK = 0.05, (1.0, 0.0, 0.25)


@dataclass(frozen=True)
class Verdict:
    wrong_share: float
    differing: dict[str, float]  # Material to its share of wrong pixels, worst first.
    unseen: list[str]  # Materials that no view shows enough of.
    picture: Pixels  # A row for each view: before, after, and the differences marked.

    @property
    def is_same(self) -> bool:
        return self.wrong_share <= _MOST_WRONG and not self.differing

    def text(self) -> str:
        lines = [f"{'Looks the same' if self.is_same else 'Looks different'}: {self.wrong_share:.1%} of pixels differ"]
        lines += [f'"{name}" differs in {share:.0%} of its pixels' for name, share in self.differing.items()]
        if self.unseen:
            lines.append(f"{len(self.unseen)} material(s) are hidden or too small to judge")
        return "\n".join(lines)


def _averaged(pixels: Floats) -> Floats:
    height, width, channels = pixels.shape
    return np.nan_to_num(pixels).reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK, channels).mean(axis=(1, 3))  # type: ignore[no-any-return]


def compare(before: list[Floats], after: list[Floats], owners: list[Ints], names: list[str]) -> Verdict:
    """Views as linear RGBA. `owners` numbers each pixel's material from 1."""
    full = [np.vstack(views[::-1]) for views in (before, after)]
    old, new = map(_averaged, full)
    is_covered = old[..., 3] + new[..., 3] > 0
    is_wrong = np.abs(color.perceived(old) - color.perceived(new)).max(axis=2) > _VISIBLE_ERROR
    owner = np.vstack(owners[::-1])[::_BLOCK, ::_BLOCK].ravel().clip(0, len(names))
    seen, wrong = (np.bincount(owner, weights.ravel(), len(names) + 1)[1:] for weights in (is_covered, is_wrong))
    shares = {name: float(bad / count) for name, bad, count in zip(names, wrong, seen) if count >= _FEWEST_PIXELS}
    differing = {
        name: shares[name]
        for name in sorted(shares, key=lambda name: -shares[name])
        if shares[name] > _MOST_WRONG_PER_MATERIAL
    }

    shown = [view[..., :3] + _BACKGROUND * (1 - view[..., 3:]) for view in full]
    is_marked = is_wrong.repeat(_BLOCK, 0).repeat(_BLOCK, 1)[..., None]
    marked = np.where(is_marked, _MARK, shown[1].mean(axis=2, keepdims=True) * 0.3)
    picture = color.encode(np.nan_to_num(np.hstack([*shown, marked])), True)
    return Verdict(
        float(is_wrong.sum() / max(is_covered.sum(), 1)), differing, [n for n in names if n not in shares], picture
    )
