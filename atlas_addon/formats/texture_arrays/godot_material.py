"""Godot 4 materials that draw an array's grid images: a shader and a resource for each kind of surface."""

import json
from pathlib import Path
from typing import NamedTuple

from ...core.texture_arrays.catalog import ArrayMap, TextureArray

_ALPHA_LINES = {
    "opaque": "",
    "cutout": "\tALPHA = basecolor.a;\n\tALPHA_SCISSOR_THRESHOLD = 0.5;\n",
    "blend": "\tALPHA = basecolor.a;\n",
}
_OUTPUT_LINES = {
    "basecolor": "\tALBEDO = basecolor.rgb;\n",
    "normal": "\tNORMAL_MAP = vec3(normal.xy, 1.0); // Godot works out Z, which compression drops.\n",
    "orm": "\tAO = orm.r;\n\tROUGHNESS = orm.g;\n\tMETALLIC = orm.b;\n",
    "emission": "\tEMISSION = emission.rgb;\n",
}
_FIRST_CUSTOM_SET = 2  # After UV and UV2, Godot imports two UV sets into each of CUSTOM0, CUSTOM1 and CUSTOM2.


class Surface(NamedTuple):
    """What Godot fixes when it compiles a shader."""

    alpha: str
    is_two_sided: bool

    def stem(self, array_stem: str) -> str:
        return f"{array_stem}_{self.alpha}{'_two_sided' * self.is_two_sided}"


def surfaces_of(array: TextureArray) -> list[Surface]:
    """A folder of sets does not say, so there any alpha is cut out."""
    alpha = "cutout" if any(array_map.has_alpha for array_map in drawn_maps(array)) else "opaque"
    details = (held.details for held in array.indices)
    return sorted({Surface(own.get("alpha", alpha), own.get("two_sided", False)) for own in details})


def drawn_maps(array: TextureArray) -> list[ArrayMap]:
    return [array_map for array_map in array.catalog.maps if array_map.name in _OUTPUT_LINES]


def shader_text(array: TextureArray, surface: Surface, uv_set: int | None) -> str:
    """Holds nothing that the user has named. `uv_set` is None for a folder of sets, which comes with no mesh."""
    maps, (custom, half) = drawn_maps(array), divmod((uv_set or _FIRST_CUSTOM_SET) - _FIRST_CUSTOM_SET, 2)
    uniforms = "".join(_uniform(array_map, "REPEAT" in array.wraps) for array_map in maps)
    across, down = map(_wrapped, ("UV.x", "UV.y"), array.wraps, array.size)
    lines = [*map(_lookup, maps), *(_OUTPUT_LINES[array_map.name] for array_map in maps), _ALPHA_LINES[surface.alpha]]
    return f"""// Written by Atlas, and again on each rebuild. Copy it before you change it.
shader_type spatial;
render_mode {"cull_disabled" if surface.is_two_sided else "cull_back"};

{uniforms}// For a mesh that has no slice index.
uniform int default_slice = {int(uv_set is None)};

// Flat, or a triangle would pass through the slices between its corners.
varying flat float slice;

void vertex() {{
\tfloat own = round(CUSTOM{custom}.{"xz"[half]});
\tslice = own > 0.0 ? own : float(default_slice);
}}

void fragment() {{
\tvec3 at = vec3({across}, {down}, slice);
{"".join(lines)}}}
"""


def _uniform(array_map: ArrayMap, repeats: bool) -> str:
    hints = ["source_color"] * array_map.encoding.is_srgb
    hints.append(
        "filter_nearest_mipmap" if array_map.interpolation == "Closest" else "filter_linear_mipmap_anisotropic"
    )
    hints.append("repeat_enable" if repeats else "repeat_disable")
    return f"uniform sampler2DArray {array_map.name}_array : {', '.join(hints)};\n"


def _wrapped(coordinate: str, wrap: str, side: int) -> str:
    """A Godot sampler cannot mirror, and has one mode for both axes."""
    if wrap == "REPEAT":
        return coordinate
    folded = f"1.0 - abs(mod({coordinate}, 2.0) - 1.0)" if wrap == "MIRROR" else coordinate
    return f"clamp({folded}, {0.5 / side:.6f}, {1 - 0.5 / side:.6f})"


def _lookup(array_map: ArrayMap) -> str:
    channels, value = array_map.channels[:3], f"texture({array_map.name}_array, at)"
    scales, offsets = [own.scale for own in channels], [own.offset if own.key else 0 for own in channels]
    if scales != [1, 1, 1] or any(offsets):
        value += f" * {_vector([*scales, 1])} + {_vector([*offsets, 0])}"
    return f"\tvec4 {array_map.name} = {value};\n"


def _vector(values: list[float]) -> str:
    return f"vec4({', '.join(f'{value:.6f}' for value in values)})"


def material_text(shader_name: str, images: dict[str, str]) -> str:
    """`images` has each map's file. Paths are relative, so the files work anywhere in a project."""
    references = [f'[ext_resource type="Shader" path={_string(shader_name)} id="shader"]']
    references += [
        f'[ext_resource type="CompressedTexture2DArray" path={_string(file)} id="{name}"]'
        for name, file in images.items()
    ]
    properties = [f'shader_parameter/{name}_array = ExtResource("{name}")' for name in images]
    header = f'[gd_resource type="ShaderMaterial" load_steps={len(references) + 1} format=3]'
    return "\n".join([header, "", *references, "", "[resource]", 'shader = ExtResource("shader")', *properties, ""])


def still_serves(material: Path, files: list[str]) -> bool:
    """Godot rewrites a material that it saves, with ids and the user's choices. It stays if it names these files."""
    text = material.read_bytes() if material.is_file() else b""
    return all(_string(file)[1:].encode() in text for file in files)


def _string(text: str) -> str:
    """Letters stay raw UTF-8, as Godot would corrupt escaped ones."""
    return json.dumps(text, ensure_ascii=False)
