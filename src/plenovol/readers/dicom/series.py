"""List the series that some files hold, and choose the one to read."""

import logging
import re
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.dicom.grid import heights_of, normal_of
from plenovol.readers.dicom.grouping import NO_POSITIONS, Series, are_alike, find_series
from plenovol.readers.dicom.images import SEGMENTATION, Damaged, Slice
from plenovol.readers.dicom.slices import is_structure_set, read_slices
from plenovol.readers.dicom.sources import Found, Source
from plenovol.readers.dicom.summary import SeriesSummary
from plenovol.support.progress import progress

log = logging.getLogger(__name__)

_MOST_LISTED = 40


@dataclass(frozen=True, repr=False)
class Catalogue:
    series: list[Series]
    damaged: list[Damaged]

    @property
    def summaries(self) -> list[SeriesSummary]:
        return [_summary(series, number) for number, series in enumerate(self.series, 1)]

    def choose(self, number: int | None, spacing_given: bool = False) -> Series:
        """The numbered series or the only volume, unless one of its files is damaged."""
        usable = [each for each in self.series if each.problem is None]
        if spacing_given and (number is not None or not usable):
            usable += [each for each in self.series if each.problem == NO_POSITIONS]
        if number is not None or not usable:
            usable += [each for each in self.series if each.problem == SEGMENTATION]
        if number is not None:
            if not (isinstance(number, Integral) and 1 <= number <= len(self.series)):
                raise InputError(f"there is no series {number}: {self._listing()}")
            chosen = self.series[number - 1]
        elif len(usable) == 1 or len(self.series) == 1:
            chosen = (usable or self.series)[0]
        elif usable:
            raise InputError(f"found {len(usable)} volumes, so pick one with --series: {self._listing()}")
        elif self.damaged:
            raise self.damaged[0].error
        else:
            raise InputError(f"found only 2D images, or others that are no volume: {self._listing()}")
        self._check_complete(chosen)
        if chosen not in usable:
            raise InputError(f"this DICOM series is not a volume: {chosen.problem}")
        return chosen

    def log_notes(self, chosen: Series, number: int | None) -> None:
        """Say what was skipped or assumed to arrive at `chosen`, which `number` asked for."""
        if self.damaged:
            log.warning("skipped %d damaged DICOM files of other series", len(self.damaged))
        if len(self.series) > 1 and number is None:
            log.warning("using series %d, the only volume among %d", self.series.index(chosen) + 1, len(self.series))
        if chosen.problem != SEGMENTATION and any(each.problem == SEGMENTATION for each in self.series):
            log.warning("a DICOM segmentation lies beside the scan: to show it, give the same path as --labels")
        for note in chosen.notes:
            log.warning("%s", note)

    def _check_complete(self, chosen: Series) -> None:
        uid = chosen.slices[0].file.series_uid
        folders = {image.file.source.folder for image in chosen.slices}
        for file in self.damaged:
            might_belong = (chosen.joined or uid.startswith(file.series_uid)) and file.source.folder in folders
            if might_belong or (uid and file.series_uid == uid):
                raise file.error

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
        Damaged.because("is named like the slices beside it but is empty or corrupt", source)
        for source, result in results.items()
        if result is None and _name_pattern(source) in name_patterns
    ]
    if not slices:
        raise damaged[0].error if damaged else _no_images("found no DICOM images", results)
    series = find_series(slices)
    if found.entry:
        series = [each for each in series if any(image.file.source is found.entry for image in each.slices)]
    return Catalogue(series, damaged)


def frame_of(series: Series, index: int | None) -> list[Slice]:
    """The slices of time point or echo `index`; by default the first."""
    count = len(series.frames)
    if index is None and count > 1:
        log.warning("the series has %d time points or echoes: using the first (see --frame)", count)
    if index is not None and not (isinstance(index, Integral) and 0 <= index < count):
        raise InputError(f"there is no frame {index}: the series has frames 0 to {count - 1}")
    return series.frames[index or 0]


def _read_headers(found: Found) -> dict[Source, list[Slice] | Damaged | None]:
    if found.entry:
        slices = read_slices(found.entry)
        if isinstance(slices, Damaged):
            raise slices.error
        if not slices:
            raise _no_images("this file holds no DICOM image", {found.entry: slices})
        is_a_stack = len({image.position for image in slices}) > 1 or not slices[0].hints.has_own_position
        if slices[0].problem == SEGMENTATION or (len(slices) > 1 and is_a_stack and not slices[0].file.concatenated):
            return {found.entry: slices}
    results = {}
    # One thread: parsing holds the interpreter's lock.
    with progress("Reading DICOM headers", len(found.sources)) as advance:
        for source in found.sources:
            results[source] = read_slices(source)
            advance()
    return results


def _no_images(message: str, results: dict[Source, list[Slice] | Damaged | None]) -> InputError:
    if any(is_structure_set(source) for source, result in results.items() if result == []):
        message += (
            ": an RT structure set holds outlines, not voxels. Convert it to masks with `plastimatch convert` or"
            " `dcmrtstruct2nii`, or open the scan that it was drawn on"
        )
    return InputError(message)


def _name_pattern(source: Source) -> tuple[str, str]:
    return source.folder, re.sub(r"\d+", "0", source.name)


def _summary(series: Series, number: int) -> SeriesSummary:
    stack = series.frames[0]
    first = stack[0]
    normal, spacing = normal_of(first), first.pixel_spacing
    if spacing and first.has_distance and not series.problem:
        spacing = (*spacing, float(np.median(np.diff(heights_of(stack, normal)))))
    plane = ("sagittal", "coronal", "axial")[np.abs(normal).argmax()]
    return SeriesSummary(
        number=number,
        modality=first.modality,
        size=first.shape[::-1],
        slices=len(stack),
        frames=len(series.frames),
        plane=plane if first.has_orientation and not first.notes and are_alike(first, stack[-1]) else None,
        spacing=spacing,
        problem=series.problem,
    )
