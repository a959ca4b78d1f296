"""Split a glTF material into inputs, which texels can hold, and traits, which have to agree in a merged material."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ....core.errors import CannotMergeError
from ....core.images.pictures import Sampler
from ....core.maps.fixed_maps import fixed_shell
from ....core.paint.sampling import channel_of
from ....core.shading.dependence import Dependence, UvNames
from ....core.shading.lowering import FLAT_NORMAL
from ....core.shading.node_terms import normalized
from ....core.shading.roles import limited
from ....core.shading.split_material import ALPHA, COLOR, NORMAL, OCCLUSION, InputKey, SplitMaterial
from ....core.shading.terms import Terms, Texel, clamp, less, samplers_of
from .. import slots
from ..document import Document, InvalidGltfError, Json
from ..mentions import mentions
from ..slots import CORE, EMISSION, EXTENSIONS, MTOON, PBR, SLOTS, VRM0, InputSlot
from .textures import LINEAR, NEAREST, TRILINEAR, Textures, unknown_extension

_SHELL = fixed_shell(slot.place for slot in SLOTS)
_SLOTS_IN = {home: [slot for slot in SLOTS if slot.home == home] for home in (CORE, PBR, *EXTENSIONS)}
_HOME_WORDS = {CORE: "extras or unknown extensions", PBR: "extras"} | {n: e.words for n, e in EXTENSIONS.items()}
_READ_ELSEWHERE = (
    "name", PBR, "alphaMode", "alphaCutoff", "doubleSided", "emissiveStrength", "uvAnimationMaskTexture",
    "_UvAnimMaskTexture",
)  # fmt: skip
_MATCAPS = ("matcapTexture", "_SphereAdd")  # They follow the view, and not the UVs.
_UV_SPEEDS = (
    "uvAnimationScrollXSpeedFactor", "uvAnimationScrollYSpeedFactor", "uvAnimationRotationSpeedFactor",
    "_UvAnimScrollX", "_UvAnimScrollY", "_UvAnimRotation",
)  # fmt: skip
_STAND_IN_TEXELS = 16 * 16  # Avatar tools fill empty slots with a plain image of up to this size.


@dataclass(frozen=True)
class Kept:
    """JSON that goes into the merged material as it is."""

    text: str
    document: Document | None  # Set if it holds indices, which mean nothing in another.
    value: Json = field(compare=False)


class Usage(NamedTuple):
    """What is true of the primitives that have a material."""

    has_vertex_alpha: bool
    lacks_tangents: bool


def kept_trait(home: str) -> tuple[str, str]:
    return home, _HOME_WORDS[home]


class MaterialSplitter:
    """Without `textures`, the inputs are only the factors."""

    def __init__(self, document: Document, material: Json, textures: Textures | None, usage: Usage) -> None:
        self._document, self._material, self._textures, self._usage = document, material, textures, usage
        self._extensions: Json = material.get("extensions", {})
        self._homes = {CORE: material, PBR: material.get(PBR, {})} | {
            name: own for name, own in self._extensions.items() if name in EXTENSIONS and _is_switched_on(name, own)
        }
        self._is_toon = MTOON in self._homes or VRM0 in self._homes
        self._mode = material.get("alphaMode", "OPAQUE")
        self._min_filters: list[int] = []
        self.problem: CannotMergeError | None = None  # Why its look would change in an atlas.

    def split(self) -> SplitMaterial:
        inputs = {slot.key: self._terms(slot) for slot in SLOTS if self._shows(slot)}
        traits = self._traits(inputs)
        if self._mode == "MASK" and not traits["alpha_mode"]:
            inputs[ALPHA] = (1 - less(inputs[ALPHA][0], float(self._material.get("alphaCutoff", 0.5))),)
        self._check(inputs)
        settings = {
            "surface_render_method": "BLENDED" if self._mode == "BLEND" else "DITHERED",
            "use_transparent_shadow": True,
            "use_transparency_overlap": True,
            "min_filters": self._min_filters,
            "material": self._material,
        }
        layers = {sampler.layer for terms in inputs.values() for sampler in samplers_of(terms)}
        return SplitMaterial(_SHELL, inputs, traits, Dependence(UvNames()), settings, layers, dict.fromkeys(inputs))

    def _shows(self, slot: InputSlot) -> bool:
        """An input that cannot show is absent, and may take any value in a merged material."""
        if slot.key in (slots.BASE_COLOR, ALPHA):
            return True
        if self._is_toon:
            return slot.home in self._homes and slot.home in (MTOON, VRM0, CORE) and slot.key != OCCLUSION
        if slots.UNLIT in self._homes:
            return False
        if slot.home in self._homes:
            return True
        extension = EXTENSIONS[slot.home]
        return extension.is_neutral and extension.switch in ("", slot.factor) and slots.GLOSSINESS not in self._homes

    def _terms(self, slot: InputSlot) -> Terms:
        home = self._homes.get(slot.home, {})
        is_alpha = slot.channels == "a" and slot.factor in slots.RGBA_FACTORS
        if is_alpha and self._mode == "OPAQUE" and not home.get("_BlendMode"):
            return (1.0,)
        stored = np.atleast_1d(np.array(home.get(slot.factor, slot.default), float))
        factors = np.broadcast_to(stored[-1:] if is_alpha else stored[:3], len(slot.channels)).tolist()
        if slot.key == EMISSION:
            factors = [part * self._homes.get(slots.STRENGTH, {}).get("emissiveStrength", 1) for part in factors]
        if not all(map(math.isfinite, factors)):
            raise InvalidGltfError(f"a material's {slot.factor} is not a number")
        info = home.get(slot.texture, {})
        texels = self._texels(slot, info) if any(factors) or slot.key == slots.SHADING_SHIFT else slot.blank
        if slot.key == OCCLUSION:
            strength = float(info.get("strength", 1))
            return limited((texels[0] * strength + (1 - strength),), slot.key.role)
        if slot.key == slots.SHADING_SHIFT:
            return (texels[0] * float(info.get("scale", 1)) + factors[0],)
        if slot.key.role == NORMAL:
            return _steepened(texels, float(info.get("scale", 1)))
        return limited(tuple(texel * factor for texel, factor in zip(texels, factors)), slot.key.role)

    def _texels(self, slot: InputSlot, info: Json) -> Terms:
        if not (info and self._textures):
            return slot.blank
        sampler = self._textures.sampler(info, reads_srgb(slot))
        channels = ["rgba".index(letter) for letter in slot.channels]
        if channels == [3] and not sampler.picture.has_alpha:
            return (1.0,)
        if (plain := _stand_in_value(slot, sampler, channels)) is not None:
            return plain
        self._min_filters.append(self._textures.settings(info).get("minFilter", TRILINEAR))
        return tuple(clamp(Texel(sampler, channel)) for channel in channels)  # Blender reads 16 bits as floats.

    def _traits(self, inputs: dict[InputKey, Terms]) -> dict[Any, Any]:
        traits: dict[Any, Any] = {kept_trait(home): self._kept(home) for home in _HOME_WORDS}
        traits["use_backface_culling"] = not self._material.get("doubleSided")
        # Planning may change the alpha mode only where the base color's alpha is all that the mode acts on.
        has_vertex_alpha = self._usage.has_vertex_alpha and self._mode != "OPAQUE"
        is_stated = self._is_toon or slots.GLOSSINESS in self._homes or has_vertex_alpha
        cutoff = self._material.get("alphaCutoff", 0.5) if self._mode == "MASK" else None
        traits["alpha_mode"] = (self._mode, cutoff) if is_stated else None
        if self._usage.has_vertex_alpha or self._mode == "MASK":
            traits["ignoring_vertex_alpha"] = self._mode == "OPAQUE"
        if self._min_filters:
            traits["mipmaps"] = any(own not in (NEAREST, LINEAR) for own in self._min_filters)
        # A mesh with no tangents and no other normal map cannot have one in its clearcoat.
        traits["clearcoat_normal_map"] = bool(samplers_of(inputs.get(slots.COAT_NORMAL, ())))
        return traits

    def _kept(self, home: str) -> Kept | None:
        """What a part of the material holds besides its inputs."""
        if home not in self._homes:
            return None
        extension = EXTENSIONS.get(home)
        taken = {*_READ_ELSEWHERE, *(name for slot in _SLOTS_IN[home] for name in (slot.texture, slot.factor))}
        defaults = extension.defaults if extension else {}
        rest = {key: own for key, own in self._homes[home].items() if key not in taken and own != defaults.get(key)}
        if home == CORE:
            rest["extensions"] = {name: own for name, own in self._extensions.items() if name not in EXTENSIONS}
        rest = {key: value for key, value in rest.items() if value != {}}
        matcaps = rest.keys() & _MATCAPS
        for name in matcaps:
            textures = self._document.all("textures")
            rest[name] = {"index": textures.index(textures[rest[name]["index"]])}
        if unread := [key for key, value in rest.items() if key not in (*matcaps, "extras") and _is_texture(value)]:
            self.problem = unknown_extension(f"It has the texture {unread[0]}")
        if not rest and (not extension or extension.is_neutral):
            return None
        # 1 and 1.0 are the same value.
        text = json.dumps(json.loads(json.dumps(rest), parse_int=float), sort_keys=True)
        return Kept(text, self._document if matcaps or any(mentions(rest)) else None, rest)

    def _check(self, inputs: dict[InputKey, Terms]) -> None:
        for mention in mentions(self._material):
            if mention.speaks_of("textures", "uvs"):
                self.problem = unknown_extension(f"It has a texture in {mention.source}")
        if any(self._homes.get(home, {}).get(speed) for home in (MTOON, VRM0) for speed in _UV_SPEEDS):
            self.problem = CannotMergeError("Its MToon UV animation moves its textures", "Set the speeds to 0")
        if not self._usage.lacks_tangents:
            return
        normals = (own.matrix for key, terms in inputs.items() if key.role == NORMAL for own in samplers_of(terms))
        remedy = "Export the model with tangents"
        if slots.ANISOTROPY in self._homes:
            self.problem = CannotMergeError("Its anisotropy follows the UVs, which an atlas changes", remedy)
        elif any(b or d or a < 0 or e < 0 for a, b, _, d, e, _ in normals):
            fault = "Its normal map is turned or mirrored, and viewers differ in the tangents that they derive for that"
            self.problem = CannotMergeError(fault, remedy)


def reads_srgb(slot: InputSlot) -> bool:
    """An alpha channel is read from the same picture as the colors that it may come with."""
    return slot.key.role == COLOR or slot.channels == "a"


def _is_switched_on(name: str, extension: Json) -> bool:
    switch = EXTENSIONS[name].switch
    return not switch or bool(np.any(extension.get(switch, 0)))


def _is_texture(value: Any) -> bool:
    return isinstance(value, dict) and "index" in value


def _stand_in_value(slot: InputSlot, sampler: Sampler, channels: list[int]) -> Terms | None:
    """The value of a tiny image that does nothing, or that is black. It would cost a map of the whole page."""
    picture = sampler.picture
    if picture.width * picture.height > _STAND_IN_TEXELS or picture.is_float:
        return None
    values = np.dstack([channel_of(picture.load(), channel) for channel in channels]) / 255
    # Half a step, since no byte is exactly one half.
    if np.abs(values - slot.blank).max() < 0.6 / 255:
        return slot.blank
    return (0.0,) * len(channels) if slot.factor and not values.any() else None


def _steepened(colors: Terms, scale: float) -> Terms:
    if scale in (0, 1) or not samplers_of(colors):
        return colors if scale else FLAT_NORMAL
    x, y, z = (part * 2.0 - 1.0 for part in colors)
    return tuple(part * 0.5 + 0.5 for part in normalized((x * scale, y * scale, z)))
