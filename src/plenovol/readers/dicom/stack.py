"""Decode slices straight into one array of physical values, and resample it in place."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.readers.components import values_and_colours
from plenovol.readers.dicom.grid import Grid
from plenovol.readers.dicom.images import Layout, Scale, Slice
from plenovol.readers.dicom.pixels import decode_each, without_unused_bits
from plenovol.readers.dicom.scales import NEUTRAL, palette_of, scales_of
from plenovol.readers.selection import Box, Selection, box_shape
from plenovol.support.progress import progress
from plenovol.support.resources import free_memory

AIR = -1024  # HU, the bottom of the CT scale


class _DoesNotFit(Exception):
    """A rescaled value lies outside the integer type that was tried."""


def read_stack(
    slices: Sequence[Slice], grid: Grid, channel: int | None, selection: Selection
) -> tuple[NDArray[Any], NDArray[np.uint8] | None]:
    """The selected values [column, row, plane] of `slices` on `grid`, and their colours if they have any.

    Slices outside the region are not read.
    """
    layout = slices[0].file.layout
    files = {image.file for image in slices} if layout.photometric == "PALETTE COLOR" and not selection.labels else ()
    palettes = {file: palette_of(file) for file in files}
    has_palette = bool(palettes) and all(palettes.values())
    if palettes and not has_palette:
        logging.getLogger(__name__).warning("the images are in palette colour, but have no palette: using the indices")
    count = 3 if has_palette else layout.samples
    if channel is not None and channel not in range(count):
        raise InputError(f"there is no channel {channel}: the series has channels 0 to {count - 1}")

    def read(channel: int) -> NDArray[Any]:
        if not has_palette:
            return _read_channel(slices, scales_of(slices), grid, channel, selection)
        scales = [palettes[image.file][channel] for image in slices]
        return _read_channel(slices, scales, grid, 0, selection).round().astype(np.uint8)

    if channel is None and count > 1:
        return values_and_colours(list(map(read, range(count))))
    return read(channel or 0), None


def _read_channel(
    slices: Sequence[Slice], scales: list[Scale], grid: Grid, channel: int, selection: Selection
) -> NDArray[Any]:
    stack = _Stack(slices, dict(zip(slices, scales, strict=True)), grid, channel, selection.labels)
    try:
        return stack.read(selection, stack.smallest_type())
    except _DoesNotFit:
        pass  # retried outside the handler, whose traceback would keep the first array alive
    return stack.read(selection, np.dtype(np.float32))


@dataclass(frozen=True, repr=False)
class _Stack:
    slices: Sequence[Slice]
    scales: dict[Slice, Scale]
    grid: Grid
    channel: int
    labels: bool

    def smallest_type(self) -> np.dtype[Any]:
        """int16 is tried first: the stored type of most CT could overflow it, though the values never do."""
        stored = np.result_type(*{image.file.layout.dtype for image in self.slices})
        scales = set(self.scales.values())
        if scales == {NEUTRAL}:
            return stored
        whole = all(number.is_integer() and abs(number) <= 2**15 for scale in scales for number in scale[:2])
        is_linear = not any(scale.table for scale in scales)
        return np.dtype(np.int16 if whole and is_linear and stored.kind != "f" else np.float32)

    def read(self, selection: Selection, dtype: np.dtype[Any]) -> NDArray[Any]:
        rows, columns = self.slices[0].shape
        shape = columns, rows, self.grid.plane_count
        selection.require_memory(shape, dtype.itemsize)
        needed = self._needed(selection.box(shape)[2])
        with progress("Reading DICOM slices", needed.stop - needed.start) as advance:
            grain = columns, rows, self._slab_planes(rows * columns)
            return selection.read(lambda box: self._read_box(box, dtype, advance).T, shape, dtype, grain=grain)

    def _slab_planes(self, plane_voxels: int) -> int:
        """Frames in a zip or a deflated file are reached only from its start, so their slabs are thick and few."""
        files = {image.file for image in self.slices}
        if any(file.frame_count > 1 and (file.source.archive or file.deflated_from is not None) for file in files):
            return max(free_memory() // (64 * plane_voxels), 1)
        return 1

    def _needed(self, planes: slice) -> slice:
        """The slices from which `planes` are interpolated."""
        if not self.grid.needs_resampling:
            return planes
        places = self.grid.places
        first = min(int(np.searchsorted(places, planes.start, side="right")) - 1, len(places) - 2)
        last = int(np.clip(np.searchsorted(places, planes.stop - 1), first + 1, len(places) - 1))
        return slice(first, last + 1)

    def _read_box(self, box: Box, dtype: np.dtype[Any], advance: Callable[[], None]) -> NDArray[Any]:
        """Values [plane, row, column]."""
        columns, rows, plane_count = box_shape(box)
        slices = self.slices[needed := self._needed(box[2])]
        planes = np.empty((max(plane_count, len(slices)), rows, columns), dtype)
        measured = dict(zip(slices, planes[-len(slices) :], strict=True))
        padding: dict[Slice, NDArray[np.uint8]] = {}
        ranges: list[tuple[float, float]] = []

        def store(image: Slice, written: NDArray[Any]) -> None:
            values, padded = _stored_values(written[box[1], box[0]], image.file.layout, self.channel)
            if padded is not None:
                padding[image] = np.packbits(padded)
            if padded is None or not padded.all():
                ranges.append(_rescale(values, self.scales[image], measured[image]))
            advance()

        decode_each(slices, store)
        empty = _empty_value(slices[0], ranges, dtype)
        for image, bits in padding.items():
            padded = np.unpackbits(bits, count=rows * columns).view(bool).reshape(rows, columns)
            np.copyto(measured[image], empty, where=padded)
        if self.grid.needs_resampling:
            places = self.grid.places[needed] - box[2].start
            _resample(planes, plane_count, places, self.grid.too_wide[needed], empty, self.labels)
        return planes[:plane_count]


def _stored_values(
    written: NDArray[Any], layout: Layout, channel: int
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The slice's values, with a real one standing in for padding, and where the padding is."""
    if written.ndim == 3:
        written = written[..., channel]
    values = without_unused_bits(written, layout)
    if layout.padding is None:
        return values, None
    padded = _is_padding(values, layout)
    if values is not written:  # some writers pad with a value that needs the unused bits
        padded |= _is_padding(written, layout)
    if not padded.any():
        return values, None
    return np.where(padded, values.flat[padded.argmin()], values), padded


def _is_padding(values: NDArray[Any], layout: Layout) -> NDArray[np.bool_]:
    assert layout.padding
    low, high = layout.padding
    return values == low if low == high else (values >= low) & (values <= high)


def _rescale(values: NDArray[Any], scale: Scale, out: NDArray[Any]) -> tuple[float, float]:
    """Write physical values to `out`, and return their range."""
    if scale.table:
        values, scale = scale.look_up(values), NEUTRAL
    low, high = sorted(float(end) * scale.slope + scale.intercept for end in (values.min(), values.max()))
    if scale == NEUTRAL and np.can_cast(values.dtype, out.dtype):
        out[...] = values
    elif out.dtype.kind == "f":
        out[...] = values * scale.slope + scale.intercept
    elif low < -(2**15) or high >= 2**15:
        raise _DoesNotFit
    else:
        # Steps may wrap around, but a result that fits is exact.
        slope, intercept = np.array([scale.slope, scale.intercept], np.int64).astype(np.int16)
        scaled = values if slope == 1 else values.astype(np.int16) * slope
        np.add(scaled, intercept, out=out, dtype=np.int16, casting="unsafe")
    return low, high


def _empty_value(image: Slice, ranges: list[tuple[float, float]], dtype: np.dtype[Any]) -> Any:
    """What stands where nothing was scanned: never more visible than the emptiest voxel that was."""
    ends = [end for both in ranges for end in both if np.isfinite(end)]
    if image.file.layout.inverted:
        return dtype.type(max(ends, default=0))
    can_hold_air = image.modality == "CT" and dtype.kind != "u" and dtype.itemsize > 1
    return dtype.type(min([AIR if can_hold_air else 0, *ends]))


def _resample(
    planes: NDArray[Any],
    plane_count: int,
    places: NDArray[np.float64],
    too_wide: NDArray[np.bool_],
    empty: Any,
    nearest: bool,
) -> None:
    """Interpolate the first `plane_count` planes linearly from the slices at `places`, which fill the last planes.

    With `nearest`, as for labels, each plane is a copy of a slice.
    """
    gaps = np.diff(places)
    offset = len(planes) - len(places)
    rescued: dict[int, NDArray[Any]] = {}
    for plane in range(plane_count):
        below = min(int(np.searchsorted(places, plane, side="right")) - 1, len(gaps) - 1)
        rescued = {index: values for index, values in rescued.items() if index >= below}
        if plane - offset >= below:  # about to be overwritten, and still needed
            rescued[plane - offset] = planes[plane].copy()
        lower, upper = (rescued.get(index, planes[offset + index]) for index in (below, below + 1))
        distance = plane - places[below]
        weight = np.float32(distance / gaps[below])
        if too_wide[below] and min(distance, gaps[below] - distance) >= 1:
            planes[plane] = empty
        elif nearest or too_wide[below] or weight in (0, 1):
            planes[plane] = lower if weight < 0.5 else upper
        else:
            blend = lower * (1 - weight) + upper * weight
            planes[plane] = blend if planes.dtype.kind == "f" else np.rint(blend)
