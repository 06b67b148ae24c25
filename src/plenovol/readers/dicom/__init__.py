"""DICOM: folders, zips, single slices and multi-frame files.

The steps, and their modules:

1. Find the files: `sources`.
2. Parse each header and describe its images: `elements`, `files`, `multiframe`, `scales`, `mosaic`, `slices`.
3. Sort the images into volumes: `placement`, `duplicates`, `passes`, `frames`, `grouping`, `series`.
4. Read one volume: `grid`, `pixels`, `stack`; or a segmentation: `segmentation`.

pydicom is imported only once a file is read.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from plenovol.core.volume import Hints, SourceGrid, Volume
from plenovol.errors import InputError
from plenovol.readers.dicom.sources import Found, find_sources, is_dicom
from plenovol.readers.dicom.summary import SeriesSummary
from plenovol.readers.image import Image
from plenovol.readers.selection import Selection
from plenovol.readers.volume_reader import VolumeReader
from plenovol.support.checks import positive, vector

if TYPE_CHECKING:
    from plenovol.readers.dicom.series import Catalogue

__all__ = [
    "SeriesSummary",
    "count_frames",
    "frame_reader",
    "is_dicom",
    "is_segmentation",
    "list_series",
    "open_segmentations",
    "read_dicom",
]


def list_series(path: str | PathLike[str]) -> list[SeriesSummary]:
    """What `path` holds, in an order that does not depend on file names."""
    with _catalogue(path) as catalogue:
        return catalogue.summaries


def count_frames(path: str | PathLike[str], series: int | None = None) -> int:
    """The number of time points or echoes in a series."""
    with _catalogue(path) as catalogue:
        return len(catalogue.choose(series).frames)


def read_dicom(
    path: str | PathLike[str],
    *,
    series: int | None = None,
    frame: int | None = None,
    channel: int | None = None,
    spacing: tuple[float, float, float] | None = None,
    selection: Selection | None = None,
) -> Volume:
    """One volume, with axes [column, row, slice].

    `series` is a number from `list_series`. `frame` (a time point or echo) and `channel` (red, green or
    blue) count from 0. `spacing`, in millimetres, overrides the file's. `selection` reads a region, or
    reduces the volume a slab at a time.
    """
    return frame_reader(path, series=series, channel=channel, spacing=spacing, selection=selection)(frame)


def frame_reader(
    path: str | PathLike[str],
    *,
    series: int | None = None,
    channel: int | None = None,
    spacing: tuple[float, float, float] | None = None,
    selection: Selection | None = None,
) -> Callable[[int | None], Volume]:
    """`read_dicom` as a function of the frame. The headers are read once, now."""
    from plenovol.readers.dicom.elements import pydicom_silenced
    from plenovol.readers.dicom.grid import fit_grid
    from plenovol.readers.dicom.images import SEGMENTATION
    from plenovol.readers.dicom.segmentation import open_segmentation
    from plenovol.readers.dicom.series import frame_of, scan
    from plenovol.readers.dicom.stack import read_stack

    if spacing is not None:
        positive("spacing", min(spacing := vector("spacing", spacing)))
    voxels = selection or Selection()

    def read(frame: int | None) -> Volume:
        with pydicom_silenced():
            slices = frame_of(chosen, frame)
            grid = fit_grid(slices, spacing)
            data, colors = read_stack(slices, grid, channel, voxels)
        first, shape = slices[0], (*slices[0].shape[::-1], grid.plane_count)
        is_rescaled_ct = first.modality == "CT" and first.rescale is not None and colors is None
        # Some anonymisers give each slice a frame of reference of its own.
        shares_frame = len({image.file.frame_of_reference_uid for image in slices}) == 1
        hints = Hints(
            unit=first.file.unit or "HU" * is_rescaled_ct,
            shown_range=slices[len(slices) // 2].file.window if colors is None else None,
            frame_of_reference=first.file.frame_of_reference if shares_frame else None,
            placed=spacing is not None or first.pixel_spacing is not None,
            source_grid=None if voxels.is_whole else SourceGrid.of(shape, grid.world_from_voxel, grid.world_from_voxel),
        )
        matrix, inverted = voxels.affine(grid.world_from_voxel), first.file.layout.inverted
        return Volume(data, matrix, modality=first.modality, inverted=inverted, colors=colors, hints=hints)

    with ExitStack() as sources, pydicom_silenced():
        found = sources.enter_context(find_sources(Path(path)))
        catalogue = scan(found)
        chosen = catalogue.choose(series, spacing_given=spacing is not None)
        catalogue.log_notes(chosen, series)
        if chosen.problem == SEGMENTATION:
            return VolumeReader(open_segmentation(chosen.slices), channel, spacing, voxels).read
        weakref.finalize(read, sources.pop_all().close)  # a zip stays open for as long as it can be read
    return read


def is_segmentation(path: Path) -> bool:
    """Whether the DICOM file at `path`, or every one in the folder or zip, is a segmentation."""
    from plenovol.readers.dicom import slices
    from plenovol.readers.dicom.elements import pydicom_silenced

    with find_sources(path) as found, pydicom_silenced():
        return False not in map(slices.is_segmentation, [found.entry] if found.entry else found.sources)


def open_segmentations(path: Path, series: int | None, frame_of_reference: str | None = None) -> Image | None:
    """The segmentations at `path` together, or only `series`; None if there are none.

    If some have the scan's `frame_of_reference`, the others are left out.
    """
    from plenovol.readers.dicom import slices
    from plenovol.readers.dicom.elements import pydicom_silenced
    from plenovol.readers.dicom.images import SEGMENTATION
    from plenovol.readers.dicom.segmentation import open_segmentation
    from plenovol.readers.dicom.series import scan

    with find_sources(path) as found, pydicom_silenced():
        if series is not None:
            chosen = [scan(found).choose(series)]
        elif sources := list(filter(slices.is_segmentation, [found.entry] if found.entry else found.sources)):
            catalogue = scan(Found(sources))
            if catalogue.damaged:
                raise catalogue.damaged[0].error
            chosen = catalogue.series
        else:
            return None
        frames = [image for each in chosen if each.problem == SEGMENTATION for image in each.slices]
        frames = [each for each in frames if each.file.frame_of_reference == frame_of_reference] or frames
        if len({each.file.frame_of_reference for each in frames}) > 1:
            raise InputError("the DICOM segmentations belong to different scans: give the file of one")
        return open_segmentation(frames) if frames else None


@contextmanager
def _catalogue(path: str | PathLike[str]) -> Iterator["Catalogue"]:
    from plenovol.readers.dicom.elements import pydicom_silenced
    from plenovol.readers.dicom.series import scan

    with find_sources(Path(path)) as found, pydicom_silenced():
        yield scan(found)
