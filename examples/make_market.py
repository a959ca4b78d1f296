"""Make the example model: a market stall as it would come from an asset store.

Each of its objects has several materials, and most materials have color and normal maps of their own, as JPEG.

python examples/make_market.py examples/market.glb
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from atlas_addon.core.images.color import encode
from atlas_addon.core.images.file_formats import JPEG, Quality
from atlas_addon.scene.compat import blender, new_node_material
from atlas_addon.scene.files.models import start_empty
from atlas_addon.scene.images import encoders
from atlas_addon.scene.nodes.builder import NodeBuilder

SIDE = 512
V, U = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE
RANDOM = np.random.default_rng(0)
FEW_SIDES: Any = {"vertices": 8, "end_fill_type": "TRIFAN"}
Triple = tuple[float, float, float]


def noise(across: float, up: float) -> Any:
    """From about -1 to 1, with about this many blobs each way."""
    cycles = np.fft.fftfreq(SIDE, 1 / SIDE)
    kept = np.exp(-((cycles / across) ** 2) - (cycles[:, None] / up) ** 2)
    values = np.fft.ifft2(np.fft.fft2(RANDOM.normal(size=U.shape)) * kept).real
    return values / values.std() / 2


def painted(share: Any, first: Triple, second: Triple) -> Any:
    return np.array(first) + np.clip(share, 0, 1)[..., None] * np.subtract(second, first)


def material(name: str, folder: Path, color: Any, height: Any = None, **inputs: Any) -> Any:
    made = new_node_material(name)
    builder = NodeBuilder(made.node_tree)

    def texture(values: Any, suffix: str, space: str) -> Any:
        path = folder / f"{name}_{suffix}.jpg"
        path.write_bytes(encoders.encode(encode(values.clip(0, 1), False), Quality(JPEG, 90)).data)
        node: Any = builder.add("TexImage")
        node.image = blender.data.images.load(str(path))
        node.image.colorspace_settings.name = space
        return node.outputs[0]

    if height is not None:
        color = texture(color * (1 + 0.05 * noise(70, 70))[..., None], "color", "sRGB")
        slopes = np.dstack([*(np.roll(height, 1, axis) - np.roll(height, -1, axis) for axis in (1, 0)), 1 + 0 * U])
        normals = slopes / np.linalg.norm(slopes, axis=2, keepdims=True) / 2 + 0.5
        inputs["Normal"] = builder.add("NormalMap", {"Color": texture(normals, "normal", "Non-Color")}).outputs[0]
    shader = builder.add("BsdfPrincipled", {"Base Color": color, **inputs})
    builder.add("OutputMaterial", {"Surface": shader.outputs[0]})
    return made


def part(kind: str, look: Any, location: Triple, scale: Triple, tilt: float = 0, **options: Any) -> Any:
    getattr(blender.ops.mesh, f"primitive_{kind}_add")(location=location, rotation=(tilt, 0, 0), **options)
    obj = blender.context.object
    obj.scale = scale
    obj.data.materials.append(look)
    if kind == "ico_sphere":
        obj.data.shade_smooth()
    elif kind in ("cube", "plane"):
        blender.ops.object.transform_apply(location=False, rotation=False)
        blender.ops.object.mode_set(mode="EDIT")
        blender.ops.uv.smart_project(island_margin=0.02, rotate_method="AXIS_ALIGNED_X")
        blender.ops.object.mode_set(mode="OBJECT")
    return obj


def join(name: str, *parts: Any) -> None:
    for obj in blender.context.scene.objects:
        obj.select_set(obj in parts)
    blender.context.view_layer.objects.active = parts[0]
    blender.ops.object.transform_apply()
    blender.ops.object.join()
    parts[0].name = parts[0].data.name = name


def build(folder: Path) -> None:
    stones = (5 * np.abs(np.sin(np.pi * (10 * U + (V * 12 // 1) / 2)) * np.sin(12 * np.pi * V))).clip(0, 1)
    planks = (8 * np.abs(np.sin(16 * np.pi * V))).clip(0, 1)
    grain, slats = 0.5 + 0.4 * noise(5, 90), (12 * np.abs(np.sin(12 * np.pi * V))).clip(0, 1)
    stripes = painted(np.sin(U * 12 * np.pi) * 20 + 0.5, (0.8, 0.2, 0.18), (0.93, 0.9, 0.82))
    paving = painted(stones * (0.8 + 0.2 * noise(9, 9)), (0.3, 0.28, 0.27), (0.66, 0.63, 0.58))
    cobbles = material("Cobbles", folder, paving, stones, Roughness=0.9)
    wood = material("Wood", folder, painted(grain * planks, (0.3, 0.18, 0.1), (0.72, 0.5, 0.28)), planks, Roughness=0.7)
    pine = material("Crate", folder, painted(grain * slats, (0.5, 0.4, 0.25), (0.95, 0.8, 0.5)), slats, Roughness=0.8)
    canvas = material("Awning", folder, stripes, 3 * noise(8, 3), Roughness=0.9)
    peel = painted(0.8 * V + 0.5 + 0.2 * noise(30, 4), (0.7, 0.8, 0.2), (0.75, 0.12, 0.1))
    apple = material("Apple", folder, peel, noise(8, 8), Roughness=0.3)
    brass = material("Brass", folder, (0.9, 0.6, 0.2, 1), Metallic=1.0, Roughness=0.35)
    lamp = material("Lamp", folder, (1, 0.9, 0.7, 1), **{"Emission Color": (1, 0.7, 0.25, 1), "Emission Strength": 1.0})
    join(
        "Stall",
        part("circle", cobbles, (0, 0, 0), (2, 2, 1), fill_type="TRIFAN"),
        part("cube", wood, (0, 0, 0.41), (1.1, 0.5, 0.4)),
        part("plane", canvas, (0, 0, 2.1), (1.25, 0.75, 1), tilt=0.25),
        *(part("cylinder", brass, (x, 0, 1.04), (0.04, 0.04, 1.03), **FEW_SIDES) for x in (-1.15, 1.15)),
    )
    join(
        "Goods",
        *(part("cube", pine, (x, -1.0, side + 0.01), (side,) * 3) for x, side in ((-0.8, 0.28), (-0.25, 0.2))),
        *(part("ico_sphere", apple, (n * 0.35 - 0.7, n % 2 * 0.3 - 0.25, 0.95), (0.15,) * 3) for n in range(4)),
    )
    join(
        "Lamp",
        part("ico_sphere", lamp, (0.7, -0.3, 1.55), (0.1,) * 3),
        part("cylinder", brass, (0.7, -0.3, 1.82), (0.01, 0.01, 0.19), **FEW_SIDES),
    )


if __name__ == "__main__":
    start_empty()
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch))
        blender.ops.export_scene.gltf(filepath=str(Path(sys.argv[1]).resolve()), export_tangents=True)
