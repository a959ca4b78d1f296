"""Atlas: merge materials into texture atlases. Importing this package does not import bpy."""


def register() -> None:
    from .ui import registration

    registration.register()


def unregister() -> None:
    from .ui import registration

    registration.unregister()
