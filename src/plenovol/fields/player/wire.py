"""A light field as the messages that a page draws: a header, then each view."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from imagecodecs import jpeg8_encode
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.volume import length_unit
from plenovol.errors import InputError
from plenovol.fields.analysis.refocus import focus_range, view_offsets
from plenovol.fields.player.headers import (
    FieldCamera,
    FieldHeader,
    FinishedField,
    LengthUnit,
    Message,
    Picture,
    PictureShape,
    ViewOffsets,
)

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


def _camera(field: LightField) -> FieldCamera | None:
    if field.rig is None or field.estimated_psnr is None:  # a photograph's rig has no millimetres, and no left or right
        return None
    camera = field.rig.camera
    unit, unit_mm = length_unit(camera.distance / camera.focal_length[1], field.anatomical)
    return FieldCamera(
        axes=camera.axes.tolist(),
        distance=camera.distance,
        height=camera.distance * camera.size[1] / camera.focal_length[1],
        convergence=field.rig.convergence,
        disparity_scale=field.rig.baseline * camera.focal_length[0],
        anatomical=field.anatomical,
        unit=LengthUnit(name=unit, mm=unit_mm),
    )


def field_messages(
    kind: type[FieldHeader], field: LightField, pictures: NDArray[np.uint8], aspect: float, jpeg: bool, **extras: Any
) -> Iterator[Message]:
    """A header of this `kind`, whose own fields are `extras`, and then `pictures`, as JPEG or as plain bytes.

    `pictures` [picture, y, x, rgb] are the field's views, or made from them. `aspect` is their `pixel_aspect`.
    The middle view is sent first.
    """
    rows, columns, view_height, view_width, _ = field.views.shape
    count, height, width, _ = pictures.shape
    down, across = view_offsets(field)
    yield kind(
        rows=rows,
        columns=columns,
        size=(view_width, view_height),
        centre=field.centre,
        offsets=ViewOffsets(down=down.tolist(), across=across.tolist()),
        camera=_camera(field),
        pictures=PictureShape(count=count, width=width, height=height, aspect=aspect * width / height),
        **extras,
    ).message(field.disparity.tobytes() if field.rig and field.depth is not None else b"")
    middle = field.centre[0] * columns + field.centre[1]
    for index in sorted(range(count), key=lambda index: index != middle):
        picture = pictures[index]
        pixels = jpeg8_encode(picture, level=92, subsampling="444") if jpeg else picture.tobytes()
        yield Picture(index=index, jpeg=jpeg).message(bytes(pixels))


def finished_field(field: LightField, aperture: float = 0.0) -> Iterator[Message]:
    """For a page that has no renderer behind it."""
    check_fits(field.views.shape[:4])
    views, extremes = field.views.reshape(-1, *field.views.shape[2:]), focus_range(field, 2).tolist()
    return field_messages(
        FinishedField, field, views, pixel_aspect(field), jpeg=True, focus_range=extremes, aperture=aperture
    )
