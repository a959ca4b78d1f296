"""Runs inside a real Blender window: clicks through the sidebar, checks the scene and takes screenshots."""

import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import bpy

MODEL, FOLDER = sys.argv[-2], Path(sys.argv[-1])
window = bpy.context.window_manager.windows[0]
area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
sidebar = next(region for region in area.regions if region.type == "UI")
results = sys.modules["bl_ext.user_default.atlas_addon.ui.results"].shown


def send(kind, value, y, **modifiers):
    window.event_simulate(kind, value, x=sidebar.x + sidebar.width // 2, y=y, **modifiers)


def press(kind, y, **modifiers):
    send("MOUSEMOVE", "NOTHING", y)
    yield
    send(kind, "PRESS", y, **modifiers)
    send(kind, "RELEASE", y, **modifiers)
    yield


def find(operator, start):
    """Copying a button gives its operator, so go down the sidebar copying."""
    for y in range(start, sidebar.y, -16):
        bpy.context.window_manager.clipboard = ""
        yield from press("C", y, ctrl=True)
        if f"atlas.{operator}(" in bpy.context.window_manager.clipboard:
            return y
    raise AssertionError(f"There is no button for {operator}")


def click(operator, start):
    yield from press("LEFTMOUSE", (yield from find(operator, start)))


def wait(seconds=0.3):
    deadline = time.monotonic() + seconds
    while results.progress or time.monotonic() < deadline:
        yield


def screenshot(name):
    """Blender's own screenshots are black under Xvfb, so this copies the file that Xvfb draws into."""
    shutil.copy(FOLDER / "Xvfb_screen0", FOLDER / f"{name}.xwd")


def settled_screenshot(name):
    for _ in range(3):
        area.tag_redraw()
        yield from wait(0.4)
    screenshot(name)


def materials():
    return sorted({slot.name for obj in bpy.data.objects for slot in obj.material_slots})


def set_up():
    with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.materials])
        bpy.ops.import_scene.gltf(filepath=MODEL)
        bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "market.blend"))
        bpy.context.preferences.view.smooth_view = 0
        bpy.ops.view3d.view_selected()
        area.spaces.active.region_3d.view_distance *= 1.5
        bpy.ops.ed.undo_push(message="Import")
    space = area.spaces.active
    space.show_region_ui, space.shading.color_type, space.overlay.show_outline_selected = True, "TEXTURE", False
    yield from wait()
    sidebar.active_panel_category = "Atlas"
    area.tag_redraw()
    yield from wait(1)


def walk_through():
    yield from set_up()
    originals, top = materials(), sidebar.y + sidebar.height - 20
    yield from settled_screenshot("first")
    merge_y = yield from find("merge", top - 80)
    for below in (172, 145, 118, 92):  # The headers of the last four panels, which must draw without an error.
        yield from press("LEFTMOUSE", merge_y - below)
        yield from settled_screenshot(f"options{below}")
    for below in (66, 40):  # The headers of After Merging and of Plan.
        yield from press("LEFTMOUSE", merge_y - below)
        yield from wait()

    yield from click("analyze", merge_y - 50)
    yield from wait(4)  # For the thumbnails.
    assert (materials(), results.report.after.materials, results.is_stale) == (originals, 1, False)
    yield from settled_screenshot("plan")
    bpy.data.objects["Lamp"].select_set(False)
    yield from wait()
    assert results.is_stale
    yield from settled_screenshot("stale")
    bpy.data.objects["Lamp"].select_set(True)

    yield from click("analyze", merge_y - 50)
    yield from wait()
    assert not results.is_stale
    bpy.context.scene.atlas.page_shape = "POWER_OF_TWO"
    assert results.is_stale

    yield from press("LEFTMOUSE", merge_y)
    yield from wait()
    assert materials() == ["market"]
    yield from settled_screenshot("merged")
    yield from press("Z", top, ctrl=True)
    yield from wait()
    assert materials() == originals
    yield from press("Z", top, ctrl=True, shift=True)
    yield from wait()
    assert materials() == ["market"]

    yield from press("LEFTMOUSE", merge_y - 40)
    yield from wait()
    yield from click("restore", merge_y - 80)
    yield from wait()
    assert materials() == originals

    for image in bpy.data.images:  # Makes the next merge long enough to stop.
        if image.source == "FILE":
            image.scale(2048, 2048)
    files = set(FOLDER.glob("textures/*"))
    yield from press("LEFTMOUSE", merge_y)
    while not results.progress or results.progress.share < 0.2:
        yield
    yield
    screenshot("running")
    yield from press("ESC", top)
    yield from wait()
    assert (materials(), set(FOLDER.glob("textures/*"))) == (originals, files)
    yield from bake_and_verify_from_edit_mode(merge_y, top)


def bake_and_verify_from_edit_mode(merge_y, top):
    for image in bpy.data.images:
        image.reload()
    tree = bpy.data.materials["Brass"].node_tree
    tree.links.new(tree.nodes.new("ShaderNodeTexGradient").outputs[0], tree.nodes["Principled BSDF"].inputs[0])
    originals = materials()
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.ed.undo_push(message="Edit")
    yield from press("LEFTMOUSE", merge_y)
    yield from wait()
    assert (materials(), results.materials["Brass"].method, bpy.context.mode) == (["market"], "BAKED", "EDIT_MESH")
    assert (window.scene.name, len(bpy.data.scenes)) == ("Scene", 1)
    for _ in range(2):
        yield from press("Z", top, ctrl=True)
        yield from wait()
    assert materials() == originals
    yield from press("LEFTMOUSE", merge_y)
    yield from wait()
    yield from click("verify", merge_y - 80)
    yield from wait(1)
    assert results.verdict.startswith("Looks the same")
    assert bpy.context.window_manager.windows[-1].screen.areas[0].spaces.active.image.name == "Atlas Verify"
    screenshot("verified")
    yield from hold_other_windows_back()


def hold_other_windows_back():
    """Verify has opened a second window. Undo there would free what a running job holds."""
    other, merged = bpy.context.window_manager.windows[-1], materials()
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.atlas.verify("INVOKE_DEFAULT")
    results.verdict = ""
    for _ in range(3):
        other.event_simulate("MOUSEMOVE", "NOTHING", x=200, y=200)
        other.event_simulate("Z", "PRESS", x=200, y=200, ctrl=True)
        other.event_simulate("Z", "RELEASE", x=200, y=200, ctrl=True)
    yield from wait(1)
    assert (materials(), results.verdict[:14]) == (merged, "Looks the same")

    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.atlas.verify("INVOKE_DEFAULT")
    while results.progress.share == 0:
        yield
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.ed.undo()
    assert not results.progress
    yield from wait(1)
    assert len(bpy.data.scenes) == 1


def step(steps=walk_through()):  # noqa: B008
    try:
        next(steps)
    except StopIteration:
        print("walkthrough passed", flush=True)
        os._exit(0)
    except Exception:
        traceback.print_exc()
        screenshot("failed")
        os._exit(1)
    return 0.01


bpy.context.preferences.view.show_splash = False
bpy.app.timers.register(step, first_interval=1, persistent=True)
