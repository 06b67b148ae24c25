"""ParaView's ways of blending two colours, turned into straight pieces in RGB."""

import colorsys
import math
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from plenovol.looks.curves import Curve
from plenovol.support import checks

# Enough straight pieces in a whole map that none strays by more than a grey level or two.
_PIECES = 512


def to_rgb(colors: Curve, space: str) -> Curve:
    """Rows of value, red, green and blue whose straight lines follow `colors` as blended in `space`."""
    checks.choice("ColorSpace", space, ["RGB", "Step", *_BLENDS])
    if space == "RGB":
        return colors
    if space == "Step":
        return np.column_stack([colors[:, 0].repeat(2)[:-1], colors[:, 1:].repeat(2, axis=0)[1:]])
    along = np.linspace(0, 1, max(1, _PIECES // len(colors)), endpoint=False)
    pieces = [
        np.column_stack([left[0] + along * (right[0] - left[0]), _BLENDS[space](left[1:], right[1:], along)])
        for left, right in pairwise(colors)
    ]
    return np.vstack([*pieces, colors[-1:]])


def _straight(first: Curve, second: Curve, along: Curve) -> Curve:
    return first + np.outer(along, second - first)


def _hsv(first: Curve, second: Curve, along: Curve, *, wrap: bool) -> Curve:
    start, end = (np.array(colorsys.rgb_to_hsv(*color)) for color in (first, second))
    if wrap:
        end[0] -= round(end[0] - start[0])
    return np.array([colorsys.hsv_to_rgb(hue % 1, *rest) for hue, *rest in _straight(start, end, along)])


def _lab(first: Curve, second: Curve, along: Curve) -> Curve:
    return _rgb_from_lab(_straight(_lab_from_rgb(first), _lab_from_rgb(second), along))


def _diverging(first: Curve, second: Curve, along: Curve) -> Curve:
    """Moreland (2009): blend in polar Lab, by way of white if the hues are far apart."""
    start, end = _polar(first), _polar(second)
    if min(start[1], end[1]) > 0.05 and abs(math.remainder(end[2] - start[2], math.tau)) > 0.33 * math.pi:
        white = np.array([max(start[0], end[0], 88), 0, 0])
        early = along < 0.5
        path = np.vstack([_arc(start, white, 2 * along[early]), _arc(white, end, 2 * along[~early] - 1)])
    else:
        path = _arc(start, end, along)
    size, saturation, hue = path.T
    chroma = size * np.sin(saturation)
    lab = np.column_stack([size * np.cos(saturation), chroma * np.cos(hue), chroma * np.sin(hue)])
    return _rgb_from_lab(lab)


def _polar(color: Curve) -> Curve:
    """Magnitude, saturation and hue."""
    lightness, a, b = _lab_from_rgb(color)
    saturation = math.atan2(math.hypot(a, b), lightness)
    return np.array([math.hypot(lightness, a, b), saturation, math.atan2(b, a)])


def _arc(start: Curve, end: Curve, along: Curve) -> Curve:
    start_hue, end_hue = _hue(start, end), _hue(end, start)
    end_hue = start_hue + math.remainder(end_hue - start_hue, math.tau)
    return _straight(np.append(start[:2], start_hue), np.append(end[:2], end_hue), along)


def _hue(color: Curve, other: Curve) -> float:
    """A grey has no hue, so it borrows the other colour's, spun to keep the change even."""
    size, saturation, hue = other
    if color[1] >= 0.05 or saturation <= 0.05:
        return color[2]
    if size >= color[0] - 0.1:
        return hue
    spin = saturation * math.sqrt(color[0] ** 2 - size**2) / (size * math.sin(saturation))
    return hue + spin if hue > -0.3 * math.pi else hue - spin


def _lab_from_rgb(color: Curve) -> Curve:
    from skimage.color import rgb2lab

    return rgb2lab(color)


def _rgb_from_lab(lab: Curve) -> Curve:
    """A colour too bright to show is dimmed as a whole, as in VTK, rather than clipped channel by channel."""
    from skimage.color import lab2xyz
    from skimage.color.colorconv import rgb_from_xyz

    with warnings.catch_warnings(action="ignore"):  # It reports colours that it clips to the gamut.
        linear = (lab2xyz(lab) @ rgb_from_xyz.T).clip(min=0)
    rgb = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return rgb / rgb.max(axis=1, keepdims=True).clip(min=1)


_BLENDS: dict[str, Callable[[Curve, Curve, Curve], Curve]] = {
    "HSV": partial(_hsv, wrap=False),
    "WrappedHSV": partial(_hsv, wrap=True),
    "Lab": _lab,
    "CIELAB": _lab,
    "Lab/CIEDE2000": _lab,
    "Diverging": _diverging,
}
