"""MToon and MMD materials. Their add-ons own the nodes, so a merged material is a copy with new textures."""

from contextlib import ExitStack
from functools import cached_property

from bpy.types import Material

from ...core.errors import CannotMergeError
from ...core.maps.channels import GroupMaps, MapSpec
from ...core.materials.groups import MergeGroup
from ...core.shading.graph import Graph
from ..blender_types import Image, NodeMaterial
from ..compat import blender
from ..images.library import ImageLibrary
from ..nodes.walker import Walker
from . import mmd, mtoon
from .mtoon import refresh_outlines as refresh_outlines


class AvatarReader:
    def __init__(self, library: ImageLibrary) -> None:
        self._library = library

    def read(self, material: NodeMaterial, settings: dict[str, object], walker: Walker) -> Graph | None:
        """None for an ordinary material."""
        if mtoon.is_mtoon(material):
            return mtoon.read(material, settings, walker, self._library)
        shader = mmd.shader_among(walker.groups)
        return shader and mmd.read(material, shader, settings, walker)

    def problem(self, material: NodeMaterial) -> CannotMergeError | None:
        if user := self._named.get(material):
            return CannotMergeError(f'The expression or morph "{user}" changes it', "Take it out of there to merge it")
        return None

    @cached_property
    def _named(self) -> dict[Material | None, str]:
        return dict(mtoon.materials_in_expressions()) | dict(mmd.materials_in_morphs())


def build_material(
    name: str, group: MergeGroup, maps: GroupMaps, images: dict[MapSpec, Image], undo: ExitStack
) -> NodeMaterial:
    material: NodeMaterial = group.members[0].surface.material.handle.copy()
    undo.callback(blender.data.materials.remove, material)
    material.name, material.use_fake_user = name, False
    (mtoon if group.shell[0].kind == "MToon" else mmd).rewire(material, group, maps, images)
    return material
