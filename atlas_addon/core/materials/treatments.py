"""What to try with each material. Each time that it is rejected, it falls back by one step.

A material that cannot merge is converted alone if the exporter needs that: first faithfully, then roughly. Where
everything has to become one material, it becomes a Principled BSDF instead, and then its viewport color.
"""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from ..conversion.choice import Conversions
from ..conversion.convert import Conversion, Forgo
from ..errors import AtlasError
from ..passes import Failure, Treatment, Use
from ..settings import MergeSettings
from ..snapshot import Material
from ..target import Target
from .approximate import plain_graph

APPROXIMATIONS = ("a Principled BSDF with its present values", "its viewport color")


class Trial(NamedTuple):
    use: Use
    fallbacks: int  # The steps that it has fallen back by.


def trial_of(
    material: Material,
    is_pinned: bool,
    failures: Mapping[Use, Sequence[Failure]],
    alone: Container[Material],
    settings: MergeSettings,
    conversions: Conversions,
) -> Trial | None:
    """None for a material that stays just as it is."""
    target, merged = conversions.target, Use(material, Treatment.MERGED)
    if is_pinned or not settings.of_material(material.name).include:
        is_wanted, is_rough = target.output == "FILE", False
    elif (failed := failures.get(merged, ())) and not settings.single_material:
        is_rough = failed[0].is_of_bake
        is_wanted = not (target.keeps_look and (is_rough or material.problem))
    elif material in alone and not target.keeps_look and conversions.is_needed(material):
        is_wanted, is_rough = True, False
    elif len(failed) > len(APPROXIMATIONS):
        raise AtlasError(f'"{material.name}" cannot be approximated: {failed[-1].problem}')
    else:
        return Trial(merged, len(failed))
    use = Use(material, Treatment.PINNED if is_pinned else Treatment.CONVERTED)
    fallbacks = is_rough + len(failures.get(use, ()))
    is_possible = fallbacks < (1 if target.keeps_look else 2)
    return Trial(use, fallbacks) if is_wanted and is_possible and conversions.is_needed(material) else None


def conversion_of(trial: Trial, conversions: Conversions) -> Conversion:
    """The graph that stands for the material in this trial. Raises its problem if there is none."""
    (material, treatment), fallbacks = trial
    if treatment is Treatment.MERGED and fallbacks:
        return conversions.of(material, plain_graph(material) if fallbacks == 1 else material.stand_in())
    if treatment is Treatment.MERGED and material.problem:
        raise material.problem
    assert material.graph
    return conversions.of(material, material.graph, _forgo(trial, conversions.target))


def _forgo(trial: Trial, target: Target) -> Forgo:
    if trial.use.treatment is Treatment.MERGED or target.keeps_look:
        return Forgo.NOTHING
    rough = Forgo.BUMPS | (Forgo.SPACE if trial.use.treatment is Treatment.PINNED else Forgo.NOTHING)
    return Forgo.TANGENTS | (rough if trial.fallbacks else Forgo.NOTHING)
