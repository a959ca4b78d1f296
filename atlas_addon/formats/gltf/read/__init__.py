"""From a glTF file to a snapshot."""
