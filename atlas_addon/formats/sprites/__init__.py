"""The files around a sprite sheet: the sprites and their metadata going in, and each engine's format coming out."""
