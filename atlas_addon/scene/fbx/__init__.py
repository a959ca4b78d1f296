"""FBX files, through the importer and exporter that Blender ships."""
