"""What a header says about a source's voxels, before any of them is read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.selection import Box, box_shape, piece_shape, pieces, within
from plenovol.support.resources import require_memory

Voxels = NDArray[Any]
# One entry for each axis of a Layout. Every slice has a start and a stop, and no step.
Index = tuple[int | slice, ...]
# Indexes the stored values as NumPy would index an array of the layout's shape.
Fetch = Callable[[Index], Voxels]

UPPER_TRIANGLE = (1, 2, 2, 1, 2, 1)  # how often xx, xy, xz, yy, yz and zz occur in a symmetric tensor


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
class Components:
    """What the channels of a source are.

    Attributes:
        kind: "stains" are each a volume of their own. "colour" is red, green, blue and perhaps alpha. "coloured" is
            red, green and blue from 0 to 255, then the values of a `Volume`. A "vector" may also be a tensor.
        count: How many belong together, from the first on. Any others are read only when they are asked for.
        weights: How often each counts in a magnitude. Any beyond these count once.
    """

    kind: Literal["stains", "colour", "coloured", "vector"]
    count: int
    weights: tuple[int, ...] = ()

    @classmethod
    def of_tuples(cls, count: int, dtype: DTypeLike, weights: tuple[int, ...] = ()) -> "Components":
        """For formats such as ITK's and VTK's, which store colours, stains and vectors alike."""
        if count in (3, 4) and np.dtype(dtype) == np.uint8:
            return cls("colour", count)
        if count in (3, 6, 9) and np.dtype(dtype).kind in "if":
            return cls("vector", count, weights if count == 6 else ())
        return cls("stains", count)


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
        components: What the channels are, if the header says.
        hints: What the header says of each channel's values, or of all alike.
        layers: Reads a segmentation's layers, which `fetch` gives merged.
        from_volume: It was a `Volume`, so `anatomical` is known rather than implied by the format.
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
    components: Components | None = None
    hints: Sequence[Hints] = (Hints(),)
    layers: Callable[[], list["Image"]] | None = None
    from_volume: bool = False
    in_memory: bool = False
    files: Sequence[Path] = ()
    notes: Sequence[str] = ()
    unnamed_axes: str = ""
    pyramid: Pyramid | None = None

    def dtype_of(self, channel: int) -> np.dtype:
        dtypes = self.dtype if isinstance(self.dtype, list) else [self.dtype]
        return np.dtype(dtypes[channel % len(dtypes)]).newbyteorder("=")

    def hints_of(self, channel: int) -> Hints:
        return self.hints[channel % len(self.hints)]

    @property
    def declares_labels(self) -> bool:
        return self.hints[0].kind == "labels"

    @property
    def channels(self) -> Components:
        """`components`, or what the layout and type suggest."""
        if self.components:
            return self.components
        count = self.layout.length("C")
        fastest = next((each for each in zip(self.layout.axes, self.layout.shape, strict=True) if each[1] > 1), None)
        guess = Components.of_tuples(count, self.dtype_of(0), UPPER_TRIANGLE)
        is_likely = fastest == ("C", count) and (guess.kind == "colour" or self.placement == "header")
        return guess if is_likely else Components("stains", count)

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

    def read_whole(self, channel: int = 0) -> Voxels:
        """The first frame's physical values [i, j, k]."""
        return rescaled(
            self.read(0, channel, tuple(slice(0, size) for size in self.layout.volume_shape)), *self.scaling
        )

    def interleaves(self, count: int) -> bool:
        """Whether the first `count` channels are stored among one another, so that they are best read together."""
        at, layout = self._channel_axis, self.layout
        is_fast = at < max(map(layout.axes.index, "XYZ")) and 1 < count <= layout.shape[at]
        return is_fast and not self.in_memory and len(set(map(self.dtype_of, range(count)))) == 1

    @property
    def _channel_axis(self) -> int:
        return next((at for at, axis in enumerate(self.layout.axes) if axis == "C" and self.layout.shape[at] > 1), 0)

    def read_channels(self, frame: int, count: int, box: Box) -> list[Voxels]:
        """The stored values [i, j, k] of the first `count` channels, in one pass over the source."""
        if not self.interleaves(count):
            return [self.read(frame, channel, box) for channel in range(count)]
        at, layout = self._channel_axis, self.layout
        channels = [allocate(box_shape(box), self.dtype_of(0)) for _ in range(count)]
        for piece in pieces(box, piece_shape(box, self.volume_grain)):
            index = layout.index(frame, 0, piece)
            together = self.fetch((*index[:at], slice(0, count), *index[at + 1 :]))
            for channel, voxels in zip(channels, np.moveaxis(together, len(slices_of(index[:at])), 0), strict=True):
                channel[within(piece, box)] = self._as_ijk(voxels)
        return channels

    def _as_ijk(self, voxels: Voxels) -> Voxels:
        stored = [axis for axis in self.layout.axes if axis in "XYZ"]
        return voxels.transpose([stored.index(axis) for axis in "XYZ"])


def no_voxels(index: Index) -> Voxels:
    """The `fetch` of an `Image` that stands only for a grid."""
    raise AssertionError("a grid has no voxels")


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
