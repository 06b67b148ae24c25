"""Measure, and write docs/performance.md. Each part's results are kept in benchmarks/results."""

import argparse
import json
import re
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

HERE = Path(__file__).parent
PLOT = "images/speed-quality.png"

# Parts of `plenovol benchmark`; modules here with `measure(data)` and `section(results)`; scripts that print lines.
BENCHMARK = "scenes", "agreement", "wide"
MODULES = {
    "mixtures": "mixtures",
    "commands": "commands",
    "dicom": "load_dicom",
    "writing": "write_quilt",
    "warp": "warp_beside_remap",
    "single-image": "single_image_speed",
}
SCRIPTS = {"viewer": ["viewer.py", "speed"], "viewer-memory": ["viewer.py", "memory"], "floors": ["floors.py"]}
PARTS = *BENCHMARK, *MODULES, *SCRIPTS

SCRIPT_INTRODUCTIONS = {
    "viewer": [
        "## The viewer",
        "Dragging in headless Chromium, which shares the cores with the renderer and has no GPU. "
        "VTK draws single views of 512 x 512 in the same run.",
    ],
    "viewer-memory": ["## The viewer's memory"],
    "floors": ["## Floors", "The least time that the stages of a grid could take, beside what they do take."],
}


def measure(part: str, data: Path, seed: int, results: Path) -> None:
    """Write the JSON file `results`."""
    if part in BENCHMARK:
        options = ["--data", data, "--parts", part, "--seed", str(seed), "--json", results]
        subprocess.run([sys.executable, "-m", "plenovol", "benchmark", *options], check=True)
        return
    # A new process for each, so that no part is slowed by the memory or the threads of another.
    if part in MODULES:
        code = f"import page, sys; page.measure_module({part!r}, *sys.argv[1:])"
        subprocess.run([sys.executable, "-c", code, data, results], cwd=HERE, check=True)
    else:
        script, *words = SCRIPTS[part]
        keep(part, subprocess.check_output([sys.executable, HERE / script, data, *words], text=True), results)


def measure_module(part: str, data: str, results: str) -> None:
    keep(part, import_module(MODULES[part]).measure(Path(data)), Path(results))


def keep(part: str, figures: object, results: Path) -> None:
    from plenovol.benchmark.report import document

    write(results, json.dumps(document({part: figures}), indent=1))


def write(path: Path, text: str) -> None:
    from plenovol.support.atomic import replacing

    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def introduction(machine: dict[str, Any], versions: dict[str, str]) -> list[str]:
    vectors = f" with {machine['vectors']}" if machine["vectors"] else ""
    return [
        "# Performance",
        f"Every figure here is from {machine['cores']} cores of one machine: {machine['processor']}{vectors}, "
        f"{machine['memory_gb']} GB of memory, {machine['system']}, "
        f"{', '.join(f'{name} {version}' for name, version in versions.items())}. "
        "One command measures them all and writes this page:",
        "```\npython benchmarks/page.py DATA_FOLDER\n```",
        "`--parts` measures only some again, and `benchmarks/results` keeps every figure as JSON. It needs the "
        "development tools. The sections on rendering need only the `benchmark` extra and OSMesa (Debian: "
        "`libosmesa6`):",
        "```\nplenovol benchmark --data DATA_FOLDER --json results.json --plot speed.png\n"
        "plenovol benchmark --data DATA_FOLDER --scenes head --rigs grid --methods auto\n"
        "plenovol benchmark --data DATA_FOLDER --parts wide agreement --seed 7\n```",
        "The folder's `scenes.json` maps each name to `volume`, `transfer`, `unit_distance`, `lighting`, `target`, "
        "`towards_camera`, `up` and `half_height`. The scans are not part of this package; without a folder the "
        "volumes are generated.",
    ]


def scenes_section(scenes: dict[str, Any]) -> list[str]:
    from plenovol.benchmark import report
    from plenovol.benchmark.measure import ENOUGH_SECONDS

    rigs = list(report.rigs_and_methods(scenes))
    method = [
        "- **Grid:** 8 x 8 views of 512 x 512, fov 30, half a degree apart. "
        "**Portrait:** 48 views of 420 x 560 over 40 degrees, fov 14.",
        "- **Time** runs from a moved camera to all views in memory, error check included, on a warm "
        "`Renderer` and all "
        f"cores. It is the median of three runs, or of fewer once they have taken {ENOUGH_SECONDS:g} s.",
        "- **VTK** is `vtkFixedPointVolumeRayCastMapper`, its fastest on a CPU, in the same run, with linear "
        "interpolation, two samples per voxel and the same lighting. Three views stand for all.",
        "- **PSNR** is against [true pixels](conventions.md#error), pooled over all views. "
        "It is measured on squares of "
        "4 x 4 pixels, the same for every method and drawn apart from the renderer's own probes. They fall more often "
        "on edges, and are weighted to undo that. **±** is the standard error. "
        "**Estimated** is what the render reports.",
        f"- Summaries are geometric means over the {len(report.without_heart(scenes))} scenes, without the demo's "
        '`heart`. `draft` is `quality="draft"`, and `paper` is the warp with the paper\'s settings.',
    ]
    return [
        "## Rendering beside VTK",
        "\n".join(map(wrapped, method)),
        f"![Speed against quality for each method and scene]({PLOT})",
        *(report.methods_table(scenes, rig) for rig in rigs),
        "### The default method",
        *(report.scenes_table(scenes, rig, "auto") for rig in rigs),
        "### Ray casting every view",
        "`direct` casts one ray through each pixel's centre, so it is far from true pixels where edges are hard. "
        "The last column is its PSNR against that same ray, integrated to convergence.",
        *(report.scenes_table(scenes, rig, "direct") for rig in rigs),
        "### Set-up and memory",
        "Set-up makes a `Renderer` from a scan in memory. "
        "Peak memory is that of a new process that reads the scan and renders one grid.",
        report.costs_table(scenes),
    ]


def agreement_section(scenes: dict[str, Any]) -> list[str]:
    from plenovol.benchmark.report import agreement_table

    return [
        "## Agreement with VTK",
        "Two views of the grid, against `vtkGPUVolumeRayCastMapper` on OSMesa, which computes in floating point.",
        agreement_table(scenes),
    ]


def wide_section(wide: dict[str, Any]) -> list[str]:
    from plenovol.benchmark.measure import DIRECT_SECONDS
    from plenovol.benchmark.report import wide_summary_table, wide_table

    return [
        "## Other volumes, looks, cameras and sizes",
        f"`auto` beside `direct` on {len(wide['jobs'])} jobs drawn from the seed {wide['seed']}, each from a random "
        "direction. A job's name gives its volume, look and views, and any zoom or `quality`. "
        f"Where all views would take `direct` over {DIRECT_SECONDS:g} s, its time is scaled from an even "
        "spread of them, "
        "and its PSNR is of those views.",
        wide_summary_table(wide["jobs"]),
        wide_table(wide["jobs"]),
    ]


def section(part: str, figures: Any) -> list[str]:
    if part in BENCHMARK:
        return {"scenes": scenes_section, "agreement": agreement_section, "wide": wide_section}[part](figures)
    if part in MODULES:
        return import_module(MODULES[part]).section(figures)
    without_targets = re.sub(r" \(target: [^)]*\)", "", figures.rstrip())
    return [*SCRIPT_INTRODUCTIONS[part], f"```text\n{without_targets}\n```"]


def write_page(folder: Path, page: Path) -> None:
    from plenovol.benchmark.report import plot

    kept = {part: json.loads(path.read_bytes()) for part in PARTS if (path := folder / f"{part}.json").exists()}
    if not kept:
        sys.exit(f"{folder} has no results yet")
    first, *_ = kept
    if others := [part for part, results in kept.items() if results["machine"] != kept[first]["machine"]]:
        sys.exit(
            f"the page is for one machine, but {first} and {', '.join(others)} are from two: measure the older again"
        )
    if missing := [part for part in PARTS if part not in kept]:
        print("Not measured yet, so left off the page:", *missing)
    blocks = introduction(kept[first]["machine"], kept[first]["versions"])
    for part, results in kept.items():
        blocks += section(part, results[part])
    if "scenes" in kept:
        (page.parent / PLOT).parent.mkdir(exist_ok=True)
        plot(kept["scenes"]["scenes"], page.parent / PLOT)
    write(page, "\n\n".join(map(wrapped, blocks)))
    print("wrote", page)


def wrapped(block: str) -> str:
    indent = "  " if block.startswith("- ") else ""
    return block if "\n" in block else textwrap.fill(block, 120, subsequent_indent=indent, break_on_hyphens=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with scenes.json and the scans")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS, help="with none, only write the page")
    parser.add_argument("--seed", type=int, default=0, help="draws the wide set")
    parser.add_argument("--results", type=Path, default=HERE / "results", metavar="FOLDER")
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs/performance.md", metavar="FILE")
    arguments = parser.parse_args()
    arguments.results.mkdir(exist_ok=True)
    failed = []
    for part in arguments.parts:
        start = perf_counter()
        try:
            measure(part, arguments.data.resolve(), arguments.seed, arguments.results.resolve() / f"{part}.json")
        except subprocess.CalledProcessError:
            failed.append(part)
        print(f"The part {part} took {perf_counter() - start:.0f} s.", flush=True)
    if failed:
        sys.exit(f"the page is not written, because these parts failed: {' '.join(failed)}")
    write_page(arguments.results, arguments.page)


if __name__ == "__main__":
    main()
