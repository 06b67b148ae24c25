"""Reading part of a volume, or all of it at a lower resolution, without ever holding the whole."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plenovol.errors import InputError
from plenovol.readers.geometry import affine
from plenovol.readers.reduction import LabelEvidence, block_means, block_modes
from plenovol.support import checks
from plenovol.support.resources import free_memory, require_memory, stop_if_cancelled

Box = tuple[slice, ...]
Region = tuple[tuple[int, int], ...]

PIECE_VOXELS = 1 << 22
_MOST_REDUCTION = 4096
_MOST_RENDERED_VOXELS = 1 << 31
_RENDERING_BYTES = 2.5  # per voxel: the renderer keeps a padded copy, of 16 bits where it can
_THINNEST_PIECE = 4  # labels are recognised by comparing a voxel with its neighbours on both sides
_WORKING_BYTES = 8  # per voxel of a piece, besides its own, while it is being reduced


@dataclass(frozen=True)
class Selection:
    """Which voxels to read. The default is all of them.

    `region` is ((i0, i1), (j0, j1), (k0, k1)): half-open ranges of the source's voxel indices.
    `reduce` then merges each block of reduce x reduce x reduce voxels into one. Blocks start at the region's
    first voxel, and the last along an axis may be partly filled, so that nothing is left out.
    `for_rendering` says that the result must also leave room for the renderer's copy of it.
    `labels` says that the values are labels, so that no two of them may be blended.
    `in_scan` says that a scan will supply a missing spacing, which then needs no note.

    A reader calls `require_memory` before it reads, `read` or `apply` for the voxels, and `affine` for their place.
    In each, `shape` is that of the whole source, [i, j, k].
    """

    region: Region | None = None
    reduce: int = 1
    for_rendering: bool = False
    labels: bool = False
    in_scan: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "reduce", checks.count("reduce", self.reduce, _MOST_REDUCTION))
        if self.region is not None:
            object.__setattr__(self, "region", _checked_region(self.region))

    @property
    def is_whole(self) -> bool:
        return self.region is None and self.reduce == 1

    def box(self, shape: Sequence[int]) -> Box:
        """The region as three slices. Refuses one that leaves the volume, or that would reduce to a 2D image."""
        region = self.region or tuple((0, int(size)) for size in shape)
        for axis, (start, stop), size in zip("ijk", region, shape, strict=True):
            if stop > size:
                raise InputError(f"region ends at {stop} along {axis}, but the volume is {_by(shape)} voxels")
            if 1 < stop - start <= self.reduce:
                raise InputError(f"reduce must be below {stop - start}, the number of voxels along {axis}")
        return tuple(slice(start, stop) for start, stop in region)

    def shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The shape of the result."""
        return tuple(-(-size // self.reduce) for size in box_shape(self.box(shape)))

    def affine(self, world_from_voxel: NDArray[np.float64]) -> NDArray[np.float64]:
        """The result's `world_from_voxel`, from the source's. Each voxel lies at the centre of its block."""
        first = np.array([start for start, _ in self.region or [(0, 0)] * 3])
        return world_from_voxel @ affine([self.reduce] * 3, first + (self.reduce - 1) / 2)

    def fits(self, shape: Sequence[int], voxel_bytes: int, share: float = 1) -> bool:
        """Whether the result, at `voxel_bytes` each, stays within `share` of the free memory and of other limits."""
        too_many = self.for_rendering and math.prod(self.shape(shape)) > share * _MOST_RENDERED_VOXELS
        return not too_many and self._bytes_needed(shape, voxel_bytes) <= share * free_memory()

    def require_memory(self, shape: Sequence[int], voxel_bytes: int) -> None:
        """Refuse a result that would not fit, naming a `reduce` that would."""
        if self.fits(shape, voxel_bytes):
            return
        needed, free = self._bytes_needed(shape, voxel_bytes), free_memory()
        problem = f"need {needed / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free"
        if needed <= free:
            problem = "are more than the 2.1 billion that can be rendered"
        factors = range(self.reduce + 1, min(*box_shape(self.box(shape)), _MOST_REDUCTION))
        fitting = (each for each in factors if Selection(self.region, each, True).fits(shape, voxel_bytes, 0.7))
        advice = f"read it smaller with --reduce {factor}, or" if (factor := next(fitting, None)) else "read"
        raise InputError(f"{_by(self.shape(shape))} voxels {problem}: {advice} a part of it with --region")

    def _bytes_needed(self, shape: Sequence[int], voxel_bytes: int) -> float:
        reading = voxel_bytes * min(self.reduce, 2)  # until its last piece, a reduction keeps both means and modes
        return math.prod(self.shape(shape)) * max(reading, voxel_bytes + _RENDERING_BYTES * self.for_rendering)

    def read(
        self,
        read_box: Callable[[Box], NDArray[Any]],
        shape: Sequence[int],
        dtype: DTypeLike,
        *,
        grain: Sequence[int] | None = None,
        labels: bool | None = None,
    ) -> NDArray[Any]:
        """The selected voxels [i, j, k], in the source's type `dtype`.

        `read_box` gives the source's voxels [i, j, k] within three slices. Without a reduction it is called once.
        With one it is called for piece after piece, with k rising. `grain` is the shape in which the source is
        stored, by default one slice; no piece is smaller.

        A block of amounts becomes its mean, and a block of labels its commonest value. `labels` says which the
        values are; by default they are labels if they are whole numbers that come in flat patches.
        """
        return self.read_several(lambda box: [read_box(box)], shape, [dtype], grain=grain, labels=labels)[0]

    def read_several(
        self,
        read_box: Callable[[Box], list[NDArray[Any]]],
        shape: Sequence[int],
        dtypes: Sequence[DTypeLike],
        *,
        grain: Sequence[int] | None = None,
        labels: bool | None = None,
    ) -> list[NDArray[Any]]:
        """`read`, for channels that `read_box` gives together."""
        box, factor, labels = self.box(shape), self.reduce, self.labels or labels
        if factor == 1:
            return read_box(box)
        types = [np.dtype(dtype).newbyteorder("=") for dtype in dtypes]
        grain = grain or (shape[0], shape[1], 1)
        step = piece_shape(box, [math.ceil(max(size, _THINNEST_PIECE) / factor) * factor for size in grain])
        voxel_bytes = sum(dtype.itemsize for dtype in types) + _WORKING_BYTES
        require_memory(math.prod(step) * voxel_bytes, f"reducing {_by(step)} voxels at a time")
        means, modes = ([np.empty(self.shape(shape), dtype, order="F") for dtype in types] for _ in range(2))
        evidence = [LabelEvidence(labels) for _ in types]
        for piece in pieces(box, step):
            place = tuple(slice(part.start // factor, -(-part.stop // factor)) for part in within(piece, box))
            for channel, voxels in enumerate(read_box(piece)):
                evidence[channel].add(voxels)
                if not labels:
                    means[channel][place] = block_means(voxels, factor)
                if not evidence[channel].ruled_out:
                    modes[channel][place] = block_modes(voxels, factor)
        return [(modes if each.says_labels else means)[channel] for channel, each in enumerate(evidence)]

    def apply(self, voxels: NDArray[Any], *, labels: bool | None = None) -> NDArray[Any]:
        """`read`, for voxels [i, j, k] that are already in memory."""
        return self.read(voxels.__getitem__, voxels.shape, voxels.dtype, labels=labels)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def within(piece: Box, box: Box) -> Box:
    """`piece`, counted from the corner of `box`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(piece, box, strict=True))


def piece_shape(box: Box, grain: Sequence[int]) -> tuple[int, ...]:
    """A whole number of `grain`s along each axis: as many as make about PIECE_VOXELS, filling the first axis first."""
    sizes = box_shape(box)
    step = list(map(min, grain, sizes))
    for axis, size in enumerate(sizes):
        step[axis] = min(step[axis] * max(PIECE_VOXELS // math.prod(step), 1), size)
    return tuple(step)


def pieces(box: Box, step: Sequence[int]) -> Iterator[Box]:
    """`box` cut into boxes of shape `step`, the last axis varying slowest."""
    cuts = [
        [slice(start, min(start + size, part.stop)) for start in range(part.start, part.stop, size)]
        for part, size in zip(box, step, strict=True)
    ]
    for piece in product(*cuts[::-1]):
        stop_if_cancelled()
        yield piece[::-1]


def _checked_region(region: Any) -> Region:
    try:
        ranges = tuple((start, stop) for start, stop in region)
    except (TypeError, ValueError):
        ranges = ()
    if len(ranges) != 3 or not all(isinstance(end, Integral) for ends in ranges for end in ends):
        raise InputError("region must be three ranges of voxel indices: ((i0, i1), (j0, j1), (k0, k1))")
    for axis, (start, stop) in zip("ijk", ranges, strict=True):
        if start < 0 or stop - start < 2:
            raise InputError(f"region must span two or more voxels from 0 up, not {start} to {stop} along {axis}")
    return tuple((int(start), int(stop)) for start, stop in ranges)


def _by(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))
