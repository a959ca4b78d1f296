"""Random days of work. After every step, each object looks as it should and can still be restored."""

import random
import shutil
import tempfile
import threading
from pathlib import Path

import bpy
import bmesh
import numpy as np
import pytest
import support as s
import work_support as w
from mathutils import Matrix

from atlas_addon.core.errors import AtlasError
from atlas_addon.jobs import verify
from atlas_addon.scene.mesh.mesh_arrays import read_attribute, write_attribute
from atlas_addon.scene.mesh.slots import read_slots
from atlas_addon.scene.restore.originals import original_of
from atlas_addon.scene.restore.record import Records
from atlas_addon.ui.results import HANDLERS

pytestmark = pytest.mark.usefixtures("blank")
QUICK = s.FROM_ABOVE._replace(size_px=160)
OWED = "owed"  # Each face carries the number of the material that it has to get back. 0 is for any.


def number_of(material):
    return material.get("number", -1) if material else -2


class Workday:
    """A step returns True if it is meant to change the look."""

    def __init__(self, seed):
        self.chance, self.numbers, self.places = random.Random(seed), iter(range(1, 999)), iter(range(99))
        self.folder, self.blend = Path("project"), None
        self.saved_looks = {}  # Of the files that have been left behind.
        self.keeps_its_faces = True
        self.folder.mkdir()
        for _ in range(4):
            self.add()
        if self.chance.random() < 0.7:
            self.save_as()
        self.look = s.remember_look(QUICK)

    @property
    def objects(self):
        return sorted(bpy.context.scene.objects, key=lambda obj: obj.name)

    def merged(self):
        return list(filter(Records().is_merged, self.objects))

    def any_object(self):
        return self.chance.choice(self.merged() or self.objects)

    def own_mesh(self, obj):
        obj.data = obj.data.copy() if obj.data.users > 1 else obj.data
        return obj

    def to_a_free_place(self, obj):
        place = next(self.places)
        obj.location = (*(1.1 * n for n in divmod(place, 3)), place / 50)

    def source(self, side):
        number = next(self.numbers)
        return s.image(s.waves(side, seed=number), name=f"source{number}.png")

    def material(self):
        chance = self.chance
        if chance.random() < 0.3 and (known := [m for m in bpy.data.materials if "number" in m]):
            return chance.choice(known)
        shader, extension = s.Shader(), chance.choice(["REPEAT", "REPEAT", "EXTEND", "MIRROR"])
        shader.material["number"] = next(self.numbers)
        if chance.random() < 0.7:
            return shader.set(Base_Color=shader.texture(self.source(chance.choice([16, 48, 128])), extension=extension))
        return shader.set(Base_Color=(chance.random(), 0.5, 0.5, 1), Roughness=chance.random())

    def add(self):
        chance = self.chance
        reach, start = chance.choice([0.4, 1, 2.5, 6]), chance.uniform(-3, 3)
        materials = [self.material() for _ in range(chance.randint(1, 3))]
        obj = s.grid(materials, (start, 0, start + reach, reach), cuts=3, height=0)
        obj.data.materials.append(chance.choice([None, self.material()]))
        if chance.random() < 0.2:
            obj.modifiers.new("Modifier", chance.choice(["SOLIDIFY", "TRIANGULATE", "EDGE_SPLIT"]))
        write_attribute(obj.data, OWED, [number_of(s.material_of(obj, face)) for face in range(9)], "INT", "FACE")
        self.to_a_free_place(obj)
        return True

    def merge(self):
        w.select(*[obj for number, obj in enumerate(self.objects) if number == 0 or self.chance.random() < 0.7])
        bpy.ops.atlas.merge(name="Shared", atlas_per=self.chance.choice(["ALL", "ALL", "OBJECT"]))

    def restore(self):
        if self.merged():
            w.restore()

    def make_permanent(self):
        if self.merged():
            w.make_permanent(obj := self.any_object())
            write_attribute(obj.data, OWED, np.zeros(len(obj.data.polygons)))
            self.keeps_its_faces = False

    def reopen(self):
        if self.blend:
            s.reopen(self.folder / self.blend)

    def save_as(self):
        if self.blend:
            s.save_blend(self.folder / self.blend)
            self.saved_looks[self.blend] = self.look
        self.blend = f"v{next(self.numbers)}.blend"
        s.save_blend(self.folder / self.blend)

    def move_folder(self):
        if self.blend:
            s.save_blend(self.folder / self.blend)
            self.folder = self.folder.rename(f"project {next(self.numbers)}")
            w.open_blend(self.folder / self.blend)

    def unpack(self):
        if not self.blend:
            self.save_as()
        bpy.ops.file.unpack_all(method="USE_LOCAL")

    def separate(self):
        obj = self.own_mesh(self.any_object())
        if not obj.modifiers and (count := len(obj.data.polygons)) > 3:
            w.select(obj)
            bpy.ops.object.mode_set(mode="EDIT")
            bpy.ops.mesh.select_all(action="DESELECT")
            for face in bmesh.from_edit_mesh(obj.data).faces:
                face.select = face.index < count // 2
            bpy.ops.mesh.separate(type="SELECTED")
            bpy.ops.object.mode_set(mode="OBJECT")
            self.keeps_its_faces = False

    def join(self):
        if len(plain := [obj for obj in self.objects if not obj.modifiers]) > 1:
            w.join(*map(self.own_mesh, self.chance.sample(plain, 2)))
            self.keeps_its_faces = False

    def duplicate(self):
        copy = s.place(self.any_object().copy())
        self.to_a_free_place(self.own_mesh(copy) if self.chance.random() < 0.5 else copy)
        return True

    def append(self):
        if self.blend:
            library = shutil.copy(s.save_blend(self.folder / self.blend), self.folder / "library.blend")
            self.to_a_free_place(*w.append(library, self.any_object().name))
            bpy.data.batch_remove(bpy.data.libraries[:])
        return True

    def transform(self):
        self.any_object().data.transform(Matrix.Translation((0, 0, 0.001)) @ Matrix.Scale(0.9, 4))
        return True

    def edit(self):
        mesh = self.any_object().data
        mesh.vertices[-1].co.z += 0.002
        write_attribute(mesh, "Paint", np.eye(len(mesh.vertices), 4)[::-1], "FLOAT_COLOR", "POINT")
        self.keeps_its_faces = False
        return True

    def repaint(self):
        """With a new file, since the files that were left behind read the old one."""
        if nodes := [node for m in bpy.data.materials if "number" in m for node in s.nodes_of(m, "TexImage")]:
            node = self.chance.choice(nodes)
            node.image = self.source(node.image.size[0])
        self.look = self.look_as_restored()
        if self.merged():
            try:
                w.rebuild()
            except AtlasError as error:
                assert "whose texels it shared" in str(error)
                bpy.ops.atlas.merge(scope="SCENE", name="Shared")
        # A permanent object follows a material that it shares with a merged one.
        return any(not read_attribute(obj.data, OWED).all() for obj in self.objects)

    def look_as_restored(self):
        bpy.context.view_layer.update()
        return s.run(verify.render_before(self.objects, QUICK, as_restored=True))

    def do(self, step):
        print(step)
        if getattr(self, step)():
            self.look = s.remember_look(QUICK)
        else:
            s.assert_same_look(self.look)
        s.assert_same_look(self.look_as_restored())
        records = Records()
        for obj in self.objects:
            slots, owed = read_slots(obj), read_attribute(obj.data, OWED)
            faces = [face.material_index for face in obj.data.polygons]
            if records.is_merged(obj):
                original = original_of(obj.data, [slots], records)
                slots, faces = original.variants[0], original.face_slots
            numbers = np.array([number_of(slot.material) for slot in slots])[faces]
            assert np.array_equal(numbers[owed != 0], owed[owed != 0]), obj.name


STEPS = [
    *["merge"] * 3, *["repaint"] * 2, "restore", "make_permanent", "reopen", "save_as", "move_folder", "unpack",
    "separate", "join", "duplicate", "append", "add", "transform", "edit",
]  # fmt: skip


def leftovers():
    handlers = [len(getattr(bpy.app.handlers, name)) for name in HANDLERS]
    return threading.active_count(), handlers, set(Path(tempfile.gettempdir()).iterdir())


@pytest.mark.parametrize("seed", range(6))
def test_random_work_keeps_the_look_and_leaks_nothing(seed, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))
    day, before = Workday(seed), leftovers()
    for step in ["merge", *day.chance.sample(STEPS, 12), "restore"]:
        day.do(step)
    assert (day.merged(), len(bpy.data.scenes), leftovers()) == ([], 1, before)
    assert not day.keeps_its_faces or {s.triangles_of(obj) for obj in day.objects} == {18}
    assert not list(Path().rglob(".atlas*"))
    bpy.data.orphans_purge(do_recursive=True)
    assert not bpy.data.texts
    for name, look in day.saved_looks.items():
        w.open_blend(day.folder / name)
        s.assert_same_look(look)
