"""DICOM segmentations: binary, fractional and label maps. highdicom decodes their frames and colours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import apply_color_lut

from plenovol.core.volume import Hints
from plenovol.errors import InputError, missing_extra
from plenovol.readers.dicom.elements import pydicom_silenced
from plenovol.readers.dicom.grid import ROUNDING_MM, heights_of, normal_of
from plenovol.readers.dicom.grouping import are_alike
from plenovol.readers.dicom.images import Slice, grouped
from plenovol.readers.geometry import RAS_FROM_LPS, affine
from plenovol.readers.image import Image, Layout, no_voxels
from plenovol.readers.layers import Structures, layered
from plenovol.support.checks import Vector
from plenovol.support.reading import reading
from plenovol.support.resources import require_memory

_WIDEST_NEIGHBOURS = 1.5  # in slice thicknesses. Frames that are further apart have empty ones left out between them.


@dataclass(frozen=True, repr=False)
class _Placed:
    """The frames of one file on a regular grid, and the planes of it that each fills."""

    grid: Image
    planes: dict[Slice, range]


def open_segmentation(slices: Sequence[Slice]) -> Image:
    """The segments of all the files of `slices`, which are read now, since a zip may not stay open."""
    files = [_placed(frames) for frames in grouped(slices, lambda image: image.file).values()]

    def read() -> Iterator[Structures]:
        for number, placed in enumerate(files):
            yield from (replace(each, grid=number) for each in _segments(placed))

    image = layered([each.grid for each in files], read)
    assert image.layers
    with reading("the DICOM segmentation", private=True), pydicom_silenced():
        try:
            image.layers()
        except (AttributeError, RuntimeError):  # how highdicom rejects a missing element, or a bad reference
            raise InputError("it is damaged, or lacks an element that the standard requires") from None
    return image


def _placed(frames: list[Slice]) -> _Placed:
    first, normal = frames[0], normal_of(frames[0])
    if not all(each.has_position and each.has_orientation and each.pixel_spacing for each in frames):
        raise InputError("the DICOM segmentation does not say where its frames lie in the patient")
    if not all(are_alike(first, each) for each in frames):
        raise InputError("the frames of the DICOM segmentation differ in orientation or scale")
    heights = heights_of(frames, normal)
    order = np.argsort(heights)
    starts = np.diff(heights[order], prepend=-np.inf) > ROUNDING_MM / 100
    levels, level_of = heights[order][starts], np.empty(len(frames), int)
    level_of[order] = np.cumsum(starts) - 1
    step, extents = _planes(levels, [frames[at] for at in order[starts]])

    lowest, highest = (np.array(frames[at].position) for at in order[[0, -1]])
    along = (highest - lowest) / (levels[-1] - levels[0]) if len(levels) > 1 else normal  # a tilted gantry shears it
    drift = np.array([each.position for each in frames]) - lowest - np.outer(heights - levels[0], along)
    assert first.pixel_spacing
    if np.abs(drift).max() > max(ROUNDING_MM, min(first.pixel_spacing) / 2):
        raise InputError("the frames of the DICOM segmentation are shifted sideways from one another")
    across = np.reshape(first.orientation, (2, 3)).T * first.pixel_spacing
    # The file leaves out empty frames, so its outer ones are filled: an empty plane beyond each closes the surface.
    matrix = affine(np.column_stack([across, along * step]), lowest - along * step)
    layout = Layout("XYZ", (*first.shape[::-1], extents[-1].stop + 1))
    hints = [Hints(frame_of_reference=first.file.frame_of_reference)]
    grid = Image(layout, no_voxels, np.uint8, RAS_FROM_LPS @ matrix, "", anatomical=True, hints=hints)
    return _Placed(grid, {frame: extents[level] for frame, level in zip(frames, level_of, strict=True)})


def _planes(levels: NDArray[np.float64], frames: list[Slice]) -> tuple[float, list[range]]:
    """The step between planes, and the planes, from 1, that the frames at these rising heights fill."""
    gaps, hints = np.diff(levels), frames[0].hints
    stated, thickness = abs(hints.step or 0), hints.thickness or 0
    candidates = [stated] if stated else []
    if len(gaps) and (stated or not thickness or gaps.min() < 2 * thickness - ROUNDING_MM):
        candidates.append(gaps[gaps < gaps.min() + ROUNDING_MM / 2].mean())
    for step in filter(None, [*candidates, thickness, gaps.min() if len(gaps) else 1]):
        places = np.concatenate([[0], np.cumsum(np.rint(gaps / step))])
        exact = (levels[-1] - levels[0]) / places[-1] if places[-1] else step
        is_even = np.abs(levels - levels[0] - exact * places).max() <= max(min(ROUNDING_MM, 0.2 * step), 0.02 * step)
        if is_even and np.diff(places).all() and abs(exact - step) < 0.05 * step:
            return exact, [range(int(place) + 1, int(place) + 2) for place in places]
    # The scan's slices were uneven: each plane takes the nearest frame, unless that is beyond the frame's reach.
    step = max(gaps.min(), np.median(gaps) / 8)
    reach = np.array([max(each.hints.thickness or 0, stated, np.median(gaps)) for each in frames])
    halves = np.where(gaps <= _WIDEST_NEIGHBOURS * np.maximum(reach[1:], reach[:-1]), gaps, reach[1:]) / 2
    lows, highs = levels - np.append(0, halves), levels + np.append(halves, step / 2)
    firsts, stops = (np.ceil((ends - levels[0]) / step - 1e-6).astype(int) + 1 for ends in (lows, highs))
    return step, list(map(range, firsts, stops))


def _segments(placed: _Placed) -> Iterator[Structures]:
    try:
        import highdicom
    except ImportError:
        raise missing_extra("A DICOM segmentation", "seg") from None

    frames = list(placed.planes)
    with frames[0].file.source.open() as stream:
        dataset = highdicom.Image.from_dataset(pydicom.dcmread(stream), copy=False)
    described = {int(each.SegmentNumber): each for each in dataset.get("SegmentSequence", [])}
    names = {number: str(each.get("SegmentLabel") or "") for number, each in described.items()}
    colors = {number: color for number, each in described.items() if (color := _colour(dataset, each))}

    def stacked(members: list[Slice]) -> tuple[NDArray[Any], tuple[int, int, int]]:
        planes = [placed.planes[each] for each in members]
        first, stop = min((each.start for each in planes), default=0), max((each.stop for each in planes), default=1)
        dtype = np.dtype(np.uint16 if dataset.BitsAllocated > 8 else np.uint8)
        require_memory(2 * (stop - first) * dataset.Rows * dataset.Columns * dtype.itemsize, "one of its segments")
        voxels = np.zeros((stop - first, dataset.Rows, dataset.Columns), dtype)
        for frame, filled in zip(members, planes, strict=True):
            voxels[filled.start - first : filled.stop - first] = dataset.get_stored_frame(frame.index + 1)
        return voxels.T, (0, 0, first)

    if dataset.get("SegmentationType") == "LABELMAP":
        voxels, corner = stacked(frames)
        voxels[voxels == (background := dataset.get("PixelPaddingValue", 0))] = 0
        for table in names, colors:
            table.pop(background, None)
        yield Structures(voxels, names, colors, corner=corner)
        return
    by_number = grouped(frames, lambda frame: int((frame.labels.get("ReferencedSegmentNumber") or [1])[0]))
    for number in sorted({*described, *by_number}):
        voxels, corner = stacked(by_number.get(number, []))
        # Some writers store a binary mask as fractions, with 1 for all of it.
        half = 1 if voxels.max() <= 1 else (dataset.get("MaximumFractionalValue") or 255) / 2
        own_color = {number: colors[number]} if number in colors else {}
        yield Structures(voxels >= half, {number: names.get(number, "")}, own_color, corner=corner)


def _colour(dataset: Any, segment: Any) -> Vector | None:
    from highdicom.color import CIELabColor

    if lab := segment.get("RecommendedDisplayCIELabValue"):
        red, green, blue = np.divide(CIELabColor.from_dicom_value(lab).to_rgb(clip=True), 255).tolist()
    elif dataset.PhotometricInterpretation == "PALETTE COLOR":
        entry = apply_color_lut(np.array([segment.SegmentNumber], np.uint16), dataset)[0]
        red, green, blue = (entry[:3] / np.iinfo(entry.dtype).max).tolist()
    else:
        return None
    return red, green, blue
