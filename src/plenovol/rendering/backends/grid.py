"""A volume laid out for the kernels. Nothing here depends on the transfer function."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.kernels.cpu.blocks import block_ranges
from plenovol.kernels.inputs import BLOCK, PADDING, Grid
from plenovol.support.resources import in_parallel, require_memory

MAX_VOXELS = 2**31 - 1  # padding included: kernels index with 32 bits
_SAMPLES = 1 << 16
_MOST_ROUNDING = 2e-3  # of a step between values
_FEWEST_STEPS = 16  # among sampled values: fewer would fit a coarse step by chance, and flatten what lies within it
_FARTHEST = 1e12  # stored values are capped so that the square of a gradient stays a float32


class VoxelGrid:
    """A padded copy of the voxels, holding (value - offset) / scale, with the array's fastest axis as x.

    Integers that span at most 16 bits are stored as such, and so are floats that are only scaled integers. All else is
    float32 about its typical value, so a small range on a large offset survives. NaN and infinite voxels hold `empty`,
    just below all others.
    If `narrow`, integers that span 8 bits take a byte.
    An inverted volume has a negative scale, so that higher always means denser.
    """

    def __init__(self, volume: Volume, *, narrow: bool = False) -> None:
        data, self.world_from_voxel = x_fastest(volume)
        self.voxel_from_world = np.linalg.inv(self.world_from_voxel)
        self.last = np.array(data.shape[::-1]) - 1

        low, high = volume.value_range
        self.empty: float | None = None
        if (quantum := _quantum(data, low, high)) is not None:
            # Stored values start at zero, unless they need the negative half too.
            margin = 0 if (high - low) / quantum < 1 << 15 else quantum * (1 << 15)
            start, end, self.scale, self.bulk = low + margin, high - margin, quantum, (high - low) / quantum
            padded = allocate(data.shape, np.uint8 if narrow and self.bulk < 255.5 else np.int16)
        else:
            start, end = _typical_range(data, low, high)
            self.scale, self.bulk = end - start or high - low or 1.0, 1.0
            padded = allocate(data.shape, np.float32)
        self.offset, self.scale = (end, -self.scale) if volume.inverted else (start, self.scale)
        ends = np.clip(np.sort(self.stored([low, high])), -_FARTHEST, _FARTHEST)
        self.low, self.high = (ends if quantum is None else np.rint(ends)).tolist()
        self._fill(padded, data)
        self.block_low, self.block_high = ranges_of_blocks(padded, data.shape)
        self.kernel_input = flat_grid(padded, self.last)
        self.colours = self._colours(volume)

    def _colours(self, volume: Volume) -> NDArray[np.int32]:
        """The voxels' own, as `kernels.sampling.colour_in` reads them; empty if they have none."""
        if volume.colors is None:
            return np.zeros(0, np.int32)
        colours = volume.colors.transpose(*_slowest_first(volume), 3)
        words = allocate(colours.shape[:3], np.int32)
        octets, (before, after) = words.view(np.uint8).reshape(*words.shape, 4), PADDING
        octets[before:-after, before:-after, before:-after, :3] = colours
        _repeat_edges(words)
        for sheet, values in zip(octets, self.kernel_input.voxels.reshape(words.shape), strict=True):
            sheet[..., 3] = np.interp(values, (self.low, self.high), (1, 255))
        return words.ravel()

    def read(self, x: NDArray[Any], y: NDArray[Any], z: NDArray[Any]) -> NDArray[Any]:
        """The stored values of some voxels."""
        grid = self.kernel_input
        return grid.voxels[(x + PADDING[0]) + (y + PADDING[0]) * grid.row + (z + PADDING[0]) * grid.sheet]

    def stored(self, values: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(values, float) - self.offset) / self.scale

    def physical(self, stored: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(stored, float) * self.scale + self.offset

    def _fill(self, padded: NDArray[Any], data: NDArray[Any]) -> None:
        before, after = PADDING
        inner = padded[before:-after, before:-after, before:-after]
        # Next to an outlier far below the rest, a hole would eat into its neighbours.
        floor = max(self.low, -4.0)

        def copy_sheets(sheets: slice) -> None:
            if padded.dtype != np.float32 and data.dtype.kind == "f":
                np.rint(_multiples(data[sheets], self.offset, self.scale), out=inner[sheets], casting="unsafe")
                return
            if padded.dtype != np.float32:
                sheet, offset = data[sheets], data.dtype.type(self.offset)
                greater, lesser = (sheet, offset) if self.scale > 0 else (offset, sheet)
                np.subtract(greater, lesser, out=inner[sheets], **_WRAPPING)
                return
            with np.errstate(over="ignore"):
                work = np.subtract(data[sheets], self.offset, dtype=np.float64)
                work /= self.scale
            np.clip(work, self.low, self.high, out=inner[sheets])
            if not (finite := np.isfinite(data[sheets])).all():
                self.empty = floor - 1e-3
                inner[sheets][~finite] = self.empty

        in_parallel(copy_sheets, runs_of_sheets(data))
        _repeat_edges(padded)


_WRAPPING: dict[str, Any] = {
    "dtype": np.int16,
    "casting": "unsafe",
}  # exact modulo 2^16, which the span fits


def _slowest_first(volume: Volume) -> NDArray[np.intp]:
    return np.argsort(np.abs(volume.data.strides), kind="stable")[::-1]


def x_fastest(volume: Volume) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The voxels [z, y, x], with the array's fastest axis as x, and the matrix that takes (x, y, z, 1) to the world."""
    axes = _slowest_first(volume)
    return volume.data.transpose(axes), volume.world_from_voxel[:, [*axes[::-1], 3]]


def flat_grid(padded: NDArray[Any], last: NDArray[np.int64]) -> Grid:
    _, height, width = padded.shape
    return Grid(padded.ravel(), padded.size, width, width * height, tuple(last.astype(np.float32)))


def _repeat_edges(padded: NDArray[Any]) -> None:
    before, after = PADDING
    for axis in range(3):
        turned = np.moveaxis(padded, 2 - axis, 0)
        turned[:before], turned[-after:] = turned[before], turned[-after - 1]


def allocate(shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    padded_shape = np.add(shape, sum(PADDING))
    if (voxels := padded_shape.prod()) > MAX_VOXELS:
        raise InputError(f"the volume has {np.prod(shape):,} voxels; the limit is about 2.1 billion")
    require_memory(1.25 * voxels * np.dtype(dtype).itemsize, "rendering this volume")
    return np.empty(padded_shape, dtype)


def runs_of_sheets(data: NDArray[Any]) -> list[slice]:
    count = max(1, (1 << 17) // data[0].size)
    return [slice(start, start + count) for start in range(0, len(data), count)]


def _sample(data: NDArray[Any]) -> NDArray[np.float64]:
    picks = np.random.default_rng(0).integers(0, data.shape, (_SAMPLES, 3))
    return data[tuple(picks.T)].astype(float)


def _multiples(values: NDArray[Any], offset: float, quantum: float) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        return np.subtract(values, offset, dtype=np.promote_types(values.dtype, np.float32)) / quantum


def _quantum(data: NDArray[Any], low: float, high: float) -> float | None:
    """The step between values, if every voxel is a whole number of steps above `low` that fits 16 bits."""
    if data.dtype.kind != "f":
        return 1.0 if high - low < 1 << 16 else None
    gaps = np.diff(np.unique([low, high, *np.unique(_sample(data))[:4096]]))
    if not (gaps.size >= _FEWEST_STEPS and np.isfinite(gaps).all() and high - low < gaps.min() * (1 << 14)):
        return None
    quantum = (high - low) / round((high - low) / gaps[gaps < 1.5 * gaps.min()].mean())
    rounding = 4 * float(np.finfo(np.float32).eps)  # of a value: what scaling an integer may have done to it

    def whole(sheets: slice) -> bool:
        multiples = _multiples(data[sheets], low, quantum)
        with np.errstate(invalid="ignore"):
            tolerance = np.minimum(rounding * (multiples + 2 * abs(low) / quantum), _MOST_ROUNDING)
            return bool((np.abs(multiples - np.rint(multiples)) <= tolerance).all())

    return quantum if all(in_parallel(whole, runs_of_sheets(data))) else None


def _typical_range(data: NDArray[Any], low: float, high: float) -> tuple[float, float]:
    """The ends of the bulk of the values, which a few hot voxels do not move."""
    sample = _sample(data)
    sample = sample[np.isfinite(sample)]
    # A value that stands for "no data" is the lowest or highest, however many voxels have it.
    sample = sample[(sample > low) & (sample < high)]
    start, end = np.quantile(sample, [0.001, 0.999], method="nearest") if sample.size else (low, high)
    return float(start), float(end)


def ranges_of_blocks(padded: NDArray[Any], shape: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
    low, high = np.empty((2, *(-(-length // BLOCK) for length in shape)), padded.dtype)
    in_parallel(
        lambda sheet: block_ranges(padded, sheet, low, high, *np.empty((2, padded.shape[2]), padded.dtype)),
        range(len(low)),
    )
    return low, high
