"""Take a merge back, or make it permanent."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field

from ..core.grouping import grouped
from ..scene.avatars import refresh_outlines
from ..scene.compat import blender
from ..scene.material_names import give_names_back
from ..scene.mesh.backups import back_up
from ..scene.mesh.slots import read_slots
from ..scene.read.scope import merged_in_scope
from ..scene.restore import take_back as meshes
from ..scene.restore.originals import Kept, original_of
from ..scene.restore.record import Records, holder_of
from ..scene.scratch import Scratch, object_mode
from .progress import Progress, Steps


@dataclass
class RestoreReport:
    meshes: int = 0
    faces_kept: Counter[tuple[str, Kept]] = field(default_factory=Counter)  # By object and reason.
    faces_still_cut: int = 0
    kept_edits: list[str] = field(default_factory=list)

    @property
    def has_kept_uv_edits(self) -> bool:
        return any(reason in (Kept.MOVED, Kept.UNKNOWN) for _, reason in self.faces_kept)

    def warnings(self) -> list[str]:
        found = [f'{count:,} faces of "{name}" {reason.value}' for (name, reason), count in self.faces_kept.items()]
        if self.faces_still_cut:
            found.append(f"{self.faces_still_cut:,} faces stay cut, because they have been edited since")
        return found + [f'What was edited by hand after the merge is kept as "{name}"' for name in self.kept_edits]


def _merged_meshes(scope: str, records: Records) -> meshes.Users:
    """Each with all of its objects, in scope or not: they show the same faces."""
    users = grouped((obj.data, obj) for obj in blender.data.objects)
    return {obj.data: users[obj.data] for obj in merged_in_scope(scope, records)}


def restore(scope: str, discard_uv_edits: bool = False) -> Steps[RestoreReport]:
    yield Progress(0, "Restoring")
    report, records, origins, materials = RestoreReport(), Records(), [], set()
    with object_mode(blender.context):
        merged = _merged_meshes(scope, records)
        with Scratch() as scratch, ExitStack() as undo:
            undo.callback(refresh_outlines)
            for mesh, objects in merged.items():
                back_up(mesh, objects, scratch, undo)
                variants = grouped((read_slots(obj), obj) for obj in objects)
                materials |= {material for slots in variants for slot in slots for material in slot[:2]}
                original = original_of(mesh, list(variants), records, discard_uv_edits)
                report.meshes += 1
                report.faces_kept.update({(objects[0].name, why): n for why, n in original.kept.items()})
                report.faces_still_cut += meshes.put_back(mesh, variants.values(), original)
                origins.append((objects, original.copied_from))
            refresh_outlines()
            undo.pop_all()
        spares = [meshes.share_again(objects, origin) for objects, origin in origins]
        blender.data.batch_remove(list(filter(None, spares)))
        report.kept_edits = meshes.remove_unused(materials)
        give_names_back({material for material in blender.data.materials if holder_of(material)})
    return report


def make_permanent(scope: str) -> Steps[int]:
    yield Progress(0, "Dropping restore data")
    with object_mode(blender.context):
        return meshes.make_permanent(_merged_meshes(scope, Records()))
