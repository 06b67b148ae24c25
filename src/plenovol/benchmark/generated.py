"""Generated scenes that are hard in ways that the real scans are not."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from plenovol.core.scene import Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.readers.phantom import heart

OPAQUE_NOISE = "opaque noise"


def _heart(rng: Generator) -> Scene:
    return heart(int(rng.integers(96, 257)), int(rng.integers(1000)))


def _beads(rng: Generator) -> Scene:
    """Bright specks of one or two voxels in a faint slab, as in a microscope's calibration slide."""
    data = rng.integers(0, 40, (320, 100, 320), np.uint8)
    for corner, side in zip(rng.integers(2, np.subtract(data.shape, 3), (60, 3)), rng.integers(1, 3, 60), strict=True):
        data[tuple(slice(start, start + side) for start in corner)] = 255
    green = TransferFunction([[30, 0, 0.4, 0.1, 0], [60, 0.1, 0.7, 0.2, 0.02], [255, 0.8, 1, 0.8, 1]])
    return Scene(Volume(data), green, None)


def _ripples(rng: Generator) -> Scene:
    """A glossy sheet whose rings grow finer outwards, until they are a few voxels apart."""
    side = int(rng.integers(64, 161))
    x, y, z = np.ix_(*[np.linspace(-1, 1, side, dtype=np.float32)] * 3)
    height = 0.08 * np.cos(0.25 * side * (x**2 + y**2))
    gold = TransferFunction([[-0.1, 0.9, 0.6, 0.2, 0], [0, 1, 0.8, 0.4, 0.9], [0.1, 0.9, 0.6, 0.2, 0]])
    return Scene(Volume(height - z), gold)


def _opaque_noise(rng: Generator) -> Scene:
    """No two neighbouring voxels or views are alike, so nothing can be shared."""
    red = TransferFunction([[150, 1, 0, 0, 0], [255, 1, 1, 1, 1]])
    return Scene(Volume(rng.integers(0, 256, (128,) * 3, np.uint8)), red)


GENERATED: dict[str, Callable[[Generator], Scene]] = {
    "heart": _heart,
    "beads": _beads,
    "ripples": _ripples,
    OPAQUE_NOISE: _opaque_noise,
}
