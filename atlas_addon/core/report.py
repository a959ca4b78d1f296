"""What a merge does, or would do: as data for pipelines, and as text for people."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from .geometry.faces import triangle_count
from .planning.edits import AtlasMaterial
from .planning.members import Member
from .planning.plan import Plan
from .planning.sheets import AtlasPage, Placement
from .planning.survey import ImageCost, LeftOut, Material, Mesh
from .shading.terms import Operation, samplers_of

_WITH_MIPS = 4 / 3


@dataclass
class Totals:
    materials: int
    draw_calls: int
    triangles: int
    images: int
    texels: int
    gpu_bytes: int
    gpu_bytes_compressed: int


@dataclass
class MaterialReport:
    name: str
    status: str  # MERGED, LEFT_OUT, EXCLUDED, or ALONE if nothing else has its shader.
    method: str = ""  # PLAIN, COPIED, COMPUTED or BAKED.
    scale: float = 1.0
    triangles_added: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass
class RegionReport:
    materials: list[str]
    images: list[str]
    source_rect: list[int]  # x, y, width, height in the source's texels, from its bottom left.
    rect: list[int]  # x, y, width, height on the page, from its top left.
    uv: list[float]  # u0, v0, u1, v1, with V pointing up.
    padding: int


@dataclass
class PageReport:
    width: int
    height: int
    fill: float
    safe_mip_level: int
    files: dict[str, str]
    regions: list[RegionReport]


@dataclass
class Report:
    before: Totals
    after: Totals
    materials: list[MaterialReport]
    left_out: list[LeftOut]
    pages: list[PageReport]
    notes: list[str]

    def as_data(self) -> dict[str, Any]:
        return {"atlas_report": 1, **asdict(self), "left_out": [entry._asdict() for entry in self.left_out]}

    def headline(self) -> str:
        before, after = self.before, self.after
        return (
            f"Materials {before.materials} to {after.materials}, draw calls {before.draw_calls} to {after.draw_calls}"
        )

    def warnings(self) -> list[str]:
        return [
            f'Left {"some of " * (e.kind == "FACES")}"{e.name}" as it was: {e.reason}. {e.remedy}'
            for e in self.left_out
        ]

    def comparison(self) -> list[tuple[str, str, str]]:
        rows = (
            ("Materials", "materials", _count),
            ("Draw calls", "draw_calls", _count),
            ("Triangles", "triangles", _count),
            ("Megapixels", "texels", lambda texels: f"{texels / 2**20:,.2f}"),
            ("GPU memory", "gpu_bytes", megabytes),
            ("Compressed", "gpu_bytes_compressed", megabytes),
        )
        return [
            (label, shown(getattr(self.before, name)), shown(getattr(self.after, name))) for label, name, shown in rows
        ]

    def text(self) -> str:
        lines = [
            f"{label:<12}{before:>12}{after:>12}"
            for label, before, after in [("", "before", "after"), *self.comparison()]
        ]
        for number, page in enumerate(self.pages, 1):
            bleeding = f"no bleeding down to mip {page.safe_mip_level}" if page.safe_mip_level >= 0 else "no padding"
            lines.append(
                f"Page {number}: {page.width}x{page.height}, {page.fill:.0%} full, {bleeding}; {', '.join(page.files)}"
            )
        scales: dict[str, list[str]] = {}
        for material in self.materials:
            lines += [f'"{material.name}": {note}' for note in material.notes if material.status != "LEFT_OUT"]
            if material.scale != 1:
                scales.setdefault(f"{material.scale:.0%}", []).append(f'"{material.name}"')
        lines += [f"Kept {scale} of the resolution: {some_of(names)}" for scale, names in scales.items()]
        return "\n".join(lines + self.warnings() + self.notes)


def _count(value: int) -> str:
    return f"{value:,}"


def megabytes(size: float) -> str:
    return f"{size / 2**20:,.1f} MB"


def some_of(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


def gpu_bytes(images: Iterable[ImageCost]) -> tuple[int, int]:
    """With mips: as RGBA, and as BC1, or as BC3, BC6H or BC7 where there is alpha or more than 8 bits."""
    raw = compressed = 0.0
    for image in images:
        raw += image.width * image.height * image.bits / 2
        compressed += image.width * image.height * (1 if image.has_alpha or image.bits > 8 else 0.5)
    return round(raw * _WITH_MIPS), round(compressed * _WITH_MIPS)


def _totals(drawn: list[tuple[Mesh, list[Any], int]]) -> Totals:
    materials = {material for _, slots, _ in drawn for material in slots if material}
    images = {}
    for material in materials:
        if isinstance(material, AtlasMaterial):
            for image in (
                i for page in material.pages for i in page.images.values() if i.is_wired and material.family in i.specs
            ):
                images[image] = ImageCost(image, image.width, image.height, image.channels == 4, image.encoding.bits)
        else:
            images |= {image.key: image for image in material.images()}
    return Totals(
        len(materials),
        sum(len(slots) * mesh.instances for mesh, slots, _ in drawn),
        sum(triangles * mesh.instances for mesh, _, triangles in drawn),
        len(images),
        sum(image.width * image.height for image in images.values()),
        *gpu_bytes(images.values()),
    )


def report_of(plan: Plan, files: dict[Any, str]) -> Report:
    """`files` gives the path of each page image."""
    before = {
        mesh: (mesh, [mesh.slots[slot] for slot in mesh.used_slots], triangle_count(mesh.starts))
        for mesh in plan.survey.meshes
    }
    after = dict(before)
    for edit in plan.edits:
        slots: list[Any] = [edit.mesh.slots[slot] if isinstance(slot, int) else slot for slot in edit.slots]
        after[edit.mesh] = edit.mesh, slots, triangle_count(edit.cut.starts if edit.cut else edit.mesh.starts)
    old, new = _totals(list(before.values())), _totals(list(after.values()))
    notes = list(plan.survey.notes)
    if new.gpu_bytes > old.gpu_bytes * 1.05 + 2**18:
        notes.append(
            f"The atlas takes more memory than its sources: {megabytes(new.gpu_bytes)} against "
            f"{megabytes(old.gpu_bytes)}. Tight pages or a smaller max size would help"
        )
    used = dict.fromkeys(material for _, slots, _ in before.values() for material in slots if material)
    return Report(old, new, _materials(plan, used), plan.left_out, [_page(page, files) for page in plan.pages], notes)


def _materials(plan: Plan, used: Iterable[Material]) -> list[MaterialReport]:
    reports = {
        m: MaterialReport(m.name, "LEFT_OUT" if plan.settings.of_material(m.name).include else "EXCLUDED") for m in used
    }
    reasons = {entry.name: entry for entry in plan.left_out if entry.kind == "MATERIAL"}
    for material in plan.alone:
        reports[material].status = "ALONE"
        reports[material].notes = ["No other material has the same shader and settings, so it stays as it is"]
    for member in (member for family in plan.families for member in family.members):
        report = reports[member.surface.material]
        report.status, report.method, report.notes = "MERGED", _method(member), []
        if member.bake:
            unwrap = ", on a new unwrap" * (member.own_uvs is not None)
            error = f"; {member.bake.error or 0:.0%} of it differs up close" * ((member.bake.error or 0) > 0.02)
            report.notes.append(f"Baked at {member.bake.canvas.density:,.0f} texels per meter{unwrap}{error}")
    for page in plan.pages:
        for placement in (placement for placement in page.placements if placement.is_resized):
            scale = max(placement.size.width / placement.window.width, placement.size.height / placement.window.height)
            scale = (
                min(placement.size.width / placement.window.width, placement.size.height / placement.window.height)
                if scale == 1
                else scale
            )
            for report in (reports[member.surface.material] for member in placement.chart.members):
                report.scale = round(scale if report.scale == 1 else min(report.scale, scale), 4)
    for chart in (chart for chart in plan.charts if chart.triangles_added):
        report = reports[chart.members[0].surface.material]
        report.triangles_added += chart.triangles_added
    for material, change in plan.changes:
        reports[material].notes.append(change)
    for report in reports.values():
        if report.triangles_added:
            report.notes.append(f"Cuts at tile borders add {report.triangles_added:,} triangles")
        if report.status == "LEFT_OUT":
            entry = reasons.get(report.name)
            report.notes = [entry.reason, entry.remedy] if entry else ["Its faces or objects were left as they were"]
    return list(reports.values())


def _method(member: Member) -> str:
    if member.bake or not member.textured:
        return "BAKED" if member.bake else "PLAIN"
    terms = (term for textured in member.textured.values() for terms in textured.inputs.values() for term in terms)
    return "COMPUTED" if any(isinstance(term, Operation) for term in terms) else "COPIED"


def _page(page: AtlasPage, files: dict[Any, str]) -> PageReport:
    fill = sum(p.size.outer[0] * p.size.outer[1] for p in page.placements) / (page.width * page.height)
    # Cells are read at one point, and so always at the sharpest level.
    textured = [placement for placement in page.placements if placement.chart.frame] or page.placements
    level = min(placement.safe_mip_level() for placement in textured)
    names = {name: files.get(image, "") for name, image in page.images.items()}
    return PageReport(
        page.width, page.height, round(fill, 4), level, names, [_region(page, p) for p in page.placements]
    )


def _region(page: AtlasPage, placement: Placement) -> RegionReport:
    chart = placement.chart
    x, y, width, height = placement.inner if chart.frame else placement.outer
    images = dict.fromkeys(s.picture.name for s in samplers_of(t for terms in chart.inputs.values() for t in terms))
    return RegionReport(
        list(dict.fromkeys(part.member.name for part in chart.parts)),
        list(images),
        list(placement.window),
        [x, page.height - y - height, width, height],
        [x / page.width, y / page.height, (x + width) / page.width, (y + height) / page.height],
        placement.size.padding if chart.frame else 0,
    )
