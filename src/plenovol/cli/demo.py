"""Render a generated heart by several methods, compare them, and write pictures of it and of other phantoms."""

import argparse
from pathlib import Path
from time import perf_counter

from plenovol.errors import InputError

_METHODS = {"direct": "direct", "auto": "auto", "layers": "layers", "warp": "warp", "paper": "paper's warp"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("plenovol-demo"), metavar="FOLDER",
                        help="where the pictures go (default: plenovol-demo)")  # fmt: skip
    parser.add_argument("--size", type=int, default=512, metavar="PIXELS", help="the side of each view (default: 512)")


def run(arguments: argparse.Namespace) -> None:
    import plenovol as pv
    from plenovol.benchmark.accuracy import SIDE, Squares, TrueSample
    from plenovol.benchmark.measure import METHODS
    from plenovol.benchmark.timing import warm_up
    from plenovol.jobs.showcase import showcase
    from plenovol.readers.phantom import heart
    from plenovol.support import checks
    from plenovol.support.atomic import check_writable

    folder, size = arguments.output, int(checks.number("size", arguments.size, SIDE, 2048))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    check_writable(folder / "view.png")

    start = perf_counter()
    renderer = pv.Renderer(heart())
    rig = pv.Rig.grid(pv.frame(renderer, size=(size, size)))
    for method in _METHODS:
        warm_up(renderer, rig, **METHODS[method])
    print(f"Set-up (the phantom, compiled code and a warm-up) took {perf_counter() - start:.1f} s.")
    print(f"8x8 views of {size}x{size}. direct casts one ray through each pixel of each view.")
    print(
        "PSNR is against true pixels, which average many rays: measured on a sample, and as each method reports it.\n"
    )

    print(_row("method", "seconds", "speed-up", "measured dB", "reported dB"), flush=True)
    fields = {method: renderer.render(rig, **METHODS[method]) for method in _METHODS}
    squares = Squares(rig)
    pictures = {method: squares.cut(field.views) for method, field in fields.items()}
    truth = TrueSample(renderer, squares, pictures, ["auto"], precision=0.2, most=2048)
    seconds = {method: sum(field.times.values()) for method, field in fields.items()}
    for method, name in _METHODS.items():
        speed = f"{seconds[method]:.3f}", f"{seconds['direct'] / seconds[method]:.1f}x"
        print(
            _row(name, *speed, f"{truth.psnr(pictures[method]).decibels:.1f}", f"{fields[method].estimated_psnr:.1f}")
        )

    print()
    auto = fields["auto"]
    view = pv.LightField(auto.views[auto.centre][None, None], pv.Rig(rig.camera))
    for name, field in ("view.png", view), ("mosaic.png", auto), ("sweep.gif", auto):
        print("wrote", pv.save(field, folder / name))
    picture = showcase(size)
    print("wrote", pv.save(pv.LightField(picture[None, None]), folder / "showcase.png"))
    print("\nNow try a scan of your own: plenovol render SCAN -o sweep.gif")


def _row(name: str, *cells: str) -> str:
    return f"{name:<12}" + "".join(f"{cell:>13}" for cell in cells)
