"""Bake inputs with Cycles, through Emission.

All faces go into one throw-away mesh in a scene of its own, with a copy for each image to fill, so that one bake call
serves many inputs and nothing of the user's is touched.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints, Pixels, blend, starts_of
from ..core.errors import CannotMergeError
from ..core.planning.bakes import Bake, Coat
from ..core.planning.probe import Probe
from ..core.shading.dependence import Needs, is_tangent_normal_map
from ..core.shading.graph import Link, Node, Value, converted, upstream, vector_math
from ..core.shading.look import NORMAL
from ..core.threads import in_batches
from .compat import blender, new_node_material
from .image_data import read_pixels
from .mesh_arrays import corner_normals, write_attribute
from .node_builder import NodeBuilder
from .scratch import Scratch, inside
from .unsaved_paint import check_paint_is_safe, keeping_unsaved_paint

_TEXELS_PER_CALL = 3 << 20  # More would keep the window waiting too long.
_CANVAS = "canvas"
_OURS = "\0"  # The name of nodes that already suit the throw-away mesh. No real node can have it.


@dataclass
class _Faces:
    starts: Ints
    verts: Ints
    points: dict[str, Floats]  # Per vertex: position, and what the Texture Coordinate node gave.
    uvs: dict[str, Floats]
    normals: Floats | None


class _Order(NamedTuple):
    """One image to bake."""

    bake: Bake
    coat: Coat
    faces: _Faces
    width: int
    height: int


def check_bakeable(bake: Bake) -> None:
    if "cycles" not in blender.context.preferences.addons:
        raise CannotMergeError(
            f'Node "{bake.node_name}" has to be baked, and Cycles is disabled', "Enable the Cycles add-on"
        )
    check_paint_is_safe()
    for link in upstream(value for coat in bake.coats for value in coat.values):
        if (image := link.node.props.get("image")) and not image.is_tiled:
            image.picture(True).load()  # Cycles would bake a missing image as magenta.


def run_probes(bakes: Sequence[Bake]) -> Iterator[tuple[Bake, list[Pixels]]]:
    orders = []
    for bake in bakes:
        probe = bake.probe()
        faces = _probe_faces(_real_faces(bake), probe)
        orders += [_Order(bake, coat, faces, probe.width, probe.height) for coat in bake.coats]
    results = (result for batch in _batches(orders) for result in _run(batch))
    return ((bake, [next(results) for _ in bake.coats]) for bake in bakes)


def run_bakes(bakes: Sequence[Bake]) -> Iterator[float]:
    """Yields the share done."""
    orders = []
    for bake in bakes:
        faces = _square(bake) if bake.is_flat else _real_faces(bake)
        orders += [_Order(bake, coat, faces, *bake.canvas[:2]) for coat in bake.coats]
    done = 0
    for batch in _batches(orders):
        yield done / len(orders)
        for order, result in zip(batch, _run(batch)):
            order.coat.accept(result)
        done += len(batch)


def _batches(orders: list[_Order]) -> Iterator[list[_Order]]:
    return in_batches(orders, lambda order: order.width * order.height + 8 * len(order.faces.verts), _TEXELS_PER_CALL)


def _layers(bake: Bake) -> list[str]:
    return sorted(bake.surface.look.dependence.layers(*(value for coat in bake.coats for value in coat.values)))


def _run(orders: list[_Order]) -> list[Pixels]:
    with Scratch() as scratch:
        images = [scratch.keep(_blank_image(order.width, order.height)) for order in orders]
        materials = [scratch.keep(new_node_material("Atlas bake")) for _ in orders]
        for order, material, image in zip(orders, materials, images):
            _wire(material, order.bake, order.coat, _layers(order.bake), image)
        parts = [order.faces for order in orders]
        scene = scratch.scene()
        obj = scratch.object_in(
            scene, _fill_mesh(scratch.keep(blender.data.meshes.new("Atlas bake")), parts, materials)
        )
        scene.render.engine = "CYCLES"
        scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 1, False, False
        obj.select_set(True, view_layer=scene.view_layers[0])
        selection = {"selected_objects": [obj], "selected_editable_objects": [obj]}
        with keeping_unsaved_paint(), inside(scene, active_object=obj, object=obj, **selection):
            blender.ops.object.bake(type="EMIT", margin=0, use_clear=False, uv_layer=_CANVAS)
        return [read_pixels(image) for image in images]


def _blank_image(width: int, height: int) -> Any:
    image = blender.data.images.new("Atlas bake", width, height, alpha=True, float_buffer=True, is_data=True)
    image.generated_color = (0, 0, 0, 0)
    return image


def _square(bake: Bake) -> _Faces:
    a, _, c, _, e, f = bake.canvas.matrix
    canvas = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    points = dict.fromkeys(("position", "Generated", "Object"), np.column_stack([canvas, np.zeros(4)]))
    return _Faces(np.array([0, 4]), np.arange(4), points, {_CANVAS: canvas, "uv0": (canvas - (c, f)) / (a, e)}, None)


def _probe_faces(real: _Faces, probe: Probe) -> _Faces:
    blended = partial(blend, sources=probe.sources, weights=probe.weights)
    points = {name: blended(values[real.verts]) for name, values in real.points.items()}
    uvs = {name: blended(values) for name, values in real.uvs.items()} | {_CANVAS: probe.uvs}
    corners = np.arange(len(probe.uvs) + 1)
    return _Faces(corners[::4], corners[:-1], points, uvs, None if real.normals is None else blended(real.normals))


def _real_faces(bake: Bake) -> _Faces:
    verts, count = [], 0
    points: dict[str, list[Floats]] = {"position": [], "Generated": [], "Object": []}
    patches: Any = bake.surface.patches
    for mesh, selection in patches:
        used, own = np.unique(mesh.geometry.corner_verts()[selection.corners], return_inverse=True)
        verts.append(own + count)
        count += len(used)
        local, data = mesh.geometry.local_positions[used], mesh.geometry.mesh
        # Bump works in world units. Box projection needs the normals that the unscaled mesh has.
        points["position"].append(mesh.geometry.positions()[used] if bake.needs & Needs.SLOPE else local)
        points["Object"].append(local)
        points["Generated"].append((local - data.texspace_location) / np.array(data.texspace_size) / 2 + 0.5)
    layers, uvs = _layers(bake), {_CANVAS: bake.canvas_uvs(bake.canvas).T}
    uvs |= {f"uv{number}": np.hstack([patch.uvs(layer) for patch in patches]).T for number, layer in enumerate(layers)}
    normals = np.vstack([corner_normals(mesh.geometry.mesh)[selection.corners] for mesh, selection in patches])
    return _Faces(
        bake.starts, np.concatenate(verts), {name: np.vstack(own) for name, own in points.items()}, uvs, normals
    )


def _fill_mesh(mesh: Any, parts: list[_Faces], materials: list[Any]) -> Any:
    vertex_starts = starts_of(np.array([len(part.points["position"]) for part in parts]))
    starts = starts_of(np.concatenate([np.diff(part.starts) for part in parts]))
    mesh.vertices.add(vertex_starts[-1])
    mesh.loops.add(starts[-1])
    mesh.polygons.add(len(starts) - 1)
    mesh.polygons.foreach_set("loop_start", starts[:-1].astype(np.int32))
    write_attribute(mesh, ".corner_vert", np.concatenate([part.verts + at for part, at in zip(parts, vertex_starts)]))
    for name in parts[0].points:
        write_attribute(mesh, name, np.vstack([part.points[name] for part in parts]), "FLOAT_VECTOR", "POINT")
    for name in sorted({name for part in parts for name in part.uvs}):
        mesh.uv_layers.new(name=name, do_init=False)
        write_attribute(mesh, name, np.vstack([part.uvs.get(name, part.uvs[_CANVAS]) for part in parts]))
    for material in materials:
        mesh.materials.append(material)
    slots = np.repeat(np.arange(len(parts)), [len(part.starts) - 1 for part in parts])
    write_attribute(mesh, "material_index", slots, "INT", "FACE")
    mesh.update(calc_edges=True)
    if any(part.normals is not None for part in parts):
        mesh.shade_smooth()
        mesh.normals_split_custom_set(
            np.vstack([np.zeros((4, 3)) if p.normals is None else p.normals for p in parts]).tolist()
        )
    return mesh


def _wire(material: Any, bake: Bake, coat: Coat, layers: list[str], image: Any) -> None:
    builder = NodeBuilder(material.node_tree, partial(_on_proxy, bake, layers, {}))
    value: Value = coat.values[0]
    if coat.keys[0].role == NORMAL:
        value = _in_tangent_space(value)
    elif isinstance(value, Link) and value.type == "VALUE":
        value = Link(Node("CombineXYZ", {}, dict(zip("XYZ", coat.values))), "Vector", "VECTOR")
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
        node = Node("NormalMap", {"space": "TANGENT", "uv_map": _CANVAS}, {"Color": (*color.tolist(), 1.0)}, _OURS)
        parts[name] = vector_math("DOT_PRODUCT", "VALUE", Vector=normal, Vector_001=Link(node, "Normal", "VECTOR"))
    unit = vector_math("NORMALIZE", Vector=Link(Node("CombineXYZ", {}, dict(parts)), "Vector", "VECTOR"))
    return vector_math("MULTIPLY_ADD", Vector=unit, Vector_001=(0.5,) * 3, Vector_002=(0.5,) * 3)


def _on_proxy(bake: Bake, layers: list[str], known: dict[Link, Link], link: Link) -> Link:
    """The link as the throw-away mesh has to provide it."""
    if link not in known:
        known[link] = _substitute(bake, layers, link)
    return known[link]


def _substitute(bake: Bake, layers: list[str], link: Link) -> Link:
    node, dependence = link.node, bake.surface.look.dependence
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
