"""Read a glTF file for planning, and write the merge back into that same document."""
