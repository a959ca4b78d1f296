"""What each model format holds of a material, as Blender's exporter writes it and engines read it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ModelFormat:
    """Inputs are named as on the Principled BSDF. One that is in neither set is lost."""

    name: str
    mapped: frozenset[str]  # Inputs that can have a texture.
    valued: frozenset[str] = frozenset()  # Inputs that can only be one number for a whole material.
    # glTF also has unlit shading, vertex colors, volumes, occlusion, packed channels and several UV maps.
    is_gltf: bool = False
    reads_first_uv_map: bool = False  # The exporter names none, so engines take that. Else it is the render UV map.
    scales_emission_map: bool = True  # Else the strength is ignored under a texture.
    scales_smoothness_map: bool = False  # By the smoothness that the material states.
    unlit_glows: bool = True  # Else an unlit color becomes the base color, for shaders that ignore emission.


_BASIC = frozenset(
    {"Base Color", "Alpha", "Metallic", "Roughness", "Specular IOR Level", "Normal"}
    | {"Emission Color", "Emission Strength"}
)
_ANISOTROPY = frozenset({"Anisotropic", "Anisotropic Rotation"})
_FBX = ModelFormat("FBX", _BASIC, reads_first_uv_map=True)
_UNITY = replace(_FBX, name="FBX in Unity", scales_emission_map=False, scales_smoothness_map=True)

MODEL_FORMATS = {
    "GLTF": ModelFormat(
        "glTF",
        _BASIC
        | {"Specular Tint", "Transmission Weight", "Coat Weight", "Coat Roughness", "Coat Normal"}
        | {"Sheen Tint", "Sheen Roughness"},
        _ANISOTROPY | {"IOR", "Sheen Weight", "Thin Film Thickness", "Thin Film IOR"},
        is_gltf=True,
    ),
    "FBX": _FBX,
    "UNITY": _UNITY,
    "VRCHAT": replace(_UNITY, unlit_glows=False),
    "ROBLOX": replace(_FBX, unlit_glows=False),
    "OBJ": ModelFormat(
        "OBJ", _BASIC, _ANISOTROPY | {"IOR", "Sheen Weight", "Coat Weight", "Coat Roughness"}, scales_emission_map=False
    ),
}
USUAL_IOR = 1.5


def is_usual_ior(ior: object) -> bool:
    """Older files have 1.45. On an opaque surface that reflects 3.4% instead of 4%, which does not show."""
    return isinstance(ior, float) and abs(ior - USUAL_IOR) < 0.051


def reflectance(ior: float) -> float:
    """The share of light that is reflected straight back."""
    return ((ior - 1) / (ior + 1)) ** 2
