"""Failures that users are meant to read."""


class AtlasError(Exception):
    """Stops a job. The message names the thing and the remedy."""


class UsageError(AtlasError):
    """A setting or argument that is wrong whatever the model."""


class CannotMergeError(Exception):
    """Leaves one material or object as it is while the rest merge."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason}. {remedy}")
        self.reason, self.remedy = reason, remedy


class UnreadableImageError(CannotMergeError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f'The image "{path}" is missing, damaged or in a format that Blender cannot read',
            "Relink it, or save it again as PNG",
        )
        self.path = path
