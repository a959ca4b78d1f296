"""How planning runs: a list of passes, each of which returns its result with its rejections, and one loop.

No pass changes what an earlier one returned. If it rejects anything, the list starts again, knowing that.
"""

import math
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

from .errors import CannotMergeError
from .snapshot import Material

Item = TypeVar("Item")
Result = TypeVar("Result")
Step = TypeVar("Step")


class Treatment(Enum):
    MERGED = auto()
    CONVERTED = auto()  # It cannot merge and the exporter would misread it, so it gets images of its own.
    PINNED = auto()  # Converted on objects that are left out, whose UVs and slots must stay.


class Use(NamedTuple):
    """A material, and what is being tried with it."""

    material: Material
    treatment: Treatment


class Failure(NamedTuple):
    use: Use
    problem: CannotMergeError
    is_of_bake: bool


@dataclass(frozen=True)
class Rejections:
    """What an attempt has shown not to work."""

    failures: tuple[Failure, ...] = ()
    alone: dict[Material, str] = field(default_factory=dict)  # Why they are better off on their own textures.
    apart: dict[frozenset[Material], str] = field(default_factory=dict)  # Why these merge only with each other.
    margins: dict[Material, int] = field(default_factory=dict)  # In source texels. With less, neighbors showed.
    cut_budget: float = math.inf  # Estimated triangles. More turned out to break the real budget.
    keeps_regions_whole: bool = False  # Divided, their padding did not fit the page.
    needs_tight_pages: bool = False  # Rounded up to powers of two, they took too much memory.
    bakes_done: int = 0  # Until then, each was planned as plain white.

    @staticmethod
    def of(problems: Mapping[Use, CannotMergeError], is_of_bake: bool = False) -> "Rejections":
        return Rejections(tuple(Failure(use, problem, is_of_bake) for use, problem in problems.items()))

    def unless_in(self, known: "Rejections") -> "Rejections":
        """Without the partings that have been tried. They cannot divide the faces of one material."""
        return replace(self, apart={own: reason for own, reason in self.apart.items() if own not in known.apart})

    def __bool__(self) -> bool:
        return self != Rejections()

    def __or__(self, later: "Rejections") -> "Rejections":
        return Rejections(
            self.failures + later.failures,
            self.alone | later.alone,
            self.apart | later.apart,
            self.margins | later.margins,
            min(self.cut_budget, later.cut_budget),
            self.keeps_regions_whole or later.keeps_regions_whole,
            self.needs_tight_pages or later.needs_tight_pages,
            self.bakes_done + later.bakes_done,
        )


class Outcome(NamedTuple, Generic[Result]):
    """What a pass returns. The result is whole only if nothing was rejected."""

    result: Result
    rejections: Rejections = Rejections()


Passes = Generator[Rejections, None, Result]


def unless_rejected(rejections: Rejections) -> Passes[None]:
    """Ends the attempt if there are any."""
    if rejections:
        yield rejections


def accepted(outcome: Outcome[Result]) -> Passes[Result]:
    yield from unless_rejected(outcome.rejections)
    return outcome.result


def for_each(
    items: Iterable[Item],
    work: Callable[[Item], Result],
    uses_of: Callable[[Item], Iterable[Use]],
    is_of_bake: bool = False,
) -> Outcome[dict[Item, Result]]:
    """Where `work` raises CannotMergeError, the uses of that item are rejected."""
    results, problems = {}, dict[Use, CannotMergeError]()
    for item in items:
        try:
            results[item] = work(item)
        except CannotMergeError as problem:
            problems |= dict.fromkeys(uses_of(item), problem)
    return Outcome(results, Rejections.of(problems, is_of_bake))


def until_accepted(
    attempt: Callable[[Rejections], Generator[Step | Rejections, None, Result]],
) -> Generator[Step, None, Result]:
    """The one loop. Whatever else an attempt yields, such as progress, is handed on."""
    known = Rejections()
    while True:
        with closing(attempt(known)) as steps:
            try:
                while not isinstance(step := next(steps), Rejections):
                    yield step
            except StopIteration as end:
                result: Result = end.value
                return result
        assert known | step != known, "The same attempt would only fail again"
        known |= step
