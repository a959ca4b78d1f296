"""Make the example model: a market stall with seven materials, tiling, a normal map, a cut-out and a glow.

python examples/make_market.py examples/market.glb
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from atlas_addon.core.images.color import encode
from atlas_addon.formats.png import write_png
from atlas_addon.scene.compat import blender, new_node_material
from atlas_addon.scene.files.models import start_empty
from atlas_addon.scene.nodes.builder import NodeBuilder

V, U = (np.mgrid[:128, :128] + 0.5) / 128


def painted(share: Any, first: tuple[float, ...], second: tuple[float, ...]) -> Any:
    return np.array(first) + np.clip(share, 0, 1)[..., None] * np.subtract(second, first)


def material(name: str, folder: Path, color: Any, height: Any = None, **inputs: Any) -> Any:
    made = new_node_material(name)
    builder = NodeBuilder(made.node_tree)

    def texture(values: Any, suffix: str, space: str) -> Any:
        write_png(folder / f"{name}_{suffix}.png", encode(values, False))
        node = builder.add("TexImage")
        node.image = blender.data.images.load(str(folder / f"{name}_{suffix}.png"))
        node.image.colorspace_settings.name = space
        return node.outputs

    if isinstance(color, np.ndarray):
        outputs = texture(color, "color", "sRGB")
        if color.shape[2] == 4:
            inputs["Alpha"] = builder.add("Math", {"Value": outputs[1]}, operation="ROUND").outputs[0]
        color = outputs[0]
    if height is not None:
        slopes = np.dstack(
            [*(np.roll(height, 1, axis) - np.roll(height, -1, axis) for axis in (1, 0)), np.ones_like(U)]
        )
        normals = slopes / np.linalg.norm(slopes, axis=2, keepdims=True) / 2 + 0.5
        inputs["Normal"] = builder.add("NormalMap", {"Color": texture(normals, "normal", "Non-Color")[0]}).outputs[0]
    shader = builder.add("BsdfPrincipled", {"Base Color": color, **inputs})
    builder.add("OutputMaterial", {"Surface": shader.outputs[0]})
    return made


def add(
    kind: str, look: Any, location: tuple[float, ...], scale: tuple[float, ...], tilt: float = 0, repeats: float = 1
) -> None:
    getattr(blender.ops.mesh, f"primitive_{kind}_add")(location=location, rotation=(tilt, 0, 0))
    obj = blender.context.object
    obj.name, obj.scale = look.name, scale
    obj.data.materials.append(look)
    for corner in obj.data.uv_layers[0].uv:
        corner.vector *= repeats
    if kind == "ico_sphere":
        obj.data.shade_smooth()


def build(folder: Path) -> None:
    stones = np.clip(5 * np.abs(np.sin(np.pi * (2 * U + (V > 0.5) / 2)) * np.sin(2 * np.pi * V)), 0, 1)
    grain = (np.sin(V * 16 * np.pi + 2 * np.sin(U * 2 * np.pi)) + 1) / 2
    stripes = painted(np.sin(U * 8 * np.pi) * 9 + 0.5, (0.85, 0.2, 0.18), (0.97, 0.94, 0.86))
    scallops = np.hypot((U * 8) % 1 - 0.5, np.minimum(V - 0.7, 0) * 0.8) < 0.51
    cobbles = material("Cobbles", folder, painted(stones, (0.3, 0.28, 0.27), (0.62, 0.6, 0.56)), stones, Roughness=0.9)
    wood = material("Wood", folder, painted(grain, (0.5, 0.32, 0.17), (0.68, 0.48, 0.27)), Roughness=0.7)
    brass = material("Brass", folder, (0.9, 0.6, 0.2, 1), Metallic=1.0, Roughness=0.35)
    apple = material("Apple", folder, painted(np.sin(V * np.pi) ** 2, (0.7, 0.8, 0.2), (0.8, 0.15, 0.1)), Roughness=0.3)
    lamp = material("Lamp", folder, (1, 1, 1, 1), **{"Emission Color": (1, 0.7, 0.25, 1), "Emission Strength": 3.0})
    add("plane", cobbles, (0, 0, 0), (2, 1.6, 1), repeats=6)
    add("cube", wood, (0, 0, 0.41), (1.1, 0.5, 0.4))
    add("plane", material("Awning", folder, stripes), (0, 0, 2.1), (1.25, 0.75, 1), tilt=0.25)
    add(
        "plane",
        material("Fringe", folder, np.dstack([stripes, scallops])),
        (0, -0.73, 1.76),
        (1.25, 0.16, 1),
        np.pi / 2,
    )
    add("ico_sphere", lamp, (0.7, -0.3, 1.5), (0.1,) * 3)
    for x in (-1.15, 1.15):
        add("cylinder", brass, (x, 0, 1.06), (0.04, 0.04, 1.05))
    for step in range(4):
        add("ico_sphere", apple, (step * 0.35 - 0.7, step % 2 * 0.3 - 0.25, 0.94), (0.15,) * 3)


if __name__ == "__main__":
    start_empty()
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch))
        blender.ops.export_scene.gltf(filepath=str(Path(sys.argv[1]).resolve()))
