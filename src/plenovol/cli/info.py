"""Describe a volume: its series, shape, spacing, orientation, values, channels and labels."""

import argparse

from plenovol.cli.volume_options import add_volume_options, volume_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("path", nargs="?", help="a volume file, or a folder of DICOM files, slices or masks")
    subject.add_argument("--devices", action="store_true", help="list this machine's CPU and GPUs instead")
    add_volume_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.devices:
        from plenovol.rendering.backends.choose import describe_devices

        print(*describe_devices(), sep="\n")
        return
    from plenovol.looks.labels import holds_labels
    from plenovol.readers.describe import describe

    for line in describe(arguments.path, holds_labels=holds_labels, **volume_keywords(arguments)):
        print(line, flush=True)
