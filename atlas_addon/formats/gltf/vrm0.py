"""VRM 0.x lists Unity's properties for each material beside the materials. Here they take an extension's form."""

import numpy as np

from ...core.images.color import linear_to_srgb, srgb_to_linear
from .document import Document, Json

_GLTF_SHADER = "VRM_USE_GLTFSHADER"
_GROUPS = ("floatProperties", "vectorProperties", "textureProperties")
DEFAULT_PROPERTIES: Json = {"name": "", "shader": _GLTF_SHADER, "renderQueue": -1} | {
    group: {} for group in (*_GROUPS, "keywordMap", "tagMap")
}
_SRGB_COLORS = ("_Color", "_ShadeColor")
_UNMOVED = [0, 0, 1, 1]


def material_properties(document: Document) -> list[Json]:
    """One for each material, or none."""
    found: list[Json] = document.json.get("extensions", {}).get("VRM", {}).get("materialProperties", [])
    return found if len(found) == len(document.all("materials")) else []


def as_extension(properties: Json, base_color: list[float]) -> Json | None:
    """None if the material's own glTF values are all there is."""
    if properties.get("shader", _GLTF_SHADER) == _GLTF_SHADER:
        return None
    floats, vectors, textures = (dict(properties.get(group, {})) for group in _GROUPS)
    # The shaders read all textures through the main one's tiling, and Unity counts V from the bottom.
    x, y, across, up = vectors.get("_MainTex", _UNMOVED)
    transform = {"KHR_texture_transform": {"offset": [x, 1 - y - up], "scale": [across, up]}}
    infos: Json = {name: {"index": index, "extensions": transform} for name, index in textures.items() if index >= 0}
    scale = floats.pop("_BumpScale", 1)
    if "_BumpMap" in infos:
        infos["_BumpMap"]["scale"] = scale
    colors = {name: value for name, value in vectors.items() if name.endswith("Color")}
    for name in colors.keys() & _SRGB_COLORS:
        linear = [*srgb_to_linear(np.array(colors[name][:3], float)).tolist(), *colors[name][3:]]
        # Exporters write the color twice, and round each. Taking the two for equal lets them share a map.
        colors[name] = base_color if np.allclose(linear, base_color, atol=1e-3) else linear
    keywords = {name: is_on for name, is_on in properties.get("keywordMap", {}).items() if name != "_NORMALMAP"}
    rest = {key: value for key, value in properties.items() if key not in (*_GROUPS, "name")}
    return rest | {"keywordMap": keywords} | floats | colors | infos


def as_properties(name: str, extension: Json | None) -> Json:
    if extension is None:
        return DEFAULT_PROPERTIES | {"name": name}
    values: Json = {"_Color": [1, 1, 1, 1], "_ShadeColor": [1, 1, 1]} | extension
    for color in _SRGB_COLORS:
        srgb = linear_to_srgb(np.array(values[color][:3], float)).round(7).tolist()
        values[color] = [*srgb, *values[color][3:], 1][:4]
    if "emissionShare" in values and "_EmissionColor" in values:
        values["_EmissionColor"] = np.multiply(values["_EmissionColor"], [*values["emissionShare"], 1]).tolist()
    own = {key: value for key, value in values.items() if key.startswith("_")}
    textures = {key: value["index"] for key, value in own.items() if isinstance(value, dict)}
    floats = {key: value for key, value in own.items() if isinstance(value, int | float)} | {"_BumpScale": 1}
    vectors = {key: value for key, value in own.items() if isinstance(value, list)} | dict.fromkeys(textures, _UNMOVED)
    rest = {key: value for key, value in values.items() if key not in (*own, "emissionShare")}
    keywords = values.get("keywordMap", {}) | ({"_NORMALMAP": True} if "_BumpMap" in textures else {})
    return (
        DEFAULT_PROPERTIES
        | rest
        | {"name": name, "keywordMap": keywords}
        | dict(zip(_GROUPS, (floats, vectors, textures)))
    )


def animated_material_names(document: Document) -> set[str]:
    groups = document.json.get("extensions", {}).get("VRM", {}).get("blendShapeMaster", {}).get("blendShapeGroups", [])
    return {value.get("materialName") for group in groups for value in group.get("materialValues", [])}
