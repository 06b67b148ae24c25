"""Group slices into series, and choose the one to read."""

import logging
import math
import re
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.dicom.frames import grouped, split_frames
from plenovol.readers.dicom.grid import heights_of, lie_in_line, normal_of
from plenovol.readers.dicom.images import Damaged, Slice
from plenovol.readers.dicom.slices import read_slices
from plenovol.readers.dicom.sources import Found, Source
from plenovol.readers.dicom.summary import SeriesSummary
from plenovol.support.progress import progress

log = logging.getLogger(__name__)

_NO_POSITIONS = "2D images without positions: give --spacing to stack them by instance number"
_MOST_LISTED = 40
_MOST_PLANES = 64  # compared with each image, which keeps grouping linear


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Parallel slices of one size from one DICOM series."""

    slices: list[Slice]
    frames: list[list[Slice]]
    problem: str | None

    def frame(self, index: int | None) -> list[Slice]:
        count = len(self.frames)
        if index is None and count > 1:
            log.warning("the series has %d time points or echoes: using the first (see --frame)", count)
        if index is not None and not (isinstance(index, Integral) and 0 <= index < count):
            raise InputError(f"there is no frame {index}: the series has frames 0 to {count - 1}")
        return self.frames[index or 0]

    def summary(self, number: int) -> SeriesSummary:
        stack = self.frames[0]
        first = stack[0]
        normal, spacing = normal_of(first), first.pixel_spacing
        if spacing and first.has_position and not self.problem:
            spacing = (*spacing, float(np.median(np.diff(heights_of(stack, normal)))))
        plane = ("sagittal", "coronal", "axial")[np.abs(normal).argmax()]
        return SeriesSummary(
            number=number,
            modality=first.modality,
            size=first.shape[::-1],
            slices=len(stack),
            frames=len(self.frames),
            plane=plane if first.has_position and _are_alike(first, stack[-1]) else None,
            spacing=spacing,
            problem=self.problem,
        )


@dataclass(frozen=True, repr=False)
class Catalogue:
    series: list[Series]
    damaged: list[Damaged]

    @property
    def summaries(self) -> list[SeriesSummary]:
        return [series.summary(number) for number, series in enumerate(self.series, 1)]

    def choose(self, number: int | None, spacing_given: bool = False) -> Series:
        """The numbered series or the only volume, unless one of its files is damaged."""
        usable = [each for each in self.series if each.problem is None]
        if spacing_given and (number is not None or not usable):
            usable += [each for each in self.series if each.problem == _NO_POSITIONS]
        if number is not None:
            if not (isinstance(number, Integral) and 1 <= number <= len(self.series)):
                raise InputError(f"there is no series {number}: {self._listing()}")
            chosen = self.series[number - 1]
        elif len(usable) == 1 or len(self.series) == 1:
            chosen = (usable or self.series)[0]
        elif usable:
            raise InputError(f"found {len(usable)} volumes, so pick one with --series: {self._listing()}")
        elif self.damaged:
            raise _refusal(self.damaged[0])
        else:
            raise InputError(f"found only 2D images, or others that are no volume: {self._listing()}")
        self._check_complete(chosen)
        if chosen not in usable:
            raise InputError(f"this DICOM series is not a volume: {chosen.problem}")
        if len(self.series) > 1 and number is None:
            log.warning("using series %d, the only volume among %d", self.series.index(chosen) + 1, len(self.series))
        return chosen

    def _check_complete(self, chosen: Series) -> None:
        uid = chosen.slices[0].file.series_uid
        folders = {image.file.source.folder for image in chosen.slices}
        for file in self.damaged:
            might_belong = uid.startswith(file.series_uid) and file.source.folder in folders
            if might_belong or (uid and file.series_uid == uid):
                raise _refusal(file)
        if self.damaged:
            log.warning("skipped %d damaged DICOM files of other series", len(self.damaged))

    def _listing(self) -> str:
        summaries = self.summaries
        listed = [summary for summary in summaries if summary.is_volume][:_MOST_LISTED] or summaries[:5]
        rest = len(summaries) - len(listed)
        return "; ".join(map(str, listed)) + (f"; `plenovol info` lists {rest} more" if rest else "")


def scan(found: Found) -> Catalogue:
    """Read every header. Where the user named one file, only the series that hold it are kept."""
    results = _read_headers(found)
    slices = [image for result in results.values() if isinstance(result, list) for image in result]
    intact = {(image.file.instance_uid, image.file.series_uid) for image in slices if image.file.instance_uid}
    unique_uids = len(intact) == len({image.file for image in slices})
    damaged = [
        result
        for result in results.values()
        if isinstance(result, Damaged) and not (unique_uids and (result.instance_uid, result.series_uid) in intact)
    ]
    # A slice that lost even its signature is known only by its name.
    name_patterns = {_name_pattern(image.file.source) for image in slices}
    damaged += [
        Damaged(source, "", "", "is named like the slices beside it but is empty or corrupt")
        for source, result in results.items()
        if result is None and _name_pattern(source) in name_patterns
    ]
    if not slices:
        raise _refusal(damaged[0]) if damaged else InputError("found no DICOM images")
    groups = _parallel_groups(slices)
    if found.entry:
        groups = [group for group in groups if any(image.file.source is found.entry for image in group)]
    return Catalogue([_series(group) for group in groups], damaged)


def _read_headers(found: Found) -> dict[Source, list[Slice] | Damaged | None]:
    if found.entry:
        slices = read_slices(found.entry)
        if isinstance(slices, Damaged):
            raise _refusal(slices)
        if not slices:
            raise InputError("this file holds no DICOM image")
        if len({image.position for image in slices}) > 1 and not slices[0].file.concatenated:
            return {found.entry: slices}
    results = {}
    # One thread: parsing holds the interpreter's lock.
    with progress("Reading DICOM headers", len(found.sources)) as advance:
        for source in found.sources:
            results[source] = read_slices(source)
            advance()
    return results


def _refusal(file: Damaged) -> InputError:
    return InputError(f"DICOM: {file.source} {file.reason}; copy the scan again, or remove that file")


def _name_pattern(source: Source) -> tuple[str, str]:
    return source.folder, re.sub(r"\d+", "0", source.name)


def _parallel_groups(slices: list[Slice]) -> list[list[Slice]]:
    def series_key(image: Slice) -> tuple[object, ...]:
        file = image.file
        # Anonymisers may blank the UID, and then only the folder tells series apart.
        identity = (file.series_number, file.series_uid, "" if file.series_uid else file.source.folder)
        stands_alone = file.frame_count > 1 and not image.has_position
        kind = (
            image.shape,
            file.layout.samples,
            file.layout.inverted,
            image.modality or "",
            image.has_position,
        )
        return *identity, image.problem or "", *kind, file.instance_uid if stands_alone else ""

    groups: list[list[Slice]] = []
    for _, members in sorted(grouped(slices, series_key).items()):
        if members[0].problem:
            groups.append(members)
            continue
        planes: list[list[Slice]] = []
        exact = grouped(members, lambda image: (image.orientation, image.pixel_spacing or (1, 1)))
        for _, same in sorted(exact.items()):
            if plane := next((plane for plane in planes[-_MOST_PLANES:] if _are_alike(plane[0], same[0])), None):
                plane += same
            else:
                planes.append(same)
        # Images that each face their own way, such as a rotating projection, are listed as one series.
        groups += [plane for plane in planes if len(plane) > 1]
        if loose := [plane[0] for plane in planes if len(plane) == 1]:
            groups.append(loose)
    return groups


def _are_alike(one: Slice, other: Slice) -> bool:
    """Parallel and of one scale, but for rounding."""
    spacings = zip(one.pixel_spacing or (1, 1), other.pixel_spacing or (1, 1), strict=True)
    same_scale = all(math.isclose(*pair, rel_tol=1e-3) for pair in spacings)
    return same_scale and math.dist(one.orientation, other.orientation) < 2e-3


def _series(slices: list[Slice]) -> Series:
    first = slices[0]
    if first.problem:
        return Series(slices, [slices], first.problem)
    if not _are_alike(first, slices[-1]):
        return Series(slices, [slices], "2D images that differ in orientation or scale")
    try:
        frames = split_frames(slices)
    except InputError as error:
        return Series(slices, [slices], str(error))
    problem = None
    if len(frames[0]) == 1 or min(first.shape) == 1:
        problem = "a single 2D image" if len(frames) == 1 else "2D images of one position"
    elif not first.has_position and first.file.frame_count == 1:
        problem = _NO_POSITIONS
    elif not all(lie_in_line(frame) for frame in frames):
        problem = "its slices are shifted sideways from one another"
    return Series(slices, frames, problem)
