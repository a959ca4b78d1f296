"""Take a merge back, or make it permanent."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from ..scene import restore as meshes
from ..scene.avatars import refresh_outlines
from ..scene.backups import back_up
from ..scene.compat import blender
from ..scene.record import Records
from ..scene.scope import merged_in_scope
from ..scene.scratch import Scratch, object_mode
from ..scene.slots import read_slots
from .progress import Progress, Steps


@dataclass
class RestoreReport:
    meshes: int = 0
    faces_kept: int = 0
    faces_still_cut: int = 0

    def warnings(self) -> list[str]:
        kept = f"{self.faces_kept:,} faces keep the atlas: they are new, or their material has been deleted"
        cut = f"{self.faces_still_cut:,} faces stay cut, because they have been edited since"
        return [text for text, count in ((kept, self.faces_kept), (cut, self.faces_still_cut)) if count]


def _merged_meshes(scope: str) -> dict[Any, list[Any]]:
    """Each with all of its objects, in scope or not: they show the same faces."""
    found: dict[Any, list[Any]] = {obj.data: [] for obj in merged_in_scope(scope)}
    for obj in blender.data.objects:
        if obj.data in found:
            found[obj.data].append(obj)
    return found


def restore(scope: str) -> Steps[RestoreReport]:
    yield Progress(0, "Restoring")
    report, records, origins = RestoreReport(), Records(), []
    with object_mode(blender.context):
        merged = _merged_meshes(scope)
        materials = {material for mesh in merged for material in mesh.materials}
        with Scratch() as scratch, ExitStack() as undo:
            undo.callback(refresh_outlines)
            for mesh, objects in merged.items():
                back_up(mesh, objects, scratch, undo)
                restored = meshes.restore_mesh(mesh, objects, read_slots(objects[0]), records)
                report.meshes += 1
                report.faces_kept += restored.original.faces_kept
                report.faces_still_cut += restored.faces_still_cut
                origins.append((objects, restored.original.copied_from))
            refresh_outlines()
            undo.pop_all()
        blender.data.batch_remove(
            [spare for objects, origin in origins if (spare := meshes.share_again(objects, origin))]
        )
        meshes.remove_unused(materials)
    return report


def make_permanent(scope: str) -> Steps[int]:
    yield Progress(0, "Dropping restore data")
    with object_mode(blender.context):
        return meshes.make_permanent(_merged_meshes(scope))
