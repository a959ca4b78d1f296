"""A material that shows an array in Blender, which has no array textures: it reads each slice's cell in a grid."""

from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np

from ...core.layout.packers import Size
from ...core.maps.channels import MapSpec
from ...core.materials.groups import MergeGroup
from ...core.ndarrays import Floats
from ...core.shading.split_material import ALPHA
from ...core.target import Target
from ...core.texture_arrays.catalog import Grid, gutter_for
from ...core.texture_arrays.from_materials import Reader
from ...core.texture_arrays.mesh_edits import SLICE_LAYER
from ..compat import blender
from .atlas_material import ShellWiring
from .builder import NodeBuilder

_FOLDS = {"REPEAT": ("FRACT", 0.0), "MIRROR": ("PINGPONG", 1.0), "EXTEND": ("ADD", 0.0)}
_PROBE_CELL_PX = 128


def build_array_material(
    name: str, group: MergeGroup, reader: Reader, images: dict[MapSpec, Any], undo: ExitStack
) -> Any:
    """Without `images` the material is a stand-in, for a model file whose engine brings its own shader."""
    return _ArrayWiring(name, group, reader, images, undo).build()


class _ArrayWiring(ShellWiring):
    def __init__(
        self, name: str, group: MergeGroup, reader: Reader, images: dict[MapSpec, Any], undo: ExitStack
    ) -> None:
        super().__init__(name, group, reader.maps, images, Target(), undo)
        self._array = reader.array
        self._places: dict[Size, Any] = {}

    def texture_node(self, spec: MapSpec) -> Any:
        if not self._images:
            return self._builder.add("TexImage")
        array_map = next(array_map for array_map in self._array.catalog.maps if array_map.spec is spec)
        size = self._array.size_of(array_map)
        if size not in self._places:
            self._places[size] = self._place_in_grid(size, self._array.grid_of(array_map))
        filtered = self._image_node(self._images[spec], self._places[size], spec.interpolation)
        if spec.interpolation == "Closest":
            return filtered
        # Where a tile ends, the place in the grid jumps. EEVEE takes the jump for distance, reads the smallest mip and
        # draws a line in the color of the whole grid. Real distance mixes cells too. Closest has no mips, so such
        # pixels use it instead.
        closest = self._image_node(self._images[spec], self._places[size], "Closest")
        switch = self._builder.add("Group", node_tree=self._switch)
        sources = [self._is_within_tile, closest.outputs[0], filtered.outputs[0]]
        if (feed := self._maps.feeds.get(ALPHA)) and feed.spec is spec:  # Linking alpha changes the color.
            sources += [closest.outputs[1], filtered.outputs[1]]
        for socket, source in zip(switch.inputs, sources):
            self._builder.feed(socket, source)
        return switch

    def _image_node(self, image: Any, vector: Any, interpolation: str) -> Any:
        node = self._builder.add("TexImage", {"Vector": vector}, interpolation=interpolation, extension="EXTEND")
        node.image = image
        return node

    def _math(self, operation: str, *operands: Any, **settings: Any) -> Any:
        inputs = dict(zip(("Value", "Value_001", "Value_002"), operands))
        return self._builder.add("Math", inputs, operation=operation, **settings).outputs[0]

    @cached_property
    def _in_tile(self) -> list[Any]:
        uv = self._builder.add("UVMap", uv_map=self._group.layers[0]).outputs[0]
        axes = self._builder.add("SeparateXYZ", {"Vector": uv}).outputs
        folds = (_FOLDS[wrap] for wrap in self._array.wraps)
        return [self._math(fold, axis, operand, use_clamp=True) for axis, (fold, operand) in zip(axes, folds)]

    @cached_property
    def _in_cell(self) -> list[Any]:
        shares = np.array([self._array.preview_size_of(held) for held in self._array.layers]) / self._array.size
        if shares.min() == 1:
            return self._in_tile
        table = self._data_image(".Atlas Slice Sizes", np.hstack([shares, np.ones_like(shares)])[None])
        place = {"X": self._math("MULTIPLY_ADD", self._index, 1 / len(shares), 0.5 / len(shares)), "Y": 0.5}
        entry = self._image_node(table, self._builder.add("CombineXYZ", place).outputs[0], "Closest")
        own_shares = self._builder.add("SeparateXYZ", {"Vector": entry.outputs[0]}).outputs
        return [self._math("MULTIPLY", axis, share) for axis, share in zip(self._in_tile, own_shares)]

    def _data_image(self, name: str, rgba: Floats) -> Any:
        image = blender.data.images.new(name, rgba.shape[1], rgba.shape[0], float_buffer=True, is_data=True)
        self._undo.callback(blender.data.images.remove, image)
        image.use_half_precision = False
        image.pixels.foreach_set(rgba.astype(np.float32).ravel())
        image.pack()
        return image

    @cached_property
    def _index(self) -> Any:
        uv = self._builder.add("UVMap", uv_map=SLICE_LAYER).outputs[0]
        return self._math("ROUND", self._builder.add("SeparateXYZ", {"Vector": uv}).outputs[0])

    def _place_in_grid(self, size: Size, grid: Grid) -> Any:
        row = self._math("FLOOR", self._math("MULTIPLY_ADD", self._index, 1 / grid.columns, 0.5 / grid.columns))
        cell = self._math("MULTIPLY_ADD", row, -grid.columns, self._index), self._math("SUBTRACT", grid.rows - 1, row)
        gutter, place = gutter_for(size), {}
        for name, in_cell, number, side, count in zip("XY", self._in_cell, cell, size, grid):
            whole = count * (side + 2 * gutter)
            start = self._math("MULTIPLY_ADD", number, 1 / count, gutter / whole)
            place[name] = self._math("MULTIPLY_ADD", in_cell, side / whole, start)
        return self._builder.add("CombineXYZ", place).outputs[0]

    @cached_property
    def _is_within_tile(self) -> Any:
        """Read a white cell on black as a slice is read. It stays white unless the filter reaches past the gutter."""
        side, gutter = 2 * _PROBE_CELL_PX, gutter_for((_PROBE_CELL_PX, _PROBE_CELL_PX))
        texels, cell = np.zeros((side, side, 4)), slice(side // 4 - gutter, side * 3 // 4 + gutter)
        texels[cell, cell] = texels[..., 3] = 1
        place = {name: self._math("MULTIPLY_ADD", axis, 0.5, 0.25) for name, axis in zip("XY", self._in_tile)}
        probe, vector = self._data_image(".Atlas Tile Probe", texels), self._builder.add("CombineXYZ", place).outputs[0]
        return self._math("GREATER_THAN", self._image_node(probe, vector, "Linear").outputs[0], 0.99)

    @cached_property
    def _switch(self) -> Any:
        tree = blender.data.node_groups.new(".Atlas Tile Border", "ShaderNodeTree")
        self._undo.callback(blender.data.node_groups.remove, tree)
        tree.interface.new_socket("Within Tile", socket_type="NodeSocketFloat")
        for name, kind in (("Color", "NodeSocketColor"), ("Alpha", "NodeSocketFloat")):
            tree.interface.new_socket(f"Border {name}", socket_type=kind)
            tree.interface.new_socket(name, socket_type=kind)
            tree.interface.new_socket(name, socket_type=kind, in_out="OUTPUT")
        builder = NodeBuilder(tree)
        given, results = tree.nodes.new("NodeGroupInput").outputs, tree.nodes.new("NodeGroupOutput").inputs
        for number in (0, 1):
            inputs = {"Fac": given[0], "Color1": given[1 + 2 * number], "Color2": given[2 + 2 * number]}
            builder.feed(results[number], builder.add("MixRGB", inputs).outputs[0])
        builder.arrange()
        return tree
