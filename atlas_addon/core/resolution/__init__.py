"""How many texels everything gets. Nothing outside this package makes a texture coarser or finer."""
