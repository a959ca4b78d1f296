"""Which meshes may become one."""
