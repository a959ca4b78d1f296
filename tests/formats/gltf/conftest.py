import pytest

pytest.register_assert_rewrite("formats.gltf.viewing")
