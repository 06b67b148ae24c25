"""Depth and disparity, as float files or as coloured pictures."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.analysis.maps import coloured
from plenovol.displays.views import with_square_pixels
from plenovol.lightfield import LightField
from plenovol.writers.formats import STILLS
from plenovol.writers.output import Output
from plenovol.writers.pictures import write_still


def write_depth(field: LightField, path: Path) -> None:
    depth = np.asarray(field.depth, np.float32)
    if path.suffix.lower() in STILLS:
        write_still(with_square_pixels(coloured(depth, "viridis_r"), field.rig), path)
    else:
        write_numbers(depth, path)


def write_disparity(field: LightField, path: Path) -> None:
    disparity = field.disparity
    if path.suffix.lower() in STILLS:
        reach = float(np.abs(np.nan_to_num(disparity)).max()) or 1
        write_still(with_square_pixels(coloured(disparity, "coolwarm", (-reach, reach)), field.rig), path)
    else:
        write_numbers(disparity, path)


def check_disparity(output: Output) -> None:
    if output.contents.shape[:2] == (1, 1):
        raise output.refuse("disparity needs more than one view: use --format depth")


def write_numbers(values: NDArray[Any], path: Path) -> None:
    """As .pfm, .tif or .npy."""
    suffix = path.suffix.lower()
    if suffix == ".pfm":
        Image.fromarray(values.astype(np.float32)).save(path, "PPM")
    elif suffix == ".npy":
        with path.open("wb") as file:
            np.save(file, values)
    else:
        import tifffile

        tifffile.imwrite(path, values, photometric="rgb" if values.ndim > 2 else "minisblack")
