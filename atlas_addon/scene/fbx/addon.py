"""Blender's FBX add-on has no options for takes, so Atlas stands in for a few of its functions while it runs."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def module(name: str) -> Any:
    return importlib.import_module(f"io_scene_fbx.{name}")


@contextmanager
def replaced(owner: object, name: str, function: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, function)
    try:
        yield
    finally:
        setattr(owner, name, original)
