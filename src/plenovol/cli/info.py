"""Describe a volume: its series, shape, spacing, orientation and values."""

import argparse

from plenovol.cli.volume_options import add_volume_options, volume_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="a volume file, or a folder of DICOM files or slices")
    add_volume_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.readers.describe import describe

    for line in describe(arguments.path, **volume_keywords(arguments)):
        print(line, flush=True)
