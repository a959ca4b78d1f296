"""Store and link a group's maps as the exporter, and the engine after it, will read them."""

from ..atlas.sources import TextureSource
from ..conversion.limits import SPECULAR, TRANSMISSION
from ..materials.groups import MergeGroup
from ..shading.split_material import ALPHA, FACTOR, OCCLUSION, InputKey, Shell, ShellLink, is_avatar
from ..target import Target
from .assignment import maps_of
from .channels import Feed, GroupMaps, input_names
from .ranges import range_of

_METALLIC, _ROUGHNESS = (InputKey(1, socket, FACTOR) for socket in ("Metallic", "Roughness"))
Y_DOWN_MAP = "normal_y_down"


def maps_for_format(group: MergeGroup, sources: list[TextureSource], target: Target, limit: int) -> GroupMaps:
    model = target.model
    if not model or is_avatar(group.shell):
        return maps_of(group, sources, target, limit)
    if model.scales_smoothness_map:
        _map_roughness(group, sources)
    alpha = _alpha_beside_color(group, sources) if model.is_gltf else None
    maps = maps_of(group, sources, target, limit)
    if model.is_gltf:
        _put_into_base_color(alpha, maps)
        _halve_specular(maps, sources)
        _put_first(TRANSMISSION, maps)
    elif target.output == "FILE":
        _link_y_down(maps)
    return maps


def _map_roughness(group: MergeGroup, sources: list[TextureSource]) -> None:
    """Unity's map always has smoothness in it. The material's own must then be 1, which only a linked socket allows."""
    uv_sets = [group.varying[key] for key in (_METALLIC, OCCLUSION) if key in group.varying]
    if uv_sets and _ROUGHNESS in group.defaults and _ROUGHNESS not in group.varying:
        _give_map(_ROUGHNESS, min(uv_sets), group, sources)


def _give_map(key: InputKey, uv_set: int, group: MergeGroup, sources: list[TextureSource]) -> None:
    group.varying[key] = uv_set
    for source in (source for source in sources if source.uv_set == uv_set):
        source.inputs[key] = group.defaults[key]


def _alpha_beside_color(group: MergeGroup, sources: list[TextureSource]) -> InputKey | None:
    """The input that holds alpha. The exporter drops an unlit texture unless any alpha comes from the same image."""
    tinted = (key for key in group.defaults if key.node > 0 and _multiplies_vertex_alpha(group.shell, key.node))
    alpha = next(tinted, ALPHA if group.defaults.get(ALPHA, (1.0,)) != (1.0,) else None)
    color = next((key for key, name in input_names(group).items() if name == "basecolor"), None)
    is_lit = any(node.kind == "BsdfPrincipled" for node in group.shell)
    if alpha and color in group.varying and alpha not in group.varying and not is_lit:
        _give_map(alpha, group.varying[color], group, sources)
    return alpha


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
