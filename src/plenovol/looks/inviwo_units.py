"""Inviwo's units of value and distance, which its files and the papers' presets are written in."""

import numpy as np

from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.looks.curves import Curve, Span, stretch


def relative_transfer(points: Curve, volume: Volume) -> TransferFunction:
    """Place `points` at 0 to 1 as Inviwo does: over 0 to 255 for an 8-bit `volume`, and otherwise over its range."""
    span: Span = (0, 255) if volume.data.dtype == np.uint8 else volume.value_range
    return TransferFunction(stretch(points, span, (0, 1)), unit_distance(volume))


def unit_distance(volume: Volume) -> float:
    """Inviwo's is 1/150 of the box along each axis; this is their geometric mean."""
    return float(np.cbrt(np.prod(volume.spacing * volume.data.shape))) / 150
