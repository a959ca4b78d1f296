"""Blender's images: sources, and the atlases that Atlas loads."""
