"""What each engine or format wants, as data.

Blender's exporters drop any arithmetic between an image and the shader, so maps with smoothness or a flipped Y are
extra files for the engine. The material in Blender reads only maps that every exporter takes as they are.
"""

from dataclasses import replace

from ..core.planning.target import EngineMap, Target

_SEPARATE = Target(packs_channels=False, rounds_alpha=False)
_UNITY = Target(
    packs_channels=False,
    engine_maps=(EngineMap("metallic_smoothness", ("metallic", "occlusion", "0", "1-roughness")),),
)

TARGETS = {
    "GLTF": Target(),
    "UNITY": _UNITY,
    "UNITY_HDRP": replace(_UNITY, engine_maps=(EngineMap("mask", ("metallic", "occlusion", "1", "1-roughness")),)),
    "UNREAL": Target(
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


def target_for(name: str, model_suffix: str = "") -> Target:
    """The FBX and OBJ exporters see only images that are linked straight to the shader."""
    if model_suffix.lower() in (".fbx", ".obj"):
        return replace(TARGETS[name], packs_channels=False, rounds_alpha=False)
    return TARGETS[name]
