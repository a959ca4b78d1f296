"""Everything that reads or changes Blender data."""

import bpy  # noqa: F401  With the bpy wheel, bmesh and mathutils exist only once this has run.
