"""Work out missing positions and orientations from whatever else the files of a series state."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from plenovol.readers.dicom.grid import ROUNDING_MM, normal_of
from plenovol.readers.dicom.images import (
    ACQUISITION_LABELS,
    AXIAL,
    COUNTING_LABELS,
    SEPARATING_LABELS,
    Slice,
    grouped,
)

# The usual orientations of sagittal, coronal and axial images.
_STANDARD_PLANES = np.array([(0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1), AXIAL], float).reshape(3, 2, 3)
_PLANE_NAMES = ("sagittal", "coronal", "axial")


def placed(slices: list[Slice]) -> list[Slice]:
    """`slices`, which are of one series and one size, each with a position and an orientation."""
    slices = _with_orientation(_with_pixel_spacing(slices))
    # The frames of a file are placed among themselves, and single images among the other single images.
    units = grouped(slices, lambda image: image.file if image.file.frame_count > 1 else None)
    return [image for unit in units.values() for image in _with_positions(unit)]


def _is_a_section(image: Slice) -> bool:
    """False for the screenshots and dose reports that are filed among slices."""
    return image.has_position or image.has_orientation or image.hints.location is not None


def _with_pixel_spacing(slices: list[Slice]) -> list[Slice]:
    """A slice that lacks it takes that of the others, if they agree."""
    stated = {image.pixel_spacing for image in slices}
    if len(stated) != 2 or None not in stated:
        return slices
    (spacing,) = stated - {None}
    return [replace(image, pixel_spacing=spacing) if _is_a_section(image) else image for image in slices]


def _with_orientation(slices: list[Slice]) -> list[Slice]:
    """A slice that lacks it takes that of most others, or else lies square to the line of the positions."""
    lacking = [image for image in slices if _is_a_section(image) and not image.has_orientation]
    if not lacking:
        return slices
    positions = np.array([image.position for image in lacking if image.has_position]).reshape(-1, 3)
    offsets = positions - positions[:1]
    stated = Counter(image.orientation for image in slices if image.has_orientation)
    notes: tuple[str, ...] = ()
    if stated and not _lie_within(offsets, usual := stated.most_common(1)[0][0]):
        orientation = usual
    elif offsets.any():
        direction = offsets[np.linalg.norm(offsets, axis=1).argmax()]
        plane = int(np.abs(direction).argmax())
        orientation = _turned_square_to(_STANDARD_PLANES[plane], direction)
        notes = (
            f"the slices have no orientation: assuming, from their positions, the usual {_PLANE_NAMES[plane]} one",
        )
    else:
        return slices
    completed = {
        image: replace(image, orientation=orientation, has_orientation=True, notes=image.notes + notes)
        for image in lacking
    }
    return [completed.get(image, image) for image in slices]


def _lie_within(offsets: NDArray[np.float64], orientation: tuple[float, ...]) -> bool:
    """Whether positions with these `offsets` advance more within a plane than through it, as beside a localiser."""
    normal = np.cross(orientation[:3], orientation[3:])
    return bool(np.abs(offsets @ normal).max(initial=0) < np.linalg.norm(offsets, axis=1).max(initial=0) / 2)


def _turned_square_to(axes: NDArray[np.float64], direction: NDArray[np.float64]) -> tuple[float, ...]:
    """Two `axes`, made perpendicular to `direction` and then to each other."""
    basis = [direction / np.linalg.norm(direction)]
    for axis in axes:
        remainder = axis - sum(axis @ other * other for other in basis)
        basis.append(remainder / np.linalg.norm(remainder))
    return tuple(np.concatenate(basis[1:]).tolist())


def _with_positions(unit: list[Slice]) -> list[Slice]:
    known = [image for image in unit if image.has_position]
    unknown = [image for image in unit if not image.has_position]
    if len({image.position for image in known}) > 1:
        filled, rest = _among_neighbours(known, unknown)
        if unit[0].file.frame_count > 1:
            return known + filled + [replace(image, problem="frames without a position") for image in rest]
        return known + filled + _stacked(rest)
    if unit[0].file.frame_count > 1:
        return _stacked(unit)
    return _stacked(known) + _stacked(unknown)


def _among_neighbours(known: list[Slice], unknown: list[Slice]) -> tuple[list[Slice], list[Slice]]:
    """Place slices by a number with which the known positions advance evenly. Returns those, and the rest."""
    if not unknown:
        return [], []
    kinds = {image.labels.get("ImageType") for image in known}
    spacings = {image.pixel_spacing for image in known} - {None}
    candidates = [
        image
        for image in unknown
        if image.labels.get("ImageType") in kinds and (_is_a_section(image) or image.pixel_spacing in spacings)
    ]
    positions, model = np.array([image.position for image in known]), known[0]
    for measure in (lambda image: image.hints.location, lambda image: image.hints.number, _serial_number):
        if not (numbers := _if_distinct([measure(image) for image in known + candidates])):
            continue
        terms = np.column_stack([np.subtract(numbers, numbers[0]), np.ones(len(numbers))])
        fitted = terms @ np.linalg.lstsq(terms[: len(known)], positions)[0]
        if np.abs(fitted[: len(known)] - positions).max() <= ROUNDING_MM:
            filled = {
                image: replace(
                    image,
                    position=tuple(position),
                    orientation=image.orientation if image.has_orientation else model.orientation,
                    pixel_spacing=image.pixel_spacing or model.pixel_spacing,
                    has_position=True,
                    has_orientation=image.has_orientation or model.has_orientation,
                    has_distance=True,
                )
                for image, position in zip(candidates, fitted[len(known) :].tolist(), strict=True)
            }
            return list(filled.values()), [image for image in unknown if image not in filled]
    return [], unknown


def _serial_number(image: Slice) -> float:
    return image.order.frame if image.file.frame_count > 1 else image.order.instance


def _stacked(slices: list[Slice]) -> list[Slice]:
    """Lay out, along their normal, slices that share one position or have none."""
    slices = sorted(slices, key=_serial_number)
    if len(slices) < 2:
        return slices
    first = next((image for image in slices if image.has_position), slices[0])
    locations = _if_distinct([image.hints.location for image in slices])
    numbers = _if_distinct([image.hints.number for image in slices])
    if not (locations or numbers) and all(image.hints.has_own_position for image in slices):
        return slices  # they say that they are of one position

    if locations:
        offsets = np.subtract(locations, locations[slices.index(first)] if first.has_position else 0)
    else:
        numbers = numbers or _numbers_within_volumes(slices)
        offsets = np.subtract(numbers, min(numbers)) * (first.hints.step or first.hints.thickness or 1)
    notes = []
    if not first.has_position:
        sides = "in the order of their normal" if first.has_orientation else "axial and run from feet to head"
        notes.append(f"the slices have no positions: assuming that they are {sides}")
    elif not first.has_orientation:
        notes.append("the slices have no orientation: assuming that they are axial and run from feet to head")
    normals = {key: normal_of(same[0]) for key, same in grouped(slices, lambda image: image.orientation).items()}
    positions = first.position + offsets[:, None] * [normals[image.orientation] for image in slices]
    return [
        replace(
            image,
            position=tuple(position),
            has_position=first.has_position,
            has_distance=bool(locations or first.hints.step),
            notes=(*image.notes, *notes),
        )
        for image, position in zip(slices, positions.tolist(), strict=True)
    ]


def _if_distinct(values: list[float | None]) -> list[float]:
    """`values` if all are there and not all the same; otherwise none."""
    present = [value for value in values if value is not None]
    return present if len(present) == len(values) and len(set(present)) > 1 else []


def _numbers_within_volumes(slices: list[Slice]) -> list[float]:
    """Serial numbers, started afresh for each time point or echo."""

    def makes_volumes(label: str) -> bool:
        sizes = set(Counter(image.labels.get(label) for image in slices).values())
        if label in SEPARATING_LABELS + COUNTING_LABELS:
            return sizes != {1} or slices[0].file.frame_count > 1
        return label not in ACQUISITION_LABELS and len(sizes) == 1 and sizes != {1}

    labels = list(filter(makes_volumes, {label for image in slices for label in image.labels}))
    volumes = grouped(slices, lambda image: tuple(image.labels.get(label) for label in labels))
    if len(volumes) == 1:
        return [_serial_number(image) for image in slices]
    ranks = {image: float(rank) for volume in volumes.values() for rank, image in enumerate(volume)}
    return [ranks[image] for image in slices]
