"""What users do to merged objects."""

from pathlib import Path

import bpy
import support as s

from atlas_addon.jobs import rebuild as rebuild_job
from atlas_addon.jobs import restore as restore_job
from atlas_addon.scene.mesh.faces import as_bmesh


def restore(**options):
    """Returns its warnings."""
    return " ".join(s.run(restore_job.restore("SCENE", **options)).warnings())


def rebuild():
    bpy.context.view_layer.update()
    return s.run(rebuild_job.rebuild("SCENE"))


def workshop():
    """Several slots, an unused one, no UVs, and a floor that has to be cut."""
    mixed = s.grid([s.textured("Wood"), s.plain("Paint")])
    mixed.data.materials.append(s.textured("Spare"))
    floor = s.grid(s.textured("Floor", s.waves(256)), (-1.2, 0.3, 4.1, 3.9), cuts=3)
    return mixed, floor, s.cube(s.plain("Stone", (0.5, 0.4, 0.1)))


def edit(obj, change):
    with as_bmesh(obj.data) as editable:
        change(editable)


def source_of(name):
    return Path(s.nodes_of(bpy.data.materials[name], "TexImage")[0].image.filepath_from_user())


def repaint(name, seed=77):
    image = s.nodes_of(bpy.data.materials[name], "TexImage")[0].image
    s.save_pixels(source_of(name), s.waves(image.size[0], seed=seed))
    image.reload()


def bsdf_of(material):
    return s.nodes_of(material, "BsdfPrincipled")[0]


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def make_permanent(*objects):
    select(*objects)
    bpy.ops.atlas.make_permanent(scope="SELECTED")


def join(*objects):
    select(*objects)
    bpy.ops.object.join()


def append(blend, *names):
    with bpy.data.libraries.load(str(Path(blend).resolve())) as (_, wanted):
        wanted.objects = list(names)
    return [s.place(obj) for obj in wanted.objects]


def open_blend(name):
    bpy.ops.wm.open_mainfile(filepath=str(Path(name).resolve()))


def assign(obj, face, material):
    obj.data.materials.append(material)
    obj.data.polygons[face].material_index = len(obj.data.materials) - 1


def atlases_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.png")}


def reload_images():
    for image in bpy.data.images:
        image.reload()
