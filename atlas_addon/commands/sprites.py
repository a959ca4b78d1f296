"""atlas sprites"""

import argparse

from ..core.errors import UsageError
from ..core.sprites.settings import SpriteSettings, sprite_settings
from ..formats.sprites.output import output_prefix
from .console import quiet, run_with_progress
from .flags import add_flags, add_inputs, add_overwrite_flag, given_values, has_open_file, model_path


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("sprites", help="pack images into a sprite sheet for a game engine")
    add_inputs(parser, "Images, folders, or one .blend file for its images")
    parser.add_argument(
        "-o", "--output", required=True, metavar="PREFIX", help="Writes PREFIX.png and each format's files beside it"
    )
    parser.add_argument(
        "--image-filter", default="*", metavar="PATTERN", help="Which images of a .blend file to take, such as icon_*"
    )
    add_flags(parser, SpriteSettings)
    add_overwrite_flag(parser)
    parser.set_defaults(run=run)


def run(parsed: argparse.Namespace) -> bool:
    settings, prefix = sprite_settings(given_values(parsed, SpriteSettings)), output_prefix(parsed.output)
    blends = [model_path(path) for path in parsed.inputs if path.suffix.lower() == ".blend"]
    if len(blends) > 1:
        raise UsageError("A sheet takes the images of one .blend file. Name only one")
    if not parsed.inputs and not has_open_file():
        raise UsageError("Name the images or folders to pack")
    from ..jobs.sprites import SpriteInputs, pack_sprites

    if blends:
        from ..scene.files.models import open_model

        with quiet():
            open_model(blends[0])
    paths = [path for path in parsed.inputs if path.suffix.lower() != ".blend"]
    inputs = SpriteInputs(paths, image_pattern=parsed.image_filter if blends or not paths else "")
    report = run_with_progress(pack_sprites(inputs, prefix, settings, parsed.overwrite))
    print(report.headline(), *report.warnings(), sep="\n")
    print(f"Wrote {prefix}.png and {len(report.files) - 1:,} more file(s)")
    return True
