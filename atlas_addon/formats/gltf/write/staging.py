"""Stage a document together with the files that it needs."""

import hashlib
from pathlib import Path

from ....core.images.file_formats import WEBP, format_of
from ....core.names import safe_stem
from ...side_files import TEXTURES
from ...staged_files import StagedFiles, digests_of
from ..document import Bytes, Document, Json
from ..read.files import read_document
from ..read.textures import mime_type, suffix_of
from ..webp import drop_unused_webp, point_at_webp
from .files import embed, is_binary, link, write_document
from .pruning import prune


class DocumentStager:
    """The models of a kit link to the images that they share, so that each is stored once."""

    def __init__(self, pending: StagedFiles, is_kit: bool) -> None:
        self._pending, self._is_kit = pending, is_kit
        self._files: dict[str, Path] = {}  # By digest.

    def embeds(self, output: Path) -> bool:
        """Avatar platforms take a .vrm by itself."""
        return output.suffix.lower() == ".vrm" or (is_binary(output) and not self._is_kit)

    def stage(self, document: Document, output: Path, atlas: list[tuple[Json, Path, Path]]) -> None:
        """`atlas` has each new image with where its file is now, and where it will be."""
        had_views = [image for image in document.all("images") if "bufferView" in image]
        new = {id(image): paths for image, *paths in atlas}
        for number, image in enumerate(document.all("images")):
            if id(image) not in new:
                self._place(document, image, output, f"image{number}")
                continue
            staged, final = new[id(image)]
            image |= {"name": final.stem, "mimeType": f"image/{format_of(final.name).lower()}"}
            if format_of(final.name) == WEBP:
                point_at_webp(document, number)
            if self.embeds(output):
                embed(document, image, staged.read_bytes())
            else:
                link(image, final, output)
        drop_unused_webp(document)
        if any("bufferView" not in image for image in had_views):
            prune(document, ())
        write_document(document, self._pending, output.name)

    def share_with(self, atlas: StagedFiles) -> None:
        """An image that is the same as one of these files is linked to that file."""
        for path, digest in (atlas.staged_digests() | digests_of(atlas.published)).items():
            self._files.setdefault(digest, path)

    def take_images_out(self, output: Path) -> None:
        """For a staged .glb from an exporter, which has put every image inside."""
        document = read_document(self._pending.stage(output.name))
        for number, image in enumerate(document.all("images")):
            if data := document.image_bytes(image):
                link(image, self._stored(f"{output.stem}_{image.get('name', number)}", data), output)
        prune(document, ())
        write_document(document, self._pending, output.name)

    def _place(self, document: Document, image: Json, output: Path, spare_name: str) -> None:
        """One of the source's images. Its bytes stay as they are."""
        data, file = document.image_bytes(image), document.file_at(image["uri"]) if "uri" in image else None
        if not (data and mime_type(data)):
            if file:  # It may turn up again where it was.
                link(image, file, output)
        elif "uri" in image and (self.embeds(output) or (is_binary(output) and not file)):
            embed(document, image, data)
        elif file or ("bufferView" in image and not is_binary(output)):
            name = file.stem if file else str(image.get("name") or spare_name).removesuffix(suffix_of(data))
            link(image, self._stored(f"{output.stem}_{name}", data), output)

    def _stored(self, stem: str, data: Bytes) -> Path:
        if (digest := hashlib.sha256(data).hexdigest()) not in self._files:
            name = self._pending.free_name(TEXTURES / (safe_stem(stem) + suffix_of(data)))
            self._pending.stage(name).write_bytes(data)
            self._files[digest] = self._pending.folder / name
        return self._files[digest]
