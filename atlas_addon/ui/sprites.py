"""The sprite sheet operator and its section of the sidebar."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import UsageError
from ..core.options import OVERWRITE_TIP, Choices, option
from ..core.sprites.settings import SpriteSettings, sprite_settings
from ..jobs.progress import Steps
from .job_operator import JobOperator
from .panels import SidebarPanel, SubPanel, draw_job_button
from .properties import values_of, with_options
from .results import Context, blender

_NAMES = blender.props.CollectionProperty(type=bpy.types.OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
_SOURCES: Choices = {
    "FOLDER": ("Folder", "The image files in a folder and the folders inside it"),
    "IMAGES": ("Images", "Images in this file, with their unsaved paint"),
}


@dataclass(frozen=True)
class SpriteForm(SpriteSettings):
    """Adds what the command line takes as its arguments."""

    source: str = option("FOLDER", "Source", "Where the sprites come from", choices=_SOURCES)
    folder: str = option("", "Folder", "The folder that holds the sprites", path="DIR")
    image_filter: str = option("*", "Names", "Which images to take. * stands for any text")
    output: str = option("//sheets/sheet", "Output", "Folder and start of the names of the sheet's files", path="FILE")
    overwrite: bool = option(False, "Overwrite", OVERWRITE_TIP)


def _absolute(path: str) -> str:
    """As text, since an ending slash means a folder."""
    from ..scene.files.paths import has_no_place

    if has_no_place(path):
        raise UsageError(f'"{path}" lies beside this file, which was never saved. Save it, or give a full path')
    return str(blender.path.abspath(path))


@with_options(SpriteForm)
class ATLAS_PG_sprites(bpy.types.PropertyGroup):
    pass


@with_options(SpriteForm, files=_NAMES, images=_NAMES)
class ATLAS_OT_pack_sprites(JobOperator):
    bl_idname = "atlas.pack_sprites"
    bl_label = "Pack Sprites"
    bl_description = "Pack images into a sprite sheet, with the files that game engines load it by"

    def steps(self, context: Context) -> Steps[object]:
        from ..formats.sprites.output import output_prefix
        from ..jobs.sprites import pack_sprites

        form, group = values_of(SpriteForm, context.scene.atlas_sprites, self), context.scene.atlas_sprites
        settings = sprite_settings(values_of(SpriteSettings, group, self) | {"metadata": _absolute(form["metadata"])})
        return pack_sprites(self._inputs(form), output_prefix(_absolute(form["output"])), settings, form["overwrite"])

    def _inputs(self, form: dict[str, Any]) -> Any:
        from ..jobs.sprites import SpriteInputs

        # Sprites that keywords name take the place of the sidebar's, whatever source that shows.
        is_set = self.properties.is_property_set
        is_named = not is_set("source") and any(map(is_set, ("files", "images", "folder", "image_filter")))
        takes_folder = is_set("folder") if is_named else form["source"] == "FOLDER"
        takes_images = is_set("image_filter") if is_named else form["source"] == "IMAGES" and not self.images
        paths = [file.name for file in self.files] + [form["folder"]] * (takes_folder and bool(form["folder"]))
        if not (paths or self.images or takes_images):
            raise UsageError("Choose the folder that holds the sprites")
        return SpriteInputs(
            [Path(_absolute(path)).expanduser() for path in paths],
            [image.name for image in self.images],
            (form["image_filter"] or "*") if takes_images else "",
        )


class ATLAS_PT_sprites(SidebarPanel):
    bl_label = "Sprite Sheet"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.form(), context.scene.atlas_sprites
        layout.row().prop(settings, "source", expand=True)
        layout.prop(settings, "folder" if settings.source == "FOLDER" else "image_filter")
        layout.prop(settings, "output")
        layout.column().prop(settings, "format")
        draw_job_button(layout, "atlas.pack_sprites")


class ATLAS_PT_sprite_options(SubPanel):
    bl_label = "Options"
    bl_parent_id = "ATLAS_PT_sprites"

    def draw(self, context: Context) -> None:
        column, settings = self.form().column(), context.scene.atlas_sprites
        column.prop(settings, "max_size", placeholder=str(SpriteSettings().page_limit[0]))
        for name in ("padding", "packer", "scale", "fps"):
            column.prop(settings, name)
        row = column.row()
        row.active = "UNITY" in settings.format
        row.prop(settings, "pixels_per_unit")
        column.prop(settings, "metadata", placeholder="sprites.toml")
        for name in ("trim", "power_of_two", "pixel_art", "overwrite"):
            column.prop(settings, name)
