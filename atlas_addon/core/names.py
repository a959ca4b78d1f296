"""Turn users' names into file names that are safe and distinct on Windows, macOS and Linux."""

import re
import unicodedata
from collections.abc import Callable
from itertools import count

MODEL_SUFFIXES = (".blend", ".glb", ".gltf", ".vrm", ".fbx", ".obj")
INPUT_SUFFIXES = (*MODEL_SUFFIXES, ".usd", ".usda", ".usdc", ".usdz", ".pmx")
SET_ASIDE = " (before Atlas)"  # Ends the name of an original, while the material that was made of it has the name.
_MAX_BYTES = 100  # Leaves room for folders and endings in Windows' paths of 260 characters.
_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9\u00b9\u00b2\u00b3]) *(\..*)?", re.IGNORECASE)


def safe_stem(name: str, max_bytes: int = _MAX_BYTES) -> str:
    """One path component, without an extension. Blender gives `#`, `<>` and `{}` meanings of its own."""
    stem = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*#{}%]', "_", unicodedata.normalize("NFC", name))
    stem = stem.encode(errors="replace")[:max_bytes].decode(errors="ignore").replace("?", "_").strip(" .")
    return f"_{stem}" if _RESERVED.fullmatch(stem) else stem or "untitled"


def without_copy_number(name: str) -> str:
    """Blender calls a copy of "Brick" "Brick.001"."""
    return re.sub(r"\.\d{3,}$", "", name)


def own_name_of(material_name: str) -> str:
    """Settings and reports know an original by this, also while it is set aside."""
    return material_name.removesuffix(SET_ASIDE)


def folded(name: str) -> str:
    """Equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def first_free(stem: str, is_taken: Callable[[str], bool]) -> str:
    return next(name for n in count(1) if not is_taken(name := stem if n == 1 else f"{stem}_{n}"))


class DistinctStems:
    """Hands out safe stems, none twice."""

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._taken: set[str] = set()

    def claim(self, name: str) -> str:
        stem = first_free(safe_stem(name, self._max_bytes), lambda stem: folded(stem) in self._taken)
        self._taken.add(folded(stem))
        return stem
