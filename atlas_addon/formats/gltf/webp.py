"""EXT_texture_webp. Core glTF has only PNG and JPEG, so a texture names a WebP image inside this extension."""

from .document import Document

_EXTENSION = "EXT_texture_webp"
_LISTS = ("extensionsUsed", "extensionsRequired")


def requires_webp(document: Document) -> bool:
    return _EXTENSION in document.json.get("extensionsRequired", [])


def point_at_webp(document: Document, image: int) -> None:
    """The textures get no other image to fall back on, so readers have to know the extension."""
    for texture in document.all("textures"):
        if texture.get("source") == image:
            texture.setdefault("extensions", {})[_EXTENSION] = {"source": texture.pop("source")}
    for key in _LISTS:
        if _EXTENSION not in document.json.setdefault(key, []):
            document.json[key].append(_EXTENSION)


def drop_unused_webp(document: Document) -> None:
    """Once the last WebP texture is gone, no reader is to be turned away for it."""
    if any(_EXTENSION in texture.get("extensions", {}) for texture in document.all("textures")):
        return
    for key in _LISTS:
        if _EXTENSION in (names := document.json.get(key, [])):
            names.remove(_EXTENSION)
            if not names:
                del document.json[key]
