"""Pictures that hold every view: mosaics, quilts, lenslet images and Lytro's ESLF."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.PngImagePlugin import putchunk

from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV, Display
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.fields.formats.record import KEY, Layout, Record
from plenovol.fields.media.decode import alpha_of, as_bytes, as_rgb, deep_pixels, open_picture, stored_pixels
from plenovol.support.resources import in_parallel

ESLF_GRID = (14, 14)
_ESLF_DARK_RIM = 3  # views on each side; Kalantari et al. 2016 keep the 8x8 within
_GAMMA = 2.2
_QUILT_SUFFIX = re.compile(r"_qs(\d+)x(\d+)(?:a(\d*\.?\d+))?", re.IGNORECASE)

_log = logging.getLogger(__name__)
_END_CHUNK = 12  # bytes


def read_tiled(
    path: Path, layout: str | None, grid: tuple[int, int] | None, as_stored: bool
) -> tuple[LightField, bool]:
    """The light field in the picture at `path`, and whether the order of its views is certain.

    `layout`, `grid` and `as_stored` are those of `load_light_field`.
    """
    suffix = _QUILT_SUFFIX.search(path.stem)
    layout = layout or ("quilt" if suffix else "eslf" if "eslf" in path.name.lower() else None)
    with open_picture(path) as picture:
        pixels = deep_pixels(picture, path) if layout == "eslf" else stored_pixels(picture)
        text = getattr(picture, "text", {}).get(KEY) if pixels.dtype == np.uint8 else None
    if text:
        record = Record.parse(text)
        if record.layout == "quilt" and record.rig and record.rig.quilt:
            return record.field(_quilt_views(as_rgb(pixels), record.rig.quilt)), True
        alpha = _split(alpha_of(pixels)[..., None], record.layout, record.grid)[..., 0] if record.transparent else None
        return record.field(_split(as_rgb(pixels), record.layout, record.grid), alpha=alpha), True

    if layout == "eslf":
        return LightField(_eslf(pixels, grid, as_stored)), False
    if layout == "quilt" and suffix:
        grid = grid or (int(suffix[2]), int(suffix[1]))
    if layout is None or grid is None:
        raise InputError(
            "nothing says how it holds its views: pass --input-layout mosaic, lenslet or quilt with "
            "--input-grid ROWSxCOLUMNS, or --input-layout eslf"
        )
    if layout != "quilt":
        return LightField(_split(as_rgb(pixels), layout, grid)), layout == "mosaic"
    (rows, columns), (height, width) = grid, pixels.shape[:2]
    quilt = Display(columns, rows, (width, height), 1)
    quilt = replace(quilt, aspect=float(suffix[3]) if suffix and suffix[3] else quilt.tile[0] / quilt.tile[1])
    # A quilt keeps no cameras. Nominal ones carry its layout and aspect to the writers.
    rig = Rig.display(Camera((0, 0, 0), (0, 1000, 0), fov=DISPLAY_FOV), quilt)
    return LightField(_quilt_views(as_rgb(pixels), quilt), rig), True


def _quilt_views(pixels: NDArray[np.uint8], quilt: Display) -> NDArray[np.uint8]:
    return np.stack(tiles_of(pixels, quilt))[None]


def _split(pixels: NDArray[np.uint8], layout: str | None, grid: tuple[int, int]) -> NDArray[np.uint8]:
    (rows, columns), (full_height, full_width, channels) = grid, pixels.shape
    height, width = full_height // rows, full_width // columns
    if (rows * height, columns * width) != (full_height, full_width):
        raise InputError(
            f"{full_width}x{full_height} pixels do not divide into {rows} rows and {columns} columns of views"
        )
    if layout == "lenslet":
        return np.array(pixels.reshape(height, rows, width, columns, channels).transpose(1, 3, 0, 2, 4), order="C")
    return np.array(pixels.reshape(rows, height, columns, width, channels).swapaxes(1, 2), order="C")


def _eslf(pixels: NDArray[Any], grid: tuple[int, int] | None, as_stored: bool) -> NDArray[np.uint8]:
    """The central `grid` of views. A last, partial lenslet is padded with black."""
    size = np.array(ESLF_GRID)
    kept = np.array(grid or size - 2 * _ESLF_DARK_RIM)
    if (kept > size).any():
        raise InputError("an ESLF has only 14x14 views")
    if grid is None:
        _log.warning("kept the central 8x8 views, as the outer ones are dark; --input-grid 14 keeps all")
    colours = np.atleast_3d(pixels)[..., :3]  # alpha is a weight, not transparency
    if colours.dtype == np.uint16 and not as_stored:
        _log.warning("took 16 bits as linear light, and applied gamma %g; --as-stored does not", _GAMMA)
        colours = as_bytes(np.linspace(0, 1, 2**16) ** (1 / _GAMMA))[colours]
    padding = [(0, -length % side) for length, side in zip(colours.shape, (*ESLF_GRID, 1), strict=True)]
    views = _split(np.pad(as_rgb(colours), padding), "lenslet", ESLF_GRID)
    top, left = (size - kept) // 2
    return views[top : top + kept[0], left : left + kept[1]].copy()


def tiles_of(picture: NDArray[np.uint8], display: Display) -> list[NDArray[np.uint8]]:
    """Each view's part of `picture`, a quilt for `display`: from the bottom left, rightwards and then upwards."""
    width, height = display.tile
    return [
        picture[bottom - height : bottom, column * width : (column + 1) * width]
        for bottom in range(len(picture), len(picture) - display.rows * height, -height)
        for column in range(display.columns)
    ]


def quilt(field: LightField) -> NDArray[np.uint8]:
    """The views of `field`, which must be a display's, as one picture in that display's layout."""
    if field.rig is None or field.rig.quilt is None:
        raise InputError("a quilt needs a display's views: use Rig.display")
    picture = np.zeros((*field.rig.quilt.size[::-1], 3), np.uint8)
    in_parallel(lambda pair: np.copyto(*pair), zip(tiles_of(picture, field.rig.quilt), field.views[0], strict=True))
    return picture


def mosaic(field: LightField) -> NDArray[np.uint8]:
    """The views of `field` side by side, with view (0, 0) at the top left."""
    rows, columns, height, width, _ = field.views.shape
    return field.views.swapaxes(1, 2).reshape(rows * height, columns * width, 3)


def lenslet(field: LightField) -> NDArray[np.uint8]:
    """`field` with each pixel's views in a small block, as a plenoptic camera has them."""
    rows, columns, height, width, _ = field.views.shape
    picture = np.empty((height, rows, width, columns, 3), np.uint8)
    pixels = np.ascontiguousarray(field.views).view("V3")  # whole pixels move faster than single bytes
    in_parallel(lambda row: np.copyto(picture.view("V3")[:, row], pixels[row].transpose(1, 2, 0, 3)), range(rows))
    return picture.reshape(height * rows, width * columns, 3)


def describe_png(field: LightField, path: Path, layout: Layout) -> None:
    """Add to the PNG at `path` a text chunk with its `layout` and the record of `field`, so it loads unaided."""
    with path.open("r+b") as file:
        file.seek(-_END_CHUNK, os.SEEK_END)
        putchunk(file, b"iTXt", KEY.encode() + bytes(5) + Record.of(field, layout=layout).text().encode())
        putchunk(file, b"IEND")
