"""The options that say how to read a volume, for every command that takes one."""

import argparse
from typing import Any

from plenovol.cli.arguments import add_group, given
from plenovol.jobs.scene_options import SourceOptions
from plenovol.support.options import declared


def add_volume_options(parser: argparse.ArgumentParser) -> None:
    add_group(parser, "source")


def volume_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `load_volume` that were given."""
    return given(arguments, declared(SourceOptions))
