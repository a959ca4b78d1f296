"""Store and link a group's maps as the exporter, and the engine after it, will read them."""

from ..atlas.own_pages import with_tiles
from ..atlas.sources import TextureSource, sources_by_group
from ..conversion.limits import SPECULAR, TRANSMISSION
from ..materials.groups import MergeGroup
from ..passes import Outcome, Rejections
from ..shading.split_material import ALPHA, FACTOR, OCCLUSION, InputKey, Shell, ShellLink, is_avatar
from ..target import Target
from .assignment import maps_of, with_base_color_for_alpha
from .channels import Feed, GroupMaps, base_color_of
from .ranges import range_of

_METALLIC, _ROUGHNESS = (InputKey(1, socket, FACTOR) for socket in ("Metallic", "Roughness"))
Y_DOWN_MAP = "normal_y_down"
# EEVEE allows 32 samplers, and needs some of them itself.
_MAX_MAPS = 24


def with_required_maps(group: MergeGroup, target: Target) -> MergeGroup:
    """With maps for inputs that do not vary, where the format needs them beside those that do."""
    model = None if is_avatar(group.shell) else target.model
    uv_sets = [group.varying[key] for key in (_METALLIC, OCCLUSION) if key in group.varying]
    # Unity's map always has smoothness in it. The material's own must then be 1, which only a linked socket allows.
    if model and model.scales_smoothness_map and uv_sets and _ROUGHNESS in group.defaults.keys() - group.varying:
        group = group.with_map(_ROUGHNESS, min(uv_sets))
    # The exporter drops an unlit texture unless any alpha comes from the same image.
    if model and model.is_gltf and all(node.kind != "BsdfPrincipled" for node in group.shell):
        alpha, color = _alpha_input(group), base_color_of(group)
        if alpha and color in group.varying and alpha not in group.varying:
            group = group.with_map(alpha, group.varying[color])
    return with_base_color_for_alpha(group)


def assign_channels(
    groups: list[MergeGroup], sources: list[TextureSource], target: Target
) -> Outcome[dict[MergeGroup, GroupMaps]]:
    """Give each input that varies its place in an image."""
    maps, rejections, by_group = {}, Rejections(), sources_by_group(sources)
    for group in groups:
        own = by_group.get(group, [])
        found, rejected = maps_of(group, own, target, _MAX_MAPS)
        if not rejected and target.model and not is_avatar(group.shell):
            if target.model.is_gltf:
                _put_into_base_color(_alpha_input(group), found)
                _halve_specular(found, own)
                _put_first(TRANSMISSION, found)
            elif target.output == "FILE":
                _link_y_down(found)
        maps[group] = with_tiles(found, own, target) if group.is_converted else found
        rejections |= rejected
    return Outcome(maps, rejections)


def _alpha_input(group: MergeGroup) -> InputKey | None:
    tinted = (key for key in group.defaults if key.node > 0 and _multiplies_vertex_alpha(group.shell, key.node))
    return next(tinted, ALPHA if group.defaults.get(ALPHA, (1.0,)) != (1.0,) else None)


def _multiplies_vertex_alpha(shell: Shell, index: int) -> bool:
    kind, props, fixed = shell[index]
    links = (link for _, link in fixed if isinstance(link, ShellLink) and link.socket == "Alpha")
    return (
        kind == "Math"
        and ("operation", "MULTIPLY") in props
        and any(shell[a.node].kind == "VertexColor" for a in links)
    )


def _put_into_base_color(alpha: InputKey | None, maps: GroupMaps) -> None:
    feed, base = maps.feeds.get(alpha or ALPHA), next((spec for spec in maps.specs if spec.name == "basecolor"), None)
    if alpha and feed and base and len(base.channels) == 3 and base.uv_set == feed.spec.uv_set:
        base.channels.append(feed.spec.channels[feed.first])
        maps.feeds[alpha] = Feed(base, 3, 1)
        if not any(other.spec is feed.spec for other in maps.feeds.values()):
            maps.specs.remove(feed.spec)


def _halve_specular(maps: GroupMaps, sources: list[TextureSource]) -> None:
    """A full glTF specular map is Blender's level of 0.5."""
    if (feed := maps.feeds.get(SPECULAR)) is None:
        return
    own = [source for source in sources if source.uv_set == feed.spec.uv_set]
    # Half, and what rounding adds.
    if all(range_of(SPECULAR, c.inputs[SPECULAR], c.grid, c.regions.windows)[1] <= 0.501 for c in own):
        feed.spec.channels[feed.first] = feed.spec.channels[feed.first]._replace(scale=0.5)


def _put_first(key: InputKey, maps: GroupMaps) -> None:
    """The exporter copies the image of transmission whole, and glTF reads its red."""
    if (moved := maps.feeds.get(key)) is None:
        return
    channels, places = moved.spec.channels, {0: moved.first, moved.first: 0}
    channels[0], channels[moved.first] = channels[moved.first], channels[0]
    for other, feed in maps.feeds.items():
        if feed.spec is moved.spec:
            maps.feeds[other] = feed._replace(first=places.get(feed.first, feed.first))


def _link_y_down(maps: GroupMaps) -> None:
    """The engine takes the normal map that the file names. Blender never shows this material."""
    for spec in (spec for spec in maps.specs if spec.name == Y_DOWN_MAP):
        key = spec.channels[0].key
        assert key
        maps.feeds[key].spec.is_wired, spec.is_wired = False, True
        spec.interpolation = maps.feeds[key].spec.interpolation
        maps.feeds[key] = Feed(spec, 0, 3)
