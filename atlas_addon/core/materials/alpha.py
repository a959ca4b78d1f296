"""Tell opaque, cut-out and see-through surfaces apart by the alpha that their faces really use."""

from dataclasses import replace

import numpy as np

from ..geometry.faces import face_bounds
from ..geometry.regions import SLACK_PX, covered_cells
from ..ndarrays import Bools
from ..paint.sampling import Window
from ..paint.texels import load_pictures, value_strips
from ..shading.grids import TexelGrid, fit_grid, transformed
from ..shading.split_material import ALPHA, SplitMaterial
from ..shading.terms import Operation, Table, Term, Varying, bounds, clamp, samplers_of, with_samplers
from ..tolerances import UNNOTICED_SHARE, VISIBLE_ERROR
from .surfaces import Patch

_USAGE_CELLS = 256  # Across a texture: fine enough to tell a face from its neighbor on a sheet, and quick.
_BLEND_SETTINGS = ("surface_render_method", "use_transparency_overlap")


def settle_alpha(
    split: SplitMaterial, patches: list[Patch] | None, can_round: bool, may_harden: bool = False
) -> SplitMaterial:
    """`patches` is None where every texel counts. Without `can_round`, cut-outs are stored already rounded."""
    alpha = split.inputs[ALPHA][0]
    if alpha == 1 or split.shell[0].kind == "MToon" or split.traits.get("alpha_mode"):  # These state their own mode.
        return replace(split, traits=split.traits | {"is_soft": False})
    threshold = _as_threshold(alpha)
    lowest, soft_share, is_soft = _measure(alpha, patches) if isinstance(alpha, Varying) else (alpha, 0, alpha > 0)
    is_dithered = split.settings["surface_render_method"] == "DITHERED"
    if lowest > 0.999:  # It would be stored as 255.
        return replace(split, inputs=split.inputs | {ALPHA: (1.0,)}, traits=split.traits | {"is_soft": False})
    traits = split.traits | {"use_transparent_shadow": split.settings["use_transparent_shadow"]}
    # Rounding alpha that is only clear or solid still hardens the half-texel ramps at its edges, so they must be rare.
    is_hard = soft_share <= UNNOTICED_SHARE and (not is_soft or (may_harden and soft_share > 0))
    if threshold or (is_dithered and is_hard):
        inputs = split.inputs | {ALPHA: (_centered(*threshold),)} if threshold and can_round else split.inputs
        traits["is_soft"] = False
        is_hardened = not threshold and soft_share > 0
        return replace(split, inputs=inputs, traits=traits, is_cut_out=True, is_hardened=is_hardened)
    settings = {name: split.settings[name] for name in _BLEND_SETTINGS[: 1 if is_dithered else 2]}
    return replace(split, traits=traits | settings | {"is_soft": True})


def _as_threshold(alpha: Term) -> tuple[Term, float] | None:
    """(value, cutoff), if alpha is 1 where the value is above the cutoff and 0 elsewhere."""
    if not isinstance(alpha, Operation):
        return None
    match alpha.function, alpha.arguments:
        case "less", (float(cutoff), value):
            return value, cutoff
        case "less", (value, float(cutoff)):
            return 1 - value, 1 - cutoff
        case "round", (value,) if alpha.bounds == (0, 1):
            return value, 0.5
        case "subtract", (1, Operation(function="less", arguments=(value, float(cutoff)))):
            return value, cutoff
        case "subtract", (1, inner) if found := _as_threshold(inner):
            return 1 - found[0], 1 - found[1]
        case Table(positions=(_, cutoff), values=(0, 1), is_stepped=True), (value,):
            return value, cutoff
    return None


def _centered(value: Term, cutoff: float) -> Term:
    """Move the cutoff to 0.5 along a straight line, so that filtering finds the edge where it was."""
    low, high = bounds(value)
    # Past 100, as with floats, 8 bits of the whole range could not place the edge, so only 0..1 is kept.
    reach = max(cutoff - low, high - cutoff) if low > -100 and high < 100 else max(abs(cutoff), abs(1 - cutoff))
    return value if (cutoff, reach) == (0.5, 0.5) else clamp((value - cutoff) * (0.5 / reach) + 0.5)


def _measure(alpha: Term, patches: list[Patch] | None) -> tuple[float, float, bool]:
    """The lowest alpha in use, the share of visible texels that are partly clear or at an edge, and if any is soft."""
    samplers = samplers_of([alpha])
    grid, to_tile, changed = fit_grid(samplers, keeps_tangents=False)
    if not all(period or is_clamped for period, is_clamped in zip(grid.periods, grid.clamps)):
        return 0.0, 1.0, True
    width, height = (side * max(period, 1) for side, period in zip(grid.size, grid.periods))
    used, is_beyond = np.ones((1, 1), bool), False
    if patches is not None:
        boxes = [
            face_bounds(transformed(to_tile, p.uvs(samplers[0].layer), grid.size), p.selection.starts) for p in patches
        ]
        used, is_beyond = _used_cells(np.hstack([np.vstack(box) for box in boxes]), grid, (width, height))
    is_clipped = is_beyond and any("CLIP" in sampler.wraps for sampler in samplers)
    rows, columns = np.arange(height) * used.shape[0] // height, np.arange(width) * used.shape[1] // width
    terms = with_samplers((alpha,), changed)
    lowest, soft, total, has_soft = 0.0 if is_clipped else 1.0, 0, 0, False
    for strip, (values,) in value_strips(terms, grid.size, Window(0, 0, width, height), load_pictures(terms)):
        is_used = used[rows[strip]].take(columns, 1)
        total += np.count_nonzero(is_used)
        if values.min() < 1 and is_used.any():
            lowest = min(lowest, float(values[is_used].min()))
            is_soft = (values > 0.01) & (values < 0.99)  # Compression leaves clear and solid two steps off.
            has_soft = has_soft or bool((np.abs(values[is_soft & is_used] - 0.5) < 0.5 - VISIBLE_ERROR).any())
            if not grid.is_crisp:  # Filtering makes a ramp of each jump from clear to solid.
                is_soft[1:] |= np.abs(np.diff(values, axis=0)) > 0.5
                is_soft[:, 1:] |= np.abs(np.diff(values, axis=1)) > 0.5
            soft += np.count_nonzero(is_soft & is_used)
            total -= np.count_nonzero(is_used & (values <= 0.01))
    return lowest, soft / max(total, 1), has_soft


def _used_cells(boxes: np.ndarray, grid: TexelGrid, size: tuple[int, int]) -> tuple[Bools, bool]:  # type: ignore[type-arg]
    """A grid over one period of the texture, and whether any face reaches past a clamped edge."""
    cells = np.minimum(size, _USAGE_CELLS)
    firsts, lasts, is_beyond = [], [], False
    for axis in (0, 1):
        low, count = boxes[axis] + SLACK_PX, cells[axis]
        first = np.floor(low * count / size[axis])
        last = np.floor(np.maximum(boxes[2 + axis] - SLACK_PX, low) * count / size[axis])
        if grid.periods[axis]:
            first, last = first % count, first % count + np.minimum(last - first, count - 1)
        else:
            is_beyond |= bool(first.min() < 0 or last.max() >= count)
            first, last = first.clip(0, count - 1), last.clip(0, count - 1)
        firsts.append(first)
        lasts.append(last)
    across, up = (2 if last.max() >= count else 1 for last, count in zip(lasts, cells))  # Where faces wrap around.
    covered = covered_cells(np.array(firsts, np.intp), np.array(lasts, np.intp), up * cells[1], across * cells[0])
    return covered.reshape(up, cells[1], across, cells[0]).any(axis=(0, 2)), is_beyond
