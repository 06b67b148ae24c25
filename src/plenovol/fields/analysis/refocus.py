"""Synthetic-aperture photographs: the views, shifted so that one depth lines up, and averaged."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.fields.analysis.parallax import disparity_range
from plenovol.fields.media.alpha import straight
from plenovol.kernels.compile import kernel
from plenovol.support import checks
from plenovol.support.resources import in_parallel, require_memory

MAX_SLICES = 4096
_BAND = 32  # rows of pixels in one job


def refocus(
    field: LightField, disparity: float | None = None, *, depth: float | None = None, aperture: float = 1.0
) -> NDArray[np.uint8]:
    """Photograph a light field through a wide lens, as RGB [y, x], or straight RGBA if it is transparent.

    Args:
        field: The light field.
        disparity: What to focus on, in pixels per view; positive is near. By default, the plane with no parallax.
        depth: Instead, the eye depth to focus on, in mm. The light field must have a rig.
        aperture: From 0, the middle view alone, to 1, the circle that takes in every view.
    """
    if field.alpha is not None:  # the views are premultiplied, so they and their alpha average alike
        colours, alpha = (
            refocus(replace(field, views=views, alpha=None), disparity, depth=depth, aperture=aperture)
            for views in (field.views, field.alpha[..., None].repeat(3, axis=-1))
        )
        return straight(colours, alpha[..., 0])
    if depth is not None:
        if disparity is not None:
            raise InputError("give the disparity or the depth to focus on, not both")
        disparity = disparity_at(field, depth)
    disparity = checks.number("disparity", disparity or 0, -1e4, 1e4)
    down, across = view_offsets(field)
    radius = np.hypot(down[:, None], across)
    opening = max(checks.number("aperture", aperture, 0, 1) * radius.max(), radius.min())
    is_open = (radius <= opening * (1 + 1e-9)).astype(np.float32)

    rows, columns, height, width, _ = field.views.shape
    lines = np.ascontiguousarray(field.views).reshape(rows, columns, height, 3 * width)
    row_starts, row_weights, row_coverage = _taps(-disparity * down, height)
    column_starts, column_weights, column_coverage = _taps(-disparity * across, width)
    picture = np.empty((height, width, 3), np.uint8)

    def draw(top: int) -> None:
        band = slice(top, top + _BAND)
        total = np.zeros(picture[band].shape, np.float32)
        flat = total.reshape(len(total), -1)
        _add_views(lines, is_open, row_starts + top, row_weights, 3 * column_starts, column_weights, flat)
        # Near the border only some views see a point, and the mean is over those.
        coverage = np.einsum("yc,cx->yx", row_coverage[:, band].T @ is_open, column_coverage)
        picture[band] = total / np.maximum(coverage, 1e-6)[..., None] + 0.5

    in_parallel(draw, range(0, height, _BAND))
    return picture


def disparity_at(field: LightField, depth: float) -> float:
    """Pixels per view that a point at eye `depth` mm moves in `field`."""
    if field.rig is None:
        raise InputError("this light field has no rig, so it has no scale in mm: focus by disparity")
    return float(field.rig.disparity(checks.positive("depth", depth)))


def focus_range(field: LightField, slices: int = 16) -> NDArray[np.float64]:
    """`slices` evenly spaced disparities, from the farthest content of `field` to the nearest."""
    if field.depth is not None and field.rig is not None and np.isfinite(field.depth).any():
        far, near = np.nanpercentile(field.disparity, (0.5, 99.5))
    else:
        far, near = disparity_range(field.views)
    return np.linspace(far, near, checks.count("slices", slices, MAX_SLICES))


def focal_stack(field: LightField, disparities: ArrayLike | int = 16, *, aperture: float = 1.0) -> NDArray[np.uint8]:
    """Photographs at a series of focus settings, as RGB [slice, y, x], or RGBA as for `refocus`.

    Args:
        field: The light field.
        disparities: A list in pixels per view, or how many to space from the farthest content to the nearest.
        aperture: As for `refocus`.
    """
    if isinstance(disparities, int):
        disparities = focus_range(field, disparities)
    planes = checks.finite_array("disparities", disparities, (None,), "a list of numbers, or a count")
    require_memory(len(planes) * field.views[0, 0].nbytes, f"a focal stack of {len(planes)} slices")
    stack = np.empty((len(planes), *field.views.shape[2:4], 3 if field.alpha is None else 4), np.uint8)
    for picture, disparity in zip(stack, planes, strict=True):
        picture[...] = refocus(field, disparity, aperture=aperture)
    return stack


def view_offsets(field: LightField) -> tuple[NDArray[Any], NDArray[Any]]:
    """Pixels that a point of unit disparity moves up in each row of `field`, and left in each column."""
    if (rig := field.rig) is None:
        rows, columns = field.views.shape[:2]
        return np.arange(rows) - field.centre[0], np.arange(columns) - field.centre[1]
    across, down = rig.camera.focal_length
    step = rig.baseline or np.inf
    return np.divide(rig.down, step) * down / across, np.divide(rig.right, step)


def _taps(shifts: NDArray[Any], length: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Linear interpolation on one axis: offsets and weights [view, 2], and the share [view, pixel] inside."""
    whole, fraction = np.divmod(shifts, 1)
    offsets = whole.astype(np.int64)[:, None] + (0, 1)
    weights = np.stack([1 - fraction, fraction], axis=1).astype(np.float32)
    sources = offsets[..., None] + np.arange(length)
    return offsets, weights, (weights[..., None] * ((sources >= 0) & (sources < length))).sum(axis=1)


@kernel
def _add_views(
    lines: NDArray[np.uint8],
    is_open: NDArray[np.float32],
    row_starts: NDArray[np.int64],
    row_weights: NDArray[np.float32],
    column_starts: NDArray[np.int64],
    column_weights: NDArray[np.float32],
    total: NDArray[np.float32],
) -> None:
    rows, columns, height, length = lines.shape
    for row in range(rows):
        for column in range(columns):
            for y in range(len(total)):
                for tap in range(4):
                    weight = is_open[row, column] * row_weights[row, tap // 2] * column_weights[column, tap % 2]
                    source_y, shift = row_starts[row, tap // 2] + y, column_starts[column, tap % 2]
                    if weight > 0 and 0 <= source_y < height and abs(shift) < length:
                        source, target = (
                            lines[row, column, source_y, max(shift, 0) :],
                            total[y, max(-shift, 0) :],
                        )
                        for x in range(length - abs(shift)):
                            target[x] += weight * np.float32(source[x])
