"""Faces and their UVs: islands, tiling, cuts and regions."""
