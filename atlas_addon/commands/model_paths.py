"""Which models a command reads, and where each goes."""

from pathlib import Path

from ..core.errors import AtlasError, UsageError
from ..core.names import INPUT_SUFFIXES, MODEL_SUFFIXES, folded
from ..formats.real_paths import real_path
from .flags import model_path


def models_in(inputs: list[Path], output: Path | None) -> dict[Path, Path]:
    """Each model, and its path below the input that it was found in."""
    found = {}
    for given in inputs:
        if not given.is_dir():
            found[model_path(given)] = Path(given.name)
        elif below := _models_below(real_path(given), output):
            found |= below
        else:
            raise AtlasError(f'"{given}" holds no model. Atlas reads {", ".join(INPUT_SUFFIXES)}')
    return found


def _models_below(folder: Path, output: Path | None) -> dict[Path, Path]:
    """Hidden files and earlier outputs are not inputs."""
    found = {}
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_output = output and path.is_relative_to(output) and not folder.is_relative_to(output)
        if path.suffix.lower() in INPUT_SUFFIXES and path.is_file() and not (is_hidden or is_output):
            found[path] = path.relative_to(folder)
    return found


def outputs_in(folder: Path, models: dict[Path, Path], new_format: str | None, is_flat: bool) -> dict[Path, Path]:
    outputs: dict[Path, Path] = {}
    sources: dict[str, Path] = {}
    for model, relative in models.items():
        own_suffix = model.suffix if model.suffix.lower() in MODEL_SUFFIXES else ".glb"
        suffix = f".{new_format}" if new_format else own_suffix
        outputs[model] = output = (folder / (relative.name if is_flat else relative)).with_suffix(suffix)
        if (other := sources.setdefault(folded(str(output)), model)) != model:
            raise UsageError(
                f'"{other}" and "{model}" would both become "{output}". Rename one, or merge them in two runs'
            )
    return outputs
