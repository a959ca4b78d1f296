"""Build texture arrays, and read them back without Atlas's help."""

import io
import json
import struct
from pathlib import Path

import bpy
import numpy as np
from PIL import Image
from support import FROM_ABOVE, assert_same_look, remember_look, save_pixels, used_materials

from atlas_addon.core.options import checked_values
from atlas_addon.core.texture_arrays.settings import ArraySettings
from atlas_addon.jobs.array import build_array
from atlas_addon.jobs.progress import run


def array_settings(**values):
    usual = {"scope": "SCENE", "directory": str(Path("out").resolve()), "name": "kit"}
    return ArraySettings(**checked_values(ArraySettings, usual | values))


def build(**values):
    bpy.context.view_layer.update()
    return run(build_array(array_settings(**values)))


def build_alike(materials=1, left_out=(), quality=FROM_ABOVE, **values):
    before = remember_look(quality)
    report = build(**values)
    assert sorted(entry.name for entry in report.scene.left_out) == sorted(left_out), report.text()
    assert_same_look(before)
    assert len(used_materials()) == report.scene.after.materials == materials, report.text()
    assert report.scene.after.triangles == report.scene.before.triangles
    return report


def build_sets(files=None, **values):
    for name, pixels in (files or {}).items():
        save_pixels(Path("sets", name), pixels)
    return build(source=str(Path("sets").resolve()), **values)


def manifest(path="out/kit.json"):
    return json.loads(Path(path).read_bytes())


def indices():
    return {name: entry["index"] for name, entry in manifest()["slices"].items()}


def layers(map_name, stem="kit"):
    """The top mip of each layer of the DDS, bottom row first. Pillow reads one layer only, so each is cut out."""
    data = Path(f"out/{stem}_{map_name}.dds").read_bytes()
    (count,) = struct.unpack_from("<I", data, 140)
    header, length = data[:140] + struct.pack("<I", 1) + data[144:148], (len(data) - 148) // count
    files = (io.BytesIO(header + data[148 + layer * length :][:length]) for layer in range(count))
    return [np.array(Image.open(file))[::-1] for file in files]


def slice_of(name, map_name="basecolor"):
    entry = manifest()["slices"][name]
    return layers(map_name, f"kit_{entry['array'] + 1}" if entry["array"] else "kit")[entry["index"]]


def dds_levels(path):
    """[layer][level], top row first."""
    data = Path(path).read_bytes()
    height, width, _, _, levels = struct.unpack_from("<5I", data, 12)
    stream = io.BytesIO(data[148:])
    shapes = [(max(1, height >> level), max(1, width >> level), 4) for level in range(levels)]
    found = [
        [np.frombuffer(stream.read(np.prod(shape)), np.uint8).reshape(shape) for shape in shapes]
        for _ in range(struct.unpack_from("<I", data, 140)[0])
    ]
    assert not stream.read()
    return found
