"""Describe a volume: its series, shape, spacing, orientation, values, channels and labels."""

import argparse

from plenovol.cli.volume_options import add_volume_options, volume_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="a volume file, or a folder of DICOM files, slices or masks")
    add_volume_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.looks.labels import holds_labels
    from plenovol.readers.describe import describe

    for line in describe(arguments.path, holds_labels=holds_labels, **volume_keywords(arguments)):
        print(line, flush=True)
