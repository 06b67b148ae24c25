"""DICOM: folders, zips, single slices and multi-frame files.

The steps, and their modules:

1. Find the files: `sources`.
2. Parse each header and describe its images: `elements`, `files`, `multiframe`, `scales`, `mosaic`, `slices`.
3. Sort the images into volumes: `placement`, `duplicates`, `passes`, `frames`, `grouping`, `series`.
4. Read one volume: `grid`, `pixels`, `stack`.

pydicom is imported only once a file is read.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from plenovol.core.volume import Volume
from plenovol.readers.dicom.sources import find_sources, is_dicom
from plenovol.readers.dicom.summary import SeriesSummary
from plenovol.readers.selection import Selection
from plenovol.support.checks import positive, vector

if TYPE_CHECKING:
    from plenovol.readers.dicom.series import Catalogue

__all__ = ["SeriesSummary", "count_frames", "frame_reader", "is_dicom", "list_series", "read_dicom"]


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
    from plenovol.readers.dicom.series import frame_of, scan
    from plenovol.readers.dicom.stack import read_stack

    if spacing is not None:
        positive("spacing", min(spacing := vector("spacing", spacing)))
    voxels = selection or Selection()

    def read(frame: int | None) -> Volume:
        with pydicom_silenced():
            slices = frame_of(chosen, frame)
            grid = fit_grid(slices, spacing)
            data = read_stack(slices, grid, channel, voxels)
        first = slices[0]
        world_from_voxel = voxels.affine(grid.world_from_voxel)
        return Volume(data, world_from_voxel, modality=first.modality, inverted=first.file.layout.inverted)

    with ExitStack() as sources, pydicom_silenced():
        found = sources.enter_context(find_sources(Path(path)))
        catalogue = scan(found)
        chosen = catalogue.choose(series, spacing_given=spacing is not None)
        catalogue.log_notes(chosen, series)
        weakref.finalize(read, sources.pop_all().close)  # a zip stays open for as long as it can be read
    return read


@contextmanager
def _catalogue(path: str | PathLike[str]) -> Iterator["Catalogue"]:
    from plenovol.readers.dicom.elements import pydicom_silenced
    from plenovol.readers.dicom.series import scan

    with find_sources(Path(path)) as found, pydicom_silenced():
        yield scan(found)
