"""Time one piece of work inside Blender, and print its seconds and the peak memory that it added. Linux only."""

import importlib
import json
import os
import re
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import atlas_addon

blender: Any = bpy
Work = Callable[[], object]


def operator(task: dict[str, Any]) -> Work:
    atlas_addon.register()
    if task["operator"] in ("restore", "rebuild", "verify"):
        blender.ops.atlas.merge(scope="SCENE", directory=task["out"], **task["merging"])
    return lambda: getattr(blender.ops.atlas, task["operator"])(**task["keywords"])


def enabling(_: dict[str, Any]) -> Work:
    return atlas_addon.register


def material_combiner(task: dict[str, Any]) -> Work:
    folder = Path(task["peer"]).resolve()
    sys.path.insert(0, str(folder.parent))
    parts = importlib.import_module(f"{folder.name}.registration")
    parts._register_classes()  # Its register() would also check for updates on the network.
    parts.extend_types.register()
    return lambda: blender.ops.smc.combiner(directory=task["out"])


def _merged_files(task: dict[str, Any]) -> list[Path]:
    operator({**task, "operator": "restore", "keywords": {}})
    blender.ops.atlas.restore(scope="SCENE")
    return sorted(Path(task["out"]).glob("*.png"))


def floor(task: dict[str, Any]) -> Work:
    """What no merge can avoid: decoding each source once, and deflating the result."""
    from atlas_addon.core.threads import in_parallel
    from atlas_addon.scene.images.image_files import decode

    results = [np.diff(decode(path, ""), axis=0) for path in _merged_files(task)]
    strips = [strip.tobytes() for result in results for strip in np.array_split(result, 16)]
    sources = [Path(image.filepath_from_user()) for image in blender.data.images]

    def work() -> None:
        in_parallel(lambda path: decode(path, "").shape, sources)
        in_parallel(lambda strip: len(zlib.compressobj(1, strategy=zlib.Z_RLE).compress(strip)), strips)

    return work


def cycles_bake(task: dict[str, Any]) -> Work:
    """The same maps at the same sizes by one-sample bakes, saved as PNG. Laying out the UVs is not counted."""
    from atlas_addon.scene.mesh.mesh_arrays import read_attribute, write_attribute

    operator({**task, "operator": "restore", "keywords": {}})
    pages: dict[Any, list[Any]] = {}
    for obj in blender.data.objects:
        pages.setdefault(obj.active_material, []).append(obj)
    jobs = [
        (objects, node.image.name, node.image.size[:])
        for material, objects in pages.items()
        for node in material.node_tree.nodes
        if node.type == "TEX_IMAGE"
    ]
    layouts = {mesh: read_attribute(mesh, mesh.uv_layers[0].name) for mesh in blender.data.meshes}
    blender.ops.atlas.restore(scope="SCENE")
    for mesh, uvs in layouts.items():
        write_attribute(mesh, "Baked", uvs, "FLOAT2", "CORNER")
    for objects in pages.values():  # Cycles bakes objects one after another, so one object a page is its best case.
        with blender.context.temp_override(active_object=objects[0], selected_editable_objects=objects):
            blender.ops.object.join()
    blender.context.scene.render.engine, blender.context.scene.cycles.samples = "CYCLES", 1

    def work() -> None:
        for (obj, *_), name, size in jobs:
            image = blender.data.images.new(name, *size)
            for slot in obj.material_slots:
                nodes = slot.material.node_tree.nodes
                nodes.active = nodes.new("ShaderNodeTexImage")
                nodes.active.image = image
            kind = {"orm": "ROUGHNESS", "normal": "NORMAL"}.get(name.rsplit("_", 1)[1], "DIFFUSE")
            obj.select_set(True)
            with blender.context.temp_override(active_object=obj, selected_objects=[obj]):
                blender.ops.object.bake(type=kind, pass_filter={"COLOR"}, uv_layer="Baked", margin_type="EXTEND")
            image.save(filepath=str(Path(task["out"]) / f"baked_{name}.png"))

    return work


def _memory_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main(task: dict[str, Any]) -> None:
    if task["model"]:
        blender.ops.wm.open_mainfile(filepath=task["model"])
    work = {way.__name__: way for way in (operator, enabling, material_combiner, floor, cycles_bake)}[task["way"]](task)
    for image in blender.data.images:
        image.buffers_free()
    Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
    resident, start = _memory_mb("VmRSS"), time.perf_counter()
    work()
    print("measured", json.dumps([time.perf_counter() - start, _memory_mb("VmHWM") - resident]), flush=True)


if __name__ == "__main__":
    try:
        main(json.loads(sys.argv[-1]))
    except Exception:
        sys.excepthook(*sys.exc_info())
    os._exit(0)  # The bpy module hangs at exit while another add-on's classes are registered.
