"""The options that say what a data set shows of a scan: how it is read, and its labels and overlays."""

import argparse
from typing import Any

from plenovol.cli.arguments import add_group, given
from plenovol.jobs.scene_options import LayerOptions, SourceOptions
from plenovol.support.options import declared

SCAN_OPTIONS = (*declared(SourceOptions), *declared(LayerOptions))


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    """Give `parser` the options that `scan_keywords` reads."""
    add_group(parser, "source")
    add_group(parser, "layer")


def scan_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as `reading` for `make_dataset`."""
    return given(arguments, SCAN_OPTIONS)
