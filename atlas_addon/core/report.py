"""What a merge does, or would do: as data for pipelines, and as text for people."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from .snapshot import LeftOut

# The summary has to fit on a screen. The JSON report has everything.
_MOST_LINES_OF_A_KIND = 5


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
class FileSize:
    bytes: int
    is_estimate: bool  # Some image has no file yet.

    def text(self) -> str:
        size = megabytes(self.bytes) if self.bytes >= 2**20 else f"{self.bytes / 2**10:,.0f} KB"
        return f"~{size}" if self.is_estimate else size


@dataclass
class MaterialReport:
    name: str
    status: str  # MERGED, LEFT_OUT, EXCLUDED, or ALONE if nothing else has its shader.
    method: str = ""  # PLAIN, COPIED, COMPUTED or BAKED.
    scale: float = 1.0
    triangles_added: int = 0
    notes: list[str] = field(default_factory=list)
    is_converted: bool = False  # Where it could not merge, it was still rebuilt for the target's format.
    differences: list[str] = field(default_factory=list)  # What that format cannot hold of it.
    cautions: list[str] = field(default_factory=list)  # Those of the notes that tell of a change to its look.
    is_stored_smaller: bool = False  # Some of its texels had so little detail that fewer look the same.

    @property
    def scale_text(self) -> str:
        return f"{self.scale:.1%}" if round(self.scale, 2) in (0, 1) else f"{self.scale:.0%}"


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

    def text(self) -> str:
        bleeding = f"no bleeding down to mip {self.safe_mip_level}" if self.safe_mip_level >= 0 else "no padding"
        return f"{self.width}x{self.height}, {self.fill:.0%} full, {bleeding}; {', '.join(self.files)}"


@dataclass
class Report:
    before: Totals
    after: Totals
    materials: list[MaterialReport]
    left_out: list[LeftOut]
    pages: list[PageReport]
    notes: list[str]
    image_files: dict[str, FileSize]  # Before and after.
    losses: list[str] = field(default_factory=list)  # Objects and motion that the written format cannot hold.
    not_joined: dict[str, list[str]] = field(default_factory=dict)  # Objects, by the reason.
    join_would_save: int | None = 0  # Draw calls, where Join is off. None if that was not worked out.

    def as_data(self) -> dict[str, Any]:
        return {"atlas_report": 1, **asdict(self), "left_out": [entry._asdict() for entry in self.left_out]}

    def headline(self) -> str:
        before, after = self.before, self.after
        return (
            f"Materials {before.materials} to {after.materials}, draw calls {before.draw_calls} to {after.draw_calls}"
        )

    @property
    def fails_strict(self) -> bool:
        return bool(self.losses or self.left_out) or any(material.differences for material in self.materials)

    def warnings(self) -> list[str]:
        converted = {m.name for m in self.materials if m.is_converted and m.status == "LEFT_OUT"}
        lines = [
            f'Converted "{e.name}" without merging it: {e.reason}. {e.remedy}'
            if e.kind == "MATERIAL" and e.name in converted
            else f'Left {"some of " * (e.kind == "FACES")}"{e.name}" as it was: {e.reason}. {e.remedy}'
            for e in self.left_out
        ]
        users: dict[str, list[str]] = {}
        for material in self.materials:
            for difference in material.differences:
                users.setdefault(difference, []).append(material.name)
        return lines + [f"{listed(names)} will differ: {difference}" for difference, names in users.items()]

    def comparison(self) -> list[tuple[str, str, str]]:
        rows = (
            ("Materials", "materials", _count),
            ("Draw calls", "draw_calls", _count),
            ("Triangles", "triangles", _count),
            ("Megapixels", "texels", lambda texels: f"{texels / 2**20:,.2f}"),
            ("GPU memory", "gpu_bytes", megabytes),
            ("Compressed", "gpu_bytes_compressed", megabytes),
        )
        both = self.before, self.after
        figures = [(label, shown(getattr(both[0], name)), shown(getattr(both[1], name))) for label, name, shown in rows]
        return [*figures, ("Image files", self.image_files["before"].text(), self.image_files["after"].text())]

    def text(self) -> str:
        """The totals, and what needs attention."""
        rows = [("", "before", "after"), *self.comparison()]
        table = [f"{label:<12}{before:>12}{after:>12}" for label, before, after in rows]
        if any(size.is_estimate for size in self.image_files.values()):
            table[-1] += "  (~ is an estimate)"
        pages = [f"Page {number}: {page.text()}" for number, page in enumerate(self.pages, 1)]
        cautions = _by_sentence((material.name, material.cautions) for material in self.materials)
        alone = _by_sentence((m.name, m.notes) for m in self.materials if m.status == "ALONE")
        shortened = (line for lines in (pages, alone, cautions) for line in _first_of(lines))
        return "\n".join([*table, *shortened, *self._resolution(), *self.warnings(), *self.losses, *self.notes])

    def _resolution(self) -> list[str]:
        scaled = sorted((material for material in self.materials if material.scale != 1), key=lambda m: m.scale)
        shares = " to ".join(dict.fromkeys(material.scale_text for material in scaled[:1] + scaled[-1:]))
        kept = [f"Kept {shares} of the resolution: {listed([material.name for material in scaled])}"] * bool(scaled)
        smaller = [material.name for material in self.materials if material.is_stored_smaller]
        return [f"Saved texels on flat and soft areas, with the same look: {listed(smaller)}"] * bool(smaller) + kept

    def suggest_join(self, draw_calls_saved: int | None) -> None:
        self.join_would_save = draw_calls_saved
        if draw_calls_saved is None:
            self.notes.append(
                f"Join could take the draw calls down to {self.after.materials:,} at best. A plan tells how far"
            )
        elif draw_calls_saved:
            left = self.after.draw_calls - draw_calls_saved
            self.notes.append(f"Join would take the draw calls from {self.after.draw_calls:,} to {left:,}")


def _by_sentence(notes: Iterable[tuple[str, list[str]]]) -> list[str]:
    """One line for all the materials that have a note."""
    names: dict[str, list[str]] = {}
    for name, own in notes:
        for note in own:
            names.setdefault(note, []).append(name)
    return [f"{listed(own)}: {note}" for note, own in names.items()]


def _first_of(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES_OF_A_KIND + 1:
        return lines
    return [*lines[:_MOST_LINES_OF_A_KIND], f"And {len(lines) - _MOST_LINES_OF_A_KIND} more, which --report lists"]


def _count(value: int) -> str:
    return f"{value:,}"


def megabytes(size: float) -> str:
    return f"{size / 2**20:,.1f} MB"


def listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
