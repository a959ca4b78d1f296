"""Write an array's maps in every format at once, so that each slice is painted once and then dropped."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO

import numpy as np

from ...core.ndarrays import Pixels
from ...core.texture_arrays.catalog import ArrayMap, TextureArray, gutter_for
from ...core.texture_arrays.contact_sheet import ContactSheet
from ...core.texture_arrays.painting import as_shipped, mip_chain, painted_rows, preview_cell
from ...core.threads import in_parallel
from ..png import PngWriter, write_png
from ..staged_files import StagedFiles
from .dds import DdsWriter
from .godot_material import drawn_maps, material_text, shader_text, still_serves, surfaces_of
from .grid_sidecars import brought_up_to_date, godot_import, unity_meta
from .ktx2 import Ktx2Writer

_SUFFIXES = {"KTX2": ".ktx2", "DDS": ".dds", "GRID": ".png", "PREVIEW": "_preview.png"}
_CONTAINERS: dict[str, type[Ktx2Writer] | type[DdsWriter]] = {"KTX2": Ktx2Writer, "DDS": DdsWriter}


def file_names(array: TextureArray, array_map: ArrayMap, prefix: str, formats: frozenset[str]) -> dict[str, str]:
    """By format. PREVIEW is the grid with gutters that the material in Blender reads."""
    wanted = formats if array_map.spec else formats - {"PREVIEW"}
    return {kind: f"{array.stem(prefix)}_{array_map.name}{end}" for kind, end in _SUFFIXES.items() if kind in wanted}


def sheet_name(array: TextureArray, prefix: str) -> str:
    return f"{array.stem(prefix)}_sheet.png"


def write_array(array: TextureArray, prefix: str, formats: frozenset[str], pending: StagedFiles) -> Iterator[float]:
    """Stages the files. Yields the share done."""
    sheet, maps = ContactSheet(array), array.catalog.maps
    for number, array_map in enumerate(maps):
        names = file_names(array, array_map, prefix, formats)
        with ExitStack() as stack:
            files = {kind: stack.enter_context(pending.stage(name).open("wb")) for kind, name in names.items()}
            for share in _write_map(array, number, dict(files), sheet):
                yield (number + share) / len(maps)
        if "GRID" in names:
            _write_sidecars(array, array_map, names["GRID"], pending)
    write_png(pending.stage(sheet_name(array, prefix)), sheet.pixels)


def write_godot_materials(array: TextureArray, prefix: str, uv_set: int | None, pending: StagedFiles) -> None:
    images = {one.name: file_names(array, one, prefix, frozenset({"GRID"}))["GRID"] for one in drawn_maps(array)}
    for surface in surfaces_of(array):
        shader, material = (surface.stem(array.stem(prefix)) + suffix for suffix in (".gdshader", ".tres"))
        texts = {shader: shader_text(array, surface, uv_set)}
        if not still_serves(pending.folder / material, [shader, *images.values()]):
            texts[material] = material_text(shader, images)
        for name, text in texts.items():
            pending.check_free(pending.folder / name)
            pending.stage(name).write_bytes(text.encode())


def _write_map(array: TextureArray, number: int, files: dict[str, BinaryIO], sheet: ContactSheet) -> Iterator[float]:
    array_map = array.catalog.maps[number]
    size, grid, encoding = array.size_of(array_map), array.grid_of(array_map), array_map.encoding
    containers = [
        writer(files[kind], size, array.layer_count, encoding.is_srgb)
        for kind, writer in _CONTAINERS.items()
        if kind in files
    ]
    heights = {"GRID": size[1], "PREVIEW": size[1] + 2 * gutter_for(size)}
    images = {kind: PngWriter(files[kind], grid.rows * height) for kind, height in heights.items() if kind in files}

    def add_layers(first: int, cells: Pixels) -> None:
        chains = in_parallel(partial(mip_chain, encoding=encoding), list(cells[: array.layer_count - first]))
        for layer, levels in enumerate(chains, first):
            sheet.show(layer, number, levels, encoding)
            for level, pixels in enumerate(levels if containers else ()):
                texels = np.ascontiguousarray(pixels[::-1]).reshape(-1).data
                for container in containers:
                    container.add(layer, level, texels)

    for row, (slices, cells) in enumerate(painted_rows(array, array_map)):
        if "PREVIEW" in images:
            images["PREVIEW"].add(np.hstack([preview_cell(*one, array, array_map) for one in zip(slices, cells)]))
        shipped = as_shipped(cells, array_map)
        if "GRID" in images:
            images["GRID"].add(np.hstack(list(shipped)))
        add_layers(row * grid.columns, shipped)
        yield (row + 1) / grid.rows


def _write_sidecars(array: TextureArray, array_map: ArrayMap, image_name: str, pending: StagedFiles) -> None:
    grid = array.grid_of(array_map)
    texts = {".import": godot_import(array_map, grid), ".meta": unity_meta(image_name, array_map, grid, array.wraps)}
    for suffix, text in texts.items():
        final = pending.folder / (image_name + suffix)
        kept = brought_up_to_date(final, text.encode())
        pending.stage(final.name).write_bytes(kept or text.encode())
        if kept:
            pending.replaceable.add(final)
