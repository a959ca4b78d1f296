"""Take out of a document what nothing uses any more, and renumber the rest in its order."""

from collections import defaultdict
from collections.abc import Collection
from io import BytesIO

import numpy as np

from ...png import PngWriter
from ..accessors import byte_range
from ..document import Document, Item, Json
from ..mentions import mentions
from ..references import Reference, animation_pointers, move_pointer, references
from ..vrm0 import DEFAULT_PROPERTIES, material_properties

# These exist only for what refers to them. A material or a mesh may be there to be found by its name.
_SERVING = ("textures", "images", "samplers", "accessors", "bufferViews")


def prune(document: Document, replaced: Collection[Item]) -> None:
    """`replaced` are the materials and meshes that may go too.

    Whatever an unknown extension may point at stays at its index, and so does what a node points at.
    New items fill the gaps before those, and empty stand-ins the rest.
    """
    pinned = {item for mention in set(mentions(document.json)) for item in mention.items(document)}
    links, pointers = list(references(document)), list(animation_pointers(document))
    pinned |= {link.item for link in links if link.kind == "accessors" and link.place.startswith("nodes.")}
    pinned -= document.added
    used = _used(document, links, pinned | {item for _, item in pointers}, replaced)
    links = [link for link in links if link.owner is None or link.owner in used]
    _trim_views(document, links, pinned)
    moves: dict[Item, int] = {}
    for kind in ("meshes", "materials", *_SERVING):
        order = _order(document, kind, used, pinned)
        moves |= {(kind, old): new for new, old in enumerate(order)}
        _keep(document, kind, order, used)
    for link in links:
        link.holder[link.key] = moves.get(link.item, link.item[1])
    for holder, (kind, index) in pointers:
        move_pointer(holder, moves.get((kind, index), index))
    _fill_stand_ins(document, [(kind, new) for (kind, old), new in moves.items() if (kind, old) not in used])
    document.added.clear()
    document.new_views.clear()


def _used(document: Document, links: list[Reference], held: set[Item], replaced: Collection[Item]) -> set[Item]:
    owned: defaultdict[Item | None, list[Item]] = defaultdict(list)
    for link in links:
        owned[link.owner].append(link.item)
    kinds = [kind for kind, items in document.json.items() if isinstance(items, list) and kind not in _SERVING]
    roots = {(kind, index) for kind in kinds for index in range(len(document.json[kind]))}.difference(replaced)
    used = roots | held | set(owned[None])
    queue = list(used)
    for item in queue:
        queue += (new := set(owned[item]) - used)
        used |= new
    return used


def _order(document: Document, kind: str, used: set[Item], pinned: set[Item]) -> list[int]:
    """The old index of what each place gets. One that is not in use marks a stand-in."""
    last_pinned = max((index for own, index in pinned if own == kind), default=-1)
    kept = [index for index in range(len(document.all(kind))) if (kind, index) in used or index < last_pinned]
    gaps = (index for index in kept if (kind, index) not in used)
    fillers = dict(zip(gaps, (index for index in kept if (kind, index) in document.added)))
    moved = set(fillers.values())
    return [fillers.get(index, index) for index in kept if index not in moved]


def _keep(document: Document, kind: str, order: list[int], used: set[Item]) -> None:
    if kind == "bufferViews":
        document.views = [document.views[i] if (kind, i) in used else bytes(4) for i in order]
    if kind == "materials" and (properties := material_properties(document)):
        properties[:] = [properties[i] if (kind, i) in used else DEFAULT_PROPERTIES for i in order]
    items = document.all(kind)
    if order:
        document.json[kind] = [items[i] if (kind, i) in used else {} for i in order]
    else:
        document.json.pop(kind, None)


def _fill_stand_ins(document: Document, stand_ins: list[Item]) -> None:
    """Each gets the least that is valid."""
    for kind, index in stand_ins:
        least: Json = {}
        if kind == "accessors":
            least = {"componentType": 5126, "count": 1, "type": "SCALAR"}
        elif kind == "images":
            PngWriter(file := BytesIO(), 1).add(np.zeros((1, 1, 3), np.uint8))
            least = {"bufferView": document.add_view(file.getvalue()), "mimeType": "image/png"}
        elif kind == "meshes":
            point = {"componentType": 5126, "count": 1, "type": "VEC3", "min": [0, 0, 0], "max": [0, 0, 0]}
            least = {"primitives": [{"attributes": {"POSITION": document.add("accessors", point)}, "mode": 0}]}
        document.json[kind][index] |= least


def _trim_views(document: Document, links: list[Reference], pinned: set[Item]) -> None:
    """Many exporters put the data of all meshes into one view, which the meshes that stay would keep whole."""
    readers: defaultdict[Item, list[Reference]] = defaultdict(list)
    for link in links:
        if link.kind == "bufferViews" and link.item not in pinned:
            readers[link.item].append(link)
    for (_, view), own in readers.items():
        if any(link.place != "accessors.*.bufferView" for link in own):
            continue
        spans: list[list[int]] = []
        removed = 0
        for (start, end), accessor in sorted(
            ((byte_range(document, x.holder), x.holder) for x in own), key=lambda x: x[0]
        ):
            first, last = start - start % 4, spans[-1][1] if spans else 0  # Whole words go, so that all stays aligned.
            if first > last or not spans:
                removed += first - last
                spans.append([first, first])
            spans[-1][1] = max(spans[-1][1], end + -end % 4)
            if removed:
                accessor["byteOffset"] = start - removed
        data = document.views[view]
        parts = [data[first:last] for first, last in spans]
        document.views[view] = parts[0] if len(parts) == 1 else b"".join(parts)
