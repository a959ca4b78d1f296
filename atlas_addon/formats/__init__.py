"""Files that Atlas reads and writes. Nothing here imports bpy."""
