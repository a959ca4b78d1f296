"""A small picture of a layout, with a color for each material."""

import colorsys
import math

import numpy as np

from ..ndarrays import Pixels
from ..report import Report

_SIDE_PX, _GAP_PX, _MOST_PAGES = 256, 4, 9
_PAGE_COLOR = (30, 30, 30, 255)
_GOLDEN_TURN = 0.382  # Hues this far apart never crowd together.


def layout_diagram(report: Report) -> Pixels:
    """RGBA bytes. Pages are drawn to one scale."""
    picture, pages = np.zeros((_SIDE_PX, _SIDE_PX, 4), np.uint8), report.pages[:_MOST_PAGES]
    hues = {material.name: number * _GOLDEN_TURN % 1 for number, material in enumerate(report.materials)}
    columns = math.ceil(math.sqrt(len(pages)))
    for number, page in enumerate(pages):
        cell = _SIDE_PX // columns
        scale = (cell - _GAP_PX) / max(max(other.width, other.height) for other in pages)
        width, height = math.ceil(page.width * scale), math.ceil(page.height * scale)
        left, top = number % columns * cell + (cell - width) // 2, number // columns * cell + (cell - height) // 2
        area = picture[top : top + height, left : left + width]
        area[:] = _PAGE_COLOR
        for region in page.regions:
            x, y, across, down = (round(value * scale) for value in region.rect)
            color = colorsys.hsv_to_rgb(hues[region.materials[0]], 0.5, 0.85)
            area[y : y + max(down - 1, 1), x : x + max(across - 1, 1)] = [*(round(part * 255) for part in color), 255]
    return picture[::-1].copy()
