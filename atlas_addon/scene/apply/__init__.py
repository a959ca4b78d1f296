"""Carrying a plan out in the scene."""
