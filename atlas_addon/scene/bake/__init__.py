"""Baking with Cycles."""
