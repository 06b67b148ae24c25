"""What a header says about a source's voxels, before any of them is read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plenovol.errors import InputError
from plenovol.readers.selection import Box, box_shape, piece_shape, pieces, within
from plenovol.support.resources import require_memory

Voxels = NDArray[Any]
# One entry for each axis of a Layout. Every slice has a start and a stop, and no step.
Index = tuple[int | slice, ...]
# Indexes the stored values as NumPy would index an array of the layout's shape.
Fetch = Callable[[Index], Voxels]


@dataclass(frozen=True)
class Layout:
    """The axes of stored voxels, fastest first: X, Y and Z in space, T for frames, C for channels, Q if unknown.

    T and C may each name several axes, which then count as one, the first varying fastest.
    """

    axes: str
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        if min(self.shape, default=0) < 1:
            raise InputError("it is empty: one of its sizes is not above zero")

    @classmethod
    def of(cls, axes: str, shape: Sequence[int], channels: int = 1) -> "Layout":
        """As many of `axes` as `shape` has, after the interleaved `channels` if there are several."""
        if len(shape) > len(axes):
            raise InputError(f"it has {len(shape)} axes, and at most {len(axes)} can be read")
        axes, sizes = axes[: len(shape)], tuple(map(int, shape))
        return cls(axes, sizes) if channels == 1 else cls("C" + axes, (int(channels), *sizes))

    def length(self, name: str) -> int:
        return math.prod(size for axis, size in zip(self.axes, self.shape, strict=True) if axis == name)

    @property
    def volume_shape(self) -> tuple[int, ...]:
        return tuple(map(self.length, "XYZ"))

    def index(self, frame: int, channel: int, box: Box) -> Index:
        """Picks one frame and channel, and `box` (along X, Y and Z) of space."""
        rest = {"T": frame, "C": channel}
        index: list[int | slice] = []
        for axis, size in zip(self.axes, self.shape, strict=True):
            if axis in rest:
                rest[axis], position = divmod(rest[axis], size)
                index.append(position)
            else:
                index.append(box["XYZ".index(axis)])
        return tuple(index)


@dataclass(frozen=True)
class Pyramid:
    """The resolutions of a multiscale image, finest first, and the `level` that was opened."""

    shapes: Sequence[tuple[int, ...]]
    level: int
    downsampling: NDArray[np.float64]  # its spacing over the finest level's


@dataclass(frozen=True)
class Image:
    """A source that has been opened.

    Attributes:
        layout: The stored axes.
        fetch: Reads stored values, holding little more than those in memory.
        dtype: Their type, or a list with each channel's.
        world_from_voxel: From indices along X, Y and Z to RAS millimetres.
        unknown_spacing: The axes (of "ijk") whose spacing there is only assumed.
        placement: What that matrix rests on: a "header" that ties stored axes to space, the convention for
            "pictures", or "nothing".
        scaling: The slope and intercept that turn stored values into physical ones.
        grain: Along each stored axis, the size of the chunks that are read at once. By default they are whole
            planes across the slowest axis of space.
        stored_in_reverse: The first axis of `layout` is in fact the slowest.
        colour: The fastest channel axis begins with red, green and blue.
        channel_names: What to call each channel in a note.
        labels: The header says that the values are labels.
        in_memory: `fetch` gives views, which take no memory.
        files: The files that it reads, besides the one that was named.
        notes: What to tell the user once it is read.
        unnamed_axes: Why the axes called Q cannot be guessed, if the reader knows.

    `modality`, `inverted` and `anatomical` are those of `Volume`.
    """

    layout: Layout
    fetch: Fetch
    dtype: Any
    world_from_voxel: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    unknown_spacing: str = "ijk"
    placement: Literal["header", "pictures", "nothing"] = "header"
    scaling: tuple[float, float] = (1, 0)
    modality: str | None = None
    inverted: bool = False
    anatomical: bool = False
    grain: Sequence[int] | None = None
    stored_in_reverse: bool = False
    colour: bool = False
    channel_names: Sequence[str] = ()
    labels: bool = False
    in_memory: bool = False
    files: Sequence[Path] = ()
    notes: Sequence[str] = ()
    unnamed_axes: str = ""
    pyramid: Pyramid | None = None

    def dtype_of(self, channel: int) -> np.dtype:
        dtypes = self.dtype if isinstance(self.dtype, list) else [self.dtype]
        return np.dtype(dtypes[channel % len(dtypes)]).newbyteorder("=")

    @property
    def volume_grain(self) -> tuple[int, ...]:
        """`grain` along X, Y and Z."""
        places = [self.layout.axes.index(axis) for axis in "XYZ"]
        if self.grain is not None:
            return tuple(self.grain[place] for place in places)
        slowest = min(places) if self.stored_in_reverse else max(places)
        return tuple(1 if place == slowest else self.layout.shape[place] for place in places)

    def read(self, frame: int, channel: int, box: Box) -> Voxels:
        """Stored values [i, j, k]."""
        return self._as_ijk(self.fetch(self.layout.index(frame, channel, box)))

    def read_brightest(self, frame: int, box: Box) -> Voxels:
        """The greatest of red, green and blue [i, j, k]."""
        at = self.layout.axes.index("C")
        among_kept = sum(axis in "XYZ" for axis in self.layout.axes[:at])

        def read_piece(piece: Box) -> Voxels:
            index = self.layout.index(frame, 0, piece)
            return self._as_ijk(self.fetch((*index[:at], slice(0, 3), *index[at + 1 :])).max(axis=among_kept))

        return assembled(read_piece, box, self.volume_grain, self.dtype_of(0))

    def _as_ijk(self, voxels: Voxels) -> Voxels:
        stored = [axis for axis in self.layout.axes if axis in "XYZ"]
        return voxels.transpose([stored.index(axis) for axis in "XYZ"])


def slices_of(index: Index) -> Box:
    """The entries of `index` that leave an axis in the result."""
    return tuple(entry for entry in index if isinstance(entry, slice))


def allocate(shape: Sequence[int], dtype: DTypeLike) -> Voxels:
    """An empty array whose first axis varies fastest."""
    native = np.dtype(dtype).newbyteorder("=")
    require_memory(math.prod(shape) * native.itemsize, "the size in its header")
    return np.empty(shape, native, order="F")


def assembled(read_piece: Callable[[Box], Voxels], box: Box, grain: Sequence[int], dtype: DTypeLike) -> Voxels:
    """`box`, put together from pieces of a few million voxels or of one `grain`."""
    voxels = allocate(box_shape(box), dtype)
    for piece in pieces(box, piece_shape(box, grain)):
        voxels[within(piece, box)] = read_piece(piece)
    return voxels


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
