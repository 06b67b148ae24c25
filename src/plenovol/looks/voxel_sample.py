"""A sparse sample of a volume's voxels, with their neighbours."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import Volume
from plenovol.errors import InputError

Floats = NDArray[np.float64]
Indices = list[NDArray[np.intp]]

SIGMA_PER_MAD = 1.4826


class VoxelSample:
    """A regular grid of about `count` voxels, the same ones however the axes of `volume` are flipped or ordered.

    `values` rise with density: they are the volume's, times `sign` (by default, -1 for an inverted volume).
    Empty voxels are NaN, and `sorted_values` holds the others. `sample_spacing` is in mm along each axis.
    `neighbours` is [axis, side, ...].
    """

    def __init__(self, volume: Volume, sign: int | None = None, count: int = 150_000) -> None:
        self.volume = volume
        self.sign = sign or (-1 if volume.inverted else 1)
        shape = volume.data.shape
        stride = max(1.0, float(np.cbrt(volume.data.size / count)))
        self._sample([_symmetric(length, stride) for length in shape], despeckle=True)
        self.sample_spacing = volume.spacing * shape / self.values.shape
        if len(self.sorted_values) == 0 or self.sorted_values[0] == self.sorted_values[-1]:
            self._sample(_around_extremes(volume), despeckle=False)
            self.sample_spacing = volume.spacing

    def _sample(self, indices: Indices, despeckle: bool) -> None:
        def gather(axis: int, shift: int) -> Floats:
            last, moved = self.volume.data.shape[axis] - 1, list(indices)
            moved[axis] = last - np.abs(last - np.abs(indices[axis] + shift))  # Reflected at the faces.
            values = self.volume.data[np.ix_(*moved)].astype(float) * self.sign
            values[np.isinf(values)] = np.nan
            return values

        self._indices = indices
        self.values = gather(0, 0)
        self.neighbours = np.array([[gather(axis, -1), gather(axis, 1)] for axis in range(3)])
        if despeckle:  # Clamping each voxel to the range of its neighbours removes hot voxels.
            self.values = self.values.clip(
                np.fmin.reduce(self.neighbours, (0, 1)), np.fmax.reduce(self.neighbours, (0, 1))
            )
        self.sorted_values = np.sort(self.values[~np.isnan(self.values)])
        if len(self.sorted_values):
            self.neighbours.clip(self.sorted_values[0], self.sorted_values[-1], out=self.neighbours)

    @cached_property
    def gradients(self) -> Floats:
        """Magnitudes, in value per mm."""
        slopes = (self.neighbours[:, 1] - self.neighbours[:, 0]) / (2 * self.volume.spacing[:, None, None, None])
        return np.sqrt(np.nansum(slopes**2, axis=0))

    @cached_property
    def second_differences(self) -> Floats:
        """Their magnitudes [axis, ...]: large at noise and edges, small in smooth fields."""
        return np.fmax(np.abs(self.neighbours[:, 0] + self.neighbours[:, 1] - 2 * self.values), 0)

    @property
    def positions(self) -> Floats:
        """RAS millimetres [..., 3]."""
        return self.volume.to_world(np.stack(np.meshgrid(*self._indices, indexing="ij"), axis=-1))

    @property
    def interpolated(self) -> Floats:
        """Values [6, ...] a third of the way to each neighbour: rays meet them at an edge, though no voxel does."""
        return (self.values + (self.neighbours - self.values) / 3).reshape(6, *self.values.shape)

    @cached_property
    def peak(self) -> float:
        """The highest value in the whole volume, lone voxels aside. A small hot spot can fall between the samples."""
        data = np.moveaxis(self.volume.data, slowest_axis(self.volume), 0)
        places = []
        for index, plane in enumerate(data):
            if data.dtype.kind == "f":
                plane = np.where(np.isfinite(plane), plane, -self.sign * np.inf)
            places.append((index, *np.unravel_index(plane.argmax() if self.sign > 0 else plane.argmin(), plane.shape)))
        around = np.abs(np.array(places)[:, None] + np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]))
        last = np.subtract(data.shape, 1)
        values = self.sign * data[*(last - np.abs(last - around)).T].astype(float)
        return float(values.max(where=np.isfinite(values), initial=self.sorted_values[-1]))

    @cached_property
    def border_values(self) -> Floats:
        """Sorted samples from the six faces of the volume; all samples, if those are empty."""
        outer = ~np.isnan(self.values)
        outer[1:-1, 1:-1, 1:-1] = False
        return np.sort(self.values[outer]) if outer.any() else self.sorted_values

    def noise(self, mask: NDArray[np.bool_]) -> float:
        """The standard deviation of white noise with the second differences of the samples in `mask`."""
        return SIGMA_PER_MAD * float(np.median(self.second_differences[:, mask])) / np.sqrt(6)

    def depth_within(self, mask: NDArray[np.bool_]) -> Floats:
        """The mm [axis, ...] from each sample to the nearer end of `mask` along each axis; zero outside those ends."""
        depths = [
            np.flip(np.logical_or.accumulate(np.flip(mask, flip), axis).cumsum(axis), flip) * step
            for axis, step in enumerate(self.sample_spacing)
            for flip in ((), (axis,))
        ]
        return np.minimum(depths[::2], depths[1::2])

    def thickness(self, density: NDArray[np.floating] | NDArray[np.bool_]) -> float:
        """The integral of `density` over mm along a typical line through it; one voxel's spacing if that is zero."""
        sums = [np.nansum(density, axis) * step for axis, step in enumerate(self.sample_spacing)]
        least, middle, _ = sorted(float((lines**2).sum() / (lines.sum() or 1)) for lines in sums)
        # A thin slab is seen face on: scaled to its width instead, it would be nearly transparent.
        return min(middle, 2 * least) or float(self.volume.spacing.mean())


def quantile(sorted_values: Floats, fraction: float) -> float:
    """The value `fraction` of the way through `sorted_values`."""
    return float(sorted_values[round(fraction * (len(sorted_values) - 1))])


def nearest(volume: Volume, positions: Floats) -> NDArray[Any]:
    """The voxels of `volume` that are nearest to RAS `positions` [..., 3]; zero outside it."""
    voxels = np.rint(positions @ volume.voxel_from_world[:3, :3].T + volume.voxel_from_world[:3, 3]).astype(int)
    inside = voxels.clip(0, np.subtract(volume.data.shape, 1))
    return np.where((voxels == inside).all(axis=-1), volume.data[*np.moveaxis(inside, -1, 0)], 0)


def points_where(volume: Volume, test: Callable[[NDArray[Any]], NDArray[np.bool_]]) -> Floats:
    """Some RAS points [n, 3] where the values of `volume` pass `test`. The search gets finer until it has enough."""
    stride = max(1, round(np.cbrt(volume.data.size / 100_000)))
    while len(voxels := np.argwhere(test(volume.data[::stride, ::stride, ::stride]))) < 20 and stride > 2:
        stride //= 2
    return volume.to_world(voxels * stride)


def beyond(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether `mask` is met on the way from each point to each face of the grid [6, ...]."""
    return np.array(
        [
            np.flip(np.logical_or.accumulate(np.flip(mask, flip), axis), flip)
            for axis in range(3)
            for flip in ((), (axis,))
        ]
    )


def slowest_axis(volume: Volume) -> int:
    """The axis of `volume` with the longest stride. Slices across it are quick to read."""
    return int(np.argmax(np.abs(volume.data.strides)))


def _symmetric(length: int, stride: float) -> NDArray[np.intp]:
    even = np.linspace(0, length - 1, min(length, max(8, round(length / stride))))
    half = np.rint(even[: (len(even) + 1) // 2]).astype(np.intp)
    return np.union1d(half, length - 1 - half)


def _around_extremes(volume: Volume) -> Indices:
    """Voxels near the lowest and the highest, for content so sparse that the regular grid missed it."""
    low, high = volume.value_range
    if low == high:
        raise InputError(f"the volume is constant: every voxel is {low:g}, so there is nothing to show")
    axis, places = slowest_axis(volume), []
    for extreme in (low, high):
        for index, plane in enumerate(np.moveaxis(volume.data, axis, 0)):
            if (found := plane == extreme).any():
                places.append(np.insert(np.unravel_index(found.argmax(), found.shape), axis, index))
                break
    return [
        np.unique(np.add.outer(centres, np.arange(-12, 13)).clip(0, length - 1))
        for centres, length in zip(np.transpose(places), volume.data.shape, strict=True)
    ]
