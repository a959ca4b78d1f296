"""A scene of its own with fixed light, in which copies of the objects are rendered."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import cast

import bpy
import numpy as np
from bpy.types import Camera, Material, Object, SunLight
from mathutils import Vector

from ...core.errors import AtlasError
from ...core.ndarrays import Floats, Ints
from ..compat import blender
from ..images.buffers import read_pixels
from ..images.unsaved_paint import keeping_unsaved_paint
from ..scratch import Scratch, inside
from .stand_ins import StandIns
from .views import Spot, View, spots_of

Drawable = Object  # For the jobs, which may not import Blender.

_DRAWN_TYPES = ("MESH", "CURVE", "FONT", "SURFACE", "META")
_SUNS = ((1, -0.6, 1), (-1, -0.2, 0.7), (0.1, 1, 0.2), (0.2, -0.3, -1))
_EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
# Under a point of light, the glints of a normal map move with every change of its mips. In Cycles a disc is noise.
_EEVEE_SUN_ANGLE = 0.5
_LENS_MM = 28  # 65 degrees, as in a game.


def drawn(objects: Iterable[Object]) -> list[Drawable]:
    return [
        o
        for o in objects
        if (o.type in _DRAWN_TYPES or o.instance_collection) and o.visible_get() and not o.hide_render
    ]


class Studio:
    """Holds copies of the objects, so that the originals and their materials stay untouched."""

    def __init__(
        self, objects: list[Object], scratch: Scratch, prepare: Callable[[Object], None] = lambda _: None
    ) -> None:
        """`prepare` may change each copy."""
        if "cycles" not in blender.context.preferences.addons:
            raise AtlasError("Verifying needs Cycles, which is disabled. Enable the Cycles add-on")
        self._scratch, self._scene, self._stand_ins = scratch, scratch.scene(), StandIns(scratch)
        self._scene.frame_current = blender.context.scene.frame_current
        self._copies = [scratch.keep(obj.copy()) for obj in objects]
        for copy in self._copies:
            self._scene.collection.objects.link(copy)
            copy.visible_diffuse = copy.visible_glossy = copy.visible_shadow = False  # Occlusion would only add noise.
            prepare(copy)
        # A material on the object would also cover what its Geometry Nodes bring in from elsewhere.
        self._with_own_data = {copy for copy in self._copies if any(own.type == "NODES" for own in copy.modifiers)}
        for copy in self._with_own_data:
            copy.data = copy.data and scratch.keep(copy.data.copy())
        self._slots = [(slot, slot.material) for copy in self._copies for slot in copy.material_slots if slot.material]
        self.materials: list[Material] = list(dict.fromkeys(material for _, material in self._slots))
        self._outfits, self._outfit = {"own": self.materials}, "own"
        self._set_up()

    def _set_up(self) -> None:
        scene, scratch = self._scene, self._scratch
        self._suns = [cast("SunLight", scratch.keep(bpy.data.lights.new("Atlas sun", "SUN"))) for _ in _SUNS]
        for sun, direction in zip(self._suns, _SUNS):
            sun.energy, sun.angle, sun.use_shadow = 1.1, 0, False
            scratch.object_in(scene, sun).rotation_euler = Vector(direction).to_track_quat("Z", "Y").to_euler()
        scene.world = world = scratch.keep(blender.data.worlds.new("Atlas world"))  # Without it, metals would be black.
        world.color = (0.3, 0.3, 0.3)
        # Filtering a probe of the usual size would be most of each render's time, and this one is a single color.
        world.probe_resolution, world.sun_threshold = "128", 0
        for node in world.node_tree.nodes if world.node_tree else ():
            if node.type == "BACKGROUND":
                node.inputs[0].default_value = (0.3, 0.3, 0.3, 1)
        self._lens: Camera = scratch.keep(bpy.data.cameras.new("Atlas camera"))
        scene.camera = self._camera = scratch.object_in(scene, self._lens)
        render, cycles, eevee = scene.render, scene.cycles, scene.eevee
        render.engine, render.film_transparent, render.use_persistent_data = "CYCLES", True, True
        render.image_settings.file_format, render.image_settings.exr_codec = "OPEN_EXR", "NONE"
        render.image_settings.color_mode = "RGBA"
        cycles.max_bounces, cycles.transparent_max_bounces = 0, 16
        cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
        # One sample a pixel is what a game takes. More would hide the lines and specks that players see.
        eevee.taa_render_samples, eevee.use_shadows = 1, False
        eevee.shadow_pool_size, eevee.gi_cubemap_resolution = "16", "128"

    def spots(self) -> dict[int, Spot]:
        """By position in `materials`."""
        with inside(self._scene):
            return spots_of(bpy.context.evaluated_depsgraph_get(), self._outfits[self._outfit])

    def picture(self, view: View, is_eevee: bool, samples: int) -> Floats:
        """Linear RGBA. `samples` is for Cycles."""
        if is_eevee:
            self._dress("own", lambda material, _: material)
        else:
            self._dress("cycles", lambda material, _: self._stand_ins.as_in_eevee(material))
        return self._render(view, _EEVEE if is_eevee else "CYCLES", samples)

    def owners(self, view: View) -> Ints:
        """Which of `materials` each pixel shows, counted from 1."""
        self._dress("labels", self._stand_ins.label)
        numbers: Ints = np.rint(np.nan_to_num(self._render(view, "CYCLES", 1)[..., 0])).astype(np.int32)
        return numbers

    def _dress(self, outfit: str, make: Callable[[Material, int], Material]) -> None:
        if outfit == self._outfit:
            return
        if outfit not in self._outfits:
            self._outfits[outfit] = [make(material, number) for number, material in enumerate(self.materials, 1)]
        self._outfit, worn = outfit, dict(zip(self.materials, self._outfits[outfit]))
        for slot, material in self._slots:
            slot.link, slot.material = "DATA" if slot.id_data in self._with_own_data else "OBJECT", worn[material]
        for light in (obj for obj in self._scene.objects if obj.type == "LIGHT"):
            light.hide_render = outfit == "labels"

    def _render(self, view: View, engine: str, samples: int) -> Floats:
        scene, lens = self._scene, self._lens
        if scene.render.engine != engine:  # Setting it, even to the same, frees what the last render prepared.
            scene.render.engine = engine
            for sun in self._suns:
                sun.angle = _EEVEE_SUN_ANGLE * (engine == _EEVEE)
        scene.cycles.samples = samples
        scene.render.resolution_x = scene.render.resolution_y = view.size_px
        self._camera.matrix_world = view.placement
        lens.type, lens.ortho_scale, lens.lens = "ORTHO" if view.width else "PERSP", view.width, _LENS_MM
        lens.clip_start, lens.clip_end = view.clip
        results = {image for image in bpy.data.images if image.type == "RENDER_RESULT"}
        with tempfile.TemporaryDirectory(prefix="atlas-") as folder, Scratch() as scratch:
            scene.render.filepath = str(Path(folder) / "view.exr")
            with keeping_unsaved_paint():
                bpy.ops.render.render(write_still=True, scene=scene.name)
            if not results:
                self._scratch.keep(next(image for image in bpy.data.images if image.type == "RENDER_RESULT"))
            return read_pixels(scratch.keep(blender.data.images.load(scene.render.filepath)))
