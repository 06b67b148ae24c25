"""`load_volume` and its relatives: from any source to a `Volume`, with failures turned into one line."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.readers import dicom
from plenovol.readers.axes import checked_axes, with_axes
from plenovol.readers.dicom.sources import find_sources, has_dicom_signature
from plenovol.readers.formats import Request, is_path, open_source, zarr_source
from plenovol.readers.image import Components, Image, Layout
from plenovol.readers.layers import thickened
from plenovol.readers.notes import without_notes
from plenovol.readers.selection import Region, Selection
from plenovol.readers.volume_reader import VolumeReader
from plenovol.support import checks
from plenovol.support.paths import user_path
from plenovol.support.reading import reading

# Also an image of SimpleITK, ITK, nibabel, VTK, PyVista, xarray or zarr.
Source = str | os.PathLike[str] | Volume | ArrayLike

ChannelReader = Callable[[int | None], tuple[Volume, ...]]


def load_volume(
    source: Source,
    *,
    series: int | None = None,
    frame: int | None = None,
    channel: int | None = None,
    spacing: ArrayLike | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    axes: str | None = None,
    region: Region | None = None,
    reduce: int | None = None,
    resolution: int | None = None,
) -> Volume:
    """Read one volume.

    Args:
        source: A file or folder; an image of SimpleITK, ITK, nibabel, VTK, PyVista, xarray or zarr; or an array
            [i, j, k, frame, channel], which may be lazy, as Dask's are.
        series: A DICOM series, or one image (from 0) of a TIFF or OME-Zarr that holds several.
        frame: The time point, from 0.
        channel: The channel, colour or component, from 0. By default it is the first that is not blank, but a
            colour volume is read with its `colors`.
        spacing: One or three lengths in mm, in place of the source's own, before any reduction.
        shape: The sizes of a raw file, fastest axis first.
        dtype: The type of a raw file's values.
        axes: What the source's axes are, slowest first, such as "zcyx": x, y and z, c for channels and t for time.
        region: The voxels to read, as half-open ranges of indices ((i0, i1), (j0, j1), (k0, k1)).
        reduce: Make each axis this many times shorter, by the mean of each block, or its commonest label.
        resolution: The level of an OME-Zarr pyramid, 0 the finest. By default it is the finest that fits in memory,
            or 0 if `region` or `reduce` is given.
    """
    opened = open_volume(
        source, series=series, shape=shape, dtype=dtype, axes=axes, region=region, reduce=reduce, resolution=resolution
    )
    return opened.frame_reader(channel, spacing)(frame)


def frame_reader(
    source: Source, *, channel: int | None = None, spacing: ArrayLike | None = None, **options: Any
) -> Callable[[int | None], Volume]:
    """`load_volume`, with its other keywords, as a function of the frame, for volumes that will be rendered.

    One that fits in memory but could not be rendered is refused before it is read. Reading all frames in turn takes
    time in step with their number.
    """
    return open_volume(source, for_rendering=True, **options).frame_reader(channel, spacing)


def load_channels(
    source: Source, *, frame: int | None = None, channel: int | None = None, spacing: Any = None, **options: Any
) -> tuple[Volume, ...]:
    """Read a volume for each stain of a micrograph, with the names, colours and ranges that its file gives.

    A colour volume is one volume, and so is a field of vectors or tensors, as its magnitude.

    Args:
        source: As for `load_volume`.
        frame: The time point, from 0.
        channel: Read only this one.
        spacing: One or three lengths in mm, in place of the source's own.
        **options: The other keywords of `load_volume`.
    """
    return open_volume(source, **options).channel_reader(channel, spacing)(frame)


def channel_reader(
    source: Source, *, channel: int | None = None, spacing: ArrayLike | None = None, **options: Any
) -> ChannelReader:
    """`frame_reader`, for `load_channels`."""
    return open_volume(source, for_rendering=True, **options).channel_reader(channel, spacing)


def count_frames(source: Source, *, frame: Any = None, channel: Any = None, spacing: Any = None, **options: Any) -> int:
    """How many frames `load_volume`, with the same keywords, can read: 1 unless `source` is a time series."""
    with without_notes():  # they are given when it is read
        return open_volume(source, **options).count_frames()


def source_files(source: Source) -> list[Path]:
    """Every file that `source` reads: the slices of a folder, say, or a detached header and its data files.

    An array has none. A file that cannot be opened is given alone, and left for `load_volume` to refuse.
    """
    if not is_path(source):
        return []
    files = [path := user_path(source)]
    with suppress(InputError), without_notes(), reading_source(source):
        if (store := zarr_source(path)) is not None:
            files += store.rglob("*")
        else:
            image = open_source(path, Request())
            files += _dicom_files(path) if image is None else image.files
    return [file for file in dict.fromkeys(files) if file.is_file()]


@dataclass(frozen=True)
class OpenVolume:
    """A source whose header has been read. DICOM has no `image`: its reader has its own way with series and frames."""

    source: Any
    image: Image | None
    series: int | None
    selection: Selection

    def count_frames(self) -> int:
        if self.image is None:
            return dicom.count_frames(user_path(self.source), self.series)
        return self.image.layout.length("T")

    def frame_reader(self, channel: int | None, spacing: ArrayLike | None) -> Callable[[int | None], Volume]:
        read = self._reader(channel, spacing, together=False)
        return lambda frame: read(frame)[0]

    def channel_reader(self, channel: int | None, spacing: ArrayLike | None) -> ChannelReader:
        return self._reader(channel, spacing, together=True)

    def _reader(self, channel: int | None, spacing: ArrayLike | None, together: bool) -> ChannelReader:
        lengths = None if spacing is None else _checked_spacing(spacing)
        if (image := self.image) is None:
            read_dicom = dicom.frame_reader(
                user_path(self.source), series=self.series, channel=channel, spacing=lengths, selection=self.selection
            )
            return lambda frame: (read_dicom(frame),)
        with reading_source(self.source):
            reader = VolumeReader(image, channel, lengths, self.selection)

        def read(frame: int | None) -> tuple[Volume, ...]:
            if isinstance(self.source, Volume) and frame is channel is spacing is None and self.selection.is_whole:
                return (self.source,)
            with reading_source(self.source):
                if frame is None and (coloured := _last_axis_as_colour(image)):
                    return (VolumeReader(coloured, channel, lengths, self.selection).read(None),)
                return reader.read_channels(frame) if together else (reader.read(frame),)

        return read


def open_volume(
    source: Source,
    *,
    series: int | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    axes: str | None = None,
    region: Region | None = None,
    reduce: int | None = None,
    resolution: int | None = None,
    for_rendering: bool = False,
    labels: bool = False,
    in_scan: bool = False,
) -> OpenVolume:
    """Read the header of `source`. The keywords are those of `load_volume` and `Selection`."""
    selection = Selection(region, 1 if reduce is None else reduce, for_rendering, labels, in_scan)
    axes = None if axes is None else checked_axes(axes)
    with reading_source(source):
        image = open_source(source, Request(series, shape, dtype, axes, resolution, region is reduce is None, labels))
        if image is None and axes not in (None, "zyx", "tzyx"):
            raise InputError("DICOM states its own axes: leave out --axes")
        if image is not None:
            image = with_axes(image, axes, may_be_flat=labels or image.declares_labels)
            image = image if min(image.layout.volume_shape) > 1 else thickened(image)
        return OpenVolume(source, image, series, selection)


def _last_axis_as_colour(image: Image) -> Image | None:
    """An array of bytes [i, j, k, 3 or 4] is a colour volume, unless a frame is asked for."""
    layout = image.layout
    if (
        image.placement != "nothing"
        or layout.axes != "TZYX"
        or layout.shape[0] not in (3, 4)
        or image.dtype != np.uint8
    ):
        return None
    notes = ["read its last axis as colour: if it holds time points, choose one with --frame"]
    return replace(
        image, layout=Layout("CZYX", layout.shape), components=Components("colour", layout.shape[0]), notes=notes
    )


def _dicom_files(path: Path) -> list[Path]:
    with find_sources(path) as found:
        unzipped = (each for each in found.sources if each.archive is None)
        return [Path(each.folder, each.name) for each in unzipped if has_dicom_signature(each.read(256))]


def _checked_spacing(spacing: Any) -> checks.Vector:
    expected = "one or three lengths above zero"
    lengths = checks.finite_array("spacing", [spacing] if np.isscalar(spacing) else spacing, (None,), expected)
    if len(lengths) not in (1, 3) or lengths.min() <= 0:
        raise InputError(f"spacing must be {expected}")
    return checks.vector("spacing", np.broadcast_to(lengths, 3))


@contextmanager
def reading_source(source: Any) -> Iterator[None]:
    """Turns whatever fails into one line that names `source`."""
    name = os.fspath(source) if is_path(source) else "the array"
    # A header's NaN is refused later, by name. A library's message may quote a header's patient details.
    with reading(name, private=is_path(source)), np.errstate(all="ignore"):
        try:
            yield
        except MemoryError:
            raise InputError("it does not fit in memory: read it smaller with --reduce or --region") from None
