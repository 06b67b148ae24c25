"""The options that describe a job, and the recipe that they make."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plenovol.cli.output_options import output_options
from plenovol.cli.volume_options import add_volume_options, volume_keywords

if TYPE_CHECKING:
    from plenovol.core.settings import Warp
    from plenovol.jobs.recipe import Recipe


def pair(text: str) -> tuple[int, int]:
    """8x6, or 8 for both."""
    if not (match := re.fullmatch(r"\s*(-?\d+)(?:\s*[x\u00d7,]\s*(-?\d+))?\s*", text, re.IGNORECASE)):
        raise argparse.ArgumentTypeError(f"expected one or two whole numbers such as 8x6, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def quality(text: str) -> float | str:
    return text if text == "draft" else float(text)


def add_job_options(parser: argparse.ArgumentParser, without_volume: str | None = None, *, grid: bool = True) -> None:
    """`without_volume` says what is shown if none is named; otherwise one is required.

    `grid` is False for a command whose views are always for a display.
    """
    sources = "a volume file, a DICOM folder, or a recipe (.toml) that options override"
    if without_volume:
        parser.add_argument("volume", nargs="?", default="", help=f"{sources}; {without_volume} unless given")
    else:
        parser.add_argument("volume", help=sources)
    add_volume_options(parser)

    add = parser.add_argument_group("the look (chosen from the data unless given)").add_argument
    add("--preset", metavar="NAME", help="ct-bone, mr, pet, ... or, with --transfer, an entry in that file")
    add(
        "--transfer",
        type=Path,
        metavar="FILE",
        help="from Slicer, ParaView, vtk.js, Inviwo, MRIcroGL, or ours",
    )
    add("--window", type=float, help="the width of the values over which the look turns from clear to solid")
    add("--level", type=float, help="the centre of that window")
    add("--colormap", metavar="NAME", help="a matplotlib colour map")
    add("--projection", choices=("composite", "maximum"), help="maximum: maximum intensity projection")
    add("--unlit", action="store_true", default=None, help="no lighting")
    add("--background", metavar="COLOUR", help="a name or #rrggbb (black)")
    six: dict[str, Any] = {"type": float, "nargs": 6}
    add("--clip", action="append", metavar=("X", "Y", "Z", "NX", "NY", "NZ"), **six,
        help="keep the side of a plane that its normal points to, in RAS mm; may be repeated")  # fmt: skip
    add("--crop", metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"), **six, help="keep a box, in RAS mm")

    add = parser.add_argument_group("the cameras").add_argument
    add(
        "--view",
        metavar="SIDE",
        help="anterior, posterior, left, right, superior or inferior (anterior, or the face of a thin slab)",
    )
    add("--azimuth", type=float, metavar="DEGREES", help="orbit to the camera's right")
    add("--elevation", type=float, metavar="DEGREES", help="orbit upwards")
    add("--zoom", type=float, metavar="FACTOR", help="1 frames all that is visible")
    add("--fov", type=float, metavar="DEGREES", help="vertical field of view (30; 14 for a display)")
    add("--focus", type=float, metavar="MM", help="move the plane of no parallax away (+) or nearer (-)")
    add("--size", type=pair, metavar="WxH", help="pixels in each view (512x512, or the display's)")
    if grid:
        add("--grid", type=pair, metavar="ROWSxCOLUMNS", help="views (8x8; 1x1 in an animation)")
        add("--baseline", type=float, metavar="MM", help="between views (half a degree, seen from the focus)")
        add("--parallel", action="store_true", default=None, help="parallel axes: no plane of zero parallax")

    add = parser.add_argument_group("animation").add_argument
    add("--turntable", type=int, metavar="FRAMES", help="one whole turn in this many frames")
    add("--time-series", action="store_true", default=None, help="every frame of 4D data")

    add = parser.add_argument_group("the method").add_argument
    add("--method", choices=("auto", "layers", "direct", "reference", "warp", "learned"), help="auto unless given")
    add("--model", type=Path, metavar="FILE", help="for the method learned: from plenovol train (the shipped one)")
    add("--depth", action="store_true", default=None, help="keep a depth map, in formats that hold one")
    add("--quality", type=quality, metavar="DB", help="PSNR that auto meets (42; 40 for one row), or draft")
    add("--device", choices=("auto", "cpu", "cuda"), help="auto unless given")
    add("--threads", type=int, metavar="N", help="CPU threads that render (all cores)")

    add = add_warp_options(parser).add_argument
    add("--heuristic", help="MeanDepth, TwoDepthFar, TwoDepthClose, OneDepth, IsoDepth or FirstDepth")
    add("--low", type=float, metavar="OPACITY", help="the heuristic's low threshold")
    add("--high", type=float, metavar="OPACITY", help="the heuristic's high or only threshold")
    add("--iso", type=float, metavar="VALUE", help="IsoDepth's value")


def add_warp_options(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("warping")
    group.add_argument("--paper", action="store_true", help="the exact warp of Martin et al. 2019")
    group.add_argument("--mapping", choices=("projected", "backward", "forward"))
    group.add_argument("--interpolation", choices=("bilinear", "nearest"))
    group.add_argument("--border", choices=("stretch", "black"))
    return group


def warp_from(arguments: argparse.Namespace, base: "Warp | None" = None) -> "Warp | None":
    """None if no option asks for a change."""
    from dataclasses import replace

    from plenovol.core.settings import Warp

    names = ("heuristic", "low", "high", "iso", "mapping", "interpolation", "border")
    given = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    if not given and not arguments.paper:
        return None
    return replace(Warp.paper() if arguments.paper else base or Warp(), **given)


def recipe_from(arguments: argparse.Namespace, **fixed: Any) -> "Recipe":
    """`fixed` are options that the command itself sets."""
    from dataclasses import fields

    from plenovol.core.scene import ClipPlane
    from plenovol.jobs.recipe import Recipe

    saved = None
    if arguments.volume.lower().endswith(".toml"):
        from plenovol.jobs.recipe_file import load_recipe

        saved = load_recipe(arguments.volume)
    options: dict[str, Any] = {field.name: getattr(arguments, field.name, None) for field in fields(Recipe)[1:]}
    options |= volume_keywords(arguments)
    options["output"] = output_options(arguments, saved.output if saved else None)
    options["clip"] = arguments.clip and tuple(ClipPlane(plane[:3], plane[3:]) for plane in arguments.clip)
    options["crop"] = arguments.crop and (tuple(arguments.crop[:3]), tuple(arguments.crop[3:]))
    options["warp"] = warp_from(arguments, saved.warp if saved else None)
    if options["warp"] and not options["method"]:
        options["method"] = "warp"
    if options["model"] and not options["method"]:
        options["method"] = "learned"
    options = {name: value for name, value in (options | fixed).items() if value is not None}
    return saved.changed(**options) if saved else Recipe(arguments.volume, **options)
