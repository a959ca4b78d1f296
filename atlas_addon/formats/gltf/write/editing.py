"""Carry a plan out in the documents that it was made from."""

from typing import NamedTuple

from ....core.atlas.naming import atlas_materials, material_names
from ....core.atlas.placing import PageImage
from ....core.atlas.plan import Plan
from ....core.atlas.remapping import AtlasMaterial, MeshEdit
from ....core.joining.rules import MOST_DRAW_CALLS_TO_TRY
from ....core.report import Report
from ..document import Document, Item, Json
from ..draco import Draco
from .joins import join_nodes, plan_node_joins
from .materials import MaterialWriter
from .primitives import rewrite_mesh
from .pruning import prune


class AtlasImage(NamedTuple):
    """An image in a document that has no data yet."""

    json: Json
    image: PageImage


def edit_documents(
    documents: list[Document], plan: Plan, draco: Draco | None, report: Report, is_plan: bool = False
) -> dict[Document, list[AtlasImage]]:
    """The report gets the documents' own counts, which take in lines, points and primitives that stay apart."""
    edits: dict[Document, list[MeshEdit]] = {document: [] for document in documents}
    for edit in plan.edits:
        edits[edit.mesh.handle.document].append(edit)
    names, images = _names(plan), dict[Document, list[AtlasImage]]()
    report.before.draw_calls = sum(map(_draw_calls, documents))
    report.before.materials = sum(len(_used_materials(document)) for document in documents)
    report.after.materials, join_would_save = len(names), 0
    is_tried = plan.settings.join or is_plan or report.after.draw_calls <= MOST_DRAW_CALLS_TO_TRY
    for document, own in edits.items():
        writer = MaterialWriter(document, plan.maps)
        materials = {material: writer.add(material, names[material]) for material in atlas_materials(own)}
        replaced: set[Item] = {("materials", old.handle[1]) for edit in own for old in edit.mesh.slots if old}
        for edit in own:
            rewrite_mesh(edit, materials, draco)
        report.after.materials += len(_used_materials(document).difference(materials.values()))
        if is_tried and sum("mesh" in node for node in document.all("nodes")) > 1:
            if draco:
                draco.decode_all(document)
            joining = plan_node_joins(document, {edit.mesh.handle.number for edit in own})
            if plan.settings.join:
                joining.add_to(report)
                replaced |= join_nodes(document, joining, draco)
            else:
                join_would_save += joining.draw_calls_saved
        images[document] = [AtlasImage(document.json["images"][i], image) for image, i in writer.images.items()]
        prune(document, replaced)
    report.after.draw_calls = sum(map(_draw_calls, documents))
    if report.after.draw_calls > report.after.materials:
        report.suggest_join(join_would_save if is_tried else None)
    return images


def _names(plan: Plan) -> dict[AtlasMaterial, str]:
    edited = {edit.mesh for edit in plan.edits}
    staying = [edit.mesh.slots[slot] for edit in plan.edits for slot in edit.slots if isinstance(slot, int)]
    staying += [old for mesh in plan.snapshot.meshes if mesh not in edited for old in mesh.slots]
    taken = {old.name for old in staying if old}
    return material_names(atlas_materials(plan.edits), plan, taken)


def _used_materials(document: Document) -> set[int]:
    return {own["material"] for mesh in document.all("meshes") for own in mesh["primitives"] if "material" in own}


def _draw_calls(document: Document) -> int:
    shown = (node for node in document.all("nodes") if "mesh" in node)
    return sum(len(document.json["meshes"][node["mesh"]]["primitives"]) for node in shown)
