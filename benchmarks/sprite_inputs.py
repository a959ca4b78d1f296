"""Sprites for the benchmark, made from a seed."""

from pathlib import Path

import numpy as np

from atlas_addon.core.ndarrays import Pixels
from atlas_addon.formats.png import write_png

_SIDES = (16, 24, 32, 48, 64, 96, 128)
_SIDE_SHARES = (0.15, 0.15, 0.25, 0.15, 0.15, 0.1, 0.05)
_SPRITES_PER_FOLDER = 200


def write_sprites(folder: Path, count: int, seed: int) -> None:
    """Opaque tiles, props with transparent margins, numbered animations and a few repeats, in several folders."""
    random, written = np.random.default_rng(seed), 0
    while written < count:
        group = folder / f"set_{written // _SPRITES_PER_FOLDER}"
        group.mkdir(parents=True, exist_ok=True)
        width, kind = int(random.choice(_SIDES, p=_SIDE_SHARES)), random.random()
        height = round(width * random.uniform(0.7, 1.4))
        if kind < 0.3:
            sprites = {f"{written}_tile": _shaded(random, width, width)}
        elif kind < 0.85:
            sprites = {f"{written}_prop": _blob(random, width, height)}
        else:
            poses = [_blob(random, width, height) for _ in range(random.integers(3, 10))]
            sprites = {f"{written}_walk_{number}": pose for number, pose in enumerate([*poses, poses[0]], 1)}
        for name, pixels in list(sprites.items())[: count - written]:
            write_png(group / f"{name}.png", pixels)
            written += 1


def _shaded(random: np.random.Generator, width: int, height: int) -> Pixels:
    """Bands from a small palette, as in drawn art."""
    y, x = np.ogrid[:height, :width]
    across, up = random.uniform(0.05, 0.4, 2)
    bands = (2 * (np.sin(x * across) + np.cos(y * up) + 2)).astype(np.intp)
    shaded: Pixels = random.integers(0, 256, (9, 3), np.uint8)[bands]
    return shaded


def _blob(random: np.random.Generator, width: int, height: int) -> Pixels:
    """An ellipse with a soft edge on transparent black."""
    y, x = np.ogrid[:height, :width]
    (middle_x, middle_y), (radius_x, radius_y) = random.uniform(0.4, 0.6, 2), random.uniform(0.25, 0.5, 2)
    distance = np.hypot((x / width - middle_x) / radius_x, (y / height - middle_y) / radius_y)
    alpha = np.clip((1 - distance) * width * 100, 0, 255).astype(np.uint8)
    return np.dstack([_shaded(random, width, height) * (alpha > 0)[..., None], alpha])
