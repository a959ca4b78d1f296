"""Everything that reads or changes Blender data."""
