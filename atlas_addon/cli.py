"""The command line: `atlas`, `blender --command atlas` and examples/batch.py all end here."""

import argparse
import os
import sys
from collections.abc import Sequence

from .commands import array, merge, sprites, verify
from .commands.console import print_any_name
from .core.errors import UsageError
from .jobs.progress import explain

DONE, FAILED, WRONG_USAGE = 0, 1, 2


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="atlas", description="Merge materials into texture atlases that look the same."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (merge, sprites, array, verify):
        command.add_parser(commands)
    return parser


def main(arguments: Sequence[str]) -> int:
    print_any_name()
    try:
        parsed = build_parser().parse_args(arguments)
        return DONE if parsed.run(parsed) else FAILED
    except SystemExit as stop:  # From argparse, which must not end Blender.
        return int(stop.code or 0)
    except KeyboardInterrupt:
        print("atlas: stopped", file=sys.stderr)
        return FAILED
    except Exception as error:
        if os.environ.get("ATLAS_DEBUG"):
            raise
        print(f"atlas: {explain(error)}", file=sys.stderr)
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED


def run() -> None:
    status = main(sys.argv[1:])
    if "bpy" in sys.modules:
        from .scene.compat import exit_if_teardown_would_crash

        exit_if_teardown_would_crash(status)
    sys.exit(status)
