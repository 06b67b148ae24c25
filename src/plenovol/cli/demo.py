"""Render a generated heart by every method, compare them, and write pictures."""

import argparse
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from plenovol.errors import InputError

if TYPE_CHECKING:
    from plenovol.core.lightfield import LightField


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("plenovol-demo"), metavar="FOLDER",
                        help="where the pictures go (default: plenovol-demo)")  # fmt: skip
    parser.add_argument("--size", type=int, default=512, metavar="PIXELS", help="the side of each view (default: 512)")


def run(arguments: argparse.Namespace) -> None:
    import plenovol as pv
    from plenovol.readers.phantom import heart
    from plenovol.support import checks
    from plenovol.support.atomic import check_writable

    folder, size = arguments.output, checks.count("size", arguments.size, 2048)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    check_writable(folder / "view.png")

    start = perf_counter()
    renderer = pv.Renderer(heart())
    rig = pv.Rig.grid(pv.frame(renderer, size=(size, size)))
    methods: dict[str, dict[str, Any]] = {
        "auto": {"method": "auto"},
        "layers": {"method": "layers"},
        "warp": {"method": "warp"},
        "paper's warp": {"method": "warp", "warp": pv.Warp.paper()},
    }
    # A rehearsal of each job, so that compiling and loading code stay out of the table.
    view = renderer.render(pv.Rig(rig.camera), "direct")
    for options in methods.values():
        renderer.render(rig, **options)
    print(f"Set-up (the phantom, compiled code and a warm-up) took {perf_counter() - start:.1f} s.")
    print(f"8x8 views of {size}x{size}, scored by PSNR against direct, which ray casts them all:\n")

    print(_row("method", "seconds", "speed-up", "mean dB", "worst dB", "estimated dB"))
    truth = renderer.render(rig, "direct")
    print(_row("direct", f"{_seconds(truth):.3f}", "1.0x"), flush=True)
    fields = {name: renderer.render(rig, **options) for name, options in methods.items()}
    for name, field in fields.items():
        print(_row(name, *_scores(field, truth)))

    print()
    for name, field in ("view.png", view), ("mosaic.png", fields["auto"]), ("sweep.gif", fields["auto"]):
        print("wrote", pv.save(field, folder / name))
    print("\nNow try a scan of your own: plenovol render SCAN -o sweep.gif")


def _seconds(field: "LightField") -> float:
    return sum(field.times.values())


def _scores(field: "LightField", truth: "LightField") -> tuple[str, ...]:
    import numpy as np

    from plenovol.evaluation.metrics import psnr

    novel = [view for view in np.ndindex(truth.views.shape[:2]) if view != truth.centre]
    scores = [psnr(field.views[view], truth.views[view]) for view in novel]
    speed = f"{_seconds(field):.3f}", f"{_seconds(truth) / _seconds(field):.1f}x"
    return *speed, *(f"{decibels:.1f}" for decibels in (np.mean(scores), min(scores), field.estimated_psnr))


def _row(name: str, *cells: str) -> str:
    return f"{name:<12}" + "".join(f"{cell:>13}" for cell in cells)
