"""Write a merged material: its group's traits as they were, and each input as a factor or from the atlas."""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ....core.atlas.placing import PageImage
from ....core.atlas.remapping import AtlasMaterial
from ....core.maps.channels import Feed, GroupMaps
from ....core.materials.groups import MergeGroup
from ....core.shading.split_material import ALPHA
from ..document import Document, Json
from ..read.materials import kept_trait
from ..read.textures import CLAMP, LINEAR, NEAREST, TRILINEAR
from ..slots import (
    CORE,
    EMISSION,
    EXTENSIONS,
    PBR,
    RGBA_FACTORS,
    SHADING_SHIFT,
    SLOTS,
    STRENGTH,
    UNLIT,
    VRM0,
    InputSlot,
)
from ..vrm0 import as_properties, material_properties


def texcoord_of(layer: str) -> int:
    return int(layer.removeprefix("TEXCOORD_") or 0)


class MaterialWriter:
    """The images that it adds have no data yet. `images` tells their indices."""

    def __init__(self, document: Document, maps: Mapping[MergeGroup, GroupMaps]) -> None:
        self._document, self._maps = document, maps
        self._textures: dict[tuple[PageImage, int], int] = {}
        self.images: dict[PageImage, int] = {}

    def add(self, material: AtlasMaterial, name: str) -> int:
        group = material.group
        homes = self._kept(group)
        for slot in SLOTS:
            may_be_added = slot.home in (CORE, PBR) or (EXTENSIONS[slot.home].is_neutral and UNLIT not in homes)
            if slot.key in group.defaults and (slot.home in homes or may_be_added):
                self._set_input(slot, material, homes)
        core, pbr = homes.pop(CORE, {}), homes.pop(PBR, {})
        if UNLIT in homes:  # For viewers that light it anyway.
            own = group.members[0].split.settings["material"].get(PBR, {})
            pbr = {key: own[key] for key in ("metallicFactor", "roughnessFactor") if key in own} | pbr
        vrm0 = homes.pop(VRM0, None)
        if properties := material_properties(self._document):
            properties.append(as_properties(name, vrm0))
        switches = {home: EXTENSIONS[home].switch for home in homes if EXTENSIONS[home].is_neutral}
        extensions = core.pop("extensions", {}) | {
            home: own for home, own in homes.items() if home not in switches or (own and switches[home] in ("", *own))
        }
        for extension in extensions:
            self._document.declare(extension)
        mode, cutoff = alpha_mode_of(group)
        written = {
            "name": name,
            PBR: pbr,
            **core,
            "alphaMode": None if mode == "OPAQUE" else mode,
            "alphaCutoff": cutoff,
        }
        written |= {"doubleSided": not group.traits["use_backface_culling"] or None, "extensions": extensions}
        return self._document.add(
            "materials", {key: value for key, value in written.items() if value not in ({}, None)}
        )

    def _kept(self, group: MergeGroup) -> dict[str, Json]:
        kept = ((home, group.traits[kept_trait(home)]) for home in (CORE, PBR, *EXTENSIONS))
        return {home: deepcopy(own.value) for home, own in kept if own and own.document in (None, self._document)}

    def _set_input(self, slot: InputSlot, material: AtlasMaterial, homes: dict[str, Json]) -> None:
        home = homes.setdefault(slot.home, {})
        values: Any = material.group.defaults[slot.key]
        if feed := self._maps[material.group].feeds.get(slot.key):
            _, _, scale, offset = feed.spec.channels[feed.first]
            home[slot.texture] = self._texture_info(material, feed)
            values = [scale] * feed.length
            if slot.key == SHADING_SHIFT:
                home[slot.texture]["scale"], values = scale, [offset]
        if slot.key == EMISSION and (peak := max(values)) > 1:
            homes.setdefault(STRENGTH, {})["emissiveStrength"] = peak
            values = [part / peak for part in values]
        if not slot.factor or all(part == slot.default for part in values):
            return
        if slot.factor in RGBA_FACTORS:
            first = slot.place.first
            home.setdefault(slot.factor, [1, 1, 1, 1])[first : first + len(values)] = values
        else:
            home[slot.factor] = list(values) if len(values) > 1 else values[0]

    def _texture_info(self, material: AtlasMaterial, feed: Feed) -> Json:
        document, group = self._document, material.group
        image = next(image for image in material.images if image.specs[group] is feed.spec)
        if image not in self.images:
            self.images[image] = document.add("images", {})
        filters = Counter(own for member in group.members for own in member.split.settings["min_filters"])
        sampler = {
            "magFilter": NEAREST if feed.spec.interpolation == "Closest" else LINEAR,
            "minFilter": filters.most_common(1)[0][0] if filters else TRILINEAR,
            "wrapS": CLAMP,
            "wrapT": CLAMP,
        }
        samplers = document.all("samplers")
        number = samplers.index(sampler) if sampler in samplers else document.add("samplers", sampler)
        if (image, number) not in self._textures:
            self._textures[image, number] = document.add("textures", {"sampler": number, "source": self.images[image]})
        texcoord = texcoord_of(group.layers[feed.spec.uv_set])
        return {"index": self._textures[image, number]} | ({"texCoord": texcoord} if texcoord else {})


def alpha_mode_of(group: MergeGroup) -> tuple[str, float | None]:
    """With its cutoff, if that has to be stated."""
    if group.traits["is_soft"]:
        return "BLEND", None
    # Planning has moved each cut-out's cutoff to one half, which is the default.
    is_masked = ALPHA in group.varying or group.defaults[ALPHA] != (1.0,)
    return group.traits["alpha_mode"] or ("MASK" if is_masked else "OPAQUE", None)
