"""What each material will lack in the target's format."""

from collections.abc import Iterator

from ..atlas.sources import TextureSource
from ..images.pictures import IDENTITY, RENDER_LAYER
from ..maps.channels import GroupMaps
from ..materials.groups import MergeGroup
from ..materials.preparing import PreparedScene, Request
from ..passes import Treatment, Use
from ..shading.graph import Link
from ..shading.split_material import OCCLUSION
from ..snapshot import Material
from .model_formats import ModelFormat

_MISREAD = "its nodes, which the exporter cannot follow"


def differences_of(
    request: Request, scene: PreparedScene, maps: dict[MergeGroup, GroupMaps], blurred: list[TextureSource]
) -> dict[Material, list[str]]:
    """`maps` has the groups that stay too. `blurred` are converted sources that were stored coarsely."""
    model = request.target.model
    if not model or (request.target.keeps_look and request.target.output == "BLEND"):  # A .blend holds it all.
        return {}
    found: dict[Material, dict[str, None]] = {}
    coarse = [(source.members[0].surface.material, "the detail of textures with no common tile") for source in blurred]
    converted = [(use.material, what) for use, lost in scene.converted.items() for what in lost]
    of_all = (*_of_graphs(request, scene, model), *converted, *_of_members(maps, model), *coarse)
    for material, what in of_all if model.is_gltf else (*of_all, *_of_uv_maps(request, list(maps), model)):
        found.setdefault(material, {})[what] = None
    counts_all = request.target.output == "FILE"  # In Blender, what is excluded is none of the merge's business.
    return {
        material: [f"{model.name} cannot hold {what}" for what in own]
        for material, own in found.items()
        if counts_all or request.settings.of_material(material.name).include
    }


def _of_graphs(request: Request, scene: PreparedScene, model: ModelFormat) -> Iterator[tuple[Material, str]]:
    conversions = request.conversions
    for material, is_pinned in request.patches:
        if material.graph is None or material.graph.is_guess:
            yield material, _MISREAD
            continue
        yield from ((material, what) for what in conversions.of(material, material.graph).lost)
        has_occlusion = isinstance(material.graph.export_inputs.get("Occlusion"), Link)
        if has_occlusion and not (model.is_gltf or request.target.engine_maps):
            yield material, "its occlusion map"
        stays = is_pinned or material in scene.problems or not request.settings.of_material(material.name).include
        is_converted = Use(material, Treatment.PINNED if is_pinned else Treatment.CONVERTED) in scene.converted
        if stays and conversions.is_needed(material) and not is_converted:
            yield material, _MISREAD


def _of_members(maps: dict[MergeGroup, GroupMaps], model: ModelFormat) -> Iterator[tuple[Material, str]]:
    for group, own in maps.items():
        for member in group.members:
            material, bake = member.surface.material, member.bake
            yield from ((material, what) for what in member.split.lost)
            if bake and bake.is_too_coarse:
                yield material, f'the detail of its node "{bake.node_name}"'
            if group.is_converted and material.problem and not (material.graph and material.graph.is_guess):
                yield material, "its animation"
        for tile in own.tiles.values() if own.keeps_uvs else ():
            if tile.is_sheared or not (model.is_gltf or tile.matrix == IDENTITY):
                yield group.members[0].surface.material, "the mapping of its textures"


def _of_uv_maps(request: Request, groups: list[MergeGroup], model: ModelFormat) -> Iterator[tuple[Material, str]]:
    """FBX and OBJ do not say which UV map a texture is read through."""
    layers = {
        member.surface.material: {group.layers[uv_set] for key, uv_set in group.varying.items() if key != OCCLUSION}
        for group in groups
        for member in group.members
    }
    for mesh in request.snapshot.meshes:
        usual = mesh.layer_key(mesh.first_layer) if model.reads_first_uv_map and mesh.first_layer else RENDER_LAYER
        for material in filter(None, mesh.slots):
            own = layers[material] if material in layers else {RENDER_LAYER} if material.images() else set()
            if any(mesh.layer_key(layer) != usual for layer in own):
                yield material, f"textures on any but the {'first' if model.reads_first_uv_map else 'render'} UV map"
