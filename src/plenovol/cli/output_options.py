"""The options that say what to write, and for which display, for every command that makes a light field."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from plenovol.fields.registry import FORMATS

if TYPE_CHECKING:
    from plenovol.fields.options import OutputOptions


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the output").add_argument
    add("-o", "--output", type=Path, action="append", required=True, metavar="FILE", dest="outputs",
        help="the suffix picks the format: .npy, .png or .jpg (a mosaic or quilt), "
        ".gif, .webp or .mp4 (a sweep), ...; may be repeated")  # fmt: skip
    add("--format", choices=FORMATS, metavar="NAME",
        help="; ".join(f"{name}: {entry.summary}" for name, entry in FORMATS.items()))  # fmt: skip
    add(
        "--calibration",
        type=Path,
        metavar="FILE",
        help="a display's visual.json: a .png becomes its native image",
    )
    add("--separation", type=float, metavar="DEGREES", help="between the eyes of stereo and anaglyph (4)")
    add("--fps", type=float, help="frames a second (30 for an animation)")
    add("--codec", choices=("h264", "hevc"), help="of video: h264 up to 4096 pixels a side, then hevc")


def add_display_options(parser: argparse.ArgumentParser, *, choose: bool = True) -> None:
    """`choose` is False for a command that finds the display itself."""
    add = parser.add_argument_group("the display").add_argument
    if choose:
        add("--display", metavar="NAME",
            help="portrait, go, 16-landscape, 16-portrait, 27-..., 32-..., 65, 16-gen2, 32-gen2, "
            "8.9, 15.6, 8k, or a layout such as 5x9a1.6 (columns, rows, aspect)")  # fmt: skip
    add("--cone", type=float, metavar="DEGREES", help="the angle that the views span (the display's own)")
    add(
        "--depthiness",
        type=float,
        metavar="FACTOR",
        help="0 is flat, 1 is true to shape (1, or less if very deep)",
    )


def output_options(arguments: argparse.Namespace, base: "OutputOptions | None" = None) -> "OutputOptions":
    """Those that were given, over those of `base`."""
    from dataclasses import fields

    from plenovol.fields.options import OutputOptions

    given = OutputOptions(**{field.name: getattr(arguments, field.name, None) for field in fields(OutputOptions)})
    return OutputOptions(**(base.given() if base else {}) | given.given())
