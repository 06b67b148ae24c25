"""Group slices into series: parallel images of one size and one origin."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from plenovol.errors import InputError
from plenovol.readers.dicom.frames import split_frames
from plenovol.readers.dicom.grid import lie_in_line
from plenovol.readers.dicom.images import Slice, grouped
from plenovol.readers.dicom.placement import placed

NO_POSITIONS = "2D images without positions: give --spacing to stack them by instance number"
_MOST_PLANES = 64  # compared with each image, which keeps grouping linear
_FEWEST_JOINED = 3  # any two parallel images lie in line


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """`frames` are the volumes among `slices`. With a `problem` they are only for counting."""

    slices: list[Slice]
    frames: list[list[Slice]]
    problem: str | None
    notes: tuple[str, ...] = ()
    joined: bool = False  # from images that each have a series UID of their own


def find_series(slices: list[Slice]) -> list[Series]:
    """In an order that does not depend on file names."""
    by_identity = grouped(slices, _identity)
    lone = [members for members in by_identity.values() if _is_one_image(members)]
    joined = list(_joined(lone))
    used = {image.file for series in joined for image in series.slices}
    found = [
        series
        for _, members in sorted(by_identity.items())
        if members[0].file not in used
        for series in _series_among(members)
    ]
    return sorted(found + joined, key=lambda series: min(map(_identity, series.slices)))


def are_alike(one: Slice, other: Slice) -> bool:
    """Parallel and of one scale, but for rounding."""
    spacings = zip(one.pixel_spacing or (1, 1), other.pixel_spacing or (1, 1), strict=True)
    same_scale = all(math.isclose(*pair, rel_tol=1e-3) for pair in spacings)
    return same_scale and math.dist(one.orientation, other.orientation) < 2e-3


def _identity(image: Slice) -> tuple[float, str, str]:
    file = image.file
    # Anonymisers may blank the UID, and then only the folder tells series apart.
    return file.series_number, file.series_uid, "" if file.series_uid else file.source.folder


def _kind(image: Slice) -> tuple[object, ...]:
    layout = image.file.layout
    return image.shape, layout.samples, layout.inverted, image.modality or ""


def _is_one_image(members: list[Slice]) -> bool:
    """Or copies of one."""
    first = members[0]
    return all(
        (image.file.instance_uid, image.position, image.order) == (first.file.instance_uid, first.position, first.order)
        for image in members
    )


def _joined(lone: list[list[Slice]]) -> Iterator[Series]:
    """Volumes from images that are each a series of their own, because an anonymiser renewed every UID."""

    def origins(image: Slice) -> Iterator[tuple[int, object]]:
        file = image.file
        return enumerate((file.series_number, file.study_uid, file.frame_of_reference_uid, file.source.folder))

    # A value that no two images share was renewed as well, and tells nothing.
    uses = Counter(origin for members in lone for origin in origins(members[0]))
    related = grouped(lone, lambda members: tuple(origin for origin in origins(members[0]) if uses[origin] > 1))
    for group in related.values():
        if len(group) < _FEWEST_JOINED:
            continue
        for series in _series_among([image for members in group for image in members]):
            if series.problem in (None, NO_POSITIONS) and len(series.frames[0]) >= _FEWEST_JOINED:
                note = "each slice has a series UID of its own, as some anonymisers leave them: joined into one volume"
                yield replace(series, notes=(note, *series.notes), joined=True)


def _series_among(slices: list[Slice]) -> Iterator[Series]:
    """`slices` are all of one origin."""

    def key(image: Slice) -> tuple[object, ...]:
        stands_alone = image.file.frame_count > 1 and not image.has_position
        alone = image.file.instance_uid if stands_alone else ""
        return image.problem or "", *_kind(image), image.has_position, image.has_distance, alone

    alike = grouped(slices, lambda image: (image.problem, _kind(image)))
    slices = [image for (problem, _), members in alike.items() for image in (members if problem else placed(members))]
    for _, members in sorted(grouped(slices, key).items()):
        if members[0].problem:
            yield Series(members, [members], members[0].problem)
        else:
            yield from map(_series, _parallel_groups(members))


def _parallel_groups(slices: list[Slice]) -> list[list[Slice]]:
    planes: list[list[Slice]] = []
    exact = grouped(slices, lambda image: (image.orientation, image.pixel_spacing or (1, 1)))
    for _, same in sorted(exact.items()):
        if plane := next((plane for plane in planes[-_MOST_PLANES:] if are_alike(plane[0], same[0])), None):
            plane += same
        else:
            planes.append(same)
    # Images that each face their own way, such as a rotating projection, are listed as one series.
    loose = [plane[0] for plane in planes if len(plane) == 1]
    return [plane for plane in planes if len(plane) > 1] + ([loose] if loose else [])


def _series(slices: list[Slice]) -> Series:
    first = slices[0]
    if not are_alike(first, slices[-1]):
        return Series(slices, [slices], "2D images that differ in orientation or scale")
    try:
        frames, left_out = split_frames(slices)
    except InputError as error:
        return Series(slices, [slices], str(error))
    problem = None
    if len(frames[0]) == 1 or min(first.shape) == 1:
        problem = "a single 2D image" if len(frames) == 1 else "2D images of one position"
    elif not first.has_distance and first.file.frame_count == 1:
        problem = NO_POSITIONS
    elif not all(lie_in_line(frame) for frame in frames):
        problem = "its slices are shifted sideways from one another"
    note = f"passes of the scanner overlap: left out {left_out} of {len(slices)} slices"
    return Series(slices, frames, problem, (note,) if left_out else ())
