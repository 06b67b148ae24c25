"""Random volumes: organs, shells, vessels and clouds, with the grain of a scanner."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage

from plenovol.core.volume import Volume

Field = NDArray[np.floating]
Shape = tuple[int, ...]

_LENGTHS = (64, 72, 80, 96, 108, 120, 128)  # voxels; lengths with quick FFTs
_TOP = 4000


def random_volume(rng: Generator) -> Volume:
    """Two to four kinds of structure inside an uneven body, drawn with `rng`. Values are 0 to 4000."""
    shape = random_shape(rng)
    radius = np.sqrt(sum(np.square(axis) for axis in np.ix_(*(np.linspace(-1, 1, n, dtype="f") for n in shape))))
    inside = (rng.uniform(0.75, 1.05) - radius + rng.uniform(0.02, 0.12) * noise(rng, shape, 8)) * min(shape) / 2

    values = np.full(shape, rng.uniform(0.1, 0.3) if rng.random() < 0.5 else 0, np.float32)
    if rng.random() < 0.3:  # a skull
        values = np.maximum(values, rng.uniform(0.4, 1) * soft(rng.uniform(1, 3) - np.abs(inside - 5)))
    for kind in rng.integers(len(_STRUCTURES), size=rng.integers(2, 5)):
        values = np.maximum(values, rng.uniform(0.3, 1) * _STRUCTURES[kind](rng, shape))
    return scanned(rng, values, within=soft(inside))


def random_shape(rng: Generator) -> Shape:
    return tuple(rng.choice(_LENGTHS, 3).tolist())


def scanned(
    rng: Generator, values: Field, *, within: Field | int = 1, stretches: tuple[float, ...] = (1, 1, 1.5, 2)
) -> Volume:
    """The `values` that lie `within` a body, as a scanner gives them: uneven, blurred and grainy.

    The slices are one of `stretches` apart.
    """
    shape = values.shape
    values = values.astype(np.float32) * (within * (1 + rng.uniform(0, 0.15) * noise(rng, shape, rng.uniform(1, 6))))
    values = ndimage.gaussian_filter(values, rng.uniform(0.4, 1))
    values += rng.choice([0, 0.004, 0.015]) * rng.standard_normal(shape, np.float32)
    spacing = [1, 1, rng.choice(stretches)]
    return Volume((_TOP * np.clip(values / values.max(), 0, 1)).astype(np.int16), np.diag([*spacing, 1]))


def noise(rng: Generator, shape: Shape, scale: float) -> Field:
    """Of unit variance, and smooth over `scale` voxels."""
    spectrum = ndimage.fourier_gaussian(fft.rfftn(rng.standard_normal(shape, np.float32)), scale, shape[-1])
    spectrum[0, 0, 0] = 0
    smooth = fft.irfftn(spectrum, shape)
    return smooth / smooth.std()


def soft(voxels_inside: Field) -> Field:
    return np.clip(0.5 + voxels_inside / 2, 0, 1)


def surface(rng: Generator, shape: Shape, scale: float, level: float = 0.0) -> Field:
    """Roughly the signed distance, in voxels, from a random surface."""
    return (noise(rng, shape, scale) - level) * scale


def organs(rng: Generator, shape: Shape) -> Field:
    return soft(surface(rng, shape, rng.uniform(3, 10), rng.uniform(0.7, 1.8)))


def shells(rng: Generator, shape: Shape) -> Field:
    return soft(rng.uniform(0.5, 1.5) - np.abs(surface(rng, shape, rng.uniform(6, 14), rng.uniform(0.5, 1.5))))


def vessels(rng: Generator, shape: Shape) -> Field:
    """Tubes around the curves along which two random surfaces cross."""
    scale = rng.uniform(4, 12)
    radius = rng.uniform(0.5, 2) * (1 + 0.4 * noise(rng, shape, 10))
    return soft(radius - np.hypot(surface(rng, shape, scale), surface(rng, shape, scale)))


def _clouds(rng: Generator, shape: Shape) -> Field:
    scale = rng.uniform(5, 12)
    return np.clip(0.35 * noise(rng, shape, scale) + 0.12 * noise(rng, shape, scale / 3), 0, 1)


_STRUCTURES: tuple[Callable[[Generator, Shape], Field], ...] = (organs, shells, vessels, vessels, _clouds)
