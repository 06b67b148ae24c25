"""Single pictures, as 8-bit RGB."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin

from plenovol.errors import InputError
from plenovol.support.resources import require_memory

ENDINGS = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".ppm")
MOST_PIXELS = 2**30

_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "PPM")
_PNG_SIGNATURE = b"\x89PNG"


def open_picture(path: Path) -> Image.Image:
    """Open the picture at `path` and check its size, without decoding it."""
    with path.open("rb") as file:
        is_png = file.read(4) == _PNG_SIGNATURE
    try:
        # Mosaics are rightly larger than `Image.open` allows.
        picture = PngImagePlugin.PngImageFile(path) if is_png else Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(str(error)) from None
    try:
        check_pixels(*picture.size)
    except InputError:
        picture.close()
        raise
    return picture


def check_pixels(width: int, height: int) -> None:
    """Refuse a picture of `width` by `height` that is past the limit or would not fit in memory."""
    if width * height > MOST_PIXELS:
        raise InputError(f"it claims {width}x{height} pixels; the limit is {MOST_PIXELS:,}")
    require_memory(12 * width * height, f"a picture of {width}x{height}")


def stored_pixels(picture: Image.Image) -> NDArray[Any]:
    """The pixels of `picture` as [y, x] or [y, x, channel], upright."""
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode == "I":  # Pillow widens 16-bit PGM
        return np.asarray(picture).astype(np.uint16)
    if picture.mode in ("L", "RGB", "RGBA", "F") or picture.mode.startswith("I;16"):
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def deep_pixels(picture: Image.Image, path: Path) -> NDArray[Any]:
    """As `stored_pixels(picture)`, but with all 16 bits of a colour PNG at `path`, of which Pillow keeps 8."""
    if picture.format != "PNG" or picture.mode not in ("RGB", "RGBA"):
        return stored_pixels(picture)
    from imagecodecs import png_decode

    return png_decode(path.read_bytes())


def read_picture(path: Path) -> NDArray[np.uint8]:
    """The picture at `path`, as 8-bit RGB [y, x]."""
    with open_picture(path) as picture:
        return as_rgb(stored_pixels(picture))


def alpha_of(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """The 8-bit alpha [y, x] of `pixels`, which are opaque if they are not RGBA."""
    return as_bytes(pixels[..., 3]) if pixels.shape[2:] == (4,) else np.full(pixels.shape[:2], 255, np.uint8)


def as_rgb(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Grey, RGB or RGBA `pixels` [y, x, channel] as 8-bit RGB. What is transparent shows black."""
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] not in (1, 3, 4):
        raise InputError(f"a picture must be [y, x] or [y, x, RGB], not an array of shape {pixels.shape}")
    pixels = as_bytes(np.atleast_3d(pixels))
    if pixels.shape[2] == 4:
        return ((pixels[..., :3] * pixels[..., 3:].astype(np.uint16) + 127) // 255).astype(np.uint8)
    return pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2)


def as_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """8-bit colours from `values` of 8 bits, 16 bits, or floats from 0 to 1, which may overshoot a little."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        return ((values + np.uint32(128)) // 257).astype(np.uint8)
    if values.dtype.kind != "f":
        raise InputError(f"colours must be uint8, uint16 or floats from 0 to 1, not {values.dtype}")
    if not np.isfinite(values).all() or values.max() > 2 or values.min() < -0.5:
        raise InputError("colours stored as floats must run from 0 to 1")
    return np.rint(np.clip(values * np.float32(255), 0, 255)).astype(np.uint8)
