"""Everything that reads or changes Blender data."""

from ..core.interrupts import interruptible

with interruptible(at_once=False):  # A Blender that has started only in part crashes.
    import bpy  # noqa: F401  With the bpy wheel, bmesh and mathutils exist only once this has run.
