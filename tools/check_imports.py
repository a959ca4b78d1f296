"""Check that imports point down only, and that the lower layers stay free of Blender."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "atlas_addon"
LAYERS = {
    "core": 0,
    "formats": 1,
    "scene": 2,
    "jobs": 3,
    "commands": 4,
    "cli": 5,
    "ui": 6,
    "__init__": 7,
    "__main__": 7,
}
BLENDER_MODULES = {"bpy", "bmesh", "mathutils", "bl_operators", "bl_ui"}


def imported_modules(path: Path, package: Path) -> Iterator[tuple[int, str]]:
    parent = ".".join(path.relative_to(package.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            yield from ((node.lineno, f"{base}.{alias.name}") for alias in node.names)


def faults(package: Path) -> Iterator[str]:
    for path in sorted(package.rglob("*.py")):
        layer = LAYERS[Path(path.relative_to(package).parts[0]).stem]
        for line, module in imported_modules(path, package):
            top, *rest = module.split(".")
            if top == package.name:
                is_allowed = LAYERS[rest[0]] <= layer
            elif top in BLENDER_MODULES:
                is_allowed = layer in (LAYERS["scene"], LAYERS["ui"])
            else:
                is_allowed = top == "numpy" or top in sys.stdlib_module_names
            if not is_allowed:
                yield f"{path.relative_to(package.parent)}:{line}: must not import {module}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(PACKAGE)) or None)
