"""A sparse sample of a volume's voxels, with their neighbours."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import Volume
from plenovol.errors import InputError

Floats = NDArray[np.float64]
Indices = list[NDArray[np.intp]]

SIGMA_PER_MAD = 1.4826
_SAMPLES = 150_000


class VoxelSample:
    """The same voxels however the axes are flipped or ordered.

    `values` rise with density: they are the volume's, times `sign`. Empty voxels are NaN.
    `ordered` holds the others, sorted. `steps` are the mm between samples along each axis.
    """

    def __init__(self, volume: Volume, sign: int | None = None) -> None:
        self.volume = volume
        self.sign = sign or (-1 if volume.inverted else 1)
        shape = volume.data.shape
        stride = max(1.0, float(np.cbrt(volume.data.size / _SAMPLES)))
        self._sample([_symmetric(length, stride) for length in shape], despeckle=True)
        self.steps = volume.spacing * shape / self.values.shape
        if len(self.ordered) == 0 or self.ordered[0] == self.ordered[-1]:
            self._sample(_around_extremes(volume), despeckle=False)
            self.steps = volume.spacing

    def _sample(self, indices: Indices, despeckle: bool) -> None:
        def gather(axis: int, shift: int) -> Floats:
            last, moved = self.volume.data.shape[axis] - 1, list(indices)
            moved[axis] = last - np.abs(last - np.abs(indices[axis] + shift))  # Reflected at the faces.
            values = self.volume.data[np.ix_(*moved)].astype(float) * self.sign
            values[np.isinf(values)] = np.nan
            return values

        self.values = gather(0, 0)
        self._around = np.array([[gather(axis, -1), gather(axis, 1)] for axis in range(3)])
        if despeckle:  # A voxel counts for no more than its brightest neighbour, so hot voxels vanish.
            self.values = self.values.clip(np.fmin.reduce(self._around, (0, 1)), np.fmax.reduce(self._around, (0, 1)))
        self.ordered = np.sort(self.values[~np.isnan(self.values)])
        if len(self.ordered):
            self._around.clip(self.ordered[0], self.ordered[-1], out=self._around)

    @cached_property
    def gradients(self) -> Floats:
        """Magnitudes, in value per mm."""
        slopes = (self._around[:, 1] - self._around[:, 0]) / (2 * self.volume.spacing[:, None, None, None])
        return np.sqrt(np.nansum(slopes**2, axis=0))

    @cached_property
    def bends(self) -> Floats:
        """Sizes of second differences [axis, ...]: large at noise and edges, small in smooth fields."""
        bends = np.abs(self._around[:, 0] + self._around[:, 1] - 2 * self.values)
        return np.fmax(bends, 0)

    @cached_property
    def flat(self) -> NDArray[np.bool_]:
        """Samples that equal most of their neighbours."""
        return (self._around == self.values).sum(axis=(0, 1)) >= 4

    @cached_property
    def faces(self) -> Floats:
        """Sorted samples from the sides of the box; all samples, if those are empty."""
        outer = ~np.isnan(self.values)
        outer[1:-1, 1:-1, 1:-1] = False
        return np.sort(self.values[outer]) if outer.any() else self.ordered

    def noise(self, mask: NDArray[np.bool_]) -> float:
        """The standard deviation of the white noise that would bend these samples as much as they bend."""
        return SIGMA_PER_MAD * float(np.median(self.bends[:, mask])) / np.sqrt(6)

    def depth_within(self, mask: NDArray[np.bool_]) -> Floats:
        """The mm [axis, ...] from each sample out to the mask's outline; zero outside it."""
        depths = [
            np.flip(np.logical_or.accumulate(np.flip(mask, flip), axis).cumsum(axis), flip) * step
            for axis, step in enumerate(self.steps)
            for flip in ((), (axis,))
        ]
        return np.minimum(depths[::2], depths[1::2])

    def thickness(self, density: NDArray[np.floating] | NDArray[np.bool_]) -> float:
        """The sum of `density` times mm along a typical line through it, and at least one voxel's."""
        sums = [np.nansum(density, axis) * step for axis, step in enumerate(self.steps)]
        least, middle, _ = sorted(float((lines**2).sum() / (lines.sum() or 1)) for lines in sums)
        # A thin slab is seen face on, where the length of a line along it would leave it nearly transparent.
        return min(middle, 2 * least) or float(self.volume.spacing.mean())


def quantile(ordered: Floats, fraction: float) -> float:
    return float(ordered[round(fraction * (len(ordered) - 1))])


def slowest_axis(volume: Volume) -> int:
    """Slices across it are quick to read, and keep temporary arrays small."""
    return int(np.argmax(np.abs(volume.data.strides)))


def _symmetric(length: int, stride: float) -> NDArray[np.intp]:
    even = np.linspace(0, length - 1, min(length, max(8, round(length / stride))))
    half = np.rint(even[: (len(even) + 1) // 2]).astype(np.intp)
    return np.union1d(half, length - 1 - half)


def _around_extremes(volume: Volume) -> Indices:
    """Voxels near the lowest and the highest, for content so sparse that the even lattice missed it."""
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
