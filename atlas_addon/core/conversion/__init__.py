"""What a model format can hold of a material, and how to bring one there."""
