"""Write small glTF files by hand. Arrays become accessors, and a `Texture` becomes a texture."""

import base64
import io
import json
import struct
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import support as s
from PIL import Image

COMPONENT_TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


class Texture(NamedTuple):
    pixels: np.ndarray
    sampler: dict = {}
    file: str = ""  # It is inside the model otherwise.
    format: str = "PNG"


class Stored(NamedTuple):
    values: np.ndarray
    is_normalized: bool = False
    is_sparse: bool = False


def texture(seed=0, channels=3, side=32, sampler=None, file="", **info):
    return {"index": Texture(s.waves(side, seed=seed, channels=channels), sampler or {}, file), **info}


def bumps(seed=0, **info):
    return {"index": Texture(s.bumps(32, seed)), **info}


def transform(**values):
    return {"extensions": {"KHR_texture_transform": values}}


def khr(**extensions):
    return {f"KHR_materials_{name}": values for name, values in extensions.items()}


def material(seed=0, pbr=None, **rest):
    return {"pbrMetallicRoughness": {"baseColorTexture": texture(seed), "metallicFactor": 0, **(pbr or {})}, **rest}


def sheet(x=0.0, uvs=(0, 0, 1, 1), cells=2, **attributes):
    """A primitive: the unit square at this x. An attribute is a function of its vertices' places in the square."""
    u, v = (grid.ravel() for grid in np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2))
    firsts = [row * (cells + 1) + column for row in range(cells) for column in range(cells)]
    steps = [0, 1, cells + 2, 0, cells + 2, cells + 1]
    own = {
        "POSITION": np.c_[u + x, v, 0 * u],
        "NORMAL": np.tile([0, 0, 1.0], (len(u), 1)),
        "TEXCOORD_0": np.c_[u, 1 - v] * np.subtract(uvs[2:], uvs[:2]) + uvs[:2],
    } | {name: make and make(u, v) for name, make in attributes.items()}
    indices = np.add.outer(firsts, steps).ravel().astype(np.uint16)
    return {"attributes": {name: values for name, values in own.items() if values is not None}, "indices": indices}


def tangents(u, v):
    return np.tile([1.0, 0, 0, 1], (len(u), 1))


def model(*materials, primitives=None, is_one_mesh=False):
    """A sheet for each material, side by side."""
    primitives = primitives or [sheet(2.0 * number) for number in range(len(materials))]
    primitives = [{"material": number} | primitive for number, primitive in enumerate(primitives)]
    meshes = [primitives] if is_one_mesh else [[primitive] for primitive in primitives]
    return {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": list(range(len(meshes)))}],
        "nodes": [{"name": f"Node {number}", "mesh": number} for number in range(len(meshes))],
        "meshes": [{"name": f"Mesh {number}", "primitives": own} for number, own in enumerate(meshes)],
        "materials": [{"name": "ABCDEFGHIJ"[number]} | own for number, own in enumerate(materials)],
    }


class _Packer:
    def __init__(self, folder, is_binary):
        self.folder, self.is_binary, self.data, self.lists, self.extensions = folder, is_binary, bytearray(), {}, set()
        self.known = {}

    def add(self, kind, item):
        self.lists.setdefault(kind, []).append(item)
        return len(self.lists[kind]) - 1

    def view(self, data, **rest):
        view = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data), **rest})
        self.data += data + bytes(-len(data) % 4)
        return view

    def pack(self, value, keys=("", "")):
        if isinstance(value, Texture | Stored | np.ndarray):
            if id(value) not in self.known:
                self.known[id(value)] = (
                    self.texture(value) if isinstance(value, Texture) else self.accessor(value, keys)
                )
            return self.known[id(value)]
        if isinstance(value, dict):
            self.extensions.update(value if keys[-1] == "extensions" else ())
            return {key: self.pack(item, (keys[-1], key)) for key, item in value.items()}
        return [self.pack(item, keys) for item in value] if isinstance(value, list) else value

    def texture(self, own):
        Image.fromarray(own.pixels).save(file := io.BytesIO(), own.format, quality=90)
        if own.file:
            (self.folder / own.file).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / own.file).write_bytes(file.getvalue())
            image = {"uri": quote(own.file)}
        elif self.is_binary:
            image = {"bufferView": self.view(file.getvalue()), "mimeType": f"image/{own.format.lower()}"}
        else:
            image = {"uri": "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()}
        sampler = {"sampler": self.add("samplers", own.sampler)} if own.sampler else {}
        source = {"source": self.add("images", image)}
        if own.format == "WEBP":
            source = self.pack({"extensions": {"EXT_texture_webp": source}})
        return self.add("textures", source | sampler)

    def accessor(self, own, keys):
        values, is_normalized, is_sparse = own if isinstance(own, Stored) else Stored(own)
        rows = (values.astype(np.float32) if values.dtype.kind == "f" else values).reshape(len(values), -1)
        kind = {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}")
        accessor = {"componentType": COMPONENT_TYPES[rows.dtype.name], "count": len(rows), "type": kind}
        accessor |= {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()}
        accessor |= {"normalized": True} if is_normalized else {}
        if is_sparse:
            places = np.flatnonzero(rows.any(axis=1)).astype(np.uint16)
            indices = {"bufferView": self.view(places.tobytes()), "componentType": 5123}
            stored = {"bufferView": self.view(rows[places].tobytes())}
            accessor["sparse"] = {"count": len(places), "indices": indices, "values": stored}
        elif keys[0] in ("attributes", "targets") and rows[0].nbytes % 4:
            padded = np.pad(rows, ((0, 0), (0, -rows.shape[1] % (4 // rows.itemsize))))
            accessor["bufferView"] = self.view(padded.tobytes(), byteStride=padded[0].nbytes)
        else:
            accessor["bufferView"] = self.view(rows.tobytes())
        return self.add("accessors", accessor)


def write(document, name="model.glb", edit=lambda document, data: None):
    """`edit` may change the finished JSON and buffer."""
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    packer = _Packer(path.parent, path.suffix != ".gltf")
    document = packer.pack(document) | packer.lists
    if used := sorted({*packer.extensions, *document.get("extensionsRequired", [])}):
        document["extensionsUsed"] = used
    if "EXT_texture_webp" in used:
        document["extensionsRequired"] = ["EXT_texture_webp"]
    edit(document, packer.data)
    document["buffers"] = [{"byteLength": len(packer.data)}]
    if packer.is_binary:
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        body = (
            struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(packer.data), b"BIN") + packer.data
        )
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    else:
        document["buffers"][0]["uri"] = quote(f"{path.stem} data.bin")
        path.with_name(f"{path.stem} data.bin").write_bytes(packer.data)
        path.write_text(json.dumps(document), "utf-8")
    return path
