import os
import sys
import tempfile

# Keeps the tests away from the user's own preferences, presets and extensions.
_resources = tempfile.TemporaryDirectory(prefix="atlas-tests-")
os.environ["BLENDER_USER_RESOURCES"] = _resources.name
# EEVEE is slow without a graphics card. The tests that need it ask for it.
os.environ["ATLAS_RENDERER"] = "cycles"

import pytest  # noqa: E402

pytest.register_assert_rewrite("formats.gltf.viewing")


@pytest.fixture(scope="session")
def addon():
    import atlas_addon

    atlas_addon.register()
    yield atlas_addon
    atlas_addon.unregister()


@pytest.fixture
def blank(addon, tmp_path, monkeypatch):
    """An empty, unsaved file, with the test's own folder as the working directory."""
    from atlas_addon.scene.files.models import start_empty

    start_empty()
    monkeypatch.chdir(tmp_path)


def pytest_sessionfinish(session, exitstatus):
    if "bpy" in sys.modules:
        from atlas_addon.scene.compat import exit_if_teardown_would_crash

        session.config.add_cleanup(lambda: exit_if_teardown_would_crash(int(exitstatus)))
