"""Write a model as the command does, and read its materials as an engine would."""

import io
from pathlib import Path

import numpy as np
import support as s
from PIL import Image

from atlas_addon.jobs.model_files import merge_files
from atlas_addon.jobs.progress import run
from atlas_addon.scene.files.models import open_model


def write(name, source=None, **values):
    """Merge the scene, or a file, into this file. Returns what differs, by material."""
    source = Path(source).resolve() if source else s.save_blend()
    report = run(merge_files([source], [Path("out", name).resolve()], s.settings(directory="", **values), True))
    return {material.name: " ".join(material.differences) for material in report.materials if material.differences}


def reopened(name):
    open_model(Path("out", name).resolve())


class Glb:
    def __init__(self, path="out/model.glb"):
        self.data, self.binary = s.read_glb(path)

    def primitive(self, name):
        node = next(node for node in self.data["nodes"] if node["name"] == name)
        return self.data["meshes"][node["mesh"]]["primitives"][0]

    def material(self, name):
        return self.data["materials"][self.primitive(name)["material"]]

    def _view(self, index):
        view = self.data["bufferViews"][index]
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]

    def texel(self, name, info):
        """RGBA bytes under the middle of this object."""
        accessor = self.data["accessors"][self.primitive(name)["attributes"]["TEXCOORD_0"]]
        u, v = np.frombuffer(self._view(accessor["bufferView"]), np.float32).reshape(-1, 2).mean(axis=0) % 1
        image = self.data["images"][self.data["textures"][info["index"]]["source"]]
        pixels = np.array(Image.open(io.BytesIO(self._view(image["bufferView"]))).convert("RGBA"))
        return pixels[int(v * pixels.shape[0]), int(u * pixels.shape[1])].tolist()

    def color(self, name):
        return self.texel(name, self.material(name)["pbrMetallicRoughness"]["baseColorTexture"])

    def value(self, name, extension, stem, default, channel):
        """Factor times texture, as the specification reads it."""
        own = self.material(name).get("extensions", {}).get(f"KHR_materials_{extension}", {})
        factor = np.array(own.get(f"{stem}Factor", own.get(stem, default)), float)
        if f"{stem}Texture" not in own:
            return factor
        texel = np.array(self.texel(name, own[f"{stem}Texture"])) / 255
        return factor * (texel[channel] if channel is not None else ((texel[:3] + 0.055) / 1.055) ** 2.4)


def fbx_materials(path="out/model.fbx"):
    """Each material's properties by its name. A property with a texture also has its file, as "<name> file"."""
    from io_scene_fbx import parse_fbx

    def child(element, name):
        return next(own for own in element.elems if own.id == name)

    root, _ = parse_fbx.parse(str(path))
    objects = {own.props[0]: own for own in child(root, b"Objects").elems}
    found = {
        number: {own.props[0].decode(): own.props[4:] for own in child(element, b"Properties70").elems}
        for number, element in objects.items()
        if element.id == b"Material"
    }
    for kind, source, owner, *rest in (link.props for link in child(root, b"Connections").elems):
        if kind == b"OP" and owner in found:
            name = child(objects[source], b"RelativeFilename").props[0].decode().replace("\\", "/")
            found[owner][f"{rest[0].decode()} file"] = Path(path).parent / name
    return {objects[number].props[1].split(b"\0")[0].decode(): own for number, own in found.items()}


def colors_in(path):
    return {tuple(color) for color in np.array(Image.open(path).convert("RGBA")).reshape(-1, 4).tolist()}
