"""Buffer views that are compressed with meshoptimizer, through the library that Blender ships from 5.2 on."""

from ctypes import CDLL, c_char_p, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from .document import Bytes, InvalidGltfError, Json

_DECODERS = {"ATTRIBUTES": "decodeVertexBuffer", "TRIANGLES": "decodeIndexBuffer", "INDICES": "decodeIndexSequence"}
_FILTERS = {"OCTAHEDRAL": "decodeFilterOct", "QUATERNION": "decodeFilterQuat", "EXPONENTIAL": "decodeFilterExp"}
_STRIDES = {"OCTAHEDRAL": (4, 8), "QUATERNION": (8,), "TRIANGLES": (2, 4), "INDICES": (2, 4)}
_ANY_STRIDE = range(4, 257, 4)


def decompressed(library_path: Path, extension: Json, data: Bytes) -> Bytes | None:
    """None for a filter that the library lacks."""
    count, stride, mode = extension["count"], extension["byteStride"], extension["mode"]
    if (kind := extension.get("filter", "NONE")) not in (*_FILTERS, "NONE"):
        return None
    damaged = InvalidGltfError("a compressed buffer view is damaged")
    # The library trusts these, and would write past the end of its output.
    if stride not in _STRIDES.get(kind, _STRIDES.get(mode, _ANY_STRIDE)) or (mode == "TRIANGLES" and count % 3):
        raise damaged
    library, values = CDLL(str(library_path)), np.empty(count * stride, np.uint8)
    output = c_void_p(values.ctypes.data), c_size_t(count), c_size_t(stride)
    if library[_DECODERS[mode]](*output, c_char_p(bytes(data)), c_size_t(len(data))):
        raise damaged
    if kind in _FILTERS:
        library[_FILTERS[kind]](*output)
    return values.data
