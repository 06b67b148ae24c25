"""The options that say how to read a volume, for every command that takes one."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from plenovol.errors import InputError


def add_volume_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the volume")
    group.add_argument("--series", type=int, metavar="N", help="which DICOM series (see `plenovol info`) or TIFF image")
    group.add_argument("--frame", type=int, metavar="N", help="which time point of 4D data, from 0")
    group.add_argument("--channel", type=int, metavar="N", help="which channel or component, from 0")
    group.add_argument(
        "--spacing",
        nargs="+",
        metavar="MM",
        help="voxel size in place of the file's: 0.5 0.5 2, or one number",
    )
    group.add_argument("--shape", nargs="+", metavar="N", help="voxels in a raw file, fastest axis first: 256 256 128")
    group.add_argument(
        "--dtype", metavar="TYPE", help="type of a raw file: uint8, int16, float32, ...; '>u2' is big-endian"
    )


def volume_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `load_volume` that were given."""
    keywords = {name: getattr(arguments, name) for name in ("series", "frame", "channel", "dtype")}
    keywords["spacing"] = _numbers("--spacing", arguments.spacing, float, "0.5 0.5 2")
    keywords["shape"] = _numbers("--shape", arguments.shape, int, "256 256 128")
    return {name: value for name, value in keywords.items() if value is not None}


def _numbers(option: str, words: list[str] | None, kind: Callable, example: str) -> tuple[Any, ...] | None:
    """Separate words, or one word such as 256x256x128 or 1,1,2."""
    if words is None:
        return None
    try:
        return tuple(map(kind, re.split("[,xX ]+", words[0]) if len(words) == 1 else words))
    except ValueError:
        raise InputError(f"{option} takes numbers such as {example}, not {' '.join(words)}") from None
