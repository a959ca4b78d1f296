"""Array types and the index arithmetic that replaces loops over faces and corners."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
# (height, width, channels), bottom row first as in Blender: uint8, uint16 or float32.
Pixels = NDArray[Any]


def starts_of(counts: Ints) -> Ints:
    """Where each run begins, with the total as a last entry."""
    starts = np.zeros(len(counts) + 1, np.intp)
    np.cumsum(counts, out=starts[1:])
    return starts


def runs(counts: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end: each element's run, and its place in that run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - starts_of(counts)[run]


def next_in_loop(starts: Ints) -> Ints:
    """For each corner, the corner after it around its face."""
    following = np.arange(1, starts[-1] + 1)
    following[starts[1:] - 1] = starts[:-1]
    return following


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One number for each unordered pair, such as the ends of an edge."""
    keys: Ints = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    return keys


def components(count: int, first: Ints, second: Ints) -> Ints:
    """Label `count` items so that linked pairs share a label. Labels run from 0 without gaps."""
    root = np.arange(count)
    while (apart := first != second).any():
        first, second = first[apart], second[apart]
        root[np.maximum(first, second)] = np.minimum(first, second)
        while not np.array_equal(higher := root[root], root):
            root = higher
        first, second = root[first], root[second]
    labels: Ints = (np.cumsum(root == np.arange(count)) - 1)[root]
    return labels


def group_bounds(values: Floats, group: Ints) -> tuple[Floats, Floats]:
    """Least and greatest of (axes, n) values in each group. Groups run from 0 without gaps."""
    order = np.argsort(group, kind="stable")
    starts = starts_of(np.bincount(group))[:-1]
    ordered = values[:, order]
    return np.minimum.reduceat(ordered, starts, axis=1), np.maximum.reduceat(ordered, starts, axis=1)


def blend(values: Floats, sources: Ints, weights: Floats) -> Floats:
    """For each row of `sources`, the sum of those rows of `values` times the row of `weights`."""
    per_row = (slice(None), *[None] * (values.ndim - 1))
    with np.errstate(invalid="ignore"):  # A UV map that nothing reads may hold anything.
        return np.asarray(sum(values.take(own, 0) * share[per_row] for own, share in zip(sources.T, weights.T)))


def unit_vectors(vectors: Floats) -> Floats:
    """A row of zeros stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))


def slices_of(indices: Ints, longest: int | None = None) -> list[tuple[slice, slice]]:
    """Runs of consecutive indices: where each lies among them, and what it selects."""
    breaks = [0, *(np.flatnonzero(np.diff(indices) != 1) + 1).tolist(), len(indices)]
    if longest:
        breaks = [at for a, b in pairwise(breaks) for at in range(a, b, longest)] + breaks[-1:]
    return [(slice(a, b), slice(int(indices[a]), int(indices[a]) + b - a)) for a, b in pairwise(breaks)]


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def power_of_two_above(value: int) -> int:
    """The smallest power of two that is at least `value`."""
    return 1 << max(value - 1, 0).bit_length()
