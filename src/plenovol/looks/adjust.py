"""Changes to a look: its window, its colours, and maximum intensity projection."""

from dataclasses import replace

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.looks.curves import Curve, Span, merge, stretch
from plenovol.support import checks


def checked_window(window: float | None, level: float | None) -> tuple[float | None, float | None]:
    """A user's `window` and `level`, either of which may be missing."""
    return (
        None if window is None else checks.positive("window", window),
        None if level is None else checks.number("level", level),
    )


def window_of(look: Look) -> Span:
    """The values at which the opacity of `look` starts to rise and nears its peak.

    The first is the higher if the look shows low values.
    """
    values, opacity = look.transfer.points[:, [0, 4]].T
    if opacity[0] > opacity[-1] and opacity[0] >= 0.5 * opacity.max():
        values, opacity = values[::-1], opacity[::-1]
    end = int(np.argmax(opacity >= 0.9 * opacity.max()))
    start = max(int(np.argmax(opacity > opacity[0])) - 1, 0)
    if end <= start or values[start] == values[end]:
        start, end = 0, -1
    return float(values[start]), float(values[end])


def rewindow(look: Look, window: float | None, level: float | None) -> Look:
    """Stretch `look` so that its window is `window` wide and centred on `level`; None keeps its own."""
    start, end = window_of(look)
    width = end - start if window is None else np.copysign(window, end - start)
    centre = (start + end) / 2 if level is None else level
    points = stretch(look.transfer.points, (centre - width / 2, centre + width / 2), (start, end))
    return with_points(look, points)


def recolor(look: Look, colors: Curve) -> Look:
    """Lay `colors`, rows of position, red, green and blue, over the window of `look`, and keep its opacity."""
    if look.projection == "maximum" and len(colors) == 2 and not colors[0, 1:].any():
        # The opacity already fades this projection to black. Fading the colour too would square the ramp.
        colors = np.array([[0, *colors[1, 1:]], colors[1]])
    return with_points(look, merge(stretch(colors, window_of(look)), look.transfer.points[:, [0, 4]]))


def as_maximum(look: Look) -> Look:
    """For maximum intensity projection: the colours of `look`, brightening evenly across its window."""
    opacity = stretch(np.array([[0.0, 0], [1, 1]]), window_of(look))
    return Look(TransferFunction(merge(look.transfer.points[:, :4], opacity)), None, "maximum")


def on_light_background(look: Look) -> Look:
    """A white maximum projection would vanish there, so it turns black, as on film. Other looks stay as they are."""
    points = look.transfer.points
    is_white = look.projection == "maximum" and (points[:, 1:4] == 1).all()
    return with_points(look, points * (1, 0, 0, 0, 1)) if is_white else look


def with_points(look: Look, points: Curve) -> Look:
    """`look` with other `points` in its transfer function."""
    old = look.transfer
    return replace(look, transfer=TransferFunction(points, old.unit_distance, old.gradient_opacity))
