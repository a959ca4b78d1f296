"""What each mesh is to become: its new UVs, slots and face assignments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry.cutting import Cut
from ..geometry.faces import per_corner
from ..layout.placement import Placement
from ..maps.channels import GroupMaps
from ..materials.groups import MergeGroup
from ..ndarrays import Floats, Ints
from ..snapshot import Mesh
from .placing import AtlasPage, PageImage
from .sources import MeshDraft, TextureSource


class AtlasMaterial(NamedTuple):
    """A material that the merge makes."""

    group: MergeGroup
    pages: tuple[AtlasPage, ...]  # One for each UV set that the group uses.

    @property
    def images(self) -> list[PageImage]:
        return [image for page in self.pages for image in page.images.values() if self.group in image.specs]


@dataclass(frozen=True, eq=False)
class MeshEdit:
    """The new UVs and slots of one mesh."""

    mesh: Mesh
    cut: Cut | None
    uvs: dict[str, Floats]  # (corners, 2), by UV map.
    slots: list[int | AtlasMaterial]  # A number is an old slot that stays.
    face_slots: Ints
    old_face_slots: Ints


_Spot = tuple[AtlasPage, Placement]


def remap(sources: list[TextureSource], maps: dict[MergeGroup, GroupMaps], pages: list[AtlasPage]) -> list[MeshEdit]:
    """Give faces their UVs on the pages, and their merged materials."""
    spots: dict[TextureSource, dict[int, _Spot]] = {}
    for page in pages:
        for source, number, placement in page.regions:
            spots.setdefault(source, {})[number] = page, placement
    groups, sources = [group for group in maps if not group.is_pinned], [s for s in sources if not s.group.is_pinned]
    planned = {part.draft.mesh: part.draft for source in sources for part in source.parts}
    meshes = dict.fromkeys(
        patch.mesh for group in groups for member in group.members for patch in member.surface.patches
    )
    drafts = {mesh: planned.get(mesh) or MeshDraft(mesh) for mesh in meshes}
    materials = _Materials(pages)
    codes = _group_codes(groups, drafts, materials)
    uvs: dict[MeshDraft, dict[str, Floats]] = {draft: {} for draft in drafts.values()}
    for source in sorted(sources, key=lambda source: source.uv_set):
        own = [spots[source][region] for region in range(len(spots[source]))]
        of_face = source.division(own[0][0].is_nested).of_face
        remapped, region_pages = _remapped(source, own, of_face), [page for page, _ in own]
        for part, selection, in_source in source.spans():
            draft = part.draft
            layer = draft.mesh.layer_key(source.group.layers[source.uv_set])
            if not maps[source.group].keeps_uvs:
                if layer not in uvs[draft]:
                    uvs[draft][layer] = draft.uvs(layer).astype(np.float32)
                uvs[draft][layer][selection.corners] = (remapped[:, in_source.corners] if source.grid else remapped).T
            regions = None if of_face is None else of_face[in_source.faces]
            codes[draft][selection.faces] = materials.with_pages(codes[draft][selection.faces], region_pages, regions)
    return [edit_of(draft, uvs[draft], codes[draft], materials.known) for draft in drafts.values()]


def _group_codes(
    groups: list[MergeGroup], drafts: dict[Mesh, MeshDraft], materials: "_Materials"
) -> dict[MeshDraft, Ints]:
    """For each face, the number of its group's material, which has no pages yet. -1 for a face that stays."""
    codes: dict[MeshDraft, Ints] = {draft: np.full(len(draft.starts) - 1, -1) for draft in drafts.values()}
    for group in groups:
        code = materials.code(AtlasMaterial(group, ()))
        for mesh, selection in (patch for member in group.members for patch in member.surface.patches):
            codes[drafts[mesh]][drafts[mesh].select(selection).faces] = code
    return codes


class _Materials:
    """Numbers the merged materials as faces learn their pages, one UV set after another."""

    def __init__(self, pages: list[AtlasPage]) -> None:
        self._pages, self._page_numbers = pages, {page: number for number, page in enumerate(pages)}
        self._codes: dict[AtlasMaterial, int] = {}
        self.known: list[AtlasMaterial] = []

    def code(self, material: AtlasMaterial) -> int:
        if material not in self._codes:
            self._codes[material] = len(self.known)
            self.known.append(material)
        return self._codes[material]

    def _extended(self, code: int, page: AtlasPage) -> int:
        group, pages = self.known[code]
        return self.code(AtlasMaterial(group, (*pages, page)))

    def with_pages(self, codes: Ints, region_pages: list[AtlasPage], regions: Ints | None) -> Ints | int:
        is_first_set = not self.known[codes[0]].pages
        if is_first_set and len(set(region_pages)) == 1:
            return self._extended(codes[0], region_pages[0])
        numbers = np.array([self._page_numbers[page] for page in region_pages])[0 if regions is None else regions]
        pairs, inverse = np.unique(codes * len(self._pages) + numbers, return_inverse=True)
        pages = self._pages
        extended: Ints = np.array(
            [self._extended(pair // len(pages), pages[pair % len(pages)]) for pair in pairs.tolist()]
        )
        return np.asarray(extended[inverse])


def _remapped(source: TextureSource, spots: list[_Spot], of_face: Ints | None) -> Floats:
    """(2, corners) atlas UVs. A cell is one point: UVs that do not change are always read at the sharpest mip."""
    table = np.array([placement.to_uvs(page.width, page.height) for page, placement in spots]).T
    if source.grid is None:
        return table[2:]
    if of_face is not None:
        table = table[:, per_corner(of_face, source.faces.starts)]
    uvs: Floats = source.faces.points * table[:2]
    uvs += table[2:]
    return uvs if spots[0][1].padding or source.group.is_converted else uvs.clip(0, 1)


def edit_of(draft: MeshDraft, uvs: dict[str, Floats], codes: Ints, materials: list[AtlasMaterial]) -> MeshEdit:
    mesh = draft.mesh
    old = np.zeros(len(mesh.starts) - 1, np.int32) if mesh.face_slots is None else mesh.face_slots
    old = old[draft.cut.face_sources] if draft.cut else old
    if len(mesh.slots) == 1 and codes[0] >= 0 and not np.count_nonzero(codes - codes[0]):
        return MeshEdit(mesh, draft.cut, uvs, [materials[codes[0]]], old, old)
    # A merged material takes the place of its first source, since slot order can be draw order.
    pairs = old * (len(materials) + 1) + (codes + 1)
    new_slot = np.zeros(len(mesh.slots) * (len(materials) + 1), np.int32)
    slots: dict[object, int] = {}
    kept: list[int | AtlasMaterial] = []
    for pair in np.flatnonzero(np.bincount(pairs)).tolist():
        slot, code = divmod(pair, len(materials) + 1)
        identity = materials[code - 1] if code else mesh.slots[slot]
        if identity not in slots:
            slots[identity] = len(kept)
            kept.append(materials[code - 1] if code else slot)
        new_slot[pair] = slots[identity]
    return MeshEdit(mesh, draft.cut, uvs, kept, new_slot[pairs], old)
