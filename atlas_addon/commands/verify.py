"""atlas verify"""

import argparse
from pathlib import Path
from typing import Any

from .console import run_with_progress
from .flags import add_overwrite_flag, model_path


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("verify", help="render two models and say whether they look the same")
    parser.add_argument("before", type=Path, metavar="BEFORE")
    parser.add_argument("after", type=Path, metavar="AFTER")
    parser.add_argument(
        "--picture", type=Path, metavar="PNG", help="Write before, after and the differences side by side"
    )
    add_overwrite_flag(parser)
    parser.set_defaults(run=run)


def run(parsed: argparse.Namespace) -> bool:
    before, after = model_path(parsed.before), model_path(parsed.after)
    from ..formats.png import write_png
    from ..formats.staged_files import Receipt, StagedFiles
    from ..jobs.verify import verify_files

    verdict = run_with_progress(verify_files(before, after))
    print(verdict.text())
    if parsed.picture:
        picture = parsed.picture.resolve()
        receipt = Receipt(picture)
        with StagedFiles(picture.parent, receipt.unchanged(), parsed.overwrite) as pending:
            pending.protected = {before, after}
            write_png(pending.stage(picture.name), verdict.picture)
            pending.publish(receipt)
    return verdict.is_same
