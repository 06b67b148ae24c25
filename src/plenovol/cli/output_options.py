"""The options that say what to write, and for which display, for every command that makes a light field."""

import argparse

from plenovol.cli.arguments import add_group, add_options, given
from plenovol.fields.options import OutputOptions
from plenovol.jobs.options import names_where
from plenovol.support.options import declared
from plenovol.support.paths import user_path


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add_group(parser, "output").add_argument(
        "-o",
        "--output",
        type=user_path,
        action="append",
        required=True,
        metavar="FILE",
        dest="outputs",
        help="the suffix picks the format: .npy, .png or .jpg (a mosaic or quilt), "
        ".gif, .webp or .mp4 (a sweep), ...; may be repeated",
    )


def add_display_options(parser: argparse.ArgumentParser) -> None:
    """For a command that has none of a job's other options."""
    add_options(parser.add_argument_group("display options"), names_where(lambda option: option.only_for == "display"))


def output_options(arguments: argparse.Namespace) -> OutputOptions:
    return OutputOptions(**given(arguments, declared(OutputOptions)))
