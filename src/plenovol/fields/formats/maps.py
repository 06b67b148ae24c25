"""Depth and disparity maps: one number per pixel, top row first."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.lightfield import LightField
from plenovol.core.views import with_square_pixels
from plenovol.errors import InputError
from plenovol.fields.media.decode import check_pixels, deep_pixels, open_picture
from plenovol.fields.media.encode import write_still
from plenovol.fields.output import Output
from plenovol.fields.registry import STILLS
from plenovol.support.false_colour import coloured

_TOP_FIRST, _BOTTOM_FIRST = 1, 4  # TIFF orientations
_PFM_HEADER = re.compile(rb"P([fF])\s+(?:#.*\s+)*(\d+)\s+(\d+)\s+(\S+?)[ \r]*\n")


def read_map(path: Path) -> NDArray[Any]:
    """The map at `path` as [y, x], in the type that the file stores."""
    suffix = path.suffix.lower()
    if suffix == ".pfm":
        return one_channel(_open_pfm(path))
    if suffix == ".npy":
        return one_channel(np.lib.format.open_memmap(path, "r"))
    if suffix in (".tif", ".tiff"):
        return one_channel(_read_tiff(path))
    if suffix not in (".png", ".pgm"):
        raise InputError("a depth map must be .pfm, .png, .pgm, .tif or .npy")
    with open_picture(path) as picture:
        return one_channel(deep_pixels(picture, path))


def one_channel(values: NDArray[Any]) -> NDArray[Any]:
    """A copy of `values` as [y, x]. Renderers often repeat depth in R, G and B."""
    is_picture = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)
    if not is_picture or not values.size or values.dtype.kind not in "uif":
        raise InputError(f"a depth map must be numbers [y, x], not {values.dtype} of shape {values.shape}")
    check_pixels(values.shape[1], values.shape[0])
    first, *others = np.moveaxis(np.atleast_3d(values), 2, 0)
    if len(others) >= 2 and not all(np.array_equal(first, other, equal_nan=True) for other in others[:2]):
        raise InputError("the depth map is in colour: give the depth values, not a picture of them")
    return np.array(first, first.dtype.newbyteorder("="))


def _open_pfm(path: Path) -> NDArray[np.float32]:
    with path.open("rb") as file:
        if not (header := _PFM_HEADER.match(file.read(1024))):
            raise InputError("it is not a PFM file")
    width, height = int(header[2]), int(header[3])
    check_pixels(width, height)
    dtype = "<f4" if float(header[4]) < 0 else ">f4"
    return np.memmap(path, dtype, "r", header.end(), (height, width, 1 if header[1] == b"f" else 3))[::-1]


def _read_tiff(path: Path) -> NDArray[Any]:
    from plenovol.readers.tiff import opened

    with opened(path) as file:
        page: Any = file.pages.first
        check_pixels(page.imagewidth, page.imagelength * page.imagedepth * page.samplesperpixel)
        if (orientation := page.tags.valueof("Orientation", _TOP_FIRST)) not in (_TOP_FIRST, _BOTTOM_FIRST):
            raise InputError("it is stored turned or mirrored: save it upright")
        values = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        return values[::-1] if orientation == _BOTTOM_FIRST else values


def write_depth(field: LightField, path: Path) -> None:
    """Write the depth map of `field` to `path`: in colour for a picture, and otherwise in mm."""
    depth = np.asarray(field.depth, np.float32)
    if path.suffix.lower() in STILLS:
        write_still(with_square_pixels(coloured(depth, "viridis_r"), field.rig), path)
    else:
        write_numbers(depth, path)


def write_disparity(field: LightField, path: Path) -> None:
    """Write the disparity of `field` to `path`: in colour for a picture, and otherwise in pixels per view."""
    disparity = field.disparity
    if path.suffix.lower() in STILLS:
        largest = float(np.abs(np.nan_to_num(disparity)).max()) or 1
        write_still(with_square_pixels(coloured(disparity, "coolwarm", (-largest, largest)), field.rig), path)
    else:
        write_numbers(disparity, path)


def check_disparity(output: Output) -> None:
    """Refuse an `output` of a single view."""
    if output.contents.shape[:2] == (1, 1):
        raise output.refuse("disparity needs more than one view: use --format depth")


def write_numbers(values: NDArray[Any], path: Path) -> None:
    """Write `values` to `path`, a .pfm, .tif or .npy."""
    suffix = path.suffix.lower()
    if suffix == ".pfm":
        Image.fromarray(values.astype(np.float32)).save(path, "PPM")
    elif suffix == ".npy":
        with path.open("wb") as file:
            np.save(file, values)
    else:
        import tifffile

        tifffile.imwrite(path, values, photometric="rgb" if values.ndim > 2 else "minisblack")
