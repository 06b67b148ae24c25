"""Colour map presets in JSON, from ParaView and from vtk.js."""

import logging
from functools import partial
from typing import Any

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.adjust import recolor
from plenovol.looks.curves import Curve, bend, curve, merge, stretch
from plenovol.looks.default import default_look
from plenovol.looks.formats.color_spaces import to_rgb
from plenovol.looks.formats.entry import Entry

log = logging.getLogger(__name__)


def read_json(document: Any) -> list[Entry]:
    """The presets in a parsed `document`: a list of them, or just one."""
    presets = document if isinstance(document, list) else [document]
    return [(str(preset.get("Name") or ""), partial(_look, preset)) for preset in presets]


def _look(preset: dict[str, Any], volume: Volume) -> Look:
    colors = _colors(preset)
    if preset.get("OpacityPoints"):
        opacity, unit_distance = curve("OpacityPoints", preset["OpacityPoints"], 2), 1.0
    elif preset.get("Points"):
        opacity, unit_distance = bend(curve("Points", preset["Points"], 4)), _cell_diagonal(volume)
    else:
        return recolor(default_look(volume), colors)
    if not (preset.get("AbsoluteRange") or _made_for(volume, colors)):
        low, high = volume.value_range
        log.warning(f"The preset is not in this volume's units: stretching it over {low:g} to {high:g}.")
        colors, opacity = stretch(colors, (low, high)), stretch(opacity, (low, high))
    return Look(TransferFunction(merge(colors, opacity), unit_distance))


def _colors(preset: dict[str, Any]) -> Curve:
    if "RGBPoints" not in preset and "IndexedColors" in preset:
        raise InputError("this preset holds colours for categories, not a transfer function")
    colors = curve("RGBPoints", preset["RGBPoints"], 4)
    if ((colors[:, 1:] < -0.01) | (colors[:, 1:] > 1.01)).any():
        raise InputError("the colours in RGBPoints must be between 0 and 1")
    colors[:, 1:] = colors[:, 1:].clip(0, 1)
    space = preset.get("ColorSpace") or "RGB"
    return to_rgb(colors, "WrappedHSV" if space == "HSV" and preset.get("HSVWrap") else space)


def _cell_diagonal(volume: Volume) -> float:
    """ParaView's opacity unit: the diagonal of the bounds over the cube root of the number of cells."""
    cells = np.prod(np.array(volume.data.shape, float) - 1)
    return float(np.linalg.norm(np.ptp(volume.corners, axis=0)) / np.cbrt(cells))


def _made_for(volume: Volume, colors: Curve) -> bool:
    """Whether a preset was saved from data like this. ParaView's own span 0 to 1, or -1 to 1."""
    (start, end), (low, high) = colors[[0, -1], 0], volume.value_range
    if low == high:
        return True
    shared = min(end, high) - max(start, low)
    return (start, end) not in ((0, 1), (-1, 1)) and shared >= 0.02 * max(high - low, end - start)
