"""`load_volume`: find the reader for a source, apply the options, and turn failures into one line."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.readers import arrays, dicom
from plenovol.readers.dicom.sources import find_sources, has_dicom_signature
from plenovol.readers.flat import CUT_OFF
from plenovol.readers.geometry import with_spacing
from plenovol.readers.image import Image
from plenovol.readers.slice_names import PICTURE_ENDINGS
from plenovol.support import checks
from plenovol.support.paths import user_path

Source = str | os.PathLike[str] | Volume | ArrayLike

# Each format's module and function, then its endings. A module is imported only when it is needed.
_FORMATS = {
    "nifti.open_nifti": tuple(f".{a}{b}" for a in ("nii", "hdr", "img") for b in ("", ".gz", ".bz2")),
    "nifti.open_mgh": (".mgz", ".mgh", ".mgh.gz"),
    "nrrd.open_nrrd": (".nrrd", ".nhdr"),
    "metaimage.open_metaimage": (".mha", ".mhd"),
    "vtk_xml.open_vti": (".vti",),
    "vtk_legacy.open_vtk": (".vtk",),
    "tiff.open_tiff": (".tif", ".tiff", ".btf", ".tf8", ".lsm"),
    "mrc.open_mrc": tuple(f".{a}{b}" for a in ("mrc", "map", "ccp4", "rec") for b in ("", ".gz", ".bz2")),
    "pvm.open_pvm": (".pvm",),
    "inviwo.open_dat": (".dat",),
    "inviwo.open_ivf": (".ivf",),
    "arrays.open_npy": (".npy",),
}
_RAW_ENDINGS = (".raw", ".raw.gz", ".bin", ".dat", ".img")  # the last two also belong to formats

_log = logging.getLogger(__name__)


def load_volume(
    source: Source,
    *,
    series: int | None = None,
    frame: int | None = None,
    channel: int | None = None,
    spacing: ArrayLike | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> Volume:
    """Read a file or folder, or wrap an array [i, j, k, frame, channel].

    `series` picks a DICOM series or a TIFF image. `frame` and `channel` count from 0.
    `spacing` is one or three lengths in mm, and replaces the file's own.
    `shape` (fastest axis first) and `dtype` describe a raw file.
    """
    return frame_reader(source, series=series, channel=channel, spacing=spacing, shape=shape, dtype=dtype)(frame)


def frame_reader(
    source: Source,
    *,
    series: int | None = None,
    channel: int | None = None,
    spacing: ArrayLike | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> Callable[[int | None], Volume]:
    """`load_volume` as a function of the frame. Reading all frames in turn takes time in step with their number."""
    image = open_image(source, series=series, shape=shape, dtype=dtype)
    if image is None:
        lengths = None if spacing is None else _checked_spacing(spacing)
        return dicom.frame_reader(_path(source), series=series, channel=channel, spacing=lengths)

    def read(frame: int | None) -> Volume:
        if isinstance(source, Volume) and frame is channel is spacing is None:
            return source
        return read_volume(source, image, frame=frame, channel=channel, spacing=spacing)

    return read


def count_frames(
    source: Source,
    *,
    series: int | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> int:
    """How many frames `load_volume` can read from `source`: 1 unless it is a time series."""
    image = open_image(source, series=series, shape=shape, dtype=dtype)
    return dicom.count_frames(_path(source), series) if image is None else image.layout.length("T")


def source_files(source: Source) -> list[Path]:
    """Every file that `source` reads: the slices of a folder, say, or a detached header and its data files.

    An array has none. A file that cannot be opened is given alone, and left for `load_volume` to refuse.
    """
    if not isinstance(source, str | os.PathLike):
        return []
    files = [path := _path(source)]
    with suppress(InputError), _without_notes():
        image = open_image(path)
        files += _dicom_files(path) if image is None else image.files
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _dicom_files(path: Path) -> list[Path]:
    with find_sources(path) as found:
        unzipped = (each for each in found.sources if each.archive is None)
        return [Path(each.folder, each.name) for each in unzipped if has_dicom_signature(each.read(256))]


@contextmanager
def _without_notes() -> Iterator[None]:
    log = logging.getLogger("plenovol.readers")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def open_image(
    source: Source,
    *,
    series: int | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> Image | None:
    """The header of `source`, or None if it is DICOM, which has its own way with series and frames."""
    with _reading(source):
        return _open(source, series, shape, dtype)


def read_volume(
    source: Source,
    image: Image | None,
    *,
    series: int | None = None,
    frame: int | None = None,
    channel: int | None = None,
    spacing: ArrayLike | None = None,
) -> Volume:
    """One frame and channel of what `open_image` gave for `source`."""
    lengths = None if spacing is None else _checked_spacing(spacing)
    if image is None:
        return dicom.read_dicom(_path(source), series=series, frame=frame, channel=channel, spacing=lengths)
    with _reading(source):
        return _read(image, frame, channel, lengths, quiet=not isinstance(source, str | os.PathLike))


def _open(source: Any, series: int | None, shape: Sequence[int] | None, dtype: Any) -> Image | None:
    described = shape is not None or dtype is not None
    if not isinstance(source, str | os.PathLike):
        if described:
            raise InputError("shape and dtype apply only to raw files")
        image: Image | None = _in_memory(source)
    elif not (path := _path(source)).exists():
        raise InputError("there is no such file or folder")
    elif path.is_dir():
        if described:
            raise InputError("--shape and --dtype apply only to raw files, not to folders")
        image = None if dicom.is_dicom(path) else _call("slices.open_folder", path)
    elif path.name.lower().endswith(_FORMATS["tiff.open_tiff"]) and series is not None and not described:
        return _call("tiff.open_tiff", path, series)
    else:
        image = _open_file(path, described, shape, dtype)
    if image is not None and series is not None:
        raise InputError("--series applies only to DICOM and TIFF files")
    return image


def _open_file(path: Path, described: bool, shape: Sequence[int] | None, dtype: Any) -> Image | None:
    if not path.is_file() or path.stat().st_size == 0:
        raise InputError("it is empty" if path.is_file() else "it is not an ordinary file")
    name = path.name.lower()
    reader = next((reader for reader, endings in _FORMATS.items() if name.endswith(endings)), None)
    if described:
        if not name.endswith(_RAW_ENDINGS) and (reader or dicom.is_dicom(path)):
            raise InputError("--shape and --dtype apply only to raw files, and this one has a header")
        return arrays.open_raw(path, shape, dtype)
    ambiguous = name.endswith(".img") and not path.with_suffix(".hdr").exists()  # some scanners' DICOM
    if (reader is None or ambiguous) and dicom.is_dicom(path):
        return None
    if reader is not None:
        return _call(reader, path)
    if name.endswith(_RAW_ENDINGS):
        return arrays.open_raw(path, shape, dtype)
    if name.endswith(PICTURE_ENDINGS):
        raise InputError("it is a 2D image, not a volume: for a stack of slices, give their folder")
    known = ", ".join(endings[0] for endings in _FORMATS.values())
    raise InputError(f"it is not DICOM or a known format ({known}); for raw data give --shape and --dtype")


def _in_memory(source: Any) -> Image:
    if not isinstance(source, Volume):
        if (array := np.asarray(source)).dtype.kind not in "buif":
            raise InputError("give a path, a Volume or an array of real numbers")
        return arrays.open_array(array)
    image = arrays.open_array(source.data)
    return Image(image.layout, image.read, source.world_from_voxel, "", source.modality, source.inverted)


def _read(image: Image, frame: int | None, channel: int | None, spacing: checks.Vector | None, quiet: bool) -> Volume:
    frames, channels = image.layout.length("T"), image.layout.length("C")
    volume = Volume(
        image.read(_checked_index("frame", frame, frames), _checked_index("channel", channel, channels)),
        image.world_from_voxel if spacing is None else with_spacing(image.world_from_voxel, spacing),
        modality=image.modality,
        inverted=image.inverted,
    )
    for name, chosen, count in (("frame", frame, frames), ("channel", channel, channels)):
        if chosen is None and count > 1:
            _log.warning("read %s 0 of %d %ss: choose another with --%s", name, count, name, name)
    if image.unknown_spacing and spacing is None and not quiet:
        _log.warning(
            "the file gives no spacing%s: assumed %s mm; set it with --spacing",
            "" if image.unknown_spacing == "ijk" else " along " + " and ".join(image.unknown_spacing),
            " x ".join(f"{length:.4g}" for length in volume.spacing),
        )
    return volume


def _checked_index(name: str, value: Any, count: int) -> int:
    if value is None:
        return 0
    if not isinstance(value, Integral) or not 0 <= int(value) < count:
        held = f"only one {name}, number 0" if count == 1 else f"{name}s 0 to {count - 1}"
        raise InputError(f"there is no {name} {value}: it has {held}")
    return int(value)


def _checked_spacing(spacing: Any) -> checks.Vector:
    expected = "one or three lengths above zero"
    lengths = checks.finite_array("spacing", [spacing] if np.isscalar(spacing) else spacing, (None,), expected)
    if len(lengths) not in (1, 3) or lengths.min() <= 0:
        raise InputError(f"spacing must be {expected}")
    return checks.vector("spacing", np.broadcast_to(lengths, 3))


@contextmanager
def _reading(source: Any) -> Iterator[None]:
    """Libraries fail on damaged files in every way, and their messages may quote private headers."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the array"
    try:
        with np.errstate(all="ignore"):  # a header's NaN is refused later, by name
            yield
    except ImportError:
        raise
    except Exception as error:
        if isinstance(error, InputError):
            cause = str(error)
        elif isinstance(error, EOFError):
            cause = CUT_OFF
        elif isinstance(error, MemoryError):
            cause = "it does not fit in memory"
        else:
            cause = getattr(error, "strerror", None) or "it is damaged, or is not what its name says"
        raise InputError(f"cannot read {name}: {cause}") from None


def _path(source: Any) -> Path:
    return user_path(source)


def _call(reader: str, *arguments: Any) -> Image:
    module, function = reader.split(".")
    return getattr(import_module(f"plenovol.readers.{module}"), function)(*arguments)
