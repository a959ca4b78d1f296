"""The subcommands. Each imports its job only when it runs, so that help and usage errors need no Blender."""
