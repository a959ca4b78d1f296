"""Read the restore records of earlier releases as the present version."""

from ast import literal_eval
from typing import Any

from ..core.rebuild.stored_layout import StoredImage, StoredLayout, StoredMember, StoredPage, StoredRegion

Data = dict[str, Any]


def from_version_1(stored: Data) -> tuple[Data, StoredLayout | None]:
    """Version 1 is one value of unnamed fields. It has no digests, wrap modes or facts about the merged materials."""
    details = stored["details"]
    meshes = [
        {
            "first_number": first_number,
            "slots": [dict(zip(("on_mesh", "on_object", "is_object_linked"), slot)) for slot in slots],
            "layers": [dict(zip(("name", "position", "was_added"), layer)) for layer in layers],
            "copied_from": copied_from,
        }
        for first_number, slots, layers, copied_from in stored["meshes"]
    ]
    images = [
        {"datablock": image["index"], "file": image["file"], "digest": "", "identity": ""}
        for page in details.get("pages", ())
        for image in page["images"]
    ]
    return {"meshes": meshes, "images": images, "owner": details.get("owner", "")}, _layout(
        details
    ) if details else None


def _layout(details: Data) -> StoredLayout:
    atlas_ids: dict[str, int] = {}
    pages, image_count = [], 0
    for page in details["pages"]:
        images = [_image(image, image_count + number) for number, image in enumerate(page["images"])]
        regions = [
            StoredRegion(members=members, frame_size=size, window=window, inner=inner, outer=outer)
            for members, size, window, inner, outer in page["regions"]
        ]
        pages.append(StoredPage(uv_set=page["uv_set"], images=images, regions=regions))
        image_count += len(images)
    return StoredLayout(
        bake_density=details["settings"]["bake_density"],
        single_material=details["settings"]["single_material"],
        target={"rounds_alpha": details["rounds_alpha"], "hardens_alpha": True},
        families=[
            {
                "facts": group["facts"],
                "inputs": [{"key": key, "default": terms, "uv_set": uv_set} for key, terms, uv_set in group["inputs"]],
                "is_cut_out": group["is_cut_out"],
            }
            for group in details["families"]
        ],
        members=[_member(key, group, mappings, atlas_ids) for key, group, mappings in details["members"]],
        pages=pages,
    )


def _member(key: str, group: int, mappings: list[Any], atlas_ids: dict[str, int]) -> StoredMember:
    material, rest = key.split(" ", 1)
    render_layer, other_layers, tile, atlas_id = literal_eval(rest)
    return StoredMember(
        material=int(material),
        render_layer=render_layer,
        other_layers=other_layers,
        tile=tile and list(tile),
        group=atlas_ids.setdefault(atlas_id, len(atlas_ids)),
        family=group,
        baked_faces=0,
        mappings=[
            {"uv_set": uv_set, "layer": layer, "to_tile": to_tile, "unwrap": unwrap, "wrapping": None}
            for uv_set, (layer, to_tile, unwrap) in mappings
        ],
    )


def _image(stored: Data, number: int) -> StoredImage:
    name, width, height, channel_count, encoding, reduction = stored["shape"]
    return StoredImage(
        number=number,
        name=name,
        width=width,
        height=height,
        channel_count=channel_count,
        encoding=dict(zip(("is_srgb", "is_normal", "bits"), encoding)),
        reduction=reduction,
        contents=[
            {"family": group, "channels": [dict(zip(("key", "component", "scale", "offset"), one)) for one in own]}
            for group, own in stored["channels"]
        ],
    )
