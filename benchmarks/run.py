"""Time every feature through each interface, on generated inputs, and print a Markdown table."""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
sys.path.insert(0, str(ROOT))

from benchmarks.sprite_inputs import write_sprites  # noqa: E402

_TIMEOUT_S = 3600


@dataclass(frozen=True)
class Case:
    scene: str
    counts: tuple[int, int]  # Of materials, sprites or files: small and large.
    operator: str = "merge"
    command: tuple[str, ...] = ("merge",)
    keywords: dict[str, Any] = field(default_factory=dict)
    merging: dict[str, Any] = field(default_factory=dict)  # For the merge that the operator needs first.
    others: tuple[str, ...] = ()  # Other ways to do the job.


_SHRINK = {"max_size": "1024", "overflow": "SHRINK"}
_CUT = {"tiling": "CUT"}  # By default, such floors would keep their repeating textures.
CASES = {
    "copy": Case("textures", (2, 16), others=("floor", "cycles_bake", "material_combiner")),
    "polygons": Case("polygons", (2, 40), others=("material_combiner",)),
    "objects": Case("objects", (50, 2000), others=("material_combiner",)),
    "compute": Case("computed", (2, 16)),
    "bake": Case("procedural", (2, 16)),
    "cut": Case("tiled", (2, 30), command=("merge", "--tiling=cut"), keywords=_CUT),
    "shrink": Case("textures", (2, 16), command=("merge", "--max-size=1024", "--overflow=shrink"), keywords=_SHRINK),
    "join": Case("objects", (50, 2000), command=("merge", "--join"), keywords={"join": True}),
    "analyze": Case("objects", (50, 2000), "analyze", ("merge", "--dry-run")),
    "restore": Case("objects", (50, 2000), "restore", ()),
    "uncut": Case("tiled", (2, 30), "restore", (), merging=_CUT),
    "rebuild": Case("textures", (2, 16), "rebuild", ()),
    "rebuild_many": Case("objects", (50, 2000), "rebuild", ()),
    "verify": Case("polygons", (2, 40), "verify", ("verify",)),
    "sprites": Case("sprites", (253, 10_000), "pack_sprites", ("sprites",)),
    "array": Case("textures", (2, 16), "build_array", ("array",)),
    "batch": Case("batch", (2, 40), "", ("merge", "--strict", f"--jobs={os.cpu_count()}")),
}


def make_input(scene: str, count: int, seed: int, folder: Path) -> Path:
    path = folder / f"{scene}_{count}{'' if scene in ('sprites', 'batch') else '.blend'}"
    if path.exists():
        return path
    if scene == "sprites":
        write_sprites(path, count, seed)
    elif scene == "batch":
        path.mkdir()
        for number in range(count):
            shutil.copy(make_input("computed", 2, seed, folder), path / f"{number}.blend")
    else:
        subprocess.run(
            [sys.executable, HERE / "inputs.py", scene, str(count), str(seed), path], check=True, capture_output=True
        )
    return path


def shown(seconds: float, megabytes: float, sign: str = "") -> str:
    return f"{seconds:.3g} s, {sign}{megabytes:,.0f} MB"


def inside_blender(launcher: list[Any], task: dict[str, Any]) -> str:
    """The work alone, and the memory that it adds."""
    done = subprocess.run([*launcher, json.dumps(task)], capture_output=True, text=True, timeout=_TIMEOUT_S, cwd=ROOT)
    found = [line.partition("measured ")[2] for line in done.stdout.splitlines() if "measured " in line]
    if not found:
        raise SystemExit(f"{task} failed:\n{done.stderr}")
    seconds, megabytes = json.loads(found[-1])
    return shown(seconds, megabytes, "+")


def whole_process(command: list[Any]) -> str:
    """From start to exit, with opening and saving, and the peak memory of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=ROOT)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return shown(time.perf_counter() - start, usage.ru_maxrss / 1024)


def measure(case: Case, source: Path, way: str, out: Path, options: argparse.Namespace) -> str:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    if way in ("command", "blender") and case.command:
        name = {"verify": "", "merge": "" if source.is_dir() else "merged.blend"}.get(case.command[0], "result")
        arguments = [*case.command, source, *([source] if case.command[0] == "verify" else ["-o", out / name])]
        in_blender = [options.blender, "--background", "--python", ROOT / "examples/batch.py", "--"]
        return whole_process([*([sys.executable, "-m", "atlas_addon"] if way == "command" else in_blender), *arguments])
    if way == "command" or not case.operator:
        return ""
    keywords = {"scope": "SCENE"} | ({"directory": str(out)} if case.command[:1] in (("merge",), ("array",)) else {})
    if case.scene == "sprites":
        keywords = {"folder": str(source), "output": str(out / "result")}
    task: dict[str, Any] = {"model": "" if source.is_dir() else str(source), "out": str(out), "peer": str(options.peer)}
    task |= {"way": "operator" if way == "blender" else way, "operator": case.operator, "merging": case.merging}
    script = HERE / "measure.py"
    launcher = (
        [options.blender, "--background", "--python", script, "--"] if way == "blender" else [sys.executable, script]
    )
    return inside_blender(launcher, {**task, "keywords": keywords | case.keywords})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--small", action="store_true", help="Skip the large inputs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=int, default=1, help="Multiplies the large inputs")
    parser.add_argument("--blender", help="A blender program, to time `blender --background` too")
    parser.add_argument("--peer", type=Path, help="A folder with Material Combiner, to time beside Atlas")
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "atlas_addon", quiet=1)  # As it is after an installed add-on's first use.
    print("Enabling:", inside_blender([sys.executable, HERE / "measure.py"], {"model": "", "way": "enabling"}))
    print("\n| Case | Count | Operator | `atlas` | `blender --background` | Other ways |\n|---|--:|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            case, out = CASES[name], Path(scratch, "out")
            for count in (case.counts[0], case.counts[1] * options.scale)[: 1 if options.small else 2]:
                source = make_input(case.scene, count, options.seed, Path(scratch))
                cells = [measure(case, source, way, out, options) for way in ("operator", "command")]
                cells.append(measure(case, source, "blender", out, options) if options.blender else "")
                others = [way for way in case.others if options.peer or way != "material_combiner"]
                cells.append(
                    "; ".join(f"{way.replace('_', ' ')}: {measure(case, source, way, out, options)}" for way in others)
                )
                print(f"| {name} | {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
