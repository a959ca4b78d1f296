"""Data outside a mesh's materials that counts on its UVs or slots staying as they are."""

from bpy.types import Curves, Object

from ...core.errors import CannotMergeError
from ...core.snapshot import Mesh
from ..compat import blender

_VARIANTS = "gltf2_variant_mesh_data"


class Dependents:
    def __init__(self) -> None:
        self._knows_variants = _VARIANTS in blender.types.Mesh.bl_rna.properties  # The importer registers them.
        self._hair: dict[Object, list[Curves]] = {}
        for curves in blender.data.hair_curves:
            if curves.users and curves.surface:
                self._hair.setdefault(curves.surface, []).append(curves)

    def problem(self, mesh: Mesh) -> CannotMergeError | None:
        data = mesh.handle.objects[0].data
        if getattr(data, _VARIANTS) if self._knows_variants else data.get(_VARIANTS):
            return CannotMergeError("Its glTF material variants need its UVs and slots", "Remove the variants")
        for hair in (hair for obj in mesh.handle.objects for hair in self._hair.get(obj, ())):
            graphs = (material.graph for material in mesh.slots if material and material.graph)
            if hair.surface_uv_map in {mesh.render_layer}.union(*(graph.layer_names for graph in graphs)):
                return CannotMergeError(
                    f'The hair "{hair.name}" is attached through its UV map "{hair.surface_uv_map}"',
                    "Copy that UV map, and make the copy the hair's Surface UV Map",
                )
        return None
