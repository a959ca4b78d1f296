"""Decide what a bake covers and how finely, and check the result. Cycles does the baking itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import CannotMergeError
from ..geometry.faces import area_vectors, flat_areas, overlapping_triangles
from ..geometry.unwrap import Unwrap
from ..images.pictures import IDENTITY, RENDER_LAYER, Affine, Picture, Sampler
from ..ndarrays import Floats, Ints, Pixels, starts_of
from ..options import MAX_PAGE_SIDE
from ..paint.gutters import bleed
from ..shading.dependence import Needs
from ..shading.graph import Link, Value, type_of, upstream
from ..shading.grids import transformed
from ..shading.node_terms import NODE_TERMS
from ..shading.roles import limited
from ..shading.split_material import COLOR, NORMAL, InputKey, SplitMaterial
from ..shading.terms import Texel, samplers_of
from ..snapshot import Reshaping
from ..tolerances import TOLERABLE_SHARE, UNNOTICED_SHARE
from .probe import Probe, probe_of, wrong_shares
from .surfaces import Patch, Surface

# The first canvas that holds the pattern is used. 2000 leaves a 2048 page room for padding.
_SIDES_PX = (250, 500, 1000, 2000)


class Canvas(NamedTuple):
    width: int
    height: int
    matrix: Affine  # From the UVs that the faces will have to the canvas's unit square.
    own_uvs: Floats | None  # (2, corners), if the faces get a new unwrap.
    density: float  # Texels per meter.


@dataclass(eq=False)
class BakePass:
    """One RGB image of a bake: a color, a vector, a normal, or up to three values."""

    keys: list[InputKey]
    values: list[Value]
    errors: Floats | None = None  # Once it is probed: for each canvas, the share that would be visibly wrong.
    pixels: Pixels | None = None

    def accept(self, result: Pixels) -> None:
        """`result` is RGBA, clear where no face lies."""
        bleed(result, result[..., 3] > 0)
        self.pixels = np.nan_to_num(result[..., :3]).clip(-6e4, 6e4).astype(np.float16)


def patch_triangles(patch: Patch) -> Ints:
    """The patch's triangles, as indices into its own corners."""
    place = np.full(patch.mesh.starts[-1], -1)
    place[patch.selection.corners] = np.arange(patch.selection.starts[-1])
    triangles = place[patch.mesh.geometry.triangles()]
    return triangles[triangles[:, 0] >= 0]


class Bake:
    """The inputs of one surface that only Cycles can work out."""

    def __init__(self, surface: Surface, density: float, is_forced: bool) -> None:
        self.surface, self._density, self._is_forced = surface, density, is_forced
        split = surface.split
        keys = sorted(split.unbaked)
        values = [split.wiring[key] for key in keys]
        needs = Needs.NOTHING
        for value in values:
            needs |= split.dependence.needs(value)
        layers = split.dependence.layers(*values)
        self.layer = next(iter(layers)) if len(layers) == 1 else RENDER_LAYER
        # What follows from UVs alone is baked on a square, so overlapping UVs and modifiers do not matter.
        self.is_flat = needs <= Needs.UVS and len(layers) <= 1
        self.needs = needs
        self._read_faces()
        self._unwrap = None
        if not self.is_flat:
            self._check_meshes(needs)
            if not self._uvs_can_hold_it():
                self.layer, self._unwrap = (
                    RENDER_LAYER,
                    Unwrap(self._positions, self._verts, self.starts, self.triangles),
                )
                keys += [
                    k for k, terms in split.inputs.items() if any(s.layer == self.layer for s in samplers_of(terms))
                ]
        self.passes = _passes(keys, split)
        self.error: float | None = None  # Known once every pass has been probed.
        self.canvas = self._canvas(_SIDES_PX[0])

    @property
    def is_done(self) -> bool:
        return all(bake_pass.pixels is not None for bake_pass in self.passes)

    @property
    def is_too_coarse(self) -> bool:
        """Only where it had to be baked at any cost."""
        return not self._density and (self.error or 0) > TOLERABLE_SHARE

    @property
    def node_name(self) -> str:
        """A node that makes the bake necessary."""
        links = list(upstream(value for bake_pass in self.passes for value in bake_pass.values))
        return next((link for link in links if link.node.kind not in (*NODE_TERMS, "TexImage")), links[0]).node.name

    def _read_faces(self) -> None:
        patches = self.surface.patches
        verts = [patch.mesh.geometry.corner_verts()[patch.selection.corners] for patch in patches]
        self._positions = np.vstack([patch.mesh.geometry.positions()[own] for patch, own in zip(patches, verts)])
        offsets = starts_of(np.array([own.max() + 1 for own in verts]))
        self._verts = np.concatenate([own + offset for own, offset in zip(verts, offsets)])
        self.starts = starts_of(np.concatenate([np.diff(patch.selection.starts) for patch in patches]))
        self.patch_starts = starts_of(np.array([len(own) for own in verts]))
        self.triangles = np.vstack([patch_triangles(p) + start for p, start in zip(patches, self.patch_starts)])
        self.uvs = np.hstack([patch.uvs(self.layer) for patch in patches]).astype(np.float64)
        self._areas = np.linalg.norm(area_vectors(self._positions, self.starts), axis=1)

    def _check_meshes(self, needs: Needs) -> None:
        allowed = Reshaping.NONE if needs & Needs.POSITION else Reshaping.DEFORMED
        node = next(iter(upstream(self.surface.split.wiring[key] for key in sorted(self.surface.split.unbaked)))).node
        for mesh, _ in () if self._is_forced else self.surface.patches:
            if mesh.reshaping > allowed:
                raise CannotMergeError(
                    f'Node "{node.name}" depends on the shape of "{mesh.name}", which modifiers or shape keys change',
                    "Apply them, or drive the pattern by UVs",
                )
            if needs & Needs.SLOPE and mesh.geometry.has_varied_scale():
                raise CannotMergeError(
                    f'Node "{node.name}" makes bumps that depend on the uneven scale of "{mesh.name}"',
                    "Apply the scale",
                )

    def _uvs_can_hold_it(self) -> bool:
        uv_areas, extent = flat_areas(self.uvs, self.starts), np.ptp(self.uvs, axis=1).prod()
        if uv_areas.sum() <= 0.1 * extent or not extent:  # Nine tenths of the canvas would be wasted.
            return False
        # A quarter of the mean sharpness shows as a blur, unless it is on only a speck of the surface.
        is_starved = uv_areas * self._areas.sum() < self._areas * uv_areas.sum() / 16
        is_even = self._areas[is_starved].sum() < 0.005 * self._areas.sum()
        return bool(is_even and not len(overlapping_triangles(self.uvs, self.triangles)))

    def _canvas(self, side: int) -> Canvas:
        if self._unwrap:
            density = self._density or self._unwrap.density_for(side)
            uvs, size = self._unwrap.laid_out(density)
            return Canvas(*size, IDENTITY, uvs, density)
        low, high = self.uvs.min(axis=1), self.uvs.max(axis=1)
        uv_per_meter = math.sqrt(flat_areas(self.uvs, self.starts).sum() / max(self._areas.sum(), 1e-20))
        # A power of two times the images' own resolution, so that their texels stay on the grid.
        image_size = self._image_size()
        base = np.array(image_size or (256, 256), float)
        covered = np.maximum((high - low) * base, 1)
        # The 3% lets a side of 250 mean 256. A strip may be no longer than a usual page.
        fitting = min(1.03 * side / math.sqrt(covered.prod()), 4096 / covered.max())
        if self._density and uv_per_meter:
            fitting = 1.999 * self._density / uv_per_meter / math.sqrt(base.prod())
        # Images keep their own resolution up to the texels of a usual page, in a strip of up to twice its side.
        elif image_size and covered.max() <= 8192 and covered.prod() <= 4100**2:
            fitting = max(fitting, 1) if side > _SIDES_PX[0] else 1
        scale = base * 2.0 ** math.floor(math.log2(fitting))
        first = np.floor(low * scale + 0.01)  # A hundredth of a texel is rounding in the UVs.
        size = np.maximum(np.ceil(high * scale - 0.01) - first, 1)
        if size.max() > MAX_PAGE_SIDE:
            raise CannotMergeError(f"Baking it needs more than {MAX_PAGE_SIDE} pixels a side", "Lower bake_density")
        (a, e), (c, f) = (scale / size).tolist(), (-first / size).tolist()
        return Canvas(int(size[0]), int(size[1]), (a, 0, c, 0, e, f), None, math.sqrt(scale.prod()) * uv_per_meter)

    def _image_size(self) -> tuple[int, int] | None:
        nodes = (link.node for link in upstream(self.surface.split.wiring.values()) if link.node.kind == "TexImage")
        pictures = [node.props["image"].picture(True) for node in nodes if not node.props["image"].is_tiled]
        return max(((picture.width, picture.height) for picture in pictures), key=math.prod, default=None)

    def canvas_uvs(self, canvas: Canvas) -> Floats:
        return transformed(canvas.matrix, self.uvs) if canvas.own_uvs is None else canvas.own_uvs

    def probe(self) -> Probe:
        canvases = map(self._canvas, _SIDES_PX)
        points = [self.canvas_uvs(canvas) * [[canvas.width], [canvas.height]] for canvas in canvases]
        return probe_of(points, self.triangles, self._positions)

    def passes_to_probe(self) -> list[BakePass]:
        """Normals come first. They are the likeliest to be too fine, and then the rest need not be tried."""
        waiting = [bake_pass for bake_pass in self.passes if bake_pass.errors is None]
        return [bake_pass for bake_pass in waiting if bake_pass.keys[0].role == NORMAL] or waiting

    def note_probes(self, results: Mapping[BakePass, Pixels]) -> None:
        """Once every pass has its result, the canvas is chosen."""
        is_exact = self._holds_images_only()
        for bake_pass, result in results.items():
            bake_pass.errors = wrong_shares(result, bake_pass.keys[0].role == COLOR) * (not is_exact)
        errors = np.max([bake_pass.errors for bake_pass in self.passes if bake_pass.errors is not None], axis=0)
        level = next(iter(np.flatnonzero(errors <= UNNOTICED_SHARE)), -1)
        if errors[level] > TOLERABLE_SHARE and not (self._density or self._is_forced):
            raise CannotMergeError(
                f'The pattern of node "{self.node_name}" is too fine to bake: at '
                f"{self._canvas(_SIDES_PX[-1]).density:.0f} texels per meter, {errors[level]:.0%} or more of the "
                "surface would look different",
                "Set bake_density to choose a resolution yourself",
            )
        if not self.passes_to_probe():
            self.canvas, self.error = self._canvas(_SIDES_PX[level]), float(errors[level])

    def _holds_images_only(self) -> bool:
        """Large images that are read straight through their UVs are exact on a canvas of their own size."""
        dependence = self.surface.split.dependence
        readers = (
            link.node
            for link in upstream(value for bake_pass in self.passes for value in bake_pass.values)
            if any(
                isinstance(source, Link) and dependence.uv_name(source) is not None
                for source in link.node.inputs.values()
            )
        )
        is_direct = all(node.kind == "TexImage" and node.props["interpolation"] == "Linear" for node in readers)
        # A smaller image has texels so large that filtering after the nodes, and not before, would show.
        return self.is_flat and is_direct and min(self._image_size() or (0,)) >= 256

    def split(self) -> SplitMaterial:
        """The surface's material with the bake as its images. Until it is done, they are plain white."""
        split, (width, height, matrix, *_) = self.surface.split, self.canvas
        inputs = dict(split.inputs)
        for bake_pass in self.passes:
            pixels = (
                np.broadcast_to(np.float16(1), (height, width, 3)) if bake_pass.pixels is None else bake_pass.pixels
            )
            name = f"{self.surface.material.name} (baked)"
            picture = Picture(name, width, height, pixels.view, is_float=True, is_baked=True)
            sampler = Sampler(picture, self.layer, matrix, ("EXTEND", "EXTEND"))
            texels = tuple(Texel(sampler, channel) for channel in range(3))
            for place, (key, value) in enumerate(zip(bake_pass.keys, bake_pass.values)):
                inputs[key] = limited(texels[place : place + 1] if _is_single(key, value) else texels, key.role)
        return replace(split, inputs=inputs, unbaked=frozenset())


def _is_single(key: InputKey, value: Value) -> bool:
    return isinstance(value, Link) and type_of(value) == "VALUE" and key.role != NORMAL


def _passes(keys: list[InputKey], split: SplitMaterial) -> list[BakePass]:
    singles = [key for key in keys if _is_single(key, split.wiring[key])]
    groups = [[key] for key in keys if key not in singles] + [singles[i : i + 3] for i in range(0, len(singles), 3)]
    return [BakePass(group, [split.wiring[key] for key in group]) for group in groups]
