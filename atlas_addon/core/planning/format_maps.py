"""Store and link a family's maps as the exporter, and the engine after it, will read them."""

from ..shading.look import ALPHA, FACTOR, OCCLUSION, InputKey, Shell, ShellLink, is_avatar
from .channels import FamilyMaps, Feed, input_names
from .charts import Chart
from .families import Family
from .format_limits import SPECULAR, TRANSMISSION
from .maps import maps_of
from .ranges import range_of
from .target import Target

_METALLIC, _ROUGHNESS = (InputKey(1, socket, FACTOR) for socket in ("Metallic", "Roughness"))
Y_DOWN_MAP = "normal_y_down"


def maps_for_format(family: Family, charts: list[Chart], target: Target, limit: int) -> FamilyMaps:
    model = target.model
    if not model or is_avatar(family.shell):
        return maps_of(family, charts, target, limit)
    if model.scales_smoothness_map:
        _map_roughness(family, charts)
    alpha = _alpha_beside_color(family, charts) if model.is_gltf else None
    maps = maps_of(family, charts, target, limit)
    if model.is_gltf:
        _put_into_base_color(alpha, maps)
        _halve_specular(maps, charts)
        _put_first(TRANSMISSION, maps)
    elif target.output == "FILE":
        _link_y_down(maps)
    return maps


def _map_roughness(family: Family, charts: list[Chart]) -> None:
    """Unity's map always has smoothness in it. The material's own must then be 1, which only a linked socket allows."""
    uv_sets = [family.varying[key] for key in (_METALLIC, OCCLUSION) if key in family.varying]
    if uv_sets and _ROUGHNESS in family.defaults and _ROUGHNESS not in family.varying:
        _give_map(_ROUGHNESS, min(uv_sets), family, charts)


def _give_map(key: InputKey, uv_set: int, family: Family, charts: list[Chart]) -> None:
    family.varying[key] = uv_set
    for chart in (chart for chart in charts if chart.uv_set == uv_set):
        chart.inputs[key] = family.defaults[key]


def _alpha_beside_color(family: Family, charts: list[Chart]) -> InputKey | None:
    """The input that holds alpha. The exporter drops an unlit texture unless any alpha comes from the same image."""
    tinted = (key for key in family.defaults if key.node > 0 and _multiplies_vertex_alpha(family.shell, key.node))
    alpha = next(tinted, ALPHA if family.defaults.get(ALPHA, (1.0,)) != (1.0,) else None)
    color = next((key for key, name in input_names(family).items() if name == "basecolor"), None)
    is_lit = any(node.kind == "BsdfPrincipled" for node in family.shell)
    if alpha and color in family.varying and alpha not in family.varying and not is_lit:
        _give_map(alpha, family.varying[color], family, charts)
    return alpha


def _multiplies_vertex_alpha(shell: Shell, index: int) -> bool:
    kind, props, fixed = shell[index]
    links = (link for _, link in fixed if isinstance(link, ShellLink) and link.socket == "Alpha")
    return (
        kind == "Math"
        and ("operation", "MULTIPLY") in props
        and any(shell[a.node].kind == "VertexColor" for a in links)
    )


def _put_into_base_color(alpha: InputKey | None, maps: FamilyMaps) -> None:
    feed, base = maps.feeds.get(alpha or ALPHA), next((spec for spec in maps.specs if spec.name == "basecolor"), None)
    if alpha and feed and base and len(base.channels) == 3 and base.uv_set == feed.spec.uv_set:
        base.channels.append(feed.spec.channels[feed.first])
        maps.feeds[alpha] = Feed(base, 3, 1)
        if not any(other.spec is feed.spec for other in maps.feeds.values()):
            maps.specs.remove(feed.spec)


def _halve_specular(maps: FamilyMaps, charts: list[Chart]) -> None:
    """A full glTF specular map is Blender's level of 0.5."""
    if (feed := maps.feeds.get(SPECULAR)) is None:
        return
    own = [chart for chart in charts if chart.uv_set == feed.spec.uv_set]
    if all(range_of(SPECULAR, c.inputs[SPECULAR], c.frame, c.regions.windows)[1] <= 0.501 for c in own):
        feed.spec.channels[feed.first] = feed.spec.channels[feed.first]._replace(scale=0.5)


def _put_first(key: InputKey, maps: FamilyMaps) -> None:
    """The exporter copies the image of transmission whole, and glTF reads its red."""
    if (moved := maps.feeds.get(key)) is None:
        return
    channels, places = moved.spec.channels, {0: moved.first, moved.first: 0}
    channels[0], channels[moved.first] = channels[moved.first], channels[0]
    for other, feed in maps.feeds.items():
        if feed.spec is moved.spec:
            maps.feeds[other] = feed._replace(first=places.get(feed.first, feed.first))


def _link_y_down(maps: FamilyMaps) -> None:
    """The engine takes the normal map that the file names. Blender never shows this material."""
    for spec in (spec for spec in maps.specs if spec.name == Y_DOWN_MAP):
        key = spec.channels[0].key
        assert key
        maps.feeds[key].spec.is_wired, spec.is_wired = False, True
        spec.interpolation = maps.feeds[key].spec.interpolation
        maps.feeds[key] = Feed(spec, 0, 3)
