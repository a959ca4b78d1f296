"""Make one document of several."""

import json
from itertools import chain
from urllib.parse import quote

from ..document import Document, Json
from ..mentions import mentions
from ..nodes import parents_of
from ..references import KINDS, animation_pointers, move_pointer, references

_LIGHTS = "KHR_lights_punctual"
_COMBINED = (*KINDS, "animations")


def obstacle_to_combining(documents: list[Document]) -> str:
    """Data that is about a whole model, or whose indices cannot be followed. Empty if there is none."""
    for document in documents:
        names = [own.source for own in mentions(document.json)]
        names += document.json.get("extensions", {}).keys() - {_LIGHTS}
        names += [name for name in document.json.get("extensionsUsed", []) if name.startswith("VRMC_node")]
        if '"pointer": "/extensions/' in json.dumps(document.all("animations")):
            names.append("KHR_animation_pointer")
        if names:
            return f'the {min(names)} of "{document.path.name}"'
    return ""


def combined_document(documents: list[Document]) -> Document:
    """The first takes in the others. Their main scenes become one, and every copyright line is kept."""
    whole, scene = documents[0], _main_scene(documents[0])
    for document in documents[1:]:
        _shift_indices(document, whole)
        for image in document.all("images"):
            if file := "uri" in image and document.file_at(image["uri"]):
                image["uri"] = quote(file.as_posix())
        main = _main_scene(document)
        scene["nodes"] = [*scene.get("nodes", []), *main.get("nodes", [])]
        for holder, other in ((scene, main), (whole.json, document.json)):
            if isinstance(holder.get("extras", {}), dict) and isinstance(other.get("extras"), dict):
                holder["extras"] = other["extras"] | holder.get("extras", {})
        whole.json["scenes"] += [own for own in document.all("scenes") if own is not main]
        whole.decoded |= {index + len(whole.all("accessors")): values for index, values in document.decoded.items()}
        whole.views += document.views
        whole.files |= document.files
        whole.notes += document.notes
        for kind in (kind for kind in _COMBINED if document.all(kind)):
            whole.json.setdefault(kind, []).extend(document.all(kind))
        if lights := _lights(document):
            whole.json.setdefault("extensions", {}).setdefault(_LIGHTS, {}).setdefault("lights", []).extend(lights)
    for key in ("extensionsUsed", "extensionsRequired"):
        if names := list(dict.fromkeys(chain.from_iterable(own.json.get(key, []) for own in documents))):
            whole.json[key] = names
    if lines := dict.fromkeys(filter(None, (own.json["asset"].get("copyright") for own in documents))):
        whole.json["asset"]["copyright"] = "; ".join(lines)
    return whole


def _main_scene(document: Document) -> Json:
    if not document.all("scenes"):
        roots = set(range(len(document.all("nodes")))) - parents_of(document).keys()
        document.add("scenes", {"nodes": sorted(roots)})
    return document.all("scenes")[document.json.get("scene", 0)]


def _lights(document: Document) -> list[Json]:
    lights: list[Json] = document.json.get("extensions", {}).get(_LIGHTS, {}).get("lights", [])
    return lights


def _shift_indices(document: Document, whole: Document) -> None:
    for link in list(references(document)):
        link.holder[link.key] += len(whole.all(link.kind))
    for holder, (kind, index) in animation_pointers(document):
        move_pointer(holder, index + len(whole.all(kind)))
    for node in document.all("nodes"):
        if light := node.get("extensions", {}).get(_LIGHTS):
            light["light"] += len(_lights(whole))
