"""What a glTF material consists of: the values that a texture can hold, and the extensions that they are in."""

from typing import Any, NamedTuple

from ...core.maps.fixed_maps import Place
from ...core.shading.lowering import FLAT_NORMAL
from ...core.shading.split_material import ALPHA, COLOR, DATA, FACTOR, NORMAL, NUMBER, OCCLUSION, InputKey
from ...core.shading.terms import Terms

CORE, PBR = "", "pbrMetallicRoughness"
UNLIT, STRENGTH = "KHR_materials_unlit", "KHR_materials_emissive_strength"
MTOON, VRM0 = "VRMC_materials_mtoon", "VRM"
CLEARCOAT, SHEEN, SPECULAR = "KHR_materials_clearcoat", "KHR_materials_sheen", "KHR_materials_specular"
TRANSMISSION, VOLUME = "KHR_materials_transmission", "KHR_materials_volume"
IRIDESCENCE, ANISOTROPY = "KHR_materials_iridescence", "KHR_materials_anisotropy"
TRANSLUCENCY, GLOSSINESS = "KHR_materials_diffuse_transmission", "KHR_materials_pbrSpecularGlossiness"


class Extension(NamedTuple):
    words: str  # For the report.
    defaults: dict[str, Any] = {}  # Of the values that no texture holds.
    switch: str = ""  # The factor at whose zero, which is its default, the extension does nothing.
    # Whether its defaults draw just as a material without it does, so that the two can share a material.
    is_neutral: bool = False


EXTENSIONS = {
    UNLIT: Extension("being unlit"),
    STRENGTH: Extension("emission", is_neutral=True),
    SPECULAR: Extension("specular", is_neutral=True),
    CLEARCOAT: Extension("clearcoat", switch="clearcoatFactor", is_neutral=True),
    SHEEN: Extension("sheen", switch="sheenColorFactor", is_neutral=True),
    "KHR_materials_ior": Extension("index of refraction", {"ior": 1.5}, is_neutral=True),
    "KHR_materials_dispersion": Extension("dispersion", {"dispersion": 0}, is_neutral=True),
    TRANSMISSION: Extension("transmission", switch="transmissionFactor"),
    TRANSLUCENCY: Extension("diffuse transmission", switch="diffuseTransmissionFactor"),
    VOLUME: Extension("volume", {"attenuationColor": [1, 1, 1]}, "thicknessFactor"),
    IRIDESCENCE: Extension(
        "iridescence",
        {"iridescenceIor": 1.3, "iridescenceThicknessMinimum": 100, "iridescenceThicknessMaximum": 400},
        "iridescenceFactor",
    ),
    ANISOTROPY: Extension("anisotropy", {"anisotropyRotation": 0}, "anisotropyStrength"),
    GLOSSINESS: Extension("specular and glossiness"),
    MTOON: Extension("MToon settings"),
    VRM0: Extension("VRM shader settings"),  # Not stored in the material. See vrm0.py.
}


class InputSlot(NamedTuple):
    """An input is some channels of a texture times a factor, except where `read/materials.py` says otherwise."""

    key: InputKey
    home: str  # The object in the material that has the texture and the factor.
    texture: str
    map: str  # The image that holds it after a merge.
    channels: str
    factor: str = ""  # Empty if it has none, or one that has to be the same in all of a merged material.
    default: float = 1.0  # Of the factor.

    @property
    def place(self) -> Place:
        return Place(self.key, self.map, "rgba".index(self.channels[0]), f"{self.home}.{self.texture}")

    @property
    def blank(self) -> Terms:
        """What is read where there is no texture."""
        if self.key.role in (NORMAL, DATA):
            return FLAT_NORMAL if self.key.role == NORMAL else (1.0, 0.5, 1.0)
        return (float(self.key != SHADING_SHIFT),) * len(self.channels)


def _key(name: str, role: str = FACTOR) -> InputKey:
    return InputKey(0, name, role)


BASE_COLOR, EMISSION = _key("Base Color", COLOR), _key("Emission Color", COLOR)
SHADING_SHIFT, COAT_NORMAL = _key("Shading Shift", NUMBER), _key("Coat Normal", NORMAL)
# fmt: off
SLOTS = (
    InputSlot(BASE_COLOR, PBR, "baseColorTexture", "basecolor", "rgb", "baseColorFactor"),
    InputSlot(ALPHA, PBR, "baseColorTexture", "basecolor", "a", "baseColorFactor"),
    InputSlot(OCCLUSION, CORE, "occlusionTexture", "orm", "r"),
    InputSlot(_key("Roughness"), PBR, "metallicRoughnessTexture", "orm", "g", "roughnessFactor"),
    InputSlot(_key("Metallic"), PBR, "metallicRoughnessTexture", "orm", "b", "metallicFactor"),
    InputSlot(_key("Normal", NORMAL), CORE, "normalTexture", "normal", "rgb"),
    InputSlot(EMISSION, CORE, "emissiveTexture", "emission", "rgb", "emissiveFactor", 0.0),
    InputSlot(_key("Specular Color", COLOR), SPECULAR, "specularColorTexture", "specular", "rgb",
              "specularColorFactor"),
    InputSlot(_key("Specular"), SPECULAR, "specularTexture", "specular", "a", "specularFactor"),
    InputSlot(_key("Coat"), CLEARCOAT, "clearcoatTexture", "clearcoat", "r", "clearcoatFactor", 0.0),
    InputSlot(_key("Coat Roughness"), CLEARCOAT, "clearcoatRoughnessTexture", "clearcoat", "g",
              "clearcoatRoughnessFactor", 0.0),
    InputSlot(COAT_NORMAL, CLEARCOAT, "clearcoatNormalTexture", "clearcoat_normal", "rgb"),
    InputSlot(_key("Sheen", COLOR), SHEEN, "sheenColorTexture", "sheen", "rgb", "sheenColorFactor", 0.0),
    InputSlot(_key("Sheen Roughness"), SHEEN, "sheenRoughnessTexture", "sheen", "a", "sheenRoughnessFactor", 0.0),
    InputSlot(_key("Transmission"), TRANSMISSION, "transmissionTexture", "transmission", "r",
              "transmissionFactor", 0.0),
    InputSlot(_key("Thickness"), VOLUME, "thicknessTexture", "transmission", "g"),
    InputSlot(_key("Translucency Color", COLOR), TRANSLUCENCY, "diffuseTransmissionColorTexture", "translucency", "rgb",
              "diffuseTransmissionColorFactor"),
    InputSlot(_key("Translucency"), TRANSLUCENCY, "diffuseTransmissionTexture", "translucency", "a",
              "diffuseTransmissionFactor", 0.0),
    InputSlot(_key("Iridescence"), IRIDESCENCE, "iridescenceTexture", "iridescence", "r", "iridescenceFactor", 0.0),
    InputSlot(_key("Film Thickness"), IRIDESCENCE, "iridescenceThicknessTexture", "iridescence", "g"),
    InputSlot(_key("Anisotropy", DATA), ANISOTROPY, "anisotropyTexture", "anisotropy", "rgb"),
    InputSlot(_key("Diffuse", COLOR), GLOSSINESS, "diffuseTexture", "diffuse", "rgb", "diffuseFactor"),
    InputSlot(_key("Diffuse Alpha"), GLOSSINESS, "diffuseTexture", "diffuse", "a", "diffuseFactor"),
    InputSlot(_key("Reflection", COLOR), GLOSSINESS, "specularGlossinessTexture", "glossiness", "rgb",
              "specularFactor"),
    InputSlot(_key("Glossiness"), GLOSSINESS, "specularGlossinessTexture", "glossiness", "a", "glossinessFactor"),
    InputSlot(_key("Shade", COLOR), MTOON, "shadeMultiplyTexture", "shade", "rgb", "shadeColorFactor"),
    InputSlot(SHADING_SHIFT, MTOON, "shadingShiftTexture", "toon", "r", "shadingShiftFactor", 0.0),
    InputSlot(_key("Outline Width", NUMBER), MTOON, "outlineWidthMultiplyTexture", "toon", "g",
              "outlineWidthFactor", 0.0),
    InputSlot(_key("Rim", COLOR), MTOON, "rimMultiplyTexture", "rim", "rgb"),
    InputSlot(_key("VRM Color", COLOR), VRM0, "_MainTex", "vrm_color", "rgb", "_Color"),
    InputSlot(_key("VRM Alpha"), VRM0, "_MainTex", "vrm_color", "a", "_Color"),
    InputSlot(_key("VRM Shade", COLOR), VRM0, "_ShadeTexture", "vrm_shade", "rgb", "_ShadeColor"),
    InputSlot(_key("VRM Normal", NORMAL), VRM0, "_BumpMap", "vrm_normal", "rgb"),
    InputSlot(_key("VRM Emission", COLOR), VRM0, "_EmissionMap", "vrm_emission", "rgb", "emissionShare"),
    InputSlot(_key("VRM Rim", COLOR), VRM0, "_RimTexture", "vrm_rim", "rgb"),
    InputSlot(_key("VRM Outline Width", COLOR), VRM0, "_OutlineWidthTexture", "vrm_outline", "rgb"),
    InputSlot(_key("VRM Shading Grade", COLOR), VRM0, "_ShadingGradeTexture", "vrm_grade", "rgb"),
)
# fmt: on
# These factors have a fourth number, which is alpha.
RGBA_FACTORS = ("baseColorFactor", "diffuseFactor", "_Color")
