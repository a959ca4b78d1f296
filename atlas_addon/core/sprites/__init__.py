"""Sprite sheets: cut sprites out, lay them on pages and say where each one is."""
