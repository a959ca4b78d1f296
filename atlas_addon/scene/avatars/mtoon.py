"""MToon, through the VRM add-on's properties. Its visible nodes are a stand-in that lacks the tint and the shade."""

from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from bpy.types import Material

from ...core.errors import CannotMergeError
from ...core.maps.channels import GroupMaps, MapSpec
from ...core.materials.groups import MergeGroup
from ...core.shading.graph import Graph, Link, Node, Value, converted, math, vector_math
from ...core.shading.split_material import ALPHA, COLOR, NORMAL, NUMBER
from ..blender_types import Image, NodeMaterial
from ..compat import blender
from ..images.library import ImageLibrary
from ..nodes.settings import plain
from ..nodes.walker import Walker

_TOON = "extensions.vrmc_materials_mtoon"
# Input name to role and texture slot.
_SLOTS = {
    "Base Color": (COLOR, "pbr_metallic_roughness.base_color_texture"),
    "Shade": (COLOR, f"{_TOON}.shade_multiply_texture"),
    "Normal": (NORMAL, "normal_texture"),
    "Emission Color": (COLOR, "emissive_texture"),
    "Shading Shift": (NUMBER, f"{_TOON}.shading_shift_texture"),
    "Rim": (COLOR, f"{_TOON}.rim_multiply_texture"),
    "Outline Width": (NUMBER, f"{_TOON}.outline_width_multiply_texture"),
    "Receive Shadow": (COLOR, "mtoon0_receive_shadow_texture"),
    "Shading Grade": (COLOR, "mtoon0_shading_grade_texture"),
}
_MUST_AGREE = attrgetter(
    "double_sided", "export_shape_key_normals", "mtoon0_front_cull_mode", "mtoon0_light_color_attenuation",
    "mtoon0_receive_shadow_rate", "mtoon0_shading_grade_rate", "mtoon0_rim_lighting_mix",
    *(f"{_TOON}.{name}" for name in (
        "shading_toony_factor", "gi_equalization_factor", "matcap_factor", "parametric_rim_color_factor",
        "rim_lighting_mix_factor", "parametric_rim_fresnel_power_factor", "parametric_rim_lift_factor",
        "outline_width_mode",
    )),
)  # fmt: skip
_OUTLINE_SETTINGS = attrgetter("outline_color_factor", "outline_lighting_mix_factor", "enable_outline_preview")
_OUTLINE_UNIT_M = 0.002  # Makes usual widths fill much of 0..1, so that 8 bits hold them.
_WRAP_NODES = {"REPEAT": "FRACT", "MIRRORED_REPEAT": "PINGPONG"}


def _properties(material: Material | None) -> Any:
    return vrm.mtoon1 if (vrm := getattr(material, "vrm_addon_extension", None)) else None


def is_mtoon(material: NodeMaterial) -> bool:
    own = _properties(material)
    return bool(own.enabled if own else "Mtoon1Material.Mtoon1Output" in material.node_tree.nodes)


def toon_settings_of(material: Material | None) -> Any:
    """The add-on's own settings of an MToon material, from which it builds the nodes anew at will. Otherwise None."""
    return own if (own := _properties(material)) and own.enabled else None


def is_outline_modifier(modifier: Any) -> bool:
    tree = modifier.node_group if modifier.type == "NODES" else None
    is_outline = tree and tree.name.startswith("VRM Add-on MToon 1.0 Outline")
    return bool(is_outline and hasattr(blender.types, "VRM_OT_refresh_mtoon1_outline"))


def outline_material_of(material: NodeMaterial) -> Any:
    return (own := _properties(material)) and own.outline_material


def refresh_outlines() -> None:
    """The VRM add-on keeps one outline modifier for each material of an object."""
    if any(is_outline_modifier(modifier) for obj in blender.data.objects for modifier in obj.modifiers):
        blender.ops.vrm.refresh_mtoon1_outline(create_modifier=True)


def materials_in_expressions() -> Iterator[tuple[Material | None, str]]:
    for armature in blender.data.armatures:
        if vrm := getattr(armature, "vrm_addon_extension", None):
            for name, expression in vrm.vrm1.expressions.all_name_to_expression_dict().items():
                binds = (*expression.material_color_binds, *expression.texture_transform_binds)
                yield from ((bind.material, name) for bind in binds)
            for group in vrm.vrm0.blend_shape_master.blend_shape_groups:
                yield from ((value.material, group.name) for value in group.material_values)


def _texture_of(slot: Any) -> Any:
    return getattr(slot, "index", slot)  # MToon 0 slots have no level between.


def _image_node(slot: Any, walker: Walker, library: ImageLibrary) -> Node | None:
    texture = _texture_of(slot)
    if texture.source is None:
        return None
    transform = slot.extensions.khr_texture_transform if hasattr(slot, "extensions") else None
    scales, offsets = (transform.scale, transform.offset) if transform else ((1.0, 1.0), (0.0, 0.0))
    uv = Node("SeparateXYZ", {}, {"Vector": Link(Node("TexCoord", {}, {}), "UV", "VECTOR")})
    axes: dict[str, Value] = {}
    offsets = offsets[0], 1 - scales[1] - offsets[1]  # glTF counts V from the top.
    for axis, scale, offset, wrap in zip("XY", scales, offsets, (texture.sampler.wrap_s, texture.sampler.wrap_t)):
        moved = math("ADD", math("MULTIPLY", Link(uv, axis, "VALUE"), scale), offset)
        axes[axis] = math(_WRAP_NODES[wrap], moved, 1.0) if wrap in _WRAP_NODES else moved
    image = library.ref(texture.source)
    walker.images[image] = None
    interpolation = "Closest" if texture.sampler.mag_filter == "NEAREST" else "Linear"
    props = {"image": image, "projection": "FLAT", "extension": "EXTEND", "interpolation": interpolation}
    vector = Link(Node("CombineXYZ", {}, axes | {"Z": 0.0}), "Vector", "VECTOR")
    return Node("TexImage", props | {"alpha_is_used": True}, {"Vector": vector}, texture.source.name)


def read(material: NodeMaterial, settings: dict[str, object], walker: Walker, library: ImageLibrary) -> Graph:
    own = _properties(material)
    if own is None:
        reason = "It is an MToon material, and the VRM add-on is not enabled"
        raise CannotMergeError(reason, "Enable it and merge again")
    toon = attrgetter(_TOON)(own)
    if any(getattr(toon, f"uv_animation_{motion}_speed_factor") for motion in ("scroll_x", "scroll_y", "rotation")):
        reason = "Its MToon UV animation moves its textures"
        walker.problem = CannotMergeError(reason, "Set the speeds to 0 to merge it")
    images = {name: _image_node(attrgetter(path)(own), walker, library) for name, (_, path) in _SLOTS.items()}
    colors = {name: Link(image, "Color", "RGBA") for name, image in images.items() if image}

    def tinted(name: str, tint: Sequence[float] = (1, 1, 1), strength: float = 1.0) -> Value:
        factor, color = tuple(float(part) * strength for part in tint[:3]), converted(colors.get(name), "VECTOR")
        return converted(vector_math("MULTIPLY", Vector=color, Vector_001=factor) if color else factor, "RGBA")

    def channel(name: str, output: str, without: float) -> Value:
        return Link(Node("SeparateColor", {}, {"Color": colors[name]}), output, "VALUE") if name in colors else without

    base, base_factor = images["Base Color"], own.pbr_metallic_roughness.base_color_factor
    alpha = math("MULTIPLY", Link(base, "Alpha", "VALUE") if base else 1.0, base_factor[3])
    normal_inputs = {"Strength": own.normal_texture.scale, "Color": colors.get("Normal")}
    normal_map = Node("NormalMap", {"space": "TANGENT", "uv_map": ""}, normal_inputs)
    glow = own.extensions.khr_materials_emissive_strength.emissive_strength
    shift = math("MULTIPLY", channel("Shading Shift", "Red", 0.0), toon.shading_shift_texture.scale)
    inputs: dict[str, Value] = {
        "Base Color": tinted("Base Color", base_factor),
        "Alpha": 1.0 if own.alpha_mode == "OPAQUE" else alpha,
        "Shade": tinted("Shade", toon.shade_color_factor),
        "Normal": Link(normal_map, "Normal", "VECTOR") if "Normal" in colors else None,
        "Emission Color": tinted("Emission Color", own.emissive_factor, glow),
        "Shading Shift": math("ADD", shift, toon.shading_shift_factor),
        **{name: tinted(name) for name in ("Rim", "Receive Shadow", "Shading Grade")},
    }
    if toon.outline_width_mode != "none":
        width = toon.outline_width_factor / _OUTLINE_UNIT_M
        inputs["Outline Width"] = math("MULTIPLY", channel("Outline Width", "Green", 1.0), width)
    slots = Node("MToon", {name: role for name, (role, _) in _SLOTS.items()}, inputs)
    traits = {"alpha_cutoff": own.alpha_cutoff} if own.alpha_mode == "MASK" else {}
    return Graph(slots, settings, avatar=_identity(own, library), traits=traits)


def _identity(own: Any, library: ImageLibrary) -> Hashable:
    """All that has no texture slot, and so has to be the same within a merged material."""
    toon = attrgetter(_TOON)(own)
    matcap = toon.matcap_texture.index.source
    queue = toon.transparent_with_z_write, toon.render_queue_offset_number, own.mtoon0_render_queue
    sorting = own.alpha_mode == "BLEND" and queue
    outline = toon.outline_width_mode != "none" and tuple(map(plain, _OUTLINE_SETTINGS(toon)))
    return (*map(plain, _MUST_AGREE(own)), matcap and library.ref(matcap), sorting, outline)


def rewire(material: NodeMaterial, group: MergeGroup, maps: GroupMaps, images: dict[MapSpec, Image]) -> None:
    own = _properties(material)
    toon, own.outline_material = attrgetter(_TOON)(own), None
    if "alpha_cutoff" in group.traits:
        own.alpha_mode, own.alpha_cutoff = "MASK", group.traits["alpha_cutoff"]
    for key, feed in maps.feeds.items():
        if key == ALPHA:
            continue
        slot = attrgetter(_SLOTS[key.socket][1])(own)
        _set_texture(slot, images[feed.spec], feed.spec)
        _, _, scale, offset = feed.spec.channels[0]
        match key.socket:
            case "Base Color":
                alpha = 1.0 if ALPHA in maps.feeds else group.defaults[ALPHA][0]
                own.pbr_metallic_roughness.base_color_factor = (1, 1, 1, alpha)
            case "Shade":
                toon.shade_color_factor = (1, 1, 1)
            case "Normal":
                slot.scale = 1.0
            case "Emission Color":
                own.emissive_factor, own.extensions.khr_materials_emissive_strength.emissive_strength = (1, 1, 1), scale
            case "Shading Shift":
                slot.scale, toon.shading_shift_factor = scale, offset
            case "Outline Width":
                toon.outline_width_factor = scale * _OUTLINE_UNIT_M
    # Without a map of their own, other slots hold nothing that shows, but their old images must not be exported.
    for name, (_, path) in _SLOTS.items():
        texture = _texture_of(attrgetter(path)(own))
        if texture.source and name not in {key.socket for key in maps.feeds}:
            texture.source = None
    toon.uv_animation_mask_texture.index.source = None


def _set_texture(slot: Any, image: Image, spec: MapSpec) -> None:
    texture = _texture_of(slot)
    texture.source = image
    # The outline's material takes every image for one texel wide, so with clamping it would read only that one.
    texture.sampler.wrap_s = texture.sampler.wrap_t = "REPEAT"
    texture.sampler.mag_filter = "NEAREST" if spec.interpolation == "Closest" else "LINEAR"
    if hasattr(slot, "extensions"):
        transform = slot.extensions.khr_texture_transform
        transform.offset, transform.scale = (0, 0), (1, 1)
