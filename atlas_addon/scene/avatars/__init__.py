"""MToon and MMD materials. Their add-ons own the nodes, so a merged material is a copy with new textures."""

from contextlib import ExitStack

from ...core.maps.channels import GroupMaps, MapSpec
from ...core.materials.groups import MergeGroup
from ..blender_types import Image, NodeMaterial
from ..compat import blender
from . import mmd, mtoon
from .mtoon import refresh_outlines as refresh_outlines


def build_material(
    name: str, group: MergeGroup, maps: GroupMaps, images: dict[MapSpec, Image], undo: ExitStack
) -> NodeMaterial:
    material: NodeMaterial = group.members[0].surface.material.handle.copy()
    undo.callback(blender.data.materials.remove, material)
    material.name, material.use_fake_user = name, False
    (mtoon if group.shell[0].kind == "MToon" else mmd).rewire(material, group, maps, images)
    return material
