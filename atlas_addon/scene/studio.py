"""Render objects under fixed light, in a scene of their own, to compare how they look."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mathutils import Matrix, Vector

from ..core.errors import AtlasError
from ..core.ndarrays import Floats, Ints
from .compat import blender, new_node_material, uses_nodes
from .images.buffers import read_pixels
from .images.unsaved_paint import keeping_unsaved_paint
from .nodes.builder import NodeBuilder
from .read.materials import viewport_inputs
from .scratch import Scratch

_DRAWN_TYPES = ("MESH", "CURVE", "FONT", "SURFACE", "META")
_SIDES = ((0.25, -0.35, 1), (0.3, -1, 0.3), (1, 0.3, 0.3), (-0.3, 1, 0.3), (-1, -0.3, 0.3), (-0.25, 0.35, -1))
_SUNS = ((1, -0.6, 1), (-1, -0.2, 0.7), (0.1, 1, 0.2), (0.2, -0.3, -1))


@dataclass(frozen=True)
class View:
    placement: Any
    width: float  # 0 for a panorama from inside.


def drawn(objects: Any) -> list[Any]:
    return [
        o
        for o in objects
        if (o.type in _DRAWN_TYPES or o.instance_collection) and o.visible_get() and not o.hide_render
    ]


def views_of(objects: list[Any], count: int = len(_SIDES) + 1) -> list[View]:
    if not objects:
        raise AtlasError("There is nothing visible to render. Show the objects first")
    corners = np.array([obj.matrix_world @ Vector(corner) for obj in objects for corner in obj.bound_box])
    low, high = corners.min(axis=0), corners.max(axis=0)
    center, reach = (low + high) / 2, float(np.linalg.norm(high - low)) or 1.0
    views = []
    for side in map(Vector, _SIDES):
        turn = side.to_track_quat("Z", "Y").to_matrix()
        width = 2.05 * float(np.abs((corners - center) @ np.array(turn))[:, :2].max()) or 1.0
        views.append(View(Matrix.Translation(Vector(center) + side.normalized() * reach) @ turn.to_4x4(), width))
    inside = Matrix.Translation(center + (high - low) * (0.03, -0.04, 0.06)) @ Matrix.Rotation(math.pi / 2, 4, "X")
    return [*views, View(inside, 0)][:count]


class Studio:
    """Holds copies of the objects, so that the originals and their materials stay untouched."""

    def __init__(self, objects: list[Any], scratch: Scratch, size_px: int) -> None:
        if "cycles" not in blender.context.preferences.addons:
            raise AtlasError("Verifying renders with Cycles, which is disabled. Enable the Cycles add-on")
        self._scratch, self._scene = scratch, scratch.scene()
        self.copies = [scratch.keep(obj.copy()) for obj in objects]
        for copy in self.copies:
            self._scene.collection.objects.link(copy)
            copy.visible_diffuse = copy.visible_glossy = copy.visible_shadow = False  # Occlusion would only add noise.
        # A material on the object would also cover what its Geometry Nodes bring in from elsewhere.
        self._with_own_data = {copy for copy in self.copies if any(own.type == "NODES" for own in copy.modifiers)}
        for copy in (copy for copy in self._with_own_data if copy.data):
            copy.data = scratch.keep(copy.data.copy())
        self._as_seen: dict[Any, Any] = {}  # Each material, and the copy that Cycles renders.
        self._scene.frame_current = blender.context.scene.frame_current
        self._set_up(size_px)

    def _set_up(self, size_px: int) -> None:
        scene, scratch = self._scene, self._scratch
        for direction in _SUNS:
            sun = scratch.object_in(scene, scratch.keep(blender.data.lights.new("Atlas sun", "SUN")))
            sun.data.energy, sun.data.angle, sun.data.use_shadow = 1.1, 0, False
            sun.rotation_euler = Vector(direction).to_track_quat("Z", "Y").to_euler()
        scene.world = scratch.keep(blender.data.worlds.new("Atlas world"))  # Without it, metals would be black.
        scene.world.color = (0.3, 0.3, 0.3)
        for node in scene.world.node_tree.nodes if scene.world.node_tree else ():
            if node.type == "BACKGROUND":
                node.inputs[0].default_value = (0.3, 0.3, 0.3, 1)
        scene.camera = scratch.object_in(scene, scratch.keep(blender.data.cameras.new("Atlas camera")))
        render, cycles = scene.render, scene.cycles
        render.engine, render.film_transparent, render.use_persistent_data = "CYCLES", True, True
        render.resolution_x = render.resolution_y = size_px
        render.image_settings.file_format, render.image_settings.exr_codec = "OPEN_EXR", "NONE"
        render.image_settings.color_mode = "RGBA"
        cycles.max_bounces, cycles.transparent_max_bounces = 0, 16
        cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False

    def _slots(self) -> list[Any]:
        return [slot for copy in self.copies for slot in copy.material_slots if slot.material]

    def _swap_materials(self, replacements: dict[Any, Any]) -> None:
        for slot, other in [(slot, replacements[slot.material]) for slot in self._slots()]:
            slot.link, slot.material = "DATA" if slot.id_data in self._with_own_data else "OBJECT", other

    def pictures(self, views: list[View], samples: int) -> Iterator[Floats]:
        """Linear RGBA."""
        materials = dict.fromkeys(slot.material for slot in self._slots())
        self._as_seen = {material: self._for_cycles(material) for material in materials}
        self._swap_materials(self._as_seen)
        self._scene.cycles.samples = samples
        return map(self._render, views)

    def owners(self, views: list[View]) -> tuple[list[str], Iterator[Ints]]:
        """Material names, and for each view which of them a pixel shows, from 1. Call it after `pictures`."""
        self._swap_materials({shown: self._label(number) for number, shown in enumerate(self._as_seen.values(), 1)})
        self._scene.cycles.samples = 1
        for light in (obj for obj in self._scene.objects if obj.type == "LIGHT"):
            light.hide_render = True
        numbers = (np.rint(self._render(view)[..., 0]).astype(np.intp) for view in views)
        return [material.name for material in self._as_seen], numbers

    def _label(self, number: int) -> Any:
        material = self._scratch.keep(new_node_material("Atlas label"))
        builder = NodeBuilder(material.node_tree)
        builder.add(
            "OutputMaterial",
            {"Surface": builder.add("Emission", {"Color": (1, 0, 0, 1), "Strength": number}).outputs[0]},
        )
        material.cycles.emission_sampling = "NONE"
        return material

    def _for_cycles(self, material: Any) -> Any:
        """A copy that Cycles reads as EEVEE does. Glowing surfaces do not light others: that would only add noise."""
        if uses_nodes(material):
            copy = self._scratch.keep(material.copy())
            shown = copy.node_tree.get_output_node("EEVEE")
            for node in [node for node in copy.node_tree.nodes if node.type == "OUTPUT_MATERIAL" and node != shown]:
                copy.node_tree.nodes.remove(node)
            if shown:
                shown.target = "ALL"
        else:
            copy = self._scratch.keep(new_node_material("Atlas plain"))
            builder = NodeBuilder(copy.node_tree)
            builder.add(
                "OutputMaterial", {"Surface": builder.add("BsdfPrincipled", viewport_inputs(material)).outputs[0]}
            )
        copy.cycles.emission_sampling = "NONE"
        return copy

    def _render(self, view: View) -> Floats:
        scene, camera = self._scene, self._scene.camera.data
        scene.camera.matrix_world = view.placement
        camera.type, camera.ortho_scale = ("ORTHO", view.width) if view.width else ("PANO", 1)
        camera.panorama_type, camera.clip_start, camera.clip_end = "EQUIRECTANGULAR", 1e-5, 1e6
        results = {image for image in blender.data.images if image.type == "RENDER_RESULT"}
        with tempfile.TemporaryDirectory(prefix="atlas-") as folder, Scratch() as scratch:
            scene.render.filepath = str(Path(folder) / "view.exr")
            with keeping_unsaved_paint():
                blender.ops.render.render(write_still=True, scene=scene.name)
            if not results:
                self._scratch.keep(next(image for image in blender.data.images if image.type == "RENDER_RESULT"))
            return read_pixels(scratch.keep(blender.data.images.load(scene.render.filepath)))
