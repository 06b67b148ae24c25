"""Measure speed and quality beside VTK."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any, get_args

from plenovol.core.settings import Device

_PARTS = ("scenes", "wide", "agreement")
_RIGS = ("grid", "portrait")
_METHODS = ("auto", "layers", "draft", "warp", "learned", "paper", "direct")
_WIDE_JOBS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, default=os.environ.get("PLENOVOL_DATA") or None, metavar="FOLDER",
        help="holds scenes.json and scans (default: $PLENOVOL_DATA, or else volumes are generated)")  # fmt: skip
    add("--parts", nargs="+", choices=_PARTS, default=_PARTS[:1],
        help="scenes: every method beside VTK (the default); wide: auto beside direct on random jobs; "
             "agreement: direct's pixels against VTK's")  # fmt: skip
    add("--scenes", nargs="+", metavar="NAME", help="all unless given; heart is the demo's")
    add("--rigs", nargs="+", choices=_RIGS, default=_RIGS)
    add("--methods", nargs="+", choices=_METHODS, default=_METHODS, help="direct is always run")
    add("--seed", type=int, default=0, metavar="N", help="draws the wide set (default: 0)")
    add("--jobs", nargs="+", type=int, metavar="N", help=f"the wide set's jobs, by number (default: 1 to {_WIDE_JOBS})")
    add("--repeats", type=int, default=3, metavar="N", help="short times are medians of this many runs (default: 3)")
    add("--device", choices=get_args(Device), default="cpu", help="VTK always runs on the CPU")
    add("--json", "-o", type=Path, metavar="FILE", help="write every figure here too")
    add("--plot", type=Path, metavar="FILE", help="a .png or .svg of the scenes' speed against quality")


def run(arguments: argparse.Namespace) -> None:
    import json

    from plenovol.benchmark import report
    from plenovol.benchmark.targets import targets, targets_table
    from plenovol.support.atomic import replacing

    _check(arguments)
    if arguments.data is None:
        print("No data folder: using generated volumes.", file=sys.stderr)
    parts = {part: _measure(part, arguments) for part in _PARTS if part in arguments.parts}
    if arguments.json:
        with replacing(arguments.json) as scratch:
            scratch.write_text(json.dumps(report.document(parts), indent=1), encoding="utf-8")
    print(*report.tables(parts), targets_table(targets(parts)), sep="\n\n")
    if arguments.plot:
        report.plot(parts["scenes"], arguments.plot)


def _check(arguments: argparse.Namespace) -> None:
    """Refuse now what would fail after minutes of work."""
    from plenovol.benchmark.scenes import scene_names
    from plenovol.errors import InputError
    from plenovol.support import checks
    from plenovol.support.atomic import check_writable

    checks.count("repeats", arguments.repeats, 1000)
    checks.number("seed", arguments.seed, 0)
    for number in arguments.jobs or ():
        checks.count("a job's number", number, 1000)
    names = scene_names(arguments.data)
    for name in arguments.scenes or ():
        checks.choice("scene", name, names)
    for path in filter(None, (arguments.json, arguments.plot)):
        check_writable(path)
    if arguments.plot:
        checks.choice("plot format", arguments.plot.suffix.lower(), (".png", ".svg"))
        if "scenes" not in arguments.parts:
            raise InputError("the plot shows the scenes: add scenes to --parts")
    if arguments.jobs and "wide" not in arguments.parts:
        raise InputError("--jobs chooses from the wide set: add --parts wide")


def _measure(part: str, arguments: argparse.Namespace) -> dict[str, Any]:
    from plenovol.benchmark.measure import measure_agreement, measure_job, measure_scene
    from plenovol.benchmark.scenes import scene_names
    from plenovol.benchmark.wide import wide_jobs

    data, repeats, device = arguments.data, arguments.repeats, arguments.device
    results = {}
    if part == "wide":
        for job in wide_jobs(data, arguments.seed, max(arguments.jobs or [_WIDE_JOBS]), arguments.jobs):
            print(f"Measuring job {job.name}", file=sys.stderr)
            results[job.name] = measure_job(job, repeats, device)
        return {"seed": arguments.seed, "jobs": results}
    for number, name in enumerate(names := arguments.scenes or scene_names(data), 1):
        print(f"Measuring {name} ({part}, {number} of {len(names)})", file=sys.stderr)
        if part == "scenes":
            results[name] = measure_scene(name, data, arguments.rigs, arguments.methods, repeats, device)
        else:
            results[name] = measure_agreement(name, data, device)
    return results
