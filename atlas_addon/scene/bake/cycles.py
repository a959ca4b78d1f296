"""Bake inputs with Cycles, through Emission.

All faces go into one throw-away mesh in a scene of its own, with a copy for each image to fill, so that one bake call
serves many inputs and nothing of the user's is touched.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...core.errors import CannotMergeError
from ...core.materials.bakes import Bake, BakePass
from ...core.ndarrays import Pixels
from ...core.shading.dependence import is_tangent_normal_map
from ...core.shading.graph import Link, Node, Value, converted, upstream, vector_math
from ...core.shading.split_material import NORMAL
from ...core.threads import in_batches
from ..blender_types import Image, NodeMaterial
from ..compat import blender, new_node_material
from ..images.buffers import read_pixels
from ..images.unsaved_paint import check_paint_is_safe, keeping_unsaved_paint
from ..nodes.builder import NodeBuilder
from ..scratch import Scratch, inside
from .mesh import CANVAS, Faces, fill_mesh, probe_faces, real_faces, square_faces, uv_layers

_TEXELS_PER_CALL = 3 << 20  # More would keep the window waiting too long.
_OURS = "\0"  # The name of nodes that already suit the throw-away mesh. No real node can have it.


class _Order(NamedTuple):
    """One image to bake."""

    bake: Bake
    bake_pass: BakePass
    faces: Faces
    width: int
    height: int


def check_bakeable(bake: Bake) -> None:
    if "cycles" not in blender.context.preferences.addons:
        reason = f'Node "{bake.node_name}" has to be baked, and Cycles is disabled'
        raise CannotMergeError(reason, "Enable the Cycles add-on")
    check_paint_is_safe()
    for link in upstream(value for bake_pass in bake.passes for value in bake_pass.values):
        if (image := link.node.props.get("image")) and not image.is_tiled:
            image.picture(True).load()  # Cycles would bake a missing image as magenta.


def run_probes(bakes: Sequence[Bake]) -> dict[Bake, dict[BakePass, Pixels]]:
    orders = []
    for bake in bakes:
        probe = bake.probe()
        faces = probe_faces(real_faces(bake), probe)
        orders += [_Order(bake, bake_pass, faces, probe.width, probe.height) for bake_pass in bake.passes_to_probe()]
    results: dict[Bake, dict[BakePass, Pixels]] = {bake: {} for bake in bakes}
    for batch in _batches(orders):
        for order, result in zip(batch, _run(batch)):
            results[order.bake][order.bake_pass] = result
    return results


def run_bakes(bakes: Sequence[Bake]) -> Iterator[float]:
    """Yields the share done."""
    orders = []
    for bake in bakes:
        faces = square_faces(bake) if bake.is_flat else real_faces(bake)
        orders += [_Order(bake, bake_pass, faces, *bake.canvas[:2]) for bake_pass in bake.passes]
    done = 0
    for batch in _batches(orders):
        yield done / len(orders)
        for order, result in zip(batch, _run(batch)):
            order.bake_pass.accept(result)
        done += len(batch)


def _batches(orders: list[_Order]) -> Iterator[list[_Order]]:
    return in_batches(orders, lambda order: order.width * order.height + 8 * len(order.faces.verts), _TEXELS_PER_CALL)


def _run(orders: list[_Order]) -> list[Pixels]:
    with Scratch() as scratch:
        images = [scratch.keep(_blank_image(order.width, order.height)) for order in orders]
        materials = [scratch.keep(new_node_material("Atlas bake")) for _ in orders]
        for order, material, image in zip(orders, materials, images):
            _wire_bake_pass(material, order.bake, order.bake_pass, image)
        parts = [order.faces for order in orders]
        scene = scratch.scene()
        obj = scratch.object_in(scene, fill_mesh(scratch.keep(blender.data.meshes.new("Atlas bake")), parts, materials))
        scene.render.engine = "CYCLES"
        scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 1, False, False
        obj.select_set(True, view_layer=scene.view_layers[0])
        selection = {"selected_objects": [obj], "selected_editable_objects": [obj]}
        with keeping_unsaved_paint(), inside(scene, active_object=obj, object=obj, **selection):
            blender.ops.object.bake(type="EMIT", margin=0, use_clear=False, uv_layer=CANVAS)
        return [read_pixels(image) for image in images]


def _blank_image(width: int, height: int) -> Image:
    image: Image = blender.data.images.new("Atlas bake", width, height, alpha=True, float_buffer=True, is_data=True)
    image.generated_color = (0, 0, 0, 0)
    return image


def _wire_bake_pass(material: NodeMaterial, bake: Bake, bake_pass: BakePass, image: Image) -> None:
    """Make the material put out the pass's inputs as emitted light."""
    builder = NodeBuilder(material.node_tree, cache(partial(_on_proxy, bake, uv_layers(bake))))
    value: Value = bake_pass.values[0]
    if bake_pass.keys[0].role == NORMAL:
        value = _in_tangent_space(value)
    elif isinstance(value, Link) and value.type == "VALUE":
        value = Link(Node("CombineXYZ", {}, dict(zip("XYZ", bake_pass.values))), "Vector", "VECTOR")
    emission = builder.add("Emission", {"Color": value, "Strength": 1.0})
    builder.add("OutputMaterial", {"Surface": emission.outputs[0]})
    target = builder.add("TexImage")
    target.image = image
    for node in material.node_tree.nodes:
        node.select = node == target
    material.node_tree.nodes.active = target
    material.cycles.emission_sampling = "NONE"


def _in_tangent_space(normal: Value) -> Link:
    """Normal Map nodes of pure red, green and blue give the axes that the finished map will be read along."""
    parts = {}
    for name, color in zip("XYZ", np.eye(3) / 2 + 0.5):
        node = Node("NormalMap", {"space": "TANGENT", "uv_map": CANVAS}, {"Color": (*color.tolist(), 1.0)}, _OURS)
        parts[name] = vector_math("DOT_PRODUCT", "VALUE", Vector=normal, Vector_001=Link(node, "Normal", "VECTOR"))
    unit = vector_math("NORMALIZE", Vector=Link(Node("CombineXYZ", {}, dict(parts)), "Vector", "VECTOR"))
    return vector_math("MULTIPLY_ADD", Vector=unit, Vector_001=(0.5,) * 3, Vector_002=(0.5,) * 3)


def _on_proxy(bake: Bake, layers: list[str], link: Link) -> Link:
    """The link as the throw-away mesh has to provide it."""
    node, dependence = link.node, bake.surface.split.dependence
    if node.name == _OURS:
        return link
    if (name := dependence.uv_name(link)) is not None:
        layer = dependence.names.layer(name)
        uv_map = "missing" if layer is None else f"uv{layers.index(layer)}"
        if is_tangent_normal_map(node):
            return replace(link, node=Node(node.kind, node.props | {"uv_map": uv_map}, node.inputs, _OURS))
        return Link(Node("UVMap", {"uv_map": uv_map}, {}, _OURS), "UV", "VECTOR")
    if node.kind == "TexCoord":
        return Link(Node("Attribute", {"attribute_name": link.socket}, {}, _OURS), "Vector", "VECTOR")
    if node.props.get("alpha_is_used") and link.socket == "Color":
        # Color is premultiplied unless the node's alpha is in use, so use a trace of it.
        twin = Node(node.kind, node.props | {"alpha_is_used": False}, node.inputs)
        color, alpha = Link(twin, "Color", "RGBA"), converted(Link(twin, "Alpha", "VALUE"), "VECTOR")
        return vector_math("MULTIPLY_ADD", Vector=alpha, Vector_001=(1e-9,) * 3, Vector_002=color)
    return link
