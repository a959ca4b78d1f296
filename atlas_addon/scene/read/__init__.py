"""From Blender's objects to a snapshot."""
