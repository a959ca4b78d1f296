"""For Rebuild: whether a source still has as little detail as when it was stored smaller."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..geometry.outlines import Outline
from ..paint.footprint import Footprint
from ..paint.sampling import Window
from ..paint.texels import load_pictures
from ..shading.grids import TexelGrid
from ..shading.split_material import ALPHA, NORMAL, InputKey
from ..shading.terms import Terms, is_constant
from .analysis import Analysis, roughness_for
from .detail import Detail
from .usage import Usage


@dataclass(frozen=True, eq=False)
class Recheck:
    """One material's inputs as they are now, without those that it reads through other UV maps."""

    inputs: Mapping[InputKey, Terms]
    cutoff: float | None
    _details: dict[tuple[Any, ...], Detail] = field(default_factory=dict, init=False)

    def factor(
        self, keys: list[InputKey], grid: TexelGrid, footprint: Footprint, window: Window, outline: Outline | None
    ) -> int:
        """As planning found it, so sources that have not changed always pass."""
        keys = [key for key in dict.fromkeys(keys) if not is_constant(self.inputs.get(key, ()))]
        if (identity := (footprint, *keys)) not in self._details:
            others = ALPHA, *(roughness_for(key, self.inputs) for key in keys if key.role == NORMAL)
            inputs = {key: terms for key, terms in self.inputs.items() if key in (*keys, *others)}
            loaded = load_pictures([term for terms in inputs.values() for term in terms])
            analysis = Analysis(grid, inputs, self.cutoff, footprint.area, lambda: footprint, loaded)
            self._details[identity] = Detail(footprint.area, {k: analysis.levels(k) for k in keys}, analysis.footprint)
        return self._details[identity].factor(window, outline, keys)


def whole_footprint(window: Window, grid: TexelGrid) -> Footprint:
    x, y, width, height = window
    corners = np.array([[x, x + width, x + width, x], [y, y, y + height, y + height]], float)
    return Usage(corners, np.array([0, 4]), grid).footprint()
