"""What counts as rounding in a mesh, and what as the user's work."""

import numpy as np
import pytest
import support as s

from atlas_addon.core.geometry.cutting import CutLines, cut_faces
from atlas_addon.scene.mesh.cuts import make_cuts, remove_cuts
from atlas_addon.scene.mesh.mesh_arrays import MeshGeometry, face_starts, read_attribute, write_attribute
from atlas_addon.scene.restore.old_uvs import read_old_uvs, store_old_uvs
from atlas_addon.scene.restore.take_back import share_again

pytestmark = pytest.mark.usefixtures("blank")


def cut_in_half(obj):
    mesh, geometry = obj.data, MeshGeometry(obj.data, [obj])
    across, each = geometry.uvs("")[:, 0] * 2.0, np.ones(len(mesh.polygons))
    lines = CutLines(across, each, each, each * 1e-4)
    make_cuts(
        mesh, cut_faces(face_starts(mesh), geometry.corner_verts(), len(mesh.vertices), geometry.triangles(), [lines])
    )
    return mesh


def square(x=0):
    points = [(x + u, v, 0) for u, v in s.box_uvs(0, 0, 1, 1)]
    return s.add_object("Square", points, [(0, 1, 2, 3)], s.box_uvs(0, 0, 1, 1), [])


@pytest.mark.parametrize(("x", "lift", "staying"), [(0, 1e-5, 0), (0, 1e-3, 1), (1000, 5e-4, 0), (1000, 2e-2, 1)])
def test_a_cut_face_rejoins_unless_a_new_vertex_moved_by_more_than_rounding(x, lift, staying):
    mesh = cut_in_half(square(x))
    mesh.vertices[-1].co.z += lift
    assert remove_cuts(mesh) == staying


@pytest.mark.parametrize(("steps", "staying"), [(1, 0), (2, 1)])
def test_a_cut_face_rejoins_unless_its_byte_colors_changed_by_more_than_a_step(steps, staying):
    obj = square()
    write_attribute(obj.data, "Paint", np.ones((4, 4)), "BYTE_COLOR", "POINT")
    mesh = cut_in_half(obj)
    mesh.attributes["Paint"].data[-1].color_srgb = (1 - steps / 255, 1, 1, 1)
    assert remove_cuts(mesh) == staying


@pytest.mark.parametrize(("height", "expected"), [(0.009, False), (0.015, True)])
def test_cuts_add_custom_normals_only_where_the_shading_would_change(height, expected):
    obj = square()
    obj.data.vertices[2].co.z = height * 2**0.5
    assert cut_in_half(obj).has_custom_normals == expected


@pytest.mark.parametrize(("shift", "is_moved"), [(1e-6, False), (1e-4, True)])
def test_uvs_count_as_edited_once_they_move_by_part_of_a_texel(shift, is_moved):
    mesh = square().data
    uvs = read_attribute(mesh, "UVMap")
    store_old_uvs(mesh, 0, uvs, uvs)
    write_attribute(mesh, "UVMap", uvs + shift)
    assert read_old_uvs(mesh, 0, "UVMap").is_moved.any() == is_moved


@pytest.mark.parametrize(("lift", "is_shared"), [(1e-8, True), (2e-6, False)])
def test_a_mesh_is_shared_again_only_if_it_was_not_edited(lift, is_shared):
    obj, origin = square(), square().data
    obj.data.vertices[0].co.z = lift
    share_again([obj], origin)
    assert (obj.data == origin) == is_shared


@pytest.mark.parametrize(("height", "expected"), [(0.993, False), (0.985, True)])
def test_a_scale_that_is_nearly_even_counts_as_even(height, expected):
    obj = square()
    obj.matrix_world = np.diag([1, 1, height, 1]).tolist()
    assert MeshGeometry(obj.data, [obj]).has_varied_scale() == expected
