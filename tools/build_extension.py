"""Write dist/atlas_addon-VERSION.zip, which Blender installs as an extension.

Blender wants the manifest beside `__init__.py`, so the package's contents go to the top of the zip.
"""

import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def build(folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))
    package = ROOT / manifest["id"]
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    files |= {name: ROOT / name for name in ("blender_manifest.toml", "LICENSE")}
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{manifest['id']}-{manifest['version']}.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, source in sorted(files.items()):
            entry = zipfile.ZipInfo(name)  # With its fixed date, the same sources give the same bytes.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, source.read_bytes(), zipfile.ZIP_DEFLATED)
    return path


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
