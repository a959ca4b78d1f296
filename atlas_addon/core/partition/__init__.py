"""Which materials merge, and which stay on their own textures, by what each choice costs."""
