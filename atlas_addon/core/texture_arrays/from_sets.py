"""Make a catalog from a folder of PBR sets. Whatever clashes is refused by name, unless a setting resolves it."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction

from ..errors import AtlasError
from ..images.pictures import IDENTITY, RENDER_LAYER, Picture, Sampler
from ..maps.channels import Channel, Feed, GroupMaps, MapSpec
from ..paint.light import Encoding
from ..paint.sampling import Window
from ..shading.grids import TexelGrid
from ..shading.split_material import ALPHA, COLOR, FACTOR, NORMAL, InputKey
from ..shading.terms import Terms, Texel
from .catalog import FALLBACK, Catalog, Slice
from .layouts import array_maps
from .set_names import SetFile
from .settings import ArraySettings

Sets = dict[str, dict[str, SetFile]]  # By name, then by kind of map.
OpenPicture = Callable[[SetFile, bool], Picture]  # The flag says whether to take its texels for sRGB.

_COLORS = ("basecolor", "emission")
_ROLES = {"basecolor": COLOR, "emission": COLOR, "normal": NORMAL}
_KEYS = {name: ALPHA if name == "alpha" else InputKey(0, name, _ROLES.get(name, FACTOR)) for name in FALLBACK}
# The inputs in each kind of map. Where two maps of a set have the same input, the later kind is used.
_READINGS: dict[str, Callable[[Terms], dict[str, Terms]]] = {
    "basecolor": lambda rgba: {"basecolor": rgba[:3], "alpha": rgba[3:]},
    "alpha": lambda rgba: {"alpha": rgba[:1]},
    "normal_y_down": lambda rgba: {"normal": (rgba[0], 1 - rgba[1], rgba[2])},
    "normal": lambda rgba: {"normal": rgba[:3]},
    "metallic_roughness": lambda rgba: {"roughness": rgba[1:2], "metallic": rgba[2:3]},
    "orm": lambda rgba: {"occlusion": rgba[:1], "roughness": rgba[1:2], "metallic": rgba[2:3]},
    "occlusion": lambda rgba: {"occlusion": rgba[:1]},
    "smoothness": lambda rgba: {"roughness": (1 - rgba[0],)},
    "roughness": lambda rgba: {"roughness": rgba[:1]},
    "metallic": lambda rgba: {"metallic": rgba[:1]},
    "emission": lambda rgba: {"emission": rgba[:3]},
    "height": lambda rgba: {"height": rgba[:1]},
}


def sets_of(files: list[SetFile], settings: ArraySettings) -> tuple[Sets, list[SetFile]]:
    """Also returns the files that are not used. One without a known suffix is a base color, unless it is an extra."""
    colored = {file.set_name for file in files if file.kind == "basecolor"}
    sets: Sets = {}
    first_of: dict[str, SetFile] = {}
    unused = []
    for file in sorted(files, key=lambda file: file.path.as_posix()):
        if file.kind is None and colored & {file.set_name, file.set_name.rpartition("_")[0]}:
            unused.append(file)
            continue
        first, kind = first_of.setdefault(file.set_name.casefold(), file), file.kind or "basecolor"
        is_same_set = (first.set_name, first.path.parent) == (file.set_name, file.path.parent)
        rival = sets.setdefault(file.set_name, {}).setdefault(kind, file) if is_same_set else first
        if rival is not file:
            if settings.duplicates == "REFUSE":
                claim = f'the {kind} map of "{file.set_name}"' if is_same_set else f'the name "{file.set_name}"'
                raise AtlasError(
                    f'"{rival.path}" and "{file.path}" both claim {claim}. Rename one, or set duplicates to First'
                )
            unused.append(file)
    return sets, unused


def catalog_of(sets: Sets, open_picture: OpenPicture, settings: ArraySettings) -> Catalog:
    files = [file for own in sets.values() for file in own.values()]
    wrap = _common_wrap(sets, settings)
    pictures = {file: open_picture(file, _is_srgb(file, settings)) for file in files}
    slices = []
    for name, own in sets.items():
        peers = own.values() if settings.other_sizes == "SPLIT" else files
        aspect = Fraction(*settings.slice_size) if settings.slice_size else _usual_aspect([pictures[f] for f in peers])
        samplers = {kind: _sampler(file, pictures[file], aspect, wrap, settings) for kind, file in own.items()}
        slices.append(_slice(name, samplers, aspect))
        slices[-1].details["sources"] = sorted(file.path.as_posix() for file in own.values())
    neutral = {key: FALLBACK[name] for name, key in _KEYS.items()}
    varying = {name for name, key in _KEYS.items() if any(held.inputs[key] != neutral[key] for held in slices)}
    maps = array_maps({key: name for name, key in _KEYS.items()}, neutral, _optional_maps(varying))
    return Catalog(slices, Slice("", neutral), [array_map._replace(spec=None) for array_map in maps])


def _optional_maps(varying: set[str]) -> GroupMaps:
    maps = GroupMaps()
    for last, name in (("alpha", "basecolor"), ("emission", "emission"), ("height", "height")):
        if last in varying:
            count = len(FALLBACK[name])
            channels = [Channel(_KEYS[name], n) for n in range(count)] + [Channel(ALPHA)] * (last == "alpha")
            maps.specs.append(MapSpec(name, 0, channels, Encoding(is_srgb=name in _COLORS)))
            maps.feeds[_KEYS[name]] = Feed(maps.specs[-1], 0, count)
    return maps


def _common_wrap(sets: Sets, settings: ArraySettings) -> str:
    if settings.wrap != "AUTO":
        return settings.wrap
    stated = [[file for file in own.values() if file.wrap] or [*own.values()][:1] for own in sets.values()]
    examples = {file.wrap or "REPEAT": file for own in stated for file in own}
    if len(examples) > 1:
        clash = " and ".join(f'"{file.path}" wraps by {wrap.title()}' for wrap, file in examples.items())
        raise AtlasError(f"An array has one wrap mode, but {clash}. Set wrap to the one that all should have")
    return next(iter(examples))


def _is_srgb(file: SetFile, settings: ArraySettings) -> bool:
    expected = "sRGB" if (file.kind or "basecolor") in _COLORS else "linear"
    if file.color_space in (None, expected) or settings.color_space == "IGNORE":
        return expected == "sRGB"
    if settings.color_space == "REFUSE":
        raise AtlasError(
            f'"{file.path}" says that it is {file.color_space}, and its array is {expected}. '
            "Set color_space to Convert if the file is right, or to Ignore"
        )
    return file.color_space == "sRGB"


def _usual_aspect(pictures: list[Picture]) -> Fraction:
    votes = Counter(Fraction(picture.width, picture.height) for picture in pictures)
    return max(votes, key=lambda aspect: (votes[aspect], aspect == 1, aspect))


def _sampler(file: SetFile, picture: Picture, aspect: Fraction, wrap: str, settings: ArraySettings) -> Sampler:
    excess = Fraction(picture.width, picture.height) / aspect
    if excess != 1 and settings.aspect == "REFUSE":
        raise AtlasError(
            f'"{file.path}" is {picture.width}x{picture.height}, and the slices are '
            f"{aspect.numerator}:{aspect.denominator}. Set aspect to Stretch or Crop, or replace the image"
        )
    across, up = min(float(1 / excess), 1.0), min(float(excess), 1.0)
    matrix = (across, 0.0, (1 - across) / 2, 0.0, up, (1 - up) / 2) if settings.aspect == "CROP" else IDENTITY
    return Sampler(picture, RENDER_LAYER, matrix, (wrap, wrap))


def _slice(name: str, samplers: dict[str, Sampler], aspect: Fraction) -> Slice:
    inputs = dict(FALLBACK)
    for kind in (kind for kind in _READINGS if kind in samplers):
        sampler = samplers[kind]
        alpha = Texel(sampler, 3) if sampler.picture.has_alpha else 1.0
        inputs |= _READINGS[kind]((*(Texel(sampler, channel) for channel in range(3)), alpha))
    sizes = ((one.picture.width * one.matrix[0], one.picture.height * one.matrix[4]) for one in samplers.values())
    width = max(round(max(across, up * aspect)) for across, up in sizes)
    size = width, max(1, round(width / aspect))
    grid, wraps = TexelGrid(*size, (1, 1), (False, False), False), next(iter(samplers.values())).wraps
    return Slice(name, {_KEYS[one]: terms for one, terms in inputs.items()}, grid, Window(0, 0, *size), size, wraps)
