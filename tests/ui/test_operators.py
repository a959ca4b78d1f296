import os
import subprocess
import sys
import tomllib
from pathlib import Path

import bpy
import pytest
import support as s

from atlas_addon.core.options import options_of
from atlas_addon.core.settings import MergeSettings

pytestmark = pytest.mark.usefixtures("blank")


def atlas_size(obj):
    return s.maps_of(s.material_of(obj))["basecolor"].size[:]


def test_every_setting_is_a_keyword_and_every_control_has_a_tooltip():
    assert set(bpy.ops.atlas.merge.get_rna_type().properties.keys()) >= set(options_of(MergeSettings))
    for name in dir(bpy.ops.atlas):
        assert getattr(bpy.ops.atlas, name).get_rna_type().description
    for name in options_of(MergeSettings):
        prop = bpy.context.scene.atlas.bl_rna.properties[name]
        assert all(item.description for item in (prop, *getattr(prop, "enum_items", ())))


def test_keywords_win_over_the_sidebar_and_are_not_remembered():
    obj, _ = s.quad(s.textured("A")), s.quad(s.textured("B"))
    sidebar = bpy.context.scene.atlas
    sidebar.scope, sidebar.page_shape = "SCENE", "SQUARE"
    bpy.ops.atlas.merge(page_shape="TIGHT", materials='{"B": {"scale": 0.5}}')
    assert sorted(atlas_size(obj)) == [68, 104]
    bpy.ops.atlas.merge()
    assert atlas_size(obj) == (256, 256)


def test_a_row_of_the_material_list_excludes_its_material():
    obj, _, _ = s.quad(s.textured("Kept")), s.quad(s.textured()), s.quad(s.plain())
    row = bpy.context.scene.atlas.materials.add()
    row.material, row.include = s.material_of(obj), False
    bpy.ops.atlas.merge(scope="SCENE")
    assert (s.material_of(obj).name, len(s.used_materials())) == ("Kept", 2)


def test_images_are_packed_until_the_file_is_saved_and_then_go_beside_it():
    obj, _ = s.quad(s.textured()), s.quad(s.plain())
    files = s.files_below()
    bpy.ops.atlas.merge(scope="SCENE")
    assert (bool(s.maps_of(s.material_of(obj))["basecolor"].packed_file), s.files_below()) == (True, files)
    assert sorted(atlas_size(obj)) == [80, 96]
    s.save_blend("Stall.blend")
    bpy.ops.atlas.merge(scope="SCENE")
    assert s.maps_of(s.material_of(obj))["basecolor"].filepath == "//textures/Stall_basecolor.png"
    assert Path("textures/Stall_basecolor.png").is_file()


def test_a_preset_brings_settings_back():
    sidebar = bpy.context.scene.atlas
    sidebar.target, sidebar.max_size = "UNREAL", "512x256"
    bpy.ops.atlas.add_preset(name="Console")
    sidebar.target, sidebar.max_size = "GLTF", ""
    (folder,) = bpy.utils.preset_paths("atlas/merge")
    bpy.ops.script.execute_preset(filepath=str(Path(folder, "Console.py")), menu_idname="ATLAS_PT_presets")
    assert (sidebar.target, sidebar.max_size) == ("UNREAL", "512x256")


def test_enable_disable_and_enable_again(addon):
    def handlers():
        return [len(value) for value in bpy.app.handlers if isinstance(value, list)]

    before = handlers()
    addon.unregister()
    assert (hasattr(bpy.context.scene, "atlas"), handlers() == before) == (False, False)
    addon.register()
    assert handlers() == before
    obj, _ = s.quad(s.textured()), s.quad(s.plain())
    bpy.ops.atlas.merge(scope="SCENE")
    assert s.material_of(obj).name == "Atlas"


def test_importing_loads_no_bpy_and_enabling_loads_no_job():
    script = (
        "import sys, atlas_addon.core.atlas.plan, atlas_addon.cli; assert 'bpy' not in sys.modules\n"
        "for name in [name for name in sys.modules if name.startswith('atlas_addon.')]: del sys.modules[name]\n"
        "atlas_addon.register(); assert not any(name.startswith('atlas_addon.scene') for name in sys.modules)\n"
        "import os; os._exit(0)"  # The 4.2 wheel can crash while Python shuts down.
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(s.ROOT)}, check=True, timeout=60)


def test_the_extension_and_the_wheel_have_one_version():
    manifest, project = (
        tomllib.loads((s.ROOT / name).read_text()) for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]
