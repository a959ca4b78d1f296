"""What a material computes: its graph, and its split into a shell and inputs."""
