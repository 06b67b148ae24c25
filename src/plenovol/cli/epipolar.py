"""Cut an epipolar image from a light field."""

import argparse
from pathlib import Path

from plenovol.cli.field_options import FIELD_HELP, add_field_options, check_name, field_from
from plenovol.fields.registry import STILLS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("field", type=Path, help=FIELD_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=".png or .jpg")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--y", type=int, help="this line of pixels, along the middle row of views (the middle line)")
    add("--x", type=int, help="this column of pixels, down the middle column of views")
    parser.add_argument("--stretch", type=int, default=1, metavar="PIXELS", help="the height given to each view (1)")
    add_field_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.fields.analysis.epipolar import epipolar
    from plenovol.fields.media.encode import write_still
    from plenovol.support.atomic import replacing

    check_name(arguments.output, STILLS, [arguments.field])
    field = field_from(arguments.field, arguments)
    with replacing(arguments.output) as scratch:
        write_still(epipolar(field, y=arguments.y, x=arguments.x, stretch=arguments.stretch), scratch)
    print("wrote", arguments.output)
