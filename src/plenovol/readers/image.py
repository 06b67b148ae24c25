"""What a header says about a file's voxels, before any of them is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.support.resources import require_memory

Voxels = NDArray[Any]


@dataclass(frozen=True)
class Layout:
    """The axes of stored voxels, fastest first: X, Y and Z in space, T for frames and C for channels.

    T and C may each name several axes, which then count as one, the first varying fastest.
    """

    axes: str
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        if min(self.shape, default=0) < 1:
            raise InputError("it is empty: one of its sizes is not above zero")
        if min(map(self.length, "XYZ")) < 2:
            size = " x ".join(str(length) for length in map(self.length, "XYZ") if length > 1) or "1"
            raise InputError(f"it is a 2D image ({size}), not a volume")

    @classmethod
    def of(cls, axes: str, shape: Sequence[int], channels: int = 1) -> "Layout":
        """As many of `axes` as `shape` has, after the interleaved `channels`."""
        if len(shape) > len(axes):
            raise InputError(f"it has {len(shape)} axes, and at most {len(axes)} can be read")
        return cls("C" + axes[: len(shape)], (int(channels), *map(int, shape)))

    def length(self, name: str) -> int:
        length = 1
        for axis, size in zip(self.axes, self.shape, strict=True):
            length *= size if axis == name else 1
        return length

    def index(self, frame: int, channel: int) -> tuple[int | slice, ...]:
        """Picks one frame and channel, and leaves the three axes of space."""
        rest = {"T": frame, "C": channel}
        index: list[int | slice] = []
        for axis, size in zip(self.axes, self.shape, strict=True):
            if axis in rest:
                rest[axis], position = divmod(rest[axis], size)
                index.append(position)
            else:
                index.append(slice(None))
        return tuple(index)


@dataclass(frozen=True)
class Image:
    """`read(frame, channel)` gives voxels [i, j, k] in physical values.

    `unknown_spacing` names the axes (of "ijk") whose spacing in `world_from_voxel` is only assumed.
    """

    layout: Layout
    read: Callable[[int, int], Voxels]
    world_from_voxel: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    unknown_spacing: str = ""
    modality: str | None = None
    inverted: bool = False
    files: Sequence[Path] = ()


def rescaled(stored: Voxels, slope: float, intercept: float) -> Voxels:
    """`stored * slope + intercept`, as float32 where that keeps all the stored integers apart."""
    if (slope, intercept) == (1, 0):
        return stored
    dtype = np.promote_types(stored.dtype, np.float32)
    if stored.dtype.kind in "iu":
        steps = max(-float(stored.min()), float(stored.max())) + abs(intercept / slope)
        dtype = np.dtype(np.float32 if steps < 2**22 else np.float64)
    require_memory(stored.size * dtype.itemsize, "scaling its values")
    values = np.multiply(stored, slope, dtype=dtype)
    values += intercept
    return values
