"""A light field as the messages that a page draws: a header, then each view."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from imagecodecs import jpeg8_encode
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.fields.analysis.refocus import focus_range, levers

Message = tuple[dict[str, Any], bytes]

_MOST_VIEWS = 256  # layers that every WebGL2 texture array can hold
_LONGEST_SIDE = 4096
_MOST_PIXELS = 8192**2  # the largest quilt, or 8x8 views of 1024x1024


def check_fits(shape: Sequence[int]) -> None:
    """`shape` is rows, columns, height and width."""
    rows, columns, height, width = shape
    if rows * columns > _MOST_VIEWS or max(height, width) > _LONGEST_SIDE or math.prod(shape) > _MOST_PIXELS:
        raise InputError(
            f"{rows}x{columns} views of {width}x{height} are too much for a page, which holds {_MOST_VIEWS} views, "
            f"{_LONGEST_SIDE} pixels a side and {_MOST_PIXELS // 10**6} million pixels in all: lower the grid or size"
        )


def pixel_aspect(field: LightField) -> float:
    """How much wider than tall a pixel is shown: a display's tiles are squeezed."""
    across, down = field.rig.camera.focal_length if field.rig else (1, 1)
    return down / across


def describe(field: LightField) -> dict[str, Any]:
    rows, columns, height, width, _ = field.views.shape
    down, across = levers(field)
    psnr = field.estimated_psnr
    header = {
        "rows": rows,
        "columns": columns,
        "size": (width, height),
        "centre": field.centre,
        "levers": {"down": down.tolist(), "across": across.tolist()},
        "method": field.method,
        "times": dict(field.times),
        "error": None if psnr is None else "exact" if psnr == math.inf else f"{psnr:.1f} dB",
    }
    if field.rig and psnr is not None:  # a photograph's rig says nothing of millimetres, or of left and right
        camera = field.rig.camera
        header["camera"] = {
            "axes": camera.axes.tolist(),
            "distance": camera.distance,
            "height": camera.distance * height / camera.focal_length[1],
            "convergence": field.rig.convergence,
            "disparityScale": field.rig.baseline * camera.focal_length[0],
        }
    return header


def messages(
    field: LightField, pictures: NDArray[np.uint8], pixel_aspect: float, jpeg: bool, **extras: Any
) -> Iterator[Message]:
    """`pictures` [picture, y, x, rgb] are the field's views, or made from them. The header holds its disparities."""
    count, height, width, _ = pictures.shape
    shape = {"count": count, "width": width, "height": height, "aspect": pixel_aspect * width / height}
    disparities = field.disparity.tobytes() if field.rig and field.depth is not None else b""
    yield {"type": "field", **describe(field), "pictures": shape, **extras}, disparities
    for index, picture in enumerate(pictures):
        pixels = jpeg8_encode(picture, level=92, subsampling="444") if jpeg else picture.tobytes()
        yield {"type": "picture", "index": index, "jpeg": jpeg}, bytes(pixels)


def finished_field(field: LightField) -> Iterator[Message]:
    """For a page that has no renderer behind it."""
    check_fits(field.views.shape[:4])
    views = field.views.reshape(-1, *field.views.shape[2:])
    return messages(field, views, pixel_aspect(field), True, mode="parallax", range=focus_range(field, 2).tolist())
