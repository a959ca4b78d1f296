"""Carry a plan out in the documents that it was made from."""

from collections.abc import Iterable
from typing import NamedTuple

from ....core.atlas.placing import PageImage
from ....core.atlas.plan import Plan
from ....core.atlas.remapping import AtlasMaterial, MeshEdit
from ....core.names import first_free
from ....core.report import Report
from ..document import Document, Item, Json
from ..draco import Draco
from .joins import join_nodes, plan_node_joins
from .materials import MaterialWriter, alpha_mode_of
from .primitives import rewrite_mesh
from .pruning import prune

_KINDS = {"MASK": "_Cutout", "BLEND": "_Blend"}


class AtlasImage(NamedTuple):
    """An image in a document that has no data yet."""

    json: Json
    image: PageImage


def edit_documents(
    documents: list[Document], plan: Plan, stem: str, draco: Draco | None, report: Report
) -> dict[Document, list[AtlasImage]]:
    """The report gets the documents' own counts, which take in lines, points and primitives that stay apart."""
    edits: dict[Document, list[MeshEdit]] = {document: [] for document in documents}
    for edit in plan.edits:
        edits[edit.mesh.handle.document].append(edit)
    names, images = _names(plan, stem), dict[Document, list[AtlasImage]]()
    report.before.draw_calls = sum(map(_draw_calls, documents))
    report.before.materials = sum(len(_used_materials(document)) for document in documents)
    report.after.materials = len(names)
    for document, own in edits.items():
        writer = MaterialWriter(document, plan.maps)
        materials = {material: writer.add(material, names[material]) for material in _materials_of(own)}
        replaced: set[Item] = {("materials", old.handle[1]) for edit in own for old in edit.mesh.slots if old}
        for edit in own:
            rewrite_mesh(edit, materials, draco)
        report.after.materials += len(_used_materials(document).difference(materials.values()))
        if plan.settings.join:
            if draco:
                draco.decode_all(document)
            joining = plan_node_joins(document, {edit.mesh.handle.number for edit in own})
            joining.added_to(report)
            replaced |= join_nodes(document, joining, draco)
        images[document] = [AtlasImage(document.json["images"][i], image) for image, i in writer.images.items()]
        prune(document, replaced)
    report.after.draw_calls = sum(map(_draw_calls, documents))
    return images


def _materials_of(edits: Iterable[MeshEdit]) -> list[AtlasMaterial]:
    return list(dict.fromkeys(slot for edit in edits for slot in edit.slots if isinstance(slot, AtlasMaterial)))


def _names(plan: Plan, stem: str) -> dict[AtlasMaterial, str]:
    """A material that merges with nothing keeps its name."""
    materials, stems = _materials_of(plan.edits), dict[AtlasMaterial, str]()
    for material in materials:
        own = {source.name for source in material.group.materials}
        kind = _KINDS.get(alpha_mode_of(material.group)[0], "") * (len(materials) > 1)
        stems[material] = own.pop() if len(own) == 1 and len(materials) > 1 else stem + kind
    taken = {old.name for mesh in plan.snapshot.meshes for old in mesh.slots if old} - {
        old.name for group in plan.groups for old in group.materials
    }
    names = {}
    for material, wanted in stems.items():
        names[material] = name = first_free(wanted, taken.__contains__)
        taken.add(name)
    return names


def _used_materials(document: Document) -> set[int]:
    return {own["material"] for mesh in document.all("meshes") for own in mesh["primitives"] if "material" in own}


def _draw_calls(document: Document) -> int:
    shown = (node for node in document.all("nodes") if "mesh" in node)
    return sum(len(document.json["meshes"][node["mesh"]]["primitives"]) for node in shown)
