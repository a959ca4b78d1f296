"""Read a texture file's name: which set it belongs to, and which map it is."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

_SUFFIXES = {
    "basecolor": "basecolor basecolour basemap albedo diffuse diff color colour col bc d",
    "alpha": "alpha opacity",
    "normal": "normal normals normalmap normalgl normalopengl norgl nor norm nrm n",
    "normal_y_down": "normaldx normaldirectx nordx",
    "orm": "orm arm occlusionroughnessmetallic",
    "metallic_roughness": "metallicroughness",
    "occlusion": "ambientocclusion occlusion ao",
    "roughness": "roughness rough",
    "smoothness": "smoothness glossiness gloss",
    "metallic": "metallic metalness metal",
    "emission": "emission emissive emit",
    "height": "height displacement disp",
}
_KIND_OF = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SPACES = {"srgb": "sRGB", "linear": "linear", "raw": "linear"}
_WRAPS = {"repeat": "REPEAT", "clamp": "EXTEND", "mirror": "MIRROR"}
_SEPARATORS = "_-. "
_LONGEST_SUFFIX_WORDS = 3  # As in occlusion_roughness_metallic.


class SetFile(NamedTuple):
    path: PurePosixPath  # Inside the folder of sets.
    set_name: str
    kind: str | None  # None without a known suffix.
    color_space: str | None = None  # If the file states one: sRGB or linear.
    wrap: str | None = None


def read_name(path: PurePosixPath, folder_name: str) -> SetFile:
    """`rock_nor_gl_2k.png` and `rock/Normal.png` are both the normal map of "rock"."""
    matches = list(re.finditer(f"[^{re.escape(_SEPARATORS)}]+", path.stem))
    words, tags = [match[0].lower() for match in matches], []
    while words and (words[-1] in _SPACES | _WRAPS or re.fullmatch(r"\d{1,2}k|\d{3,5}(x\d+|px)?", words[-1])):
        tags.append(words.pop())
    for start in range(max(len(words) - _LONGEST_SUFFIX_WORDS, 0), len(words)):
        if kind := _KIND_OF.get("".join(words[start:])):
            name = path.stem[: matches[start].start()].rstrip(_SEPARATORS) or path.parent.name or folder_name
            space, wrap = (next((known[tag] for tag in tags if tag in known), None) for known in (_SPACES, _WRAPS))
            return SetFile(path, name, kind, space, wrap)
    return SetFile(path, path.stem, None)
