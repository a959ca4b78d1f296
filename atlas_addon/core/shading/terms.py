"""Arithmetic on one number per texel. A color is three terms.

Terms fold constants and drop what changes nothing as they are built, so a material that only
routes image channels ends as bare texels, which the painter copies.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from operator import add, mul, sub
from typing import Any, cast
from weakref import WeakValueDictionary

import numpy as np

from ..images.pictures import Sampler


class Varying:
    """A term that is not a constant."""

    __slots__ = ()

    def __add__(self, other: "Term") -> "Term":
        return self if other == 0 else _shared("add", self, other)

    def __mul__(self, other: "Term") -> "Term":
        return self if other == 1 else 0.0 if other == 0 else _shared("multiply", self, other)

    def __sub__(self, other: "Term") -> "Term":
        return self if other == 0 else _shared("subtract", self, other)

    def __rsub__(self, other: "Term") -> "Term":
        return _shared("subtract", other, self)

    __radd__ = __add__
    __rmul__ = __mul__


Term = Varying | float
Terms = tuple[Term, ...]


@dataclass(unsafe_hash=True, slots=True)
class Texel(Varying):
    """One channel of a sampled picture, as a linear value. Channel 3 is alpha."""

    sampler: Sampler
    channel: int


@dataclass(unsafe_hash=True, slots=True)
class Coordinate(Varying):
    layer: str
    axis: int


@dataclass(frozen=True)
class Table:
    """A function given by samples, such as a color ramp or a curve."""

    positions: tuple[float, ...]
    values: tuple[float, ...]
    is_stepped: bool = False

    def __call__(self, x: Any) -> Any:
        if self.is_stepped:
            return np.array(self.values).take(np.searchsorted(self.positions, x, "right") - 1, mode="clip")
        return np.interp(x, self.positions, self.values)


class Operation(Varying):
    """Equal operations are one object, so comparing and hashing never walk the tree."""

    __slots__ = ("__weakref__", "arguments", "bounds", "function")

    def __init__(self, function: "str | Table", arguments: Terms) -> None:
        self.function, self.arguments = function, arguments
        self.bounds: _Bounds = _bounds_of(function, [bounds(argument) for argument in arguments])


_OPERATIONS: WeakValueDictionary[tuple[Hashable, ...], Operation] = WeakValueDictionary()

_OPERATORS: dict[object, Callable[..., Term]] = {"add": add, "subtract": sub, "multiply": mul}
# Where a result is undefined, Blender's nodes give 0.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "divide": lambda a, b: np.where(b != 0, np.divide(a, b), 0),
    "power": lambda a, b: np.nan_to_num(np.power(a, b), nan=0, posinf=0),
    "log": lambda a: np.where(a > 0, np.log(a), 0),
    "fmod": lambda a, b: np.where(b != 0, np.fmod(a, b), 0),
    "less": lambda a, b: np.less(a, b).astype(np.float32),
    "select": lambda condition, a, b: np.where(condition != 0, a, b),
    "mix": lambda a, b, factor: a + (b - a) * factor,
    "round": lambda a: np.floor(a + 0.5),
    "repeat": lambda a: a - np.floor(a),
    "mirror": lambda a: 1 - np.abs(np.mod(a, 2) - 1),
}


def _shared(function: str | Table, *arguments: Term) -> Operation:
    key = (function, *arguments)
    if (operation := _OPERATIONS.get(key)) is None:
        operation = _OPERATIONS[key] = Operation(function, arguments)
    return operation


def _compute(function: str | Table, arguments: Any) -> Any:
    if isinstance(function, Table):
        return function(*arguments)
    return (_FUNCTIONS.get(function) or getattr(np, function))(*arguments)


def call(function: str | Table, *arguments: Term) -> Term:
    """Apply a table, one of the functions above, or a numpy function of that name."""
    if not any(isinstance(argument, Varying) for argument in arguments):
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(_compute(function, [np.float64(a) for a in arguments])))  # type: ignore[arg-type]
    return _OPERATORS[function](*arguments) if function in _OPERATORS else _shared(function, *arguments)


def divide(a: Term, b: Term) -> Term:
    return call("divide", a, b) if isinstance(b, Varying) else a * (1 / b if b else 0.0)


def mix(a: Term, b: Term, factor: Term) -> Term:
    return a if factor == 0 or a == b else b if factor == 1 else call("mix", a, b, factor)


def select(condition: Term, a: Term, b: Term) -> Term:
    return call("select", condition, a, b) if isinstance(condition, Varying) else a if condition else b


def less(a: Term, b: Term) -> Term:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return 1.0 if a_high < b_low else 0.0 if a_low >= b_high else call("less", a, b)


def minimum(a: Term, b: Term) -> Term:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return a if a_high <= b_low else b if b_high <= a_low else call("minimum", a, b)


def maximum(a: Term, b: Term) -> Term:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return a if a_low >= b_high else b if b_low >= a_high else call("maximum", a, b)


def clamp(a: Term, low: Term = 0.0, high: Term = 1.0) -> Term:
    return minimum(maximum(a, low), high)


def in_order(terms: Iterable[Term]) -> list[Varying]:
    """The varying parts of these terms, once each, arguments before their operations."""
    done: dict[Varying, None] = {}
    stack = [term for term in terms if isinstance(term, Varying)][::-1]
    while stack:
        term = stack[-1]
        arguments = term.arguments if isinstance(term, Operation) else ()
        if waiting := [a for a in arguments if isinstance(a, Varying) and a not in done]:
            stack += waiting
        else:
            done[stack.pop()] = None
    return list(done)


def texels_of(terms: Iterable[Term]) -> list[Texel]:
    return [term for term in in_order(terms) if isinstance(term, Texel)]


def samplers_of(terms: Iterable[Term]) -> list[Sampler]:
    found: dict[Sampler, None] = {}
    last = None
    for term in terms:
        if isinstance(term, Texel):
            if term.sampler is not last:  # Spares hashing it again for each channel.
                found[last := term.sampler] = None
        elif isinstance(term, Operation):
            found.update(dict.fromkeys(texel.sampler for texel in texels_of([term])))
    return list(found)


def is_constant(terms: Terms) -> bool:
    return {*map(type, terms)} <= {float}


def _fold(terms: Sequence[Term], leaf: Callable[[Any], Any], combine: Callable[[Any, list[Any]], Any]) -> list[Any]:
    results: dict[Term, Any] = {}
    for term in in_order(terms):
        if isinstance(term, Operation):
            results[term] = combine(term.function, [results.get(a, a) for a in term.arguments])
        else:
            results[term] = leaf(term)
    return [results.get(term, term) for term in terms]


def evaluate(terms: Sequence[Term], leaf: Callable[[Any], Any]) -> list[Any]:
    """Each term's values, given those of its texels. A constant stays a number."""
    with np.errstate(all="ignore"):
        return _fold(terms, leaf, _compute)


def with_samplers(terms: Terms, replacements: Mapping[Sampler, Sampler]) -> Terms:
    def leaf(texel: Texel) -> Texel:
        return Texel(replacements.get(texel.sampler, texel.sampler), texel.channel)

    if all(type(term) is Texel for term in terms):  # The usual case needs no walk.
        return tuple(map(leaf, cast("tuple[Texel, ...]", terms)))
    return tuple(_fold(terms, leaf, lambda function, arguments: _shared(function, *arguments)))


_Bounds = tuple[float, float]
_UNBOUNDED = (-math.inf, math.inf)
_KNOWN_BOUNDS = dict.fromkeys(("less", "repeat", "mirror"), (0, 1)) | dict.fromkeys(("sin", "cos"), (-1, 1))


def bounds(term: Term) -> _Bounds:
    """A range that surely holds the term's values. It may be wider than they are."""
    if isinstance(term, Operation):
        return term.bounds
    if isinstance(term, Texel):
        return _UNBOUNDED if term.sampler.picture.is_float else (0, 1)
    return _UNBOUNDED if isinstance(term, Varying) else (term, term)


def _bounds_of(function: str | Table, ranges: list[_Bounds]) -> _Bounds:
    if isinstance(function, Table):
        low, high = ranges[0]
        inside = [value for x, value in zip(function.positions, function.values) if low <= x <= high]
        inside += function([low, high]).tolist()
        return min(inside), max(inside)
    if function in _KNOWN_BOUNDS:
        return _KNOWN_BOUNDS[function]
    if function in ("minimum", "maximum"):
        pick = min if function == "minimum" else max
        return pick(ranges[0][0], ranges[1][0]), pick(ranges[0][1], ranges[1][1])
    if function == "select":
        return min(ranges[1][0], ranges[2][0]), max(ranges[1][1], ranges[2][1])
    is_monotonic = function in ("add", "subtract", "multiply", "mix", "round", "floor", "ceil")
    is_monotonic |= function == "power" and ranges[0][0] >= 0 and ranges[1][0] > 0
    if not is_monotonic or not all(math.isfinite(end) for pair in ranges for end in pair):
        return _UNBOUNDED
    with np.errstate(all="ignore"):
        corners = _compute(function, np.array(list(product(*ranges)), float).T)
    return float(corners.min()), float(corners.max())
