"""Measure speed and quality beside VTK."""

import argparse
import os
import sys
from pathlib import Path

_RIGS = ("grid", "portrait")
_METHODS = ("auto", "layers", "draft", "warp", "learned", "paper")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER",
        help="holds scenes.json ($PLENOVOL_DATA or ../shared/data; with neither, scenes are generated)")  # fmt: skip
    add("--scenes", nargs="+", metavar="NAME", help="all unless given")
    add("--rigs", nargs="+", choices=_RIGS, default=_RIGS)
    add("--methods", nargs="+", choices=_METHODS, default=_METHODS, help="direct is always run, as the truth")
    add("--repeats", type=int, default=3, metavar="N", help="times are medians of this many runs (3)")
    add("--device", choices=("auto", "cpu", "cuda"), default="cpu", help="VTK always runs on the CPU")
    add("--no-truth", action="store_true", help="skip the slow comparison with VTK's floating-point mapper")
    add("--json", "-o", type=Path, metavar="FILE", help="write every figure here too")
    add("--plot", type=Path, metavar="FILE", help="a .png or .svg of speed against quality")


def run(arguments: argparse.Namespace) -> None:
    import json

    from plenovol.benchmark import report
    from plenovol.benchmark.measure import measure_scene
    from plenovol.benchmark.scenes import scene_names
    from plenovol.support import checks
    from plenovol.support.atomic import check_writable, replacing

    repeats = checks.count("repeats", arguments.repeats, 1000)
    for path in filter(None, (arguments.json, arguments.plot)):
        check_writable(path)
    if arguments.plot:
        checks.choice("plot format", arguments.plot.suffix.lower(), (".png", ".svg"))
    usual = Path(os.environ.get("PLENOVOL_DATA", "../shared/data"))
    data = arguments.data or (usual if (usual / "scenes.json").is_file() else None)
    if data is None:
        print("No data folder: using generated scenes.", file=sys.stderr)
    for name in (names := arguments.scenes or scene_names(data)):
        checks.choice("scene", name, scene_names(data))

    scenes = {}
    for number, name in enumerate(names, 1):
        print(f"Measuring {name} ({number} of {len(names)})", file=sys.stderr)
        scenes[name] = measure_scene(
            name, data, arguments.rigs, arguments.methods, repeats, arguments.device, not arguments.no_truth
        )
    print(report.tables(scenes))
    if arguments.json:
        with replacing(arguments.json) as scratch:
            scratch.write_text(json.dumps(report.document(scenes), indent=1), encoding="utf-8")
    if arguments.plot:
        report.plot(scenes, arguments.plot)
