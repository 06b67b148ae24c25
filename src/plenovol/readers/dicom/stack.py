"""Decode slices straight into one array of physical values, and resample it in place."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.readers.dicom.frames import grouped
from plenovol.readers.dicom.grid import Grid
from plenovol.readers.dicom.images import ImageFile, Layout, Slice
from plenovol.readers.dicom.pixels import decode, encoded_frames, without_unused_bits
from plenovol.support.progress import progress
from plenovol.support.resources import core_count, in_parallel, require_memory

log = logging.getLogger(__name__)

AIR = -1024  # HU, the bottom of the CT scale
# A gap wider than both of these parts two scanned regions; interpolating it would invent anatomy.
WIDEST_GAP_SLICES = 10
WIDEST_GAP_MM = 20


class _DoesNotFit(Exception):
    """A rescaled value lies outside the integer type that was tried."""


def read_stack(slices: Sequence[Slice], grid: Grid, channel: int | None) -> NDArray[Any]:
    """Values [plane, row, column]."""
    samples = slices[0].file.layout.samples
    if channel is not None and channel not in range(samples):
        raise InputError(f"there is no channel {channel}: the series has channels 0 to {samples - 1}")
    if channel is None and samples > 1:
        log.warning("the images are in colour: using the brightest of red, green and blue (see --channel)")
    try:
        return _assemble(slices, grid, channel, _smallest_type(slices))
    except _DoesNotFit:
        pass  # retried outside the handler, whose traceback would keep the first array alive
    return _assemble(slices, grid, channel, np.dtype(np.float32))


def _smallest_type(slices: Sequence[Slice]) -> np.dtype[Any]:
    """int16 is only a hope: the stored type of most CT could overflow it, though the values never do."""
    stored = np.result_type(*{image.file.layout.dtype for image in slices})
    scales = {(image.slope, image.intercept) for image in slices}
    if scales == {(1, 0)}:
        return stored
    whole = all(number.is_integer() and abs(number) <= 2**15 for scale in scales for number in scale)
    return np.dtype(np.int16 if whole and stored.kind != "f" else np.float32)


def _assemble(slices: Sequence[Slice], grid: Grid, channel: int | None, dtype: np.dtype[Any]) -> NDArray[Any]:
    rows, columns = slices[0].shape
    working_room = 8 * core_count() * slices[0].file.layout.frame_bytes
    size = grid.plane_count * rows * columns * dtype.itemsize
    require_memory(size + working_room, f"a DICOM volume of {columns} x {rows} x {grid.plane_count}")
    planes = np.empty((max(grid.plane_count, len(slices)), rows, columns), dtype)
    measured = dict(zip(slices, planes[-len(slices) :], strict=True))
    padding: dict[Slice, NDArray[np.uint8]] = {}
    ranges: list[tuple[float, float]] = []

    with progress("Reading DICOM slices", len(slices)) as advance:

        def store(image: Slice, frame: NDArray[Any]) -> None:
            values, padded = _stored_values(image, frame, channel)
            if padded is not None:
                padding[image] = np.packbits(padded)
            if padded is None or not padded.all():
                ranges.append(_rescale(image, values, measured[image]))
            advance()

        _decode_all(slices, store)

    empty = _empty_value(slices[0], ranges, dtype)
    for image, bits in padding.items():
        padded = np.unpackbits(bits, count=rows * columns).view(bool).reshape(rows, columns)
        np.copyto(measured[image], empty, where=padded)
    if not np.array_equal(grid.places, np.arange(len(slices))):
        _resample(planes, grid, empty)
    return planes[: grid.plane_count]


def _decode_all(slices: Sequence[Slice], store: Callable[[Slice, NDArray[Any]], None]) -> None:
    files = grouped(slices, lambda image: image.file)

    def read_file(file: ImageFile) -> None:
        by_frame = grouped(files[file], lambda image: image.index)

        def read_frame(encoded: tuple[int, bytes]) -> None:
            frame = decode(file, encoded[1])
            for image in by_frame[encoded[0]]:
                store(image, frame)

        frames = encoded_frames(file, by_frame)
        if file.encapsulated and len(files) == 1:
            in_parallel(read_frame, frames)
        else:
            for encoded in frames:
                read_frame(encoded)

    in_parallel(read_file, files)


def _stored_values(
    image: Slice, frame: NDArray[Any], channel: int | None
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The slice's values, with a real one standing in for padding, and where the padding is."""
    (top, left), (rows, columns), layout = image.corner, image.shape, image.file.layout
    written = frame[top : top + rows, left : left + columns]
    if written.ndim == 3:
        written = written.max(axis=2) if channel is None else written[..., channel]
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


def _rescale(image: Slice, values: NDArray[Any], out: NDArray[Any]) -> tuple[float, float]:
    """Write physical values to `out`, and return their range."""
    low, high = sorted(float(end) * image.slope + image.intercept for end in (values.min(), values.max()))
    if (image.slope, image.intercept) == (1, 0):
        out[...] = values
    elif out.dtype.kind == "f":
        out[...] = values * image.slope + image.intercept
    elif low < -(2**15) or high >= 2**15:
        raise _DoesNotFit
    else:
        # Steps may wrap around, but a result that fits is exact.
        slope, intercept = np.array([image.slope, image.intercept], np.int64).astype(np.int16)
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


def _resample(planes: NDArray[Any], grid: Grid, empty: Any) -> None:
    """Interpolate linearly between the measured slices, which come in at the end of `planes`."""
    places = grid.places
    gaps = np.diff(places)
    millimetres = np.linalg.norm(grid.world_from_voxel[:3, 2])
    too_wide = gaps > max(WIDEST_GAP_SLICES * np.median(gaps), WIDEST_GAP_MM / millimetres)
    log.warning(
        "slices are missing or unevenly spaced (%.3g to %.3g mm apart): resampled to %.3g mm%s",
        *(gaps.min() * millimetres, gaps.max() * millimetres, millimetres),
        ", leaving the widest gaps empty" if too_wide.any() else "",
    )
    offset = len(planes) - len(places)
    rescued: dict[int, NDArray[Any]] = {}
    for plane in range(grid.plane_count):
        below = min(int(np.searchsorted(places, plane, side="right")) - 1, len(gaps) - 1)
        rescued = {index: values for index, values in rescued.items() if index >= below}
        if plane - offset >= below:  # about to be overwritten, and still needed
            rescued[plane - offset] = planes[plane].copy()
        lower, upper = (rescued.get(index, planes[offset + index]) for index in (below, below + 1))
        distance = plane - places[below]
        weight = np.float32(distance / gaps[below])
        if too_wide[below] and min(distance, gaps[below] - distance) >= 1:
            planes[plane] = empty
        elif too_wide[below] or weight in (0, 1):
            planes[plane] = lower if weight < 0.5 else upper
        else:
            blend = lower * (1 - weight) + upper * weight
            planes[plane] = blend if planes.dtype.kind == "f" else np.rint(blend)
