"""The files of a texture array."""
