"""Each input's values on a scale where equal steps show about equally, so that one tolerance serves them all."""

from collections.abc import Callable

import numpy as np

from ..images import color
from ..ndarrays import Floats
from ..shading.split_material import ALPHA, COLOR, DATA, NORMAL, NUMBER, OCCLUSION, InputKey
from ..tolerances import VISIBLE_ERROR

Appearance = Callable[[Floats], Floats]  # Of (components, rows, columns).

# On a rough surface, turning a normal by this much changes its shading by the visible error.
_MATTE_ANGLE = np.radians(4)
# A highlight is about roughness squared wide, in radians, and shifting it by a third of that shows.
_SHARE_OF_HIGHLIGHT = 1 / 3
# A mirror would ask for less still, but this is only three steps of an 8-bit normal map.
_GLOSSY_ANGLE = np.radians(1.4)
# Live nodes can magnify a value any number of times, so only the rounding of floats may pass.
_DATA_GAIN = 1e4
# Keeps the curves below from getting so steep at their ends that one step of a byte would count as visible.
_TOE = 0.03


def appearance_of(key: InputKey) -> Appearance:
    if key.role == COLOR or key == OCCLUSION:
        return color.perceived
    if key == ALPHA:
        return _alpha
    if key.socket.endswith("Roughness") and key.role != DATA:
        return _roughness
    return {NORMAL: _direction, NUMBER: _amount, DATA: _data}.get(key.role, _share)


def gloss_gain(roughness: Floats) -> Floats:
    """How many times more a turned normal shows than on a rough surface."""
    gain: Floats = _MATTE_ANGLE / np.clip(roughness**2 * _SHARE_OF_HIGHLIGHT, _GLOSSY_ANGLE, _MATTE_ANGLE)
    return gain


def _direction(values: Floats) -> Floats:
    vectors = values - np.float32(0.5)
    vectors *= np.float32(VISIBLE_ERROR / _MATTE_ANGLE) / np.sqrt(np.einsum("ijk,ijk->jk", vectors, vectors) + 1e-12)
    return vectors


def _roughness(values: Floats) -> Floats:
    """Highlights change fastest where they are small."""
    seen: Floats = 1.5 * np.sqrt(np.maximum(values, 0) + _TOE)
    return seen


def _alpha(values: Floats) -> Floats:
    """Against a dark background, a faint surface shows as its light does."""
    values = values.clip(0, 1)
    seen: Floats = color.perceived(values) - np.sqrt(1 + _TOE - values)
    return seen


def _share(values: Floats) -> Floats:
    """Metallic and the like mix two looks, and a little of a bright one shows on a dark one."""
    values = values.clip(0, 1)
    seen: Floats = np.sqrt(values + _TOE) - np.sqrt(1 + _TOE - values)
    return seen


def _amount(values: Floats) -> Floats:
    """A number of unknown meaning: twice as strict as light, and as strict below zero."""
    seen: Floats = np.copysign(2 * (np.sqrt(np.abs(values) + _TOE) - _TOE**0.5), values)
    return seen


def _data(values: Floats) -> Floats:
    return values * _DATA_GAIN
