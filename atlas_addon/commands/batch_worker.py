"""A process that merges the files it is sent: one task a line in, one outcome a line out."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ..core.settings import MergeSettings
from ..formats.settings_file import with_values
from ..jobs.model_files import analyze_files, merge_files
from ..jobs.progress import explain, run
from ..scene.compat import blender, exit_if_teardown_would_crash
from .console import quiet

_ANSWER = "atlas-answer "
# The package's place travels in the environment, so that no path becomes code. It is loaded from that very place, as
# an extension may not change the module search path. Under its own name it could meet an installed copy.
_START = (
    "import importlib.util as util, os, sys; "
    "spec = util.spec_from_file_location('atlas_worker', os.environ['ATLAS_PACKAGE']); "
    "sys.modules[spec.name] = package = util.module_from_spec(spec); spec.loader.exec_module(package); "
    "from atlas_worker.commands.batch_worker import serve; serve()"
)


class Outcome(NamedTuple):
    input: str
    output: str
    status: str  # merged, skipped or failed.
    summary: str
    report: dict[str, object] | None


class Task(NamedTuple):
    input: str
    output: str
    values: dict[str, object]
    is_dry_run: bool
    overwrite: bool

    @property
    def settings(self) -> MergeSettings:
        return with_values(MergeSettings(), self.values)

    def ended(self, status: str, summary: str, report: dict[str, object] | None = None) -> Outcome:
        return Outcome(self.input, self.output, status, summary, report)


def worker_command() -> list[str]:
    binary = blender.app.binary_path
    # With -P, no script in the working folder is taken for a module.
    return [binary, "--background", "--python-expr", _START] if binary else [sys.executable, "-P", "-c", _START]


def start_worker(command: list[str]) -> "subprocess.Popen[str]":
    environment = os.environ | {"ATLAS_PACKAGE": str(Path(__file__).parents[1] / "__init__.py")}
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=environment, encoding="utf-8", errors="replace", **pipes)


def ask(worker: "subprocess.Popen[str]", task: Task) -> Outcome | None:
    """None if the worker has crashed."""
    assert worker.stdin and worker.stdout
    print(json.dumps(task), file=worker.stdin, flush=True)
    answers = (line.partition(_ANSWER)[2] for line in worker.stdout if _ANSWER in line)
    return next((Outcome(*json.loads(answer)) for answer in answers), None)


def serve() -> None:
    for line in sys.stdin:
        with quiet():
            outcome = _work(Task(*json.loads(line)))
        print(_ANSWER + json.dumps(outcome), flush=True)
    exit_if_teardown_would_crash(0)


def _work(task: Task) -> Outcome:
    source, output, settings = Path(task.input), Path(task.output), task.settings
    try:
        if task.is_dry_run:
            report = run(analyze_files([source], [output], settings))
        else:
            report = run(merge_files([source], [output], settings, task.overwrite))
    except Exception as error:
        return task.ended("failed", explain(error))
    status = "failed" if settings.strict and report.fails_strict else "merged"
    return task.ended(status, "\n  ".join([report.headline(), *report.warnings(), *report.notes]), report.as_data())
