"""Materials and meshes as plain data, for tests that need no Blender."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from atlas_addon.core.atlas.plan import plan_atlas
from atlas_addon.core.cost import ImageCost
from atlas_addon.core.geometry.faces import Selection
from atlas_addon.core.images.pictures import Picture, Sampler
from atlas_addon.core.materials.preparing import Request
from atlas_addon.core.materials.surfaces import Patch, SurfaceFinder
from atlas_addon.core.passes import Treatment, Use, until_accepted
from atlas_addon.core.settings import MergeSettings
from atlas_addon.core.shading.graph import Graph, Link, Node, upstream
from atlas_addon.core.shading.grids import TexelGrid
from atlas_addon.core.shading.terms import Texel
from atlas_addon.core.shading.twins import Twins
from atlas_addon.core.snapshot import Material, Mesh, SceneSnapshot
from atlas_addon.core.target import Target
from atlas_addon.jobs.progress import run

SETTINGS = {
    "use_backface_culling": False,
    "use_backface_culling_shadow": False,
    "surface_render_method": "DITHERED",
    "use_transparent_shadow": True,
}
UV = Link(Node("TexCoord", {}, {}), "UV", "VECTOR")


def noise(width, height=None, seed=0, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (height or width, width, channels), np.uint8)


def picture(pixels):
    return Picture(f"source {id(pixels)}", *pixels.shape[1::-1], lambda: pixels, is_float=pixels.dtype.kind == "f")


def texel(values, **sampling):
    """The term that reads a gray image."""
    return Texel(Sampler(picture(np.atleast_3d(values)), "", **sampling), 0)


def tile(side, periods=(1, 1)):
    return TexelGrid(side, side, periods, (False, False), is_crisp=False)


def texture(pixels, vector=UV, is_udim=False):
    source = picture(pixels)
    image = SimpleNamespace(is_tiled=is_udim, has_plain_color_space=True, file="", picture=lambda *_: source)
    props = {"image": image, "projection": "FLAT", "extension": "REPEAT", "interpolation": "Linear"}
    return Link(Node("TexImage", props, {"Vector": vector}), "Color", "RGBA")


def shader(kind="BsdfDiffuse", **inputs):
    return Link(Node(kind, {}, inputs), "BSDF", "SHADER")


def material(name="Material", **inputs):
    graph = Graph(Node("OutputMaterial", {}, {"Surface": shader(**inputs)}), SETTINGS)
    nodes = (link.node for link in upstream(inputs.values()) if link.node.kind == "TexImage")
    images = [ImageCost.of(node.props["image"].picture()) for node in nodes]
    return Material(name, None, graph, None, None, lambda: images)


def corners(*boxes):
    """(2, corners) points of a quad for each (left, bottom, right, top)."""
    return np.array([point for a, b, c, d in boxes for point in ((a, b), (c, b), (c, d), (a, d))], float).T


def quad_starts(count):
    return np.arange(count + 1) * 4


def quads(slot, *boxes, sides=None, **fields):
    """Loose squares in a row, one for each UV box. Their sides are a meter unless they are given."""
    boxes = boxes or [(0, 0, 1, 1)]
    count, uvs = len(boxes), corners(*boxes).T.copy()
    flat = corners(*[(2 * n, 0, 2 * n + side, side) for n, side in enumerate(sides or [1] * count)])
    geometry = SimpleNamespace(
        uvs=lambda _: uvs,
        corner_verts=lambda: np.arange(4 * count),
        positions=lambda: np.column_stack([*flat, np.zeros(4 * count)]),
        diagonals=lambda: np.array([[(*flat.min(axis=1), 0), (*flat.max(axis=1), 0)]]),
        triangles=lambda: (np.arange(count)[:, None] * 4 + (0, 1, 2, 0, 2, 3)).reshape(-1, 3),
    )
    return Mesh(slot.name, None, geometry, quad_starts(count), None, [slot], "UVMap", frozenset({"UVMap"}), **fields)


def finder_of(mesh):
    finder = SurfaceFinder(Use(mesh.slots[0], Treatment.MERGED), "ALL", Twins())
    finder.add(mesh.slots[0].graph, [Patch(mesh, Selection.whole(mesh.starts))])
    return finder


def plan_of(*meshes, target=None, **settings):
    """These settings ask for an atlas, whatever that costs."""
    return weighed_plan_of(*meshes, target=target, **{"padding": 4, "atlas_per": "COLLECTION"} | settings)


def weighed_plan_of(*meshes, target=None, **settings):
    request = Request(SceneSnapshot("Model", list(meshes)), MergeSettings(**settings), target or Target())
    return run(until_accepted(partial(plan_atlas, request)))
