"""Draco meshes, through the library that Blender ships for its own importer and exporter."""

from contextlib import ExitStack
from ctypes import CDLL, c_bool, c_char_p, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import AtlasError
from .accessors import COMPONENT_TYPES, COMPONENTS, Column, described, index_type
from .document import Document, InvalidGltfError, Json

DRACO = "KHR_draco_mesh_compression"
# Bits for positions, normals, UVs and colors. They are finer than exporters' usual ones, because these values were
# rounded once already and an atlas has more texels.
# A merged primitive can span a whole level: over 30 m, 16 bits visibly move a thin chain.
_QUANTIZATION = (20, 12, 16, 12)
# All other attributes of floats share one number of bits. A tangent is then right to a tenth of a degree.
_TANGENT_BITS, _WEIGHT_BITS = 10, 16
_COMPRESSION_LEVEL = 7  # Draco's own default.
# Each function's result, and its arguments after the coder.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "decoderRelease": (None,),
    "decoderDecode": (c_bool, c_char_p, c_size_t),
    "decoderGetVertexCount": (c_uint32,),
    "decoderReadAttribute": (c_bool, c_uint32, c_size_t, c_char_p),
    "decoderGetAttributeByteLength": (c_size_t, c_uint32),
    "decoderCopyAttribute": (None, c_uint32, c_void_p),
    "decoderReadIndices": (c_bool, c_size_t),
    "decoderGetIndicesByteLength": (c_size_t,),
    "decoderCopyIndices": (None, c_void_p),
    "encoderRelease": (None,),
    "encoderSetCompressionLevel": (None, c_uint32),
    "encoderSetQuantizationBits": (None, *[c_uint32] * 5),
    "encoderSetIndices": (None, c_size_t, c_uint32, c_char_p),
    "encoderSetAttribute": (c_uint32, c_char_p, c_size_t, c_char_p, c_char_p, c_bool),
    "encoderEncode": (c_bool, c_uint8),
    "encoderGetEncodedVertexCount": (c_uint32,),
    "encoderGetEncodedIndexCount": (c_uint32,),
    "encoderGetByteLength": (c_uint64,),
    "encoderCopy": (None, c_void_p),
}


def is_compressed(document: Document, primitive: Json) -> bool:
    """A primitive that also has uncompressed data is read from that."""
    position = primitive["attributes"].get("POSITION")
    has_extension = DRACO in primitive.get("extensions", {}) and position is not None
    return has_extension and "bufferView" not in document.json["accessors"][position]


def compressed_primitives(document: Document) -> list[Json]:
    return [own for mesh in document.all("meshes") for own in mesh["primitives"] if is_compressed(document, own)]


def _other_bits(attributes: dict[str, Column]) -> int:
    """Custom attributes may be identifiers, and 0 keeps them exact. Exact tangents can double the size of a mesh."""
    floats = [name for name, column in attributes.items() if column.values.dtype.kind == "f"]
    if any(name.startswith("_") for name in floats):
        return 0
    return _WEIGHT_BITS if any(name.startswith("WEIGHTS_") for name in floats) else _TANGENT_BITS


class Draco:
    def __init__(self, library_path: Path) -> None:
        self._library = library = CDLL(str(library_path))
        library.decoderCreate.restype = library.encoderCreate.restype = c_void_p
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, [c_void_p, *arguments]

    def decode_all(self, document: Document) -> None:
        """Make the accessors of compressed primitives readable."""
        for primitive in compressed_primitives(document):
            if primitive["attributes"]["POSITION"] not in document.decoded:
                self._decode(document, primitive)

    def _decode(self, document: Document, primitive: Json) -> None:
        library, extension = self._library, primitive["extensions"][DRACO]
        data, damaged = bytes(document.views[extension["bufferView"]]), InvalidGltfError("a Draco mesh is damaged")
        with ExitStack() as stack:
            stack.callback(library.decoderRelease, decoder := library.decoderCreate())
            if not library.decoderDecode(decoder, data, len(data)):
                raise damaged
            if "indices" in primitive:
                if not library.decoderReadIndices(decoder, COMPONENT_TYPES[np.dtype("<u4")]):
                    raise damaged
                indices = np.empty((library.decoderGetIndicesByteLength(decoder) // 4, 1), "<u4")
                library.decoderCopyIndices(decoder, indices.ctypes.data)
                document.decoded[primitive["indices"]] = indices
            for name, number in extension["attributes"].items():
                accessor = document.json["accessors"][index := primitive["attributes"][name]]
                dtype = COMPONENTS[accessor["componentType"]]
                if not library.decoderReadAttribute(
                    decoder, number, accessor["componentType"], accessor["type"].encode()
                ):
                    raise damaged
                stored = np.empty(library.decoderGetAttributeByteLength(decoder, number), np.uint8)
                library.decoderCopyAttribute(decoder, number, stored.ctypes.data)
                document.decoded[index] = stored.view(dtype).reshape(library.decoderGetVertexCount(decoder), -1)

    def encode(self, document: Document, attributes: dict[str, Column], indices: Column, keeps_order: bool) -> Json:
        """A new primitive. Morph targets are not compressed, and need the vertices to keep their order."""
        library = self._library
        stored = {name: column.values.tobytes() for name, column in attributes.items()}
        with ExitStack() as stack:
            stack.callback(library.encoderRelease, encoder := library.encoderCreate(len(attributes["POSITION"].values)))
            numbers = {
                name: library.encoderSetAttribute(
                    encoder, name.encode(), COMPONENT_TYPES[values.dtype], kind.encode(), stored[name], is_normalized
                )
                for name, (values, kind, is_normalized, _) in attributes.items()
            }
            values = indices.values
            library.encoderSetIndices(encoder, COMPONENT_TYPES[values.dtype], len(values), values.tobytes())
            library.encoderSetCompressionLevel(encoder, _COMPRESSION_LEVEL)
            library.encoderSetQuantizationBits(encoder, *_QUANTIZATION, _other_bits(attributes))
            if not library.encoderEncode(encoder, keeps_order):
                raise AtlasError(f'Draco cannot compress a mesh of "{document.path}". Merge the uncompressed model')
            data = np.empty(library.encoderGetByteLength(encoder), np.uint8)
            library.encoderCopy(encoder, data.ctypes.data)
            vertex_count = library.encoderGetEncodedVertexCount(encoder)
            index_count = library.encoderGetEncodedIndexCount(encoder)
        # Draco may add vertices, so the indices may need a wider type.
        indices = indices.with_values(np.zeros((index_count, 1), index_type(vertex_count)))
        return {
            "attributes": {
                name: document.add("accessors", described(column, name == "POSITION") | {"count": vertex_count})
                for name, column in attributes.items()
            },
            "indices": document.add("accessors", described(indices, has_bounds=False)),
            "extensions": {DRACO: {"bufferView": document.add_view(data.tobytes()), "attributes": numbers}},
        }
