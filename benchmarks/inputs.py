"""Generate one of the benchmark's scenes: python benchmarks/inputs.py SCENE COUNT SEED OUTPUT.blend"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from atlas_addon.core.ndarrays import Pixels
from atlas_addon.formats.png import write_png
from atlas_addon.scene.compat import blender, new_node_material
from atlas_addon.scene.files.models import start_empty
from atlas_addon.scene.mesh.mesh_arrays import write_attribute
from atlas_addon.scene.nodes.builder import NodeBuilder


@cache
def _grain(seed: int) -> Pixels:
    """Noise with the falling spectrum of a photograph, so that it compresses about as badly."""
    frequency = np.hypot(np.fft.fftfreq(2048)[:, None], np.fft.rfftfreq(2048)) + 1e-3
    white = np.random.default_rng(seed).normal(size=(3, 2048, 2048))
    planes = np.fft.irfft2(np.fft.rfft2(white) / frequency**1.3)
    return np.dstack(list(np.clip(128 + 40 * planes / planes.std(), 0, 255).astype(np.uint8)))


class SceneMaker:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed, self.random = folder, seed, np.random.default_rng(seed)

    def _texture(self, builder: NodeBuilder, size: tuple[int, int], space: str, is_normal: bool = False) -> Any:
        rows, columns = ((np.arange(side) + self.random.integers(2048)) % 2048 for side in size)
        pixels = _grain(self._seed)[rows].take(columns, 1)
        if is_normal:
            pixels[..., 2] = 250
        path = self._folder / f"{len(blender.data.images)}.png"
        write_png(path, pixels)
        node = builder.add("TexImage")
        node.image = blender.data.images.load(str(path))
        node.image.colorspace_settings.name = space
        return node.outputs[0]

    def material(self, kind: str, sides: list[int]) -> Any:
        material = new_node_material(f"{kind}{len(blender.data.materials)}")
        builder, size = NodeBuilder(material.node_tree), (self.random.choice(sides), self.random.choice(sides))
        if kind == "procedural":
            color = builder.add("TexNoise", {"Scale": self.random.uniform(4, 12)}).outputs[1]
        else:
            color = self._texture(builder, size, "sRGB")
        if kind == "computed":
            color = builder.add("HueSaturation", {"Color": color, "Hue": self.random.random()}).outputs[0]
        inputs = {"Base Color": color}
        if kind == "pbr":
            orm = builder.add("SeparateColor", {"Color": self._texture(builder, size, "Non-Color")}).outputs
            normal = builder.add("NormalMap", {"Color": self._texture(builder, size, "Non-Color", True)}).outputs[0]
            inputs |= {"Roughness": orm[1], "Metallic": orm[2], "Normal": normal}
        builder.add("OutputMaterial", {"Surface": builder.add("BsdfPrincipled", inputs).outputs[0]})
        return material

    def add_sheet(self, material: Any, cuts: int, repeats: float = 1) -> None:
        x, y = np.indices((cuts + 1, cuts + 1)).reshape(2, -1) / cuts
        firsts = np.arange((cuts + 1) ** 2).reshape(cuts + 1, -1)[:-1, :-1].reshape(-1, 1)
        faces = firsts + np.array([0, cuts + 1, cuts + 2, 1])
        mesh = blender.data.meshes.new(material.name)
        mesh.from_pydata(np.column_stack([x, y, np.sin(x * 6) * y / 8]).tolist(), [], faces.tolist())
        mesh.uv_layers.new()
        write_attribute(mesh, mesh.uv_layers[0].name, np.column_stack([x, y])[faces] * repeats)
        mesh.materials.append(material)
        obj = blender.data.objects.new(material.name, mesh)
        obj.location = (*np.multiply(divmod(len(blender.data.objects), 20), 1.1), 0)
        blender.context.scene.collection.objects.link(obj)


# Material kind, texture sides, cuts per sheet, repeats.
SCENES = {
    "textures": ("pbr", [1024, 2048], 8, 1.0),
    "polygons": ("color", [200, 256], 110, 1.0),
    "objects": ("color", [24, 40, 64], 2, 1.0),
    "computed": ("computed", [700, 1024], 8, 1.0),
    "procedural": ("procedural", [1], 8, 1.0),
    "tiled": ("color", [512], 60, 23.7),
}


def main(scene: str, count: str, seed: str, output: str) -> None:
    start_empty()
    (folder := Path(output).with_suffix("")).mkdir(parents=True, exist_ok=True)
    maker, (kind, sides, cuts, repeats) = SceneMaker(folder, int(seed)), SCENES[scene]
    for _ in range(int(count)):
        maker.add_sheet(maker.material(kind, sides), cuts, repeats)
    blender.ops.wm.save_as_mainfile(filepath=output, relative_remap=False)  # The batch case copies it elsewhere.


if __name__ == "__main__":
    main(*sys.argv[1:])
