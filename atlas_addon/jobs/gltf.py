"""Merge glTF files into themselves. Blender's importer and exporter have no part in it, so they change nothing."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..core.atlas.reporting import report_of
from ..core.errors import CannotMergeError, UnreadableImageError
from ..core.images.file_formats import JPEG, WEBP
from ..core.images.pictures import Picture
from ..core.materials.preparing import Request
from ..core.ndarrays import Pixels
from ..core.report import Report
from ..core.settings import MergeSettings
from ..core.snapshot import SceneSnapshot
from ..core.target import EngineMap, Target
from ..formats.gltf.document import Bytes, Document
from ..formats.gltf.draco import DRACO, Draco, compressed_primitives
from ..formats.gltf.read.combining import combined_document, obstacle_to_combining
from ..formats.gltf.read.files import as_gltf_fault, read_document, unreadable_compression
from ..formats.gltf.read.snapshot import snapshot_meshes
from ..formats.gltf.read.textures import Pictures, suffix_of
from ..formats.gltf.webp import requires_webp
from ..formats.gltf.write.editing import edit_documents
from ..formats.gltf.write.staging import DocumentStager
from ..formats.staged_files import StagedFiles
from ..formats.targets import TARGETS, is_for_unity
from ..formats.unity_textures import stage_import_settings
from ..scene.files.codecs import draco_library, meshopt_library
from ..scene.images.library import ImageLibrary
from .destination import Destination
from .merge import painted, stage_regions
from .planning import Workspace, note_unknown_names, plan_only, workspace
from .progress import Progress, Steps

_SINGLE_MAPS = tuple(EngineMap(name, (name,)) for name in ("roughness", "metallic", "occlusion"))


class _Sources(NamedTuple):
    documents: list[Document]
    draco: Draco | None


class CannotCombineError(Exception):
    """The inputs cannot become one document. Nothing has been staged."""


def _opened(paths: Sequence[Path], as_one: bool) -> _Sources:
    documents, draco = [], None
    for path in paths:
        with as_gltf_fault(path):
            documents.append(document := read_document(path, meshopt_library))
            if compressed_primitives(document):
                if not (library := draco_library()):
                    raise unreadable_compression(document, DRACO)
                (draco := draco or Draco(library)).decode_all(document)
        if path.suffix.lower() == ".vrm":
            document.notes.append(f'"{path.name}" was read as the glTF that it is. Its VRM data is kept')
    if as_one and len(documents) > 1:
        if obstacle := obstacle_to_combining(documents):
            raise CannotCombineError(f"One file cannot hold {obstacle} together with other models")
        documents = [combined_document(documents)]
    return _Sources(documents, draco)


def analyze_documents(inputs: Sequence[Path], outputs: Sequence[Path], settings: MergeSettings) -> Steps[Report]:
    sources = _opened(inputs, len(outputs) == 1)
    with _request(sources, settings) as (request, space):
        plan = yield from plan_only(request, space)
        report = report_of(plan, {}, {})
        edit_documents(sources.documents, plan, sources.draco, report, is_plan=True)
        return report


def merge_documents(
    inputs: Sequence[Path],
    outputs: Sequence[Path],
    settings: MergeSettings,
    pending: StagedFiles,
    destination: Destination,
) -> Steps[Report]:
    """The models are staged in `outbox`, for the caller to publish."""
    sources = _opened(inputs, len(outputs) == 1)
    for own in (pending, destination.pending):
        own.protect(path for document in sources.documents for path in document.files)
    with _request(sources, settings) as (request, space):
        yield Progress(0.05, "Planning")
        plan, files = yield from painted(request, destination, space)
        staged, final = files.inside(destination.pending.staging), files.inside(destination.pending.folder)
        stager = DocumentStager(pending, is_kit=len(outputs) > 1)
        # An image that is inside the model needs no file, unless the user has a use for one.
        is_wanted = settings.directory or settings.region_format or plan.target.engine_maps
        needs_files = is_wanted or not all(map(stager.embeds, outputs))
        shown = {image: str(path) if needs_files else path.name for image, path in final.items()}
        report = report_of(plan, shown, files.written)
    if settings.region_format:
        report.notes += stage_regions(plan, report, files, destination)
    if is_for_unity(settings.target):
        stage_import_settings(files.names, plan.target, destination.pending)
    yield Progress(0.95, "Applying")
    images = edit_documents(sources.documents, plan, sources.draco, report)
    for number, (document, output) in enumerate(zip(sources.documents, outputs)):
        yield Progress(0.96 + 0.04 * number / len(outputs), f"Writing {output.name}")
        stager.stage(document, output, [(json, staged[image], final[image]) for json, image in images[document]])
    for path in () if needs_files else staged.values():
        path.unlink()
    if not destination.is_deferred:
        destination.pending.publish()
    return report


@contextmanager
def _request(sources: _Sources, settings: MergeSettings) -> Iterator[tuple[Request, Workspace]]:
    target = _target(settings.target)
    with tempfile.TemporaryDirectory(prefix="atlas-") as folder, workspace() as space:
        pictures, names = Pictures(partial(_decoded, space.library, Path(folder))), set[str]()
        snapshot = SceneSnapshot(sources.documents[0].path.stem, [])
        snapshot.lossy_formats = (JPEG, WEBP) if all(map(requires_webp, sources.documents)) else (JPEG,)
        for document in sources.documents:
            with as_gltf_fault(document.path):
                snapshot.meshes += snapshot_meshes(document, pictures, names)
            snapshot.notes += document.notes
        note_unknown_names(settings, (m.name for mesh in snapshot.meshes for m in mesh.slots if m), snapshot)
        yield Request(snapshot, settings, target), space


def _target(name: str) -> Target:
    """glTF packs its own maps and masks its own alpha. A target that wants single maps gets them as further files."""
    target = TARGETS[name]
    singles = () if target.packs_channels else _SINGLE_MAPS
    return replace(target, rounds_alpha=True, engine_maps=target.engine_maps or singles)


def _decoded(library: ImageLibrary, folder: Path, data: Bytes, name: str, is_srgb: bool) -> Picture:
    """Blender and OpenImageIO read only files. No message names the temporary one."""
    with tempfile.NamedTemporaryFile(dir=folder, suffix=suffix_of(data), delete=False) as file:
        file.write(data)
    try:
        picture = library.open_file(Path(file.name), "sRGB" if is_srgb else "Non-Color")
    except CannotMergeError as problem:
        if isinstance(problem, UnreadableImageError):
            raise UnreadableImageError(name) from problem
        raise CannotMergeError(problem.reason.replace(file.name, name), problem.remedy) from problem

    def load() -> Pixels:
        try:
            return library.cache.get(picture.load)
        except UnreadableImageError as problem:
            raise UnreadableImageError(name) from problem

    # glTF's colors are the same whatever their alpha is.
    return replace(picture, name=name, load=load, is_straight=False)
