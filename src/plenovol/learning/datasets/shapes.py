"""Random volumes with the overall shapes of things that get scanned, which depth from one picture must recognise."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from plenovol.core.volume import Volume
from plenovol.learning.datasets.volumes import (
    Field,
    Shape,
    noise,
    organs,
    random_shape,
    random_volume,
    scanned,
    shells,
    soft,
    surface,
    vessels,
)


def varied_volume(rng: Generator) -> Volume:
    """A head, a trunk, a machine part, a branching tree, a plume or a `random_volume`, drawn with `rng`."""
    if (kind := int(rng.integers(len(_KINDS) + 2))) >= len(_KINDS):
        return random_volume(rng)
    return scanned(rng, _KINDS[kind](rng, random_shape(rng)), stretches=(1,))


def _axes(shape: Shape) -> tuple[Field, ...]:
    """Each axis's coordinate, from -1 to 1."""
    return np.ix_(*(np.linspace(-1, 1, length, dtype="f") for length in shape))


def _ellipsoid(shape: Shape, centre: Field, radii: Field) -> Field:
    """Roughly the voxels inside its surface. `centre` and `radii` are in the units of `_axes`."""
    squares = (
        ((axis - float(at)) / float(size)) ** 2 for axis, at, size in zip(_axes(shape), centre, radii, strict=True)
    )
    return (1 - np.sqrt(sum(squares))) * float(np.mean(radii * shape) / 2)


def _head(rng: Generator, shape: Shape) -> Field:
    radii = rng.uniform(0.65, 0.98, 3)
    skull = _ellipsoid(shape, np.array([0, 0, 0.98 - radii[2]]), radii) + rng.uniform(0.3, 1.5) * noise(rng, shape, 9)
    folds = soft(np.abs(surface(rng, shape, rng.uniform(1.5, 3.5))) - rng.uniform(0, 1))
    brain = soft(skull - 7) * folds * (rng.uniform(0.35, 0.6) + 0.3 * soft((skull - 14) / 4))
    if rng.random() < 0.25:
        return brain
    skin = np.maximum(skull, _ellipsoid(shape, np.array([0, rng.uniform(-0.2, 0.2), -1]), radii * rng.uniform(0.6, 1)))
    for direction in rng.normal(size=(rng.integers(2, 6), 3)):  # such as a nose and ears
        place = 0.9 * radii * direction / np.linalg.norm(direction)
        skin = np.maximum(skin, _ellipsoid(shape, place, rng.uniform(0.08, 0.3, 3)))
    bone = soft(1.5 - np.abs(skull - 5)) * (1 - organs(rng, shape))
    flesh = soft(skin) * (1 - soft(skull - 3.5)) * rng.uniform(0.25, 0.8)
    return np.maximum(np.maximum(flesh, brain), rng.choice([0.1, 1]) * bone)


def _trunk(rng: Generator, shape: Shape) -> Field:
    x, y, z = _axes(shape)
    wide, deep = rng.uniform(0.75, 1.1), rng.uniform(0.5, 0.9)
    inside = (1 - np.hypot(x / wide, y / deep) + 0.04 * noise(rng, shape, 12)) * (min(shape) * deep / 2)
    period = rng.uniform(7, 16)
    height = (z + rng.uniform(-0.4, 0.4) * y + rng.uniform(-0.2, 0.2) * x * x) * (shape[2] / 2)
    between = np.abs(height % period - period / 2)
    ribs = soft(rng.uniform(1, 2.2) - np.hypot(inside - rng.uniform(4, 9), between / 1.5))
    ribs *= soft((z + 0.5 * y - rng.uniform(-1.6, 0.6)) * 20)
    column = np.hypot(x, y - deep * (rng.uniform(0.3, 0.55) + 0.1 * np.sin(3 * z + rng.uniform(0, 6)))) * min(shape) / 2
    spine = soft(rng.uniform(3, 7) + 1.5 * noise(rng, shape, 2) - column) * soft(between - 0.5)
    plates = shells(rng, shape) * soft(surface(rng, shape, 14, rng.uniform(0.3, 1.5))) * soft(inside - 6)
    flesh = rng.uniform(0.15, 0.3) * (1 - organs(rng, shape) * soft(inside - 8)) * (1 + 0.4 * soft(inside - 4))
    parts = [flesh, rng.uniform(0.3, 0.8) * vessels(rng, shape) * soft(inside - 10), ribs, spine, plates]
    values = np.maximum.reduce(parts) * soft(inside)
    table = soft(1 - np.abs(y + 0.15 * x * x - deep - 0.12) * shape[1] / 2)
    return np.maximum(values, rng.choice([0, 0.4, 0.7]) * table)


def _machine(rng: Generator, shape: Shape) -> Field:
    def solid(offset: float, least: float, most: float) -> Field:
        """A box or a cylinder."""
        sizes, centre = rng.uniform(least, most, 3).tolist(), rng.uniform(-offset, offset, 3).tolist()
        reach = [np.abs(axis - at) * n / 2 for axis, at, n in zip(_axes(shape), centre, shape, strict=True)]
        along, first, second = rng.permutation(3)
        if rng.random() < 0.5:
            across = sizes[first] * min(shape) / 2 - np.hypot(reach[first], reach[second])
        else:
            across = np.minimum(*(sizes[axis] * shape[axis] / 2 - reach[axis] for axis in (first, second)))
        return np.minimum(across, rng.uniform(sizes[along], 0.95) * shape[along] / 2 - reach[along])

    body = np.maximum.reduce([solid(0.2, 0.4, 0.8), *(solid(0.6, 0.1, 0.4) for _ in range(rng.integers(2, 6)))])
    values = rng.uniform(0.35, 0.7) * soft(body) * (1 - rng.integers(2) * soft(body - rng.uniform(3, 8)))
    for _ in range(rng.integers(6, 16)):
        part = solid(0.65, 0.04, 0.25)
        values *= 1 - soft(part)
        if rng.random() < 0.5:  # a pin or a sleeve in place of a hole
            values = np.maximum(values, soft(np.minimum(part, body + 2)) * soft(rng.uniform(2, 6) - part))
    return values


def _tree(rng: Generator, shape: Shape) -> Field:
    """Vessels, a neuron or, with leaves, a plant."""
    values, tips = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    roots, thickness = int(rng.integers(1, 6)), rng.uniform(1.5, 4.5)
    places, ways = rng.uniform(-0.3, 0.3, (roots, 3)) - (0, 0, 0.6), np.tile([0.0, 0, 1], (roots, 1))
    for generation in range(rng.integers(4, 7)):
        lines = np.zeros(shape, np.float32)
        for _ in range(int(rng.uniform(0.15, 0.3) * max(shape))):
            ways += rng.uniform(0.05, 0.3) * rng.normal(size=ways.shape) - 0.1 * places**3
            ways /= np.linalg.norm(ways, axis=1, keepdims=True)
            places = np.clip(places + 1.8 * ways / max(shape), -0.97, 0.97)
            lines[tuple(voxels := ((places + 1) / 2 * shape).astype(int).T)] = 1
        sigma = max(thickness * 0.65**generation, 0.7)
        values = np.maximum(
            values, 0.9**generation * np.clip(8 * sigma**2 * ndimage.gaussian_filter(lines, sigma), 0, 1)
        )
        tips[tuple(voxels)] = generation > 1
        places, ways = np.repeat(places, 2, axis=0), np.repeat(ways, 2, axis=0) + rng.normal(0, 0.6, (2 * len(ways), 3))
    if rng.random() < 0.4:
        crown = ndimage.gaussian_filter(tips, rng.uniform(3, 8))
        leaves = soft(2 * noise(rng, shape, rng.uniform(0.8, 2)) + 7 * np.sqrt(crown / crown.max()) - 6)
        pot = soft(_ellipsoid(shape, np.array([0, 0, -0.8]), rng.uniform((0.3, 0.3, 0.1), (0.8, 0.8, 0.3))))
        values = np.maximum.reduce([values, rng.uniform(0.3, 0.6) * leaves, rng.choice([0, 0.8]) * pot])
    return values


def _plume(rng: Generator, shape: Shape) -> Field:
    inside = _ellipsoid(shape, rng.uniform(-0.1, 0.1, 3), rng.uniform(0.45, 0.9, 3))
    for scale in (12, 5, 2):
        inside = inside + rng.uniform(0.2, 0.7) * scale * noise(rng, shape, scale)
    return np.clip(inside / inside.max(), 0, 1) * (1 - rng.uniform(0, 0.7) * shells(rng, shape))


_KINDS: tuple[Callable[[Generator, Shape], Field], ...] = (_head, _head, _trunk, _trunk, _machine, _tree, _tree, _plume)
