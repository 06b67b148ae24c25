"""Colour maps by name: matplotlib's, and ramps from black to one colour."""

import difflib
from contextlib import suppress

import numpy as np

from plenovol.errors import InputError
from plenovol.looks.curves import Curve, simplify
from plenovol.support import checks

_TOLERANCE = 2 / 255
_DIVERGING = "piyg prgn brbg puor rdgy rdbu rdylbu rdylgn spectral coolwarm bwr seismic berlin managua vanimo"


def is_diverging(name: str) -> bool:
    """Whether matplotlib lists the colour map `name` as one for values on both sides of a middle."""
    return name.casefold().removesuffix("_r") in _DIVERGING.split()


def colormap_colors(name: str) -> Curve:
    """The colour map `name`, as few rows of position, red, green and blue. A colour gives a ramp up from black."""
    from matplotlib import colormaps

    known = name if name in colormaps else {key.casefold(): key for key in colormaps}.get(name.casefold())
    if known:
        positions = np.linspace(0, 1, 256)
        return simplify(np.column_stack([positions, colormaps[known](positions)[:, :3].clip(0, 1)]), _TOLERANCE)
    with suppress(InputError):
        # The web's "green" is half dark; a microscopist's is not.
        return np.array([[0, 0, 0, 0], [1, *checks.colour("colormap", "lime" if name.casefold() == "green" else name)]])
    close = difflib.get_close_matches(name, [*colormaps, "green", "magenta", "cyan"]) or ["viridis", "inferno", "gray"]
    raise InputError(f"unknown colour map {name!r}: give a colour, #rrggbb, or a name such as {', '.join(close)}")
