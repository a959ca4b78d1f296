"""Texture arrays: which slice holds what, at which size, and under which index."""
