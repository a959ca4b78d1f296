"""Importing and exporting model files."""
