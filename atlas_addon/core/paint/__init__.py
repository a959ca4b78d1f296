"""Texels: sampling sources, resizing and filling pages."""
