"""Read glTF as its specification says, with none of Atlas's code, and compare a file with its merge."""

import base64
import io
import json
import struct
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import support as s
from PIL import Image

from atlas_addon.core.settings import MergeSettings
from atlas_addon.formats.settings_file import with_values
from atlas_addon.jobs.model_files import merge_files
from atlas_addon.jobs.progress import run

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
# An extension, its value, the value's default, its texture, and the channels of that. Colors are sRGB.
PRODUCTS = [
    ("specular", "specularFactor", 1, "specularTexture", [3]),
    ("specular", "specularColorFactor", [1, 1, 1], "specularColorTexture", [0, 1, 2]),
    ("sheen", "sheenColorFactor", [0, 0, 0], "sheenColorTexture", [0, 1, 2]),
    ("sheen", "sheenRoughnessFactor", 0, "sheenRoughnessTexture", [3]),
    ("clearcoat", "clearcoatFactor", 0, "clearcoatTexture", [0]),
    ("clearcoat", "clearcoatRoughnessFactor", 0, "clearcoatRoughnessTexture", [1]),
    ("transmission", "transmissionFactor", 0, "transmissionTexture", [0]),
    ("volume", "thicknessFactor", 0, "thicknessTexture", [1]),
    ("iridescence", "iridescenceFactor", 0, "iridescenceTexture", [0]),
    ("iridescence", "iridescenceIor", 1.3, "", [0]),
    ("anisotropy", "anisotropyStrength", 0, "anisotropyTexture", [2]),
    ("anisotropy", "anisotropyRotation", 0, "", [0]),
    ("ior", "ior", 1.5, "", [0]),
    ("pbrSpecularGlossiness", "diffuseFactor", [1, 1, 1, 1], "diffuseTexture", [0, 1, 2, 3]),
    ("pbrSpecularGlossiness", "glossinessFactor", 1, "specularGlossinessTexture", [3]),
    ("mtoon", "shadeColorFactor", [1, 1, 1], "shadeMultiplyTexture", [0, 1, 2]),
    ("mtoon", "outlineWidthFactor", 0, "outlineWidthMultiplyTexture", [1]),
    ("mtoon", "shadingToonyFactor", 0.9, "", [0]),
]


def linear(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def wrapped(index, size, mode):
    if mode == 33648:
        return np.minimum(index % (2 * size), 2 * size - 1 - index % (2 * size))
    return np.clip(index, 0, size - 1) if mode == 33071 else index % size


class Model:
    def __init__(self, path):
        self.path, data = Path(path).resolve(), Path(path).read_bytes()
        length = struct.unpack_from("<I", data, 12)[0] if data[:4] == b"glTF" else 0
        self.json = json.loads(data[20 : 20 + length] if length else data)
        self.buffers = [self.at(own["uri"]) if "uri" in own else data[28 + length :] for own in self.json["buffers"]]
        self.pixels, self.values = cache(self.pixels), cache(self.values)

    def at(self, uri):
        return (
            base64.b64decode(uri.split(",")[1])
            if uri[:5] == "data:"
            else (self.path.parent / unquote(uri)).read_bytes()
        )

    def view(self, index):
        view = self.json["bufferViews"][index]
        return self.buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]

    def image(self, index):
        image = self.json["images"][index]
        return self.view(image["bufferView"]) if "bufferView" in image else self.at(image["uri"])

    def texture(self, index):
        """What it shows, whatever its index."""
        own = self.json["textures"][index]
        return self.image(own["source"]), self.json["samplers"][own["sampler"]] if "sampler" in own else {}

    def pixels(self, index):
        return np.asarray(Image.open(io.BytesIO(self.texture(index)[0])).convert("RGBA")) / 255

    def values(self, index):
        accessor = self.json["accessors"][index]
        kind, shape = np.dtype(TYPES[accessor["componentType"]]), (accessor["count"], WIDTHS[accessor["type"]])
        values = np.zeros(shape, kind)
        if "bufferView" in accessor:
            stride = self.json["bufferViews"][accessor["bufferView"]].get("byteStride", shape[1] * kind.itemsize)
            data, start = self.view(accessor["bufferView"]), accessor.get("byteOffset", 0)
            values[:] = np.ndarray(shape, kind, data, start, (stride, kind.itemsize))
        if sparse := accessor.get("sparse"):
            places = np.frombuffer(
                self.view(sparse["indices"]["bufferView"]), TYPES[sparse["indices"]["componentType"]]
            )
            values[places] = np.frombuffer(self.view(sparse["values"]["bufferView"]), kind).reshape(len(places), -1)
        return values / np.iinfo(kind).max if accessor.get("normalized") else values

    @property
    def primitives(self):
        return [primitive for mesh in self.json["meshes"] for primitive in mesh["primitives"]]

    @property
    def material_names(self):
        return [material.get("name") for material in self.json["materials"]]

    def resolved(self, value, key=""):
        """JSON with what its indices of textures, accessors and materials lead to in their place."""
        if isinstance(value, list):
            return [self.resolved(item, key) for item in value]
        if isinstance(value, dict):
            is_columns = key in ("attributes", "targets")
            return {name: self.resolved(item, "accessor" if is_columns else name) for name, item in value.items()}
        if key in ("accessor", "indices", "input", "output", "inverseBindMatrices"):
            return self.values(value).tolist()
        if key == "material":
            return self.resolved(self.json["materials"][value])
        return self.texture(value) if key in ("index", "texture") else value

    def triangles(self, primitive):
        count, mode = self.json["accessors"][primitive["attributes"]["POSITION"]]["count"], primitive.get("mode", 4)
        order = self.values(primitive["indices"]).ravel() if "indices" in primitive else np.arange(count)
        if mode < 5:
            return order.reshape(-1, 3) if mode == 4 else np.zeros((0, 3), int)
        each = range(len(order) - 2)
        return order[[[i + 1, i + 2, 0] if mode == 6 else [i, i + 1 + i % 2, i + 2 - i % 2] for i in each]]

    def placed(self):
        """Each primitive of each node, with the node's matrix. Nodes here have no parent that moves them."""
        for node in (node for node in self.json["nodes"] if "mesh" in node):
            matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T
            for primitive in self.json["meshes"][node["mesh"]]["primitives"]:
                points = self.values(primitive["attributes"]["POSITION"]) @ matrix[:3, :3].T + matrix[:3, 3]
                yield primitive, matrix, points[self.triangles(primitive)]

    def surface_at(self, point):
        """All that is drawn at this place, seen along z."""
        for primitive, matrix, corners in self.placed():
            a, b, c = (corners[:, :, :2] - point[:2]).transpose(1, 0, 2)
            areas = np.column_stack([p[:, 0] * q[:, 1] - p[:, 1] * q[:, 0] for p, q in ((b, c), (c, a), (a, b))])
            if len(hits := np.flatnonzero((areas > 0).all(axis=1) | (areas < 0).all(axis=1))):
                vertices, weights = self.triangles(primitive)[hits[0]], areas[hits[0]] / areas[hits[0]].sum()
                return {"winding": np.sign(areas[hits[0], 0])} | self.surface(primitive, matrix, vertices, weights)
        raise AssertionError(f"Nothing is drawn at {point}")

    def surface(self, primitive, matrix, vertices, weights):
        own = {name: weights @ self.values(index)[vertices] for name, index in primitive["attributes"].items()}
        found = {name: value for name, value in own.items() if name.startswith("_")}
        found["POSITION"] = matrix @ [*own["POSITION"], 1]
        found["NORMAL"] = (normal := own["NORMAL"] @ np.linalg.inv(matrix[:3, :3])) / np.linalg.norm(normal)
        found["joints"] = np.zeros(16)
        for name in (name for name in own if name.startswith("JOINTS_")):
            joints, shares = (self.values(primitive["attributes"][n])[vertices] for n in (name, f"WEIGHTS{name[6:]}"))
            np.add.at(found["joints"], joints, shares * weights[:, None])
        found["morphs"] = np.zeros((4, 3))
        for number, target in enumerate(primitive.get("targets", [])):
            found["morphs"][number] = weights @ self.values(target["POSITION"])[vertices]
        material = self.json["materials"][primitive["material"]]
        return found | self.shading(material, own) | self.vrm0(primitive["material"], own)

    def read(self, info, attributes, is_color=False):
        if not info:
            return np.ones(4)
        moved = info.get("extensions", {}).get("KHR_texture_transform", {})
        u, v = attributes[f"TEXCOORD_{moved.get('texCoord', info.get('texCoord', 0))}"] * moved.get("scale", (1, 1))
        cos, sin = np.cos(moved.get("rotation", 0)), np.sin(moved.get("rotation", 0))
        pixels, sampler = self.pixels(info["index"]), self.texture(info["index"])[1]
        place = np.add((cos * u + sin * v, cos * v - sin * u), moved.get("offset", (0, 0))) * pixels.shape[1::-1] - 0.5
        (x, y), (across, down) = np.floor(place).astype(int), place % 1
        rows = wrapped(np.array([y, y + 1]), pixels.shape[0], sampler.get("wrapT"))
        texels = pixels[rows[:, None], wrapped(np.array([x, x + 1]), pixels.shape[1], sampler.get("wrapS"))]
        if is_color:
            texels[..., :3] = linear(texels[..., :3])
        return np.einsum("r,c,rck->k", [1 - down, down], [1 - across, across], texels)

    def shading(self, material, own):
        pbr = material.get("pbrMetallicRoughness", {})
        extensions = {name.split("_materials_")[-1]: value for name, value in material.get("extensions", {}).items()}
        color = self.read(pbr.get("baseColorTexture"), own, True) * pbr.get("baseColorFactor", 1)
        color *= [*own.get("COLOR_0", [1, 1, 1]), 1][:4]
        beyond = color[3] - material.get("alphaCutoff", 0.5)
        mode = material.get("alphaMode", "OPAQUE")
        alpha = {"OPAQUE": 1, "BLEND": color[3], "MASK": float(beyond >= 0) if abs(beyond) > 0.01 else np.nan}[mode]
        found = {"color": color[:3], "alpha": alpha, "unlit": "unlit" in extensions}
        found["two-sided"] = material.get("doubleSided", False)
        if "unlit" in extensions and "mtoon" not in extensions:
            return found
        for extension, name, default, texture, channels in PRODUCTS:
            values = extensions.get(extension, {})
            found[name] = self.read(values.get(texture), own, len(channels) > 1)[channels] * values.get(name, default)
        found["sheenRoughnessFactor"] *= found["sheenColorFactor"].max() > 0
        found["clearcoatRoughnessFactor"] *= found["clearcoatFactor"] > 0
        factors = pbr.get("roughnessFactor", 1), pbr.get("metallicFactor", 1)
        if "mtoon" not in extensions:
            found["roughness and metallic"] = self.read(pbr.get("metallicRoughnessTexture"), own)[1:3] * factors
        toon, occlusion = extensions.get("mtoon", {}), material.get("occlusionTexture", {})
        shift = toon.get("shadingShiftTexture")
        found["shift"] = toon.get("shadingShiftFactor", 0) + (
            self.read(shift, own)[0] * shift.get("scale", 1) if shift else 0
        )
        found["occlusion"] = 1 + occlusion.get("strength", 1) * (self.read(occlusion, own)[0] - 1)
        glow = self.read(material.get("emissiveTexture"), own, True)[:3] * material.get("emissiveFactor", 0)
        found["emission"] = glow * extensions.get("emissive_strength", {}).get("emissiveStrength", 1)
        info = material.get("normalTexture")
        bump = (self.read(info, own)[:3] * 2 - 1) * [*[info.get("scale", 1)] * 2, 1] if info else np.array([0, 0, 1])
        return found | {"bump": bump / np.linalg.norm(bump)}

    def vrm0(self, index, own):
        if not (listed := self.json.get("extensions", {}).get("VRM", {}).get("materialProperties")):
            return {}
        assert [properties["name"] for properties in listed] == self.material_names
        textures, vectors = listed[index]["textureProperties"], listed[index]["vectorProperties"]
        x, y, across, up = vectors.get("_MainTex", (0, 0, 1, 1))
        u, v = own["TEXCOORD_0"]
        moved = {"TEXCOORD_0": np.array([u * across + x, 1 - ((1 - v) * up + y)])}
        found = {"_ShadeToony": listed[index]["floatProperties"].get("_ShadeToony", 0)}
        for texture, color in (("_MainTex", "_Color"), ("_ShadeTexture", "_ShadeColor")):
            texels = self.read(texture in textures and {"index": textures[texture]}, moved, True)
            found[color] = texels[:3] * linear(np.array(vectors.get(color, [1, 1, 1])[:3]))
        return found


def assert_same_surfaces(before, after, samples=12):
    random = np.random.default_rng(0)
    for _, _, corners in before.placed():
        for triangle in corners[random.integers(len(corners), size=samples)] if len(corners) else ():
            point = random.dirichlet((1, 1, 1)) @ triangle
            old, new = before.surface_at(point), after.surface_at(point)
            assert old.keys() == new.keys()
            for name in old:
                # A few steps of 8 bits. Alpha is NaN at the very edge of a cut-out.
                error = np.abs(np.subtract(old[name], new[name], dtype=float)) / np.maximum(np.abs(old[name]), 1)
                assert not (error > (1e-4 if name in ("POSITION", "morphs") else 0.025)).any(), (
                    name,
                    old[name],
                    new[name],
                )


def merge(sources, outputs, **settings):
    chosen = with_values(MergeSettings(scope="SCENE"), settings)
    return run(merge_files(sources, [Path(output).resolve() for output in outputs], chosen, overwrite=False))


def merged(source, output="out/merged.glb", materials=1, left_out=(), **settings):
    """The source, the written file and the report, once the two files are known to look the same."""
    report = merge([source], [output], **settings)
    before, after = Model(source), Model(output)
    assert [entry.name for entry in report.left_out] == list(left_out)
    assert len({primitive.get("material") for primitive in after.primitives} - {None}) == materials
    assert report.after.materials == materials
    assert_same_surfaces(before, after)
    return before, after, report


def assert_valid(*paths):
    issues = s.node_script("validate_gltf.mjs", *(Path(path).resolve() for path in paths))
    assert [message for message in issues["messages"] if message["severity"] == 0] == []
