"""Merge many files, each by itself. One that fails, or crashes Blender, does not stop the rest."""

import argparse
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

from ..core.names import DistinctStems
from ..core.options import plain_values
from ..core.settings import MergeSettings
from ..jobs.model_files import is_up_to_date
from ..jobs.progress import Progress
from .batch_worker import Outcome, Task, ask, start_worker, worker_command
from .console import ProgressBar


def merge_each(outputs: dict[Path, Path], settings: MergeSettings, parsed: argparse.Namespace) -> tuple[object, bool]:
    """The data for a report, and whether no file failed."""
    tasks, bar, outcomes = list(_tasks(outputs, settings, parsed)), ProgressBar(sys.stdout), []
    for outcome in _outcomes(tasks, parsed.jobs):
        outcomes.append(outcome)
        bar.clear()
        stream = sys.stderr if outcome.status == "failed" else sys.stdout
        print(f"[{len(outcomes)}/{len(tasks)}] {outcome.input}: {outcome.summary}", file=stream, flush=True)
        if sys.stdout.isatty():
            bar(Progress(len(outcomes) / len(tasks), f"{len(outcomes)} of {len(tasks)}"))
    bar.clear()
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{counts[status]} {status}" for status in ("merged", "skipped", "failed")))
    files = [outcome._asdict() for outcome in sorted(outcomes, key=lambda outcome: outcome.input)]
    return {"atlas_report": 1, "files": files}, not counts["failed"]


def _tasks(outputs: dict[Path, Path], settings: MergeSettings, parsed: argparse.Namespace) -> Iterator[Task]:
    """Image names are fixed here, so that two workers never pick the same one in one textures folder."""
    stems: defaultdict[Path, DistinctStems] = defaultdict(DistinctStems)
    for source, output in outputs.items():
        wanted = f"{settings.name}_{output.stem}" if settings.name else output.stem
        name = stems[Path() if settings.directory else output.parent].claim(wanted)
        yield Task(str(source), str(output), plain_values(settings) | {"name": name}, parsed.dry_run, parsed.overwrite)


def _outcomes(tasks: list[Task], jobs: int) -> Iterator[Outcome]:
    pending = []
    for task in tasks:
        if not task.is_dry_run and is_up_to_date(Path(task.input), Path(task.output), task.settings):
            yield task.ended("skipped", "up to date")
        else:
            pending.append(task)
    own, command = threading.local(), worker_command()
    with ExitStack() as workers, ThreadPoolExecutor(jobs) as pool:

        def delegate(task: Task) -> Outcome:
            if not hasattr(own, "worker"):
                own.worker = workers.enter_context(start_worker(command))
            if outcome := ask(own.worker, task):
                return outcome
            del own.worker
            return task.ended("failed", "Blender crashed on this file. Check that it opens")

        try:
            yield from (future.result() for future in as_completed([pool.submit(delegate, task) for task in pending]))
        finally:
            pool.shutdown(cancel_futures=True)
