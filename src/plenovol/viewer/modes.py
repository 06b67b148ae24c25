"""What each mode shows of a light field."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.lightfield import LightField
from plenovol.core.volume import Volume, length_unit
from plenovol.errors import InputError
from plenovol.evaluation.metrics import psnr
from plenovol.fields.analysis.epipolar import epipolar
from plenovol.fields.displays import stereo
from plenovol.fields.formats import tiled as quilt
from plenovol.fields.player.wire import pixel_aspect
from plenovol.support.false_colour import coloured
from plenovol.viewer.messages import Show
from plenovol.viewer.replies import Legend
from plenovol.viewer.settings import Mode

Pixels = NDArray[np.uint8]

_SHEET_SIDE = 1400  # a mosaic or quilt is reduced to this, for the screen
COMPARING = ("split", "error")  # the modes that need a true picture
MAPPING = ("depth", "disparity")  # and a depth map
INSPECTING = (*COMPARING, *MAPPING, "epipolar")
_WORST_ERROR = 32  # levels of 255 at the top of the error map
_MARK = (90, 200, 250)
_GUTTER = 6


class Shown(NamedTuple):
    pictures: Pixels  # [picture, y, x, rgb]
    pixel_aspect: float = 1.0
    caption: str = ""
    legend: Legend | None = None


def check_columns(mode: Mode, columns: int) -> None:
    if mode in ("stereo", "anaglyph") and columns < 2:
        raise InputError("stereo needs views side by side")


def show(field: LightField, mode: Mode, separation: float) -> Shown:
    """The picture of a mode that needs only the views. Any other mode gets the views as they are, as in a draft.

    `separation` is the degrees between the eyes.
    """
    check_columns(mode, field.views.shape[1])
    if mode in ("stereo", "anaglyph"):
        return Shown((stereo.side_by_side if mode == "stereo" else stereo.anaglyph)(field, separation)[None])
    if mode in ("grid", "quilt"):
        sheet = Image.fromarray(quilt.quilt(field) if mode == "quilt" else _sheet(field))
        sheet = sheet.reduce(math.ceil(max(sheet.size) / _SHEET_SIDE))
        return Shown(np.asarray(sheet)[None], pixel_aspect(field) if mode == "grid" else 1.0)
    return Shown(field.views.reshape(-1, *field.views.shape[2:]), pixel_aspect(field))


def _sheet(field: LightField) -> Pixels:
    """The mosaic; but a single row or column is wrapped, as text is, into a sheet of about 3:2."""
    rows, columns, height, width, _ = field.views.shape
    if min(rows, columns) > 1 or (count := rows * columns) <= 3:
        return quilt.mosaic(field)
    across = min(math.ceil(math.sqrt(1.5 * count * height / (width * pixel_aspect(field)))), count)
    views = np.zeros((math.ceil(count / across) * across, height, width, 3), np.uint8)
    views[:count] = field.views.reshape(count, height, width, 3)
    return quilt.mosaic(LightField(views.reshape(-1, across, height, width, 3)))


def inspect(field: LightField, request: Show, true_view: Callable[[int, int], Pixels], volume: Volume) -> Shown:
    """A mode of INSPECTING, of a whole light field of `volume`.

    `true_view` gives the true pixels of a row and column.
    """
    match request.settings.mode:
        case "split" | "error":
            shown = _compared(field, request, true_view)
        case "depth":
            assert field.depth is not None
            unit, unit_mm = length_unit(volume.spacing, volume.anatomical)
            shown = _map(field.depth / unit_mm, "viridis_r", f"{unit} from the camera")
        case "disparity":
            shown = _map(field.disparity, "plasma", "pixels per view")
        case _:
            shown = _epipolar(field, request.point)
    return shown._replace(pixel_aspect=pixel_aspect(field))


def _compared(field: LightField, request: Show, true_view: Callable[[int, int], Pixels]) -> Shown:
    rows, columns = field.views.shape[:2]
    row, column = np.minimum(request.view or field.centre, (rows - 1, columns - 1)).tolist()
    ours, truth = field.views[row, column], true_view(row, column)
    distance = "" if np.array_equal(ours, truth) else f"{psnr(ours, truth):.1f} dB PSNR from "
    caption = f"View ({row}, {column}) is {distance}the true picture"
    if request.settings.mode == "split":
        return Shown(np.stack([ours, truth]), caption=caption)
    error = np.abs(ours.astype(np.int16) - truth).max(axis=2)
    return _map(error, "inferno", "levels of 255", (0, _WORST_ERROR))._replace(caption=caption)


def _map(values: NDArray[Any], colormap: str, unit: str, limits: tuple[float, float] | None = None) -> Shown:
    known = values[np.isfinite(values)]
    low, high = limits or (np.percentile(known, (0.5, 99.5)).tolist() if known.size else (0, 1))
    legend = Legend(colours=coloured(np.arange(16), colormap).tolist(), low=low, high=high, unit=unit)
    return Shown(coloured(values, colormap, (low, high))[None], legend=legend)


def _epipolar(field: LightField, point: tuple[float, float]) -> Shown:
    """The middle view, with the epipolar images of the two lines through `point` below it and beside it."""
    rows, columns, height, width, _ = field.views.shape
    tall, wide = (min(max(side // (4 * views), 1), 256) for side, views in ((height, columns), (width, rows)))
    below, beside = (
        _GUTTER + views * stretch if views > 1 else 0 for views, stretch in ((columns, tall), (rows, wide))
    )
    picture = np.full((height + below, width + beside, 3), 24, np.uint8)
    x, y = min(int(point[0] * (width + beside)), width - 1), min(int(point[1] * (height + below)), height - 1)
    picture[:height, :width] = field.views[field.centre]
    if below:
        picture[height + _GUTTER :, :width], picture[y, :width] = epipolar(field, y=y, stretch=tall), _MARK
    if beside:
        picture[:height, width + _GUTTER :] = epipolar(field, x=x, stretch=wide).swapaxes(0, 1)
        picture[:height, x] = _MARK
    return Shown(picture[None], caption=f"Through x = {x}, y = {y}")
