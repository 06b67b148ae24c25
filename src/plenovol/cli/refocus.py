"""Photograph a light field through a wide lens, at one focus or at many."""

import argparse
import logging
from pathlib import Path

from plenovol.cli.field_options import FIELD_HELP, add_field_options, check_name, field_from
from plenovol.fields.registry import MOVIES, STILLS, WITHOUT_ALPHA

_ARRAYS = (".tif", ".tiff", ".npy")
_STACK_FPS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("field", type=Path, help=FIELD_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE",
                        help=".png or .jpg; for a stack .tif, .npy, .gif, .webp or .mp4")  # fmt: skip
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--disparity",
        type=float,
        nargs="+",
        metavar="PIXELS",
        help="per view, positive is near (0); several make a stack",
    )
    add("--depth", type=float, nargs="+", metavar="MM", help="from the camera; several make a stack")
    add("--stack", type=int, metavar="SLICES", help="a focal stack from the farthest content to the nearest")
    parser.add_argument("--aperture", type=float, default=1.0, help="0 is one view; 1 (default) is all of them")
    add_field_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.core.views import with_square_pixels
    from plenovol.fields.analysis.refocus import disparity_at, focal_stack, focus_range
    from plenovol.fields.formats.maps import write_numbers
    from plenovol.fields.media.encode import open_movie, write_still
    from plenovol.support.atomic import replacing

    path, suffix = arguments.output, arguments.output.suffix.lower()
    is_stack = arguments.stack is not None or len(arguments.disparity or arguments.depth or ()) > 1
    check_name(path, _ARRAYS + (MOVIES if is_stack else STILLS), [arguments.field])
    field = field_from(arguments.field, arguments)
    if field.alpha is not None and suffix in WITHOUT_ALPHA:
        logging.getLogger(__name__).warning("a %s has no transparency, so it is over black: a .webp keeps it", suffix)
        field = field.over("black")
    if arguments.stack is not None:
        planes = focus_range(field, arguments.stack).tolist()
    else:
        planes = arguments.disparity or [disparity_at(field, depth) for depth in arguments.depth or ()] or [0]
    stack = focal_stack(field, planes, aperture=arguments.aperture)
    with replacing(path) as scratch:
        if suffix in _ARRAYS:
            write_numbers(stack if is_stack else stack[0], scratch)
        elif suffix in STILLS:
            write_still(with_square_pixels(stack[0], field.rig), scratch)
        else:
            with open_movie(scratch, _STACK_FPS) as add:
                for picture in [*stack, *stack[-2:0:-1]]:
                    add(with_square_pixels(picture, field.rig))
    print("focused at", ", ".join(f"{plane:.3g}" for plane in planes), "pixels per view")
    print("wrote", path)
