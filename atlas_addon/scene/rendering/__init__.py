"""Render objects under fixed light, to compare how they look."""
