"""Merge many files, each by itself. One that fails, or crashes Blender, does not stop the rest."""

import argparse
import json
import os
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..core.options import plain_values
from ..core.settings import MergeSettings
from ..formats.names import DistinctStems
from ..formats.settings_file import with_values
from ..jobs.model_files import analyze_files, is_up_to_date, merge_files
from ..jobs.progress import Progress, explain, run
from ..scene.compat import blender
from .console import ProgressBar, quiet

_Message = dict[str, Any]
_ANSWER = "atlas-answer "
# The package's place travels in the environment, so that no path becomes code.
_START_WORKER = (
    "import importlib, os, sys; folder, name = os.path.split(os.environ['ATLAS_PACKAGE']); sys.path.insert(0, folder); "
    "importlib.import_module(name + '.commands.batch').serve()"
)


def merge_each(outputs: dict[Path, Path], settings: MergeSettings, parsed: argparse.Namespace) -> tuple[_Message, bool]:
    stems: dict[Path, DistinctStems] = {}
    tasks = []
    for source, output in outputs.items():
        # Fixed here, so that two workers never pick the same name in one textures folder.
        wanted = f"{settings.name}_{output.stem}" if settings.name else output.stem
        name = stems.setdefault(Path() if settings.directory else output.parent, DistinctStems()).claim(wanted)
        values = plain_values(settings) | {"name": name}
        tasks.append(
            {
                "input": str(source),
                "output": str(output),
                "settings": values,
                "dry_run": parsed.dry_run,
                "overwrite": parsed.overwrite,
            }
        )
    bar, results = ProgressBar(sys.stdout), []
    for result in _results(tasks, parsed.jobs):
        results.append(result)
        bar.clear()
        stream = sys.stderr if result["status"] == "failed" else sys.stdout
        print(f"[{len(results)}/{len(tasks)}] {result['input']}: {result['summary']}", file=stream, flush=True)
        if sys.stdout.isatty():
            bar(Progress(len(results) / len(tasks), f"{len(results)} of {len(tasks)}"))
    bar.clear()
    counts = Counter(result["status"] for result in results)
    print(", ".join(f"{counts[status]} {status}" for status in ("merged", "skipped", "failed")))
    return {"atlas_report": 1, "files": sorted(results, key=lambda result: result["input"])}, not counts["failed"]


def _results(tasks: list[_Message], jobs: int) -> Iterator[_Message]:
    pending = []
    for task in tasks:
        if not task["dry_run"] and is_up_to_date(
            Path(task["input"]), Path(task["output"]), with_values(MergeSettings(), task["settings"])
        ):
            yield _result(task, "skipped", "up to date")
        else:
            pending.append(task)
    own = threading.local()
    with ExitStack() as workers, ThreadPoolExecutor(jobs) as pool:

        def ask(task: _Message) -> _Message:
            if not hasattr(own, "worker"):
                own.worker = workers.enter_context(_start_worker(command))
            own.worker.stdin.write(json.dumps(task) + "\n")
            own.worker.stdin.flush()
            for line in own.worker.stdout:
                if _ANSWER in line:
                    return json.loads(line.partition(_ANSWER)[2])  # type: ignore[no-any-return]
            del own.worker
            return _result(task, "failed", "Blender crashed on this file. Check that it opens")

        binary = blender.app.binary_path
        command = (
            [binary, "--background", "--python-expr", _START_WORKER]
            if binary
            else [sys.executable, "-c", _START_WORKER]
        )
        try:
            yield from (future.result() for future in as_completed([pool.submit(ask, task) for task in pending]))
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(command: list[str]) -> "subprocess.Popen[str]":
    environment = os.environ | {"ATLAS_PACKAGE": str(Path(__file__).parents[1])}
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=environment, encoding="utf-8", errors="replace", **pipes)


def _result(task: _Message, status: str, summary: str, report: Any = None) -> _Message:
    return {"input": task["input"], "output": task["output"], "status": status, "summary": summary, "report": report}


def serve() -> None:
    """A worker process: one task a line in, one result a line out."""
    for line in sys.stdin:
        with quiet():
            result = _work(json.loads(line))
        print(_ANSWER + json.dumps(result), flush=True)


def _work(task: _Message) -> _Message:
    source, output, settings = Path(task["input"]), Path(task["output"]), with_values(MergeSettings(), task["settings"])
    try:
        steps = (
            analyze_files([source], output.suffix, settings)
            if task["dry_run"]
            else merge_files([source], [output], settings, task["overwrite"])
        )
        report = run(steps)
    except Exception as error:
        return _result(task, "failed", explain(error))
    status = "failed" if settings.strict and report.left_out else "merged"
    return _result(task, status, "\n  ".join([report.headline(), *report.warnings()]), report.as_data())
