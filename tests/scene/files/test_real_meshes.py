import bpy
import pytest
import support as s

from atlas_addon.core.errors import AtlasError
from atlas_addon.scene.files.real_meshes import make_real

pytestmark = pytest.mark.usefixtures("blank")


def test_more_instances_than_an_exporter_can_take_are_refused_before_any_is_made():
    field, blade = s.place(bpy.data.objects.new("Field", bpy.data.meshes.new("Field"))), s.quad(s.plain())
    field.data.vertices.add(100_001)
    field.instance_type, blade.parent = "VERTS", field
    with pytest.raises(AtlasError, match="instances"):
        make_real([field, blade])
    assert len(bpy.data.objects) == 2
