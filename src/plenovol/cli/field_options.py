"""The options that say how to read a light field, and the checks on writing one picture of it."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from plenovol.cli.job_options import pair
from plenovol.errors import InputError

if TYPE_CHECKING:
    from plenovol.core.lightfield import LightField

FIELD_HELP = "a light field: .npz, .npy, .h5, .mat, a folder of views, a quilt, or a mosaic or lenslet picture"


def add_field_options(parser: argparse.ArgumentParser) -> None:
    """Give `parser` the options that `field_from` reads."""
    add = parser.add_argument_group("for input that does not describe itself").add_argument
    add("--input-layout", choices=("mosaic", "lenslet", "quilt", "eslf"), help="how a picture holds its views")
    add("--input-grid", type=pair, metavar="ROWSxCOLUMNS", help="of the views, or of a quilt's tiles")
    add(
        "--as-stored",
        action="store_true",
        help="do not reorder views to match their parallax, nor give a 16-bit ESLF a gamma",
    )


def field_from(path: Path, arguments: argparse.Namespace) -> "LightField":
    """The light field at `path`, read as the parsed `arguments` say."""
    from plenovol.fields.load import load_light_field

    return load_light_field(
        path, layout=arguments.input_layout, grid=arguments.input_grid, as_stored=arguments.as_stored
    )


def check_name(path: Path, suffixes: Sequence[str], inputs: Sequence[Path]) -> None:
    """Refuse an output `path` that does not end in one of `suffixes`, or that would overwrite one of `inputs`."""
    from plenovol.fields.output import check_target

    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: the name must end in one of {', '.join(suffixes)}")
    check_target(path, inputs)
