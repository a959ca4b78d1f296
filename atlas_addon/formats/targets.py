"""What each engine or format wants, as data.

Blender's exporters drop any arithmetic between an image and the shader, so maps with smoothness or a flipped Y are
extra files for the engine. The material in Blender reads only maps that every exporter takes as they are.
"""

from dataclasses import replace

from ..core.target import EngineMap, Target

_SEPARATE = Target(packs_channels=False, rounds_alpha=False)
_UNITY = Target(
    needs_power_of_two=True,
    packs_channels=False,
    engine_maps=(EngineMap("metallic_smoothness", ("metallic", "occlusion", "0", "1-roughness")),),
)

TARGETS = {
    "GLTF": Target(),
    "UNITY": _UNITY,
    "UNITY_HDRP": replace(_UNITY, engine_maps=(EngineMap("mask", ("metallic", "occlusion", "1", "1-roughness")),)),
    "UNREAL": Target(
        needs_power_of_two=True,
        packs_channels=False,
        engine_maps=(
            EngineMap("orm", ("occlusion", "roughness", "metallic")),
            EngineMap("normal_y_down", ("normal.x", "1-normal.y", "normal.z")),
        ),
        suffixes={"basecolor": "BC", "orm": "ORM", "normal_y_down": "N", "emission": "E", "normal": "normal_y_up"},
    ),
    "SEPARATE": _SEPARATE,
    "VRCHAT_PC": replace(_UNITY, max_size="2048"),
    "VRCHAT_MOBILE": replace(_UNITY, max_size="1024", single_material=True),
    "ROBLOX": replace(
        _SEPARATE, max_size="1024", single_material=True, suffixes={"basecolor": "color", "metallic": "metalness"}
    ),
}


# How each engine reads an FBX, where that is special.
_FBX_READERS = {
    "UNITY": "UNITY",
    "UNITY_HDRP": "UNITY",
    "VRCHAT_PC": "VRCHAT",
    "VRCHAT_MOBILE": "VRCHAT",
    "ROBLOX": "ROBLOX",
}


def is_for_unity(name: str) -> bool:
    return _FBX_READERS.get(name) in ("UNITY", "VRCHAT")


def target_for(name: str, model_suffix: str = "") -> Target:
    """Unless a model is exported, the format is the one that the target is usually exported in."""
    suffix = model_suffix.lower()
    output = {"": "SCENE", ".blend": "BLEND"}.get(suffix, "FILE")
    if suffix not in (".fbx", ".obj") and (output == "FILE" or name == "GLTF"):
        return replace(TARGETS[name], format="GLTF", output=output)
    model = "OBJ" if suffix == ".obj" else _FBX_READERS.get(name, "FBX")
    # These exporters see only images that are linked straight to the shader.
    return replace(TARGETS[name], packs_channels=False, rounds_alpha=False, format=model, output=output)
