"""Sum a plan up as a report."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..cost import ImageCost, distinct
from ..geometry.faces import triangle_count
from ..images.file_formats import FORMAT_NAMES, PNG
from ..layout.padding import safe_mip_level
from ..maps.format_maps import Y_DOWN_MAP
from ..materials.bakes import Bake
from ..materials.prepared import PreparedMaterial
from ..report import FileSize, MaterialReport, PageReport, RegionReport, Report, Totals, megabytes
from ..snapshot import Material, Mesh
from ..tolerances import UNNOTICED_SHARE
from .image_formats import USUAL_BYTES, WrittenImage, estimated_bytes, has_lossy_sources, obstacle_to, storage_of
from .packing import PlacedRegion
from .placing import AtlasPage, PageImage
from .plan import Plan
from .remapping import AtlasMaterial, MeshEdit

# In bytes. Padding alone adds up to this much to a small model.
_MEMORY_WORTH_A_NOTE = 2**18
_DOWNLOAD_WORTH_A_NOTE = 2  # Times the sources' files. A smaller rise may be padding, or an error of the estimate.


class _Drawn(NamedTuple):
    """A mesh as an engine draws it."""

    materials: list[Material | AtlasMaterial | None]
    triangles: int
    instances: int


def report_of(plan: Plan, files: Mapping[PageImage, str], written: Mapping[PageImage, WrittenImage]) -> Report:
    """`files` gives the path of each page image. Before they are `written`, their sizes are estimated."""
    sizes = {
        image: written[image].size if written else estimated_bytes(plan, image, page.blits(image))
        for page in plan.pages
        for image in page.images.values()
    }
    before = {mesh: _as_it_is(mesh) for mesh in plan.snapshot.meshes}
    after = before | {edit.mesh: _as_edited(edit) for edit in plan.edits}
    old_images, new_images = _images(before.values(), sizes), _images(after.values(), sizes)
    old, new = _totals(list(before.values()), old_images), _totals(list(after.values()), new_images)
    image_files = {
        "before": _file_size(old_images, False),
        "after": _file_size(new_images, bool(sizes and not written)),
    }
    notes = [*plan.snapshot.notes, *plan.notes, *_notes_on_formats(plan, written)]
    is_heavier = image_files["after"].bytes > _DOWNLOAD_WORTH_A_NOTE * image_files["before"].bytes
    if is_heavier and plan.settings.image_format == "AUTO" and _stores_lossy_as_png(plan, written):
        notes.append("Texels from JPEG or WebP weigh much more as PNG. For a small download, set the image format")
    if new.gpu_bytes > old.gpu_bytes * 1.05 + _MEMORY_WORTH_A_NOTE:
        notes.append(
            f"The atlas takes more memory than its sources: {megabytes(new.gpu_bytes)} against "
            f"{megabytes(old.gpu_bytes)}. That is the price of fewer materials. A smaller max size with overflow "
            "Shrink lowers it"
        )
    has_y_down = any(
        not image.is_wired for page in plan.pages for image in page.images.values() if image.name == Y_DOWN_MAP
    )
    if has_y_down and plan.target.format == "FBX":
        notes.append(
            "Blender's FBX exporter will link the normal map with Y up. In Unreal, put the one ending in _N there"
        )
    pages = [_page(page, files) for page in plan.pages]
    return Report(old, new, _materials(plan), plan.left_out, pages, notes, image_files)


def _stores_lossy_as_png(plan: Plan, written: Mapping[PageImage, WrittenImage]) -> bool:
    maps = ((image, page.blits(image)) for page in plan.pages for image in page.images.values())
    return any(
        (written[image].format if written else storage_of(plan, image, blits).formats[0]) == PNG
        for image, blits in maps
        if has_lossy_sources(blits)
    )


def _notes_on_formats(plan: Plan, written: Mapping[PageImage, WrittenImage]) -> list[str]:
    """On maps for which the format that the user asked for did not serve."""
    if (wanted := plan.settings.image_format) == "AUTO":
        return []
    name, notes = FORMAT_NAMES[wanted], []
    for image in (image for page in plan.pages for image in page.images.values()):
        file = written.get(image, WrittenImage(wanted, 0))
        if obstacle := obstacle_to(image, wanted):
            notes.append(f"The {image.name} map is a PNG, since {name} {obstacle}")
        elif file.format != wanted:
            notes.append(f"The {image.name} map is a PNG, since {name} would change it visibly")
        elif not file.is_faithful:
            notes.append(f"{name} changes the {image.name} map visibly, even at its best. Choose PNG to keep it exact")
    return list(dict.fromkeys(notes))


def _as_it_is(mesh: Mesh) -> _Drawn:
    return _Drawn([mesh.slots[slot] for slot in mesh.used_slots], triangle_count(mesh.starts), mesh.instances)


def _as_edited(edit: MeshEdit) -> _Drawn:
    mesh = edit.mesh
    materials = [mesh.slots[slot] if isinstance(slot, int) else slot for slot in edit.slots]
    return _Drawn(materials, triangle_count((edit.cut or mesh).starts), mesh.instances)


def _images(drawn: Iterable[_Drawn], sizes: Mapping[PageImage, int]) -> list[ImageCost]:
    images: list[ImageCost] = []
    for material in {material: None for mesh in drawn for material in mesh.materials if material}:
        if isinstance(material, Material):
            images += material.images()
        else:
            images += [image.cost._replace(file_bytes=sizes[image]) for image in material.images if image.is_wired]
    return distinct(images)


def _file_size(images: list[ImageCost], is_estimate: bool) -> FileSize:
    """An image without a file counts as the PNG that an exporter would make of it."""
    sizes = (image.file_bytes or round(image.texels * 3 * USUAL_BYTES[PNG]) for image in images)
    return FileSize(sum(sizes), is_estimate or not all(image.file_bytes for image in images))


def _totals(drawn: list[_Drawn], images: list[ImageCost]) -> Totals:
    materials = {material for mesh in drawn for material in mesh.materials if material}
    return Totals(
        materials=len(materials),
        draw_calls=sum(len(mesh.materials) * mesh.instances for mesh in drawn),
        triangles=sum(mesh.triangles * mesh.instances for mesh in drawn),
        images=len(images),
        texels=sum(image.texels for image in images),
        gpu_bytes=round(sum(image.gpu_bytes for image in images)),
        gpu_bytes_compressed=round(sum(image.compressed_bytes for image in images)),
    )


def _materials(plan: Plan) -> list[MaterialReport]:
    merged = {
        member.surface.material: _merged(member)
        for group in plan.groups
        for member in group.members
        if not group.is_converted
    }
    reasons = {entry.name: [entry.reason, entry.remedy] for entry in plan.left_out if entry.kind == "MATERIAL"}
    used = dict.fromkeys(material for mesh in plan.snapshot.meshes for material in mesh.slots if material)
    reports = {material: merged.get(material) or _unmerged(material, plan, reasons) for material in used}
    for member in (group.members[0] for group in plan.groups if group.is_converted):
        reports[member.surface.material].is_converted = True
    for material, scale in _scales(plan.pages):
        report = reports[material]
        report.scale = round(scale if report.scale == 1 else min(report.scale, scale), 4)
    for page in plan.pages:
        for region in filter(page.any_footprint, page.regions):
            for member in region.source.members:
                reports[member.surface.material].is_stored_smaller = True
    for source in plan.sources:
        reports[source.parts[0].member.surface.material].triangles_added += source.triangles_added
    for material, differences in plan.differences.items():
        reports[material].differences = differences
    for material, change in plan.changes:
        reports[material].notes.append(change)
        reports[material].cautions.append(change)
    for report in merged.values():
        if report.triangles_added:
            report.notes.append(f"Cuts at tile borders add {report.triangles_added:,} triangles")
    return list(reports.values())


def _unmerged(material: Material, plan: Plan, reasons: Mapping[str, list[str]]) -> MaterialReport:
    if material in plan.alone:
        return MaterialReport(material.name, "ALONE", notes=[plan.alone[material]])
    if not plan.settings.of_material(material.name).include:
        return MaterialReport(material.name, "EXCLUDED")
    notes = reasons.get(material.name, ["Its faces or objects were left as they were"])
    return MaterialReport(material.name, "LEFT_OUT", notes=list(notes))


def _merged(member: PreparedMaterial) -> MaterialReport:
    report, bake = MaterialReport(member.name, "MERGED", member.method), member.bake
    if member.split.is_hardened:
        report.cautions.append(
            "Its alpha edges are now a texel sharper, so that it can share a material with opaque ones"
        )
    report.notes += report.cautions
    if bake:
        report.notes.append(note := _bake_note(bake))
        report.cautions += [note] * (bake.error is None or bake.error > UNNOTICED_SHARE)
    return report


def _bake_note(bake: Bake) -> str:
    if bake.error is None:
        return "It has to be baked. That can take more texels than shown here, or prove too fine and leave it out"
    note = f"Baked at {bake.canvas.density:,.0f} texels per meter"
    if bake.canvas.own_uvs is not None:
        note += ", on a new unwrap"
    if bake.error > UNNOTICED_SHARE:
        note += f"; {bake.error:.0%} of it differs up close"
    return note


def _scales(pages: list[AtlasPage]) -> Iterator[tuple[Material, float]]:
    """The scale of each resized region. Where its sides changed differently, the milder change counts."""
    for region in (region for page in pages for region in page.regions if region.is_resized):
        source, (window, inner, *_) = region.source, region.placement
        scale = max(new / old for new, old in zip(inner[2:], window[2:]) if new != old)
        scale = source.scale if region.is_reduced else scale  # Its content has lost nothing.
        yield from ((member.surface.material, scale) for member in source.members)


def _page(page: AtlasPage, files: Mapping[PageImage, str]) -> PageReport:
    filled = sum(placement.area for _, _, placement in page.regions)
    # Cells are read at one point, and so always at the sharpest level.
    textured = [region for region in page.regions if region.source.grid] or page.regions
    return PageReport(
        width=page.width,
        height=page.height,
        fill=round(filled / (page.width * page.height), 4),
        safe_mip_level=safe_mip_level([region.placement for region in textured], page.width, page.height),
        files={name: files.get(image, "") for name, image in page.images.items()},
        regions=[_region(page, region) for region in page.regions],
    )


def _region(page: AtlasPage, region: PlacedRegion) -> RegionReport:
    source, _, placement = region
    x, y, width, height = placement.inner if source.grid else placement.outer
    return RegionReport(
        materials=list({part.member.name: None for part in source.parts}),
        images=source.picture_names,
        source_rect=list(placement.window),
        rect=[x, page.height - y - height, width, height],
        uv=[x / page.width, y / page.height, (x + width) / page.width, (y + height) / page.height],
        padding=x - placement.outer.x,
    )
