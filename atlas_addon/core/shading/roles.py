"""Which sockets can be inputs, and how each is stored."""

from functools import lru_cache
from typing import Any

from .graph import Constant, type_of
from .lowering import FLAT_NORMAL
from .shaders import NORMAL_SOCKETS
from .split_material import COLOR, DATA, EXPORT_ONLY, FACTOR, NORMAL, NUMBER, OCCLUSION, InputKey
from .terms import Terms, bounds, clamp, maximum

_FACTOR_SOCKETS = frozenset(
    {"Fac", "Metallic", "Roughness", "Diffuse Roughness", "Coat Roughness", "Sheen Roughness", "Anisotropic"}
    | {"Subsurface Weight", "Transmission Weight"}
)
# Constants on live nodes that may differ between materials, because storing them in 8 bits does not show.
_FORGIVING = {
    "Mix": ("A_Color", "B_Color"),
    "MixRGB": ("Color1", "Color2"),
    "Fresnel": ("IOR",),
    "LayerWeight": ("Blend",),
}


@lru_cache(maxsize=256)  # Most materials differ only in their images.
def split_constants(
    index: int, kind: str, sockets: tuple[tuple[str, Any], ...], is_shader: bool, is_pinned: bool
) -> tuple[dict[InputKey, Terms], list[tuple[str, Constant]]]:
    """A node's unlinked sockets as inputs, and those that belong to the shell."""
    inputs, kept = {}, []
    for socket, value in sockets:
        is_free = type(value) in (float, tuple) and (is_shader or socket in _FORGIVING.get(kind, ()))
        if value is None:
            if socket in NORMAL_SOCKETS and not is_pinned:
                inputs[InputKey(index, socket, NORMAL)] = FLAT_NORMAL
        elif is_pinned or not is_free or socket in (*NORMAL_SOCKETS, "Tangent", "Displacement"):
            kept.append((socket, value))
        else:
            key = InputKey(index, socket, role_of(kind, socket, type_of(value), is_shader))
            inputs[key] = limited(value[:3] if isinstance(value, tuple) else (value,), key.role)
    return inputs, kept


def limited(terms: Terms, role: str) -> Terms:
    """Apply the limits that shaders apply themselves, so that unusable values take no range."""
    if all(0 <= low <= high <= 1 for low, high in map(bounds, terms)):
        return terms
    if role == FACTOR:
        return (clamp(terms[0]),)
    return tuple(maximum(term, 0.0) for term in terms) if role == COLOR else terms


def export_key(socket: str) -> InputKey:
    return OCCLUSION if socket == OCCLUSION.socket else InputKey(EXPORT_ONLY, socket, NUMBER)


def role_of(kind: str, socket: str, value_type: str, is_shader: bool) -> str:
    if not is_shader and socket not in _FORGIVING.get(kind, ()):
        return DATA
    if value_type == "VALUE":
        return FACTOR if socket in _FACTOR_SOCKETS else NUMBER
    return COLOR if value_type == "RGBA" else DATA
