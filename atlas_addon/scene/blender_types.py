"""Blender's own classes, narrowed where the stubs say less than is true. They differ only to a type checker."""

from typing import TYPE_CHECKING, Any, TypeGuard

from bpy import types

if TYPE_CHECKING:

    class MeshObject(types.Object):
        data: types.Mesh

    class NodeMaterial(types.Material):
        node_tree: types.ShaderNodeTree
        cycles: Any

    class Image(types.Image):
        pixels: types.bpy_prop_array[float]  # type: ignore[assignment]
        colorspace_settings: Any  # The stubs know no color space's name.

else:
    MeshObject, NodeMaterial, Image = types.Object, types.Material, types.Image


def is_mesh(obj: types.Object) -> TypeGuard[MeshObject]:
    return obj.type == "MESH"
