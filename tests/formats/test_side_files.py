import json

import pytest

from atlas_addon.formats.side_files import side_files_of


def named_by(model):
    return {path.relative_to(model.parent).as_posix() for path in side_files_of(model)}


def test_an_obj_from_windows_names_its_libraries_and_their_images(tmp_path):
    (tmp_path / "a.obj").write_bytes(b"\xef\xbb\xbfmtllib old town.mtl\r\nv 0 0 0\r\n")
    (tmp_path / "old town.mtl").write_bytes(b"map_Kd maps\\2 walls.png\r\n\tmap_Bump -bm 1.0 -s 2 2 1 1.png\r\n")
    assert named_by(tmp_path / "a.obj") == {"a.mtl", "old town.mtl", "maps/2 walls.png", "1.png"}


def test_a_gltf_names_only_what_lies_outside_it(tmp_path):
    document = {
        "buffers": [{"uri": "old%20town.bin"}],
        "images": [{"uri": "data:image/png;base64,"}, {"bufferView": 0}],
    }
    (tmp_path / "a.gltf").write_text(json.dumps(document), "utf-8-sig")
    assert named_by(tmp_path / "a.gltf") == {"old town.bin"}


@pytest.mark.parametrize("text", ["", "[]", '{"images": [{"uri": 3}]}'])
def test_a_damaged_gltf_names_nothing(tmp_path, text):
    (tmp_path / "a.gltf").write_text(text)
    assert named_by(tmp_path / "a.gltf") == set()
