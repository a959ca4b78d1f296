"""Whole tasks, each a short list of steps that yields its progress."""
