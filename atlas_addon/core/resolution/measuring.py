"""The pass that finds the detail of sources, once their faces have their places in the grid."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from ..atlas.sources import TextureSource
from ..errors import UnreadableImageError
from ..images.pictures import Picture
from ..layout.padding import padding_for
from ..materials.preparing import Request
from ..ndarrays import Pixels
from ..shading.split_material import ALPHA, NORMAL, InputKey
from ..shading.terms import Terms, is_constant, samplers_of
from ..threads import in_batches, in_parallel, in_parallel_where_large, worker_count
from .analysis import Analysis, may_resample, roughness_for
from .detail import Detail
from .probing import Probe
from .usage import Usage

# Storing such a source smaller saves next to nothing, and scenes have thousands of them.
_TOO_SMALL_TEXELS = 64 * 64
# An area of this many times its largest picture is made of repeats, and too large to look through.
_MOST_REPEATS, _ALWAYS_AFFORDABLE_TEXELS = 5, 512 * 512
_BATCH_TEXELS_PER_WORKER = 1 << 23  # Bounds how many pictures are held at a time.


@dataclass(frozen=True, eq=False)
class _Job:
    usage: Usage
    inputs: dict[InputKey, Terms]
    cutoff: float | None

    @cached_property
    def pictures(self) -> list[Picture]:
        return list({s.picture: None for own in self.inputs.values() if may_resample(own) for s in samplers_of(own)})

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.usage.grid, self.usage.area, self.usage.sampled_blocks())

    @property
    def texels(self) -> int:
        return sum(picture.width * picture.height for picture in self.pictures)


def measure_detail(sources: Sequence[TextureSource], request: Request) -> list[TextureSource]:
    """The sources with their detail. What one attempt has measured, the next finds in the request."""
    if request.settings.detail == "EXACT":
        return list(sources)
    jobs = {source: job for source in sources if (job := _job_for(source))}
    identities = {source: _identity(source, job) for source, job in jobs.items()}
    new = {identity: jobs[source] for source, identity in identities.items() if identity not in request.details}
    for batch in in_batches(new, lambda identity: new[identity].texels, _BATCH_TEXELS_PER_WORKER * worker_count()):
        found = _measured([new[identity] for identity in batch], padding_for(0, request.settings))
        request.details.update(zip(batch, found))
    return [replace(s, detail=request.details[identities[s]]) if s in jobs else s for s in sources]


def cutoff_of(traits: Mapping[Any, Any], is_cut_out: bool) -> float | None:
    """Avatar shaders and some glTF materials state their own."""
    stated = traits.get("alpha_cutoff", (traits.get("alpha_mode") or (None, None))[1])
    return float(stated) if stated is not None else 0.5 if is_cut_out else None


def _job_for(source: TextureSource) -> _Job | None:
    grid, group = source.grid, source.group
    if grid is None or group.is_converted or source.scale > 1 or source.regions.area <= _TOO_SMALL_TEXELS:
        return None
    inputs = {key: terms for key, terms in source.inputs.items() if not is_constant(terms)}
    # With `single_material`, a smooth texture can end up in a map that is read as pixel art.
    is_made_crisp = (
        may_resample(inputs[key]) and group.traits.get((key, "interpolation")) == "Closest" for key in inputs
    )
    if not any(map(may_resample, inputs.values())) or any(is_made_crisp):
        return None
    usage = Usage(source.faces.points, source.faces.starts, grid)
    largest = max(sampler.picture.width * sampler.picture.height for sampler in source.samplers)
    if usage.reach.width * usage.reach.height > max(_MOST_REPEATS * largest, _ALWAYS_AFFORDABLE_TEXELS):
        return None
    known = {key: terms for key, terms in group.defaults.items() if key not in group.varying} | source.inputs
    glosses = (roughness_for(key, known) for key in inputs if key.role == NORMAL)
    cutoff = cutoff_of(group.traits, group.is_cut_out) if ALPHA in inputs else None
    return _Job(usage, inputs | {key: known[key] for key in glosses if key}, cutoff)


def _identity(source: TextureSource, job: _Job) -> tuple[Any, ...]:
    """The faces of the same surfaces differ only in how tiling has cut and moved them."""
    usage = job.usage
    faces = tuple(member.surface for member in source.members), usage.points.shape, *usage.points.sum(axis=1).tolist()
    return usage.grid, usage.reach, faces, job.cutoff, frozenset(job.inputs.items())


def _measured(jobs: Sequence[_Job], padding_px: int) -> list[Detail]:
    users: dict[Picture, list[_Job]] = {}
    for job in jobs:
        for picture in job.pictures:
            users.setdefault(picture, []).append(job)

    def load(picture: Picture) -> Pixels | None:
        with suppress(UnreadableImageError):  # Painting will find that too, and leave its materials out.
            return None if _is_photograph(picture, users[picture]) else picture.load()
        return None

    threaded = [picture for picture in users if picture.is_thread_safe]
    found = {p: load(p) for p in users if not p.is_thread_safe} | dict(zip(threaded, in_parallel(load, threaded)))

    def measured(job: _Job) -> Detail:
        usage, footprint = job.usage, cache(job.usage.footprint)
        loaded = {picture: pixels for picture in job.pictures if (pixels := found[picture]) is not None}
        analysis = Analysis(usage.grid, job.inputs, job.cutoff, usage.area, footprint, loaded)
        keys = (key for key, terms in job.inputs.items() if not is_constant(terms))
        return Detail(usage.area, {k: analysis.levels(k, job.probe.is_hopeless) for k in keys}, footprint, padding_px)

    return in_parallel_where_large(measured, jobs, lambda job: job.texels)


def _is_photograph(picture: Picture, users: list[_Job]) -> bool:
    """Without decoding it: the cache cannot hold many large pictures until they are painted."""
    if not picture.first_rows or any(ALPHA in job.inputs for job in users):
        return False
    rows = picture.first_rows()
    return all(job.probe.is_fine_at_top(picture, rows, job.inputs) for job in users)
