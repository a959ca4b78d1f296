"""Small scenes, built in code, and ways to look at what became of them."""

import itertools
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image

from atlas_addon.core.settings import MergeSettings
from atlas_addon.formats.png import write_png
from atlas_addon.formats.settings_file import with_values
from atlas_addon.jobs import merge as merge_job
from atlas_addon.jobs import verify
from atlas_addon.jobs.progress import run
from atlas_addon.scene.compat import new_node_material
from atlas_addon.scene.images.buffers import read_pixels
from atlas_addon.scene.mesh import mesh_arrays
from atlas_addon.scene.nodes.builder import NodeBuilder, socket_of
from atlas_addon.scene.rendering.probe import has_gpu_context
from atlas_addon.scene.rendering.studio import drawn

ROOT = Path(__file__).resolve().parents[1]
FROM_ABOVE = verify.Quality(size_px=192, samples=1, views=1, grazing_views=0, close_ups=0)
ALL_AROUND = FROM_ABOVE._replace(size_px=160, views=6)
EVERY_DISTANCE = verify.Quality(size_px=256, views=1, far_views=1, grazing_views=1, close_ups=0, is_eevee=True)


def waves(width, height=None, seed=0, channels=3):
    """Smooth bytes that tile, and in which no two places look alike. Bottom row first."""
    random = np.random.default_rng(seed)
    y, x = np.meshgrid(
        *[(np.arange(side) + 0.5) / side * 2 * np.pi for side in (height or width, width)], indexing="ij"
    )
    planes = [
        sum(np.sin(x * across + y * up + random.uniform(0, 6)) for across, up in ((1, 0), (0, 1), (2, 1), (1, -3)))
        for _ in range(channels)
    ]
    return np.clip(128 + 38 * np.dstack(planes), 0, 255).astype(np.uint8)


def noise(width, height=None, seed=0, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (height or width, width, channels), np.uint8)


def solid(color, side=8):
    return np.full((side, side, len(color)), color, np.uint8)


def bumps(side, seed=0):
    slopes = (waves(side, seed=seed, channels=2) - 128.0) / 160
    normals = np.dstack([slopes, np.ones((side, side))])
    return np.rint(normals / np.linalg.norm(normals, axis=2, keepdims=True) * 127.5 + 127.5).astype(np.uint8)


def disc(side):
    """Alpha that falls from 255 in the middle to 0 at the rim."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    return np.clip(255 * (1.1 - 2.4 * np.hypot(x, y)), 0, 255).astype(np.uint8)[..., None]


def save_pixels(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels[::-1, :, 0] if pixels.shape[2] == 1 else pixels[::-1]).save(path, **options)
    return Path(path).resolve()


def image(pixels, space="sRGB", name=None):
    path = Path("sources", name or f"source{len(bpy.data.images)}.png").resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_png(path, pixels)
    loaded = bpy.data.images.load(str(path))
    loaded.colorspace_settings.name = space
    return loaded


class Shader:
    """A material under construction. It starts as a Principled BSDF."""

    def __init__(self, name="Material", **settings):
        self.material = new_node_material(name)
        self.builder = NodeBuilder(self.material.node_tree)
        self.bsdf = self.builder.add("BsdfPrincipled")
        self.output = self.builder.add("OutputMaterial", {"Surface": self.bsdf.outputs[0]})
        for setting, value in settings.items():
            setattr(self.material, setting, value)

    def node(self, kind, inputs=None, out=None, **settings):
        """The node's first output that is available, or the one with the identifier `out`."""
        outputs = self.builder.add(kind, inputs, **settings).outputs
        return socket_of(outputs, out) if out else next(socket for socket in outputs if socket.enabled)

    def texture(self, source, vector=None, space="sRGB", **settings):
        color = self.node("TexImage", {"Vector": vector}, **settings)
        color.node.image = image(source, space) if isinstance(source, np.ndarray) else source
        return color

    def data(self, source, vector=None, **settings):
        return self.texture(source, vector, "Non-Color", **settings)

    def normal_map(self, source, vector=None, strength=1.0):
        return self.node("NormalMap", {"Color": self.data(source, vector), "Strength": strength})

    def mapping(self, **inputs):
        return self.node("Mapping", {"Vector": self.node("TexCoord", out="UV"), **inputs})

    def math(self, operation, first, second=0.5):
        return self.node("Math", {"Value": first, "Value_001": second}, operation=operation)

    def mix(self, mode, factor, first, second):
        inputs = {"Factor_Float": factor, "A_Color": first, "B_Color": second}
        return self.node("Mix", inputs, data_type="RGBA", blend_type=mode)

    def occlusion(self, source):
        from contextlib import ExitStack

        from atlas_addon.scene.nodes.atlas_material import gltf_group

        group = self.builder.add("Group", node_tree=gltf_group(["Occlusion"], ExitStack()))
        self.builder.feed(group.inputs[0], source)

    def set(self, **inputs):
        for name, source in inputs.items():
            self.builder.feed(self.bsdf.inputs[name.replace("_", " ")], source)
        return self.material

    def surface(self, source):
        self.builder.feed(self.output.inputs[0], source)
        return self.material


def alpha_of(color):
    return color.node.outputs["Alpha"]


def textured(name="Textured", pixels=None, **sampling):
    shader = Shader(name)
    pixels = waves(64, seed=len(bpy.data.materials)) if pixels is None else pixels
    return shader.set(Base_Color=shader.texture(pixels, **sampling))


def plain(name="Plain", color=(0.2, 0.5, 0.8), **inputs):
    return Shader(name).set(Base_Color=(*color, 1), **inputs)


def add_object(name, points, faces, uvs, materials, face_slots=None):
    """Each new object takes the next free place in rows of three."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.array(points).tolist(), [], np.array(faces).tolist())
    if uvs is not None:
        set_uvs(mesh, "UVMap", uvs)
    for material in materials:
        mesh.materials.append(material)
    if face_slots is not None:
        mesh.polygons.foreach_set("material_index", list(face_slots))
    return place(bpy.data.objects.new(name, mesh))


def place(obj):
    row, column = divmod(len(bpy.context.scene.objects), 3)
    obj.location = (column * 1.1, row * 1.1, 0)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def set_uvs(mesh, name, uvs):
    layer = mesh.uv_layers.get(name) or mesh.uv_layers.new(name=name)
    layer.uv.foreach_set("vector", np.array(uvs, np.float32).ravel())


def box_uvs(u0, v0, u1, v1):
    return [(u0, v0), (u1, v0), (u1, v1), (u0, v1)]


def quads(materials, boxes, name=None):
    """Separate quads side by side, one for each UV box."""
    materials, columns = materials if isinstance(materials, list) else [materials], int(np.ceil(len(boxes) ** 0.5))
    points = [
        ((n % columns + x) / columns, (n // columns + y) / columns, 0)
        for n in range(len(boxes))
        for x, y in box_uvs(0, 0, 1, 1)
    ]
    faces, slots = np.arange(len(points)).reshape(-1, 4), [n % len(materials) for n in range(len(boxes))]
    return add_object(name or materials[0].name, points, faces, [box_uvs(*box) for box in boxes], materials, slots)


def quad(material, box=(0, 0, 1, 1)):
    return quads(material, [box])


def grid(materials, box=(0, 0, 1, 1), cuts=4, height=0.15):
    """A smooth, wavy sheet that is one UV island. Materials take its faces in equal runs."""
    materials = materials if isinstance(materials, list) else [materials]
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, cuts + 1)] * 2))
    faces = np.arange((cuts + 1) ** 2).reshape(cuts + 1, -1)[:-1, :-1].reshape(-1, 1) + np.array(
        [0, 1, cuts + 2, cuts + 1]
    )
    uvs = np.column_stack([box[0] + x * (box[2] - box[0]), box[1] + y * (box[3] - box[1])])[faces]
    slots = np.arange(len(faces)) * len(materials) // len(faces)
    obj = add_object(
        materials[0].name, np.column_stack([x, y, np.sin(x * 5) * np.cos(y * 4) * height]), faces, uvs, materials, slots
    )
    obj.data.shade_smooth()
    return obj


def cube(material):
    """Without UVs."""
    points = [(x * 0.7, y * 0.7, z * 0.7) for x in (0, 1) for y in (0, 1) for z in (0, 1)]
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return add_object(material.name, points, faces, None, [material])


def settings(**values):
    if len({slot.material for obj in bpy.context.scene.objects for slot in obj.material_slots} - {None}) == 1:
        values.setdefault("atlas_per", "COLLECTION")  # Unless it is asked for, a lone material gets no atlas.
    return with_values(MergeSettings(scope="SCENE", directory=str(Path("atlas").resolve())), values)


def merge(**values):
    bpy.context.view_layer.update()
    return run(merge_job.merge(settings(**values)))


def analyze(**values):
    bpy.context.view_layer.update()
    return run(merge_job.analyze(settings(**values)))


def remember_look(quality=FROM_ABOVE):
    bpy.context.view_layer.update()
    return run(verify.render_before(drawn(bpy.context.scene.objects), quality))


def needs_eevee():
    needs(run(has_gpu_context(None)), "A GPU context")


def remember_look_at_every_distance(**changes):
    """With EEVEE and its mips: from above, from far away and at a grazing angle. `changes` are to the Quality."""
    needs_eevee()
    return remember_look(EVERY_DISTANCE._replace(**changes))


def verdict_on(before):
    bpy.context.view_layer.update()
    return run(verify.judge(before, drawn(bpy.context.scene.objects)))


def assert_same_look(before):
    verdict = verdict_on(before)
    if not verdict.is_same:
        write_png(Path("differences.png"), verdict.picture)
    assert verdict.is_same, f"{verdict.text()}\nSee {Path('differences.png').resolve()}"


def merge_alike(materials=1, quality=FROM_ABOVE, left_out=(), **values):
    """Merge, and check the look, the number of materials and what was left out."""
    before = remember_look(quality)
    report = merge(**values)
    assert left_out or any(one.status == "MERGED" or one.is_converted for one in report.materials), report.text()
    assert sorted(entry.name for entry in report.left_out) == sorted(left_out), report.text()
    assert_same_look(before)
    assert len(used_materials()) == report.after.materials == materials, report.text()
    return report


def used_materials():
    meshes = (obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.material_slots)
    return {material_of(obj, face.index) for obj in meshes for face in obj.data.polygons} - {None}


def material_of(obj, face=0):
    return obj.material_slots[min(obj.data.polygons[face].material_index, len(obj.material_slots) - 1)].material


def nodes_of(material, kind):
    return [node for node in material.node_tree.nodes if node.bl_idname == f"ShaderNode{kind}"]


def maps_of(material):
    """The atlas images that a material reads, by the last word of their names."""
    return {node.image.name.rsplit("_", 1)[1]: node.image for node in nodes_of(material, "TexImage")}


def uvs_of(obj, layer=0):
    return mesh_arrays.fetch(obj.data.uv_layers[layer].uv, "vector", np.float32, 2)


def texel(obj, map_name, face=0, layer=0):
    """The atlas's bytes under the middle of a face."""
    pixels = read_pixels(maps_of(material_of(obj, face))[map_name])
    u, v = uvs_of(obj, layer)[list(obj.data.polygons[face].loop_indices)].mean(axis=0)
    return pixels[int(v * pixels.shape[0]), int(u * pixels.shape[1])].tolist()


def texels_under(obj, map_name, face=0):
    pixels = read_pixels(maps_of(material_of(obj, face))[map_name])
    points = uvs_of(obj)[list(obj.data.polygons[face].loop_indices)] * pixels.shape[1::-1]
    (left, bottom), (right, top) = np.rint(points.min(axis=0)).astype(int), np.rint(points.max(axis=0)).astype(int)
    return pixels[bottom:top, left:right]


def triangles_of(obj):
    return len(obj.data.loops) - 2 * len(obj.data.polygons)


def scene_state():
    """Everything that a merge could change, in a form that compares."""
    kinds = (
        "objects",
        "meshes",
        "materials",
        "images",
        "node_groups",
        "texts",
        "scenes",
        "shape_keys",
        "worlds",
        "lights",
        "cameras",
    )
    state = {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}
    for obj in (obj for obj in bpy.data.objects if obj.type == "MESH"):
        mesh = obj.data
        names = [
            a.name
            for a in mesh.attributes
            if not a.name.startswith((".select", ".uv_", ".vs.", ".es.", ".pn.", ".edge", ".corner_edge"))
        ]
        arrays = {name: mesh_arrays.read_attribute(mesh, name) for name in names}
        state[f"object {obj.name}"] = (
            mesh.name,
            [(slot.link, slot.name) for slot in obj.material_slots],
            [(layer.name, layer.active_render) for layer in mesh.uv_layers],
            (len(mesh.edges), mesh.has_custom_normals, mesh_arrays.face_starts(mesh).tolist()),
            {name: values.tobytes() for name, values in arrays.items() if values.any()},
        )
    return state


def files_below(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def link_to(folder, name):
    """Windows lets only some users make links."""
    try:
        Path(name).symlink_to(Path(folder).resolve(), target_is_directory=True)
    except OSError as error:
        pytest.skip(f"No links here: {error}")
    if not Path(name).is_dir():
        pytest.skip("No links here")


def save_blend(name="model.blend"):
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(name).resolve()))
    return Path(name).resolve()


def reopen(name="model.blend"):
    bpy.ops.wm.open_mainfile(filepath=str(save_blend(name)))


def export_gltf(name="exported.glb", **options):
    """The JSON of a .glb, and its binary chunk."""
    bpy.ops.export_scene.gltf(filepath=str(Path(name).resolve()), **options)
    return read_glb(name)


def read_glb(name):
    data = Path(name).read_bytes()
    length = struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20 : 20 + length]), data[28 + length :]


def fail_at(monkeypatch, owner, name, call, error):
    """The call does its work and then fails, which leaves the most to take back."""
    real, counter = getattr(owner, name), itertools.count(1)

    def failing(*arguments, **keywords):
        result = real(*arguments, **keywords)
        if next(counter) == call:
            raise error
        return result

    monkeypatch.setattr(owner, name, failing)


def atlas_command(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "atlas_addon", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120, **options)


def needs(is_available, what):
    """Skip a test whose outside program is missing. CI installs them all, so there it is a failure."""
    if not is_available:
        assert not os.environ.get("ATLAS_REQUIRE_PROGRAMS"), f"{what} is missing"
        pytest.skip(f"{what} is missing")


def node_script(name, *arguments):
    """Run one of tests/consumers and return the JSON that it prints."""
    needs(shutil.which("node") and (ROOT / "node_modules").is_dir(), "Node.js with `npm install`")
    command = ["node", ROOT / "tests/consumers" / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
