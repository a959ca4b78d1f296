"""Operators, panels and properties. They hand all work to the jobs."""
