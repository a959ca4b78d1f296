"""Find where a small texture needs more texels than it has.

A shader filters first and computes afterwards; an atlas stores what was computed, and filters that.
Behind a steep ramp or a turned mapping, the two differ visibly unless the texels are made finer.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import CannotMergeError
from ..images import color
from ..ndarrays import Floats
from ..paint.sampling import four_neighbors
from ..paint.texels import load_pictures, values_at
from ..shading.grids import TexelGrid
from ..shading.split_material import COLOR, InputKey
from ..shading.terms import Operation, Terms, Varying, in_order, samplers_of
from ..tolerances import RUINED_SHARE, UNNOTICED_SHARE, VISIBLE_ERROR

_LARGEST_SIDE_PX = 512  # From here on, a texel is too small on screen for the difference to show.
_RARE = 0.75 * UNNOTICED_SHARE  # With room for chance, as only a sample of points is tried.
_X, _Y = np.random.default_rng(0).random((2, 600))


def _is_straight(operation: Operation) -> bool:
    varying = [isinstance(argument, Varying) for argument in operation.arguments]
    if operation.function == "mix":
        return not (varying[2] and any(varying[:2]))
    return operation.function in ("add", "subtract") or (operation.function == "multiply" and not all(varying))


def _is_suspect(terms: Terms) -> bool:
    return not _is_on_grid(terms) or not all(_is_straight(t) for t in in_order(terms) if isinstance(t, Operation))


def stays_sharp(terms: Terms, grid: TexelGrid, reduction: int) -> bool:
    """Whether a map that is coarser than its grid keeps the texels that `sharpened` may have given these terms."""
    return grid.is_crisp or max(grid.size) >= reduction * _LARGEST_SIDE_PX or not _is_suspect(terms)


def sharpened(grid: TexelGrid, inputs: Mapping[InputKey, Terms]) -> TexelGrid:
    if grid.is_crisp and all(_is_on_grid(terms) for terms in inputs.values()):
        return grid
    suspects = {key: terms for key, terms in inputs.items() if _is_suspect(terms)}
    if not suspects or max(grid.size) * 2 > _LARGEST_SIDE_PX:
        return grid
    terms = [term for input_terms in suspects.values() for term in input_terms]
    is_color = np.array([key.role == COLOR for key, input_terms in suspects.items() for _ in input_terms])[:, None]
    loaded = load_pictures(terms)

    def seen(values: Any) -> Floats:
        return np.where(is_color, color.perceived(values), values)

    truth = seen(values_at(terms, loaded, _X, _Y))
    while True:
        width, height = grid.size
        stored = sum(
            weight * values_at(terms, loaded, (columns + 0.5) / width, (rows + 0.5) / height)
            for columns, rows, weight in four_neighbors(_X * width, _Y * height)
        )
        wrong = (np.abs(seen(stored) - truth).max(axis=0) > VISIBLE_ERROR).mean()
        is_largest = max(grid.size) * 2 > _LARGEST_SIDE_PX
        if is_largest and wrong > RUINED_SHARE and not grid.is_crisp:
            reason = f"The nodes before its {next(iter(suspects)).socket} make detail far finer than its images' texels"
            raise CannotMergeError(reason, "Bake them to a larger image")
        if is_largest or wrong <= _RARE:
            return grid
        grid = grid._replace(width=width * 2, height=height * 2)


def _is_on_grid(terms: Terms) -> bool:
    samplers = samplers_of(terms)
    is_turned = any((s.matrix[0] and s.matrix[1]) or (s.matrix[3] and s.matrix[4]) for s in samplers)
    # Less than a hundredth of a texel is rounding, and is painted as a copy.
    is_shifted = any((s.matrix[2] * s.picture.width) % 1 > 0.01 and not s.picture.is_baked for s in samplers)
    return not is_turned and not is_shifted and len({sampler.interpolation for sampler in samplers}) < 2
