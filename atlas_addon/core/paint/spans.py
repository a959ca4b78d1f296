"""Which source texels each output texel covers."""

from typing import NamedTuple

import numpy as np

from ..ndarrays import Ints

TWO_TAP_STEP = 1.1  # Up to here, a box is as good as linear filtering.


class Span(NamedTuple):
    """Along one axis: `length` output texels, each `step` source texels wide, from source position `start`."""

    start: float
    step: float
    length: int

    def nearest(self) -> Ints:
        return np.floor(self.start + (np.arange(self.length) + 0.5) * self.step).astype(np.intp)
