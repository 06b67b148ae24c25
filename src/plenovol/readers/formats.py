"""Find the reader for a source, and open it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeGuard

from numpy.typing import DTypeLike

from plenovol.errors import InputError
from plenovol.readers import arrays, dicom, unread
from plenovol.readers.axes import with_axes
from plenovol.readers.image import Image
from plenovol.readers.objects import open_object
from plenovol.readers.ome_zarr import open_zarr
from plenovol.readers.slice_names import PICTURE_ENDINGS, TIFF_ENDINGS
from plenovol.support.paths import user_path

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
_MASK_ENDINGS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".mgz", ".npy", ".vti", ".mrc")
_ZARR_HEADERS = ("zarr.json", ".zgroup", ".zarray", ".zattrs")
_ZIPPED_ZARR = (".zarr.zip", ".ozx")
_ADDRESS = re.compile(r"(https?|s3|gs|gcs|az|abfs|s?ftp):/", re.IGNORECASE)  # a Path keeps only one slash


@dataclass(frozen=True)
class Request:
    """The keywords of `load_volume` that choose an image. `whole` says that no region or reduction was asked for.

    `labels` says that labels are wanted: they are never blended, and are preferred to a scan that lies beside them.
    """

    series: int | None = None
    shape: Sequence[int] | None = None
    dtype: DTypeLike | None = None
    axes: str | None = None
    resolution: int | None = None
    whole: bool = True
    labels: bool = False

    @property
    def is_raw(self) -> bool:
        return self.shape is not None or self.dtype is not None


def is_path(source: Any) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def zarr_source(source: Any) -> Any:
    """The folder, zip or zarr object that `source` stands for, or None if it is not Zarr."""
    if not is_path(source):
        return source if type(source).__module__.partition(".")[0] == "zarr" else None
    path = user_path(source)
    if path.is_file():
        return path.parent if path.name in _ZARR_HEADERS else path if path.name.endswith(_ZIPPED_ZARR) else None
    return path if any((path / name).is_file() for name in _ZARR_HEADERS) else None


def open_source(source: Any, request: Request) -> Image | None:
    """The header of `source`, with its axes as it states them, or None if it is DICOM."""
    if is_path(source) and not user_path(source).exists():
        if _ADDRESS.match(str(source)):
            raise InputError("it is an address, and only local files are read: download it first")
        raise InputError("there is no such file or folder")
    if request.is_raw and not (is_path(source) and user_path(source).is_file()):
        raise InputError("--shape and --dtype apply only to raw files")
    if (store := zarr_source(source)) is not None and not request.is_raw:
        return open_zarr(store, request.series, request.axes, request.resolution, request.whole, request.labels)
    if request.resolution is not None:
        raise InputError("--resolution applies only to OME-Zarr: read others at a lower resolution with --reduce")

    image: Image | None
    if not is_path(source):
        image = open_object(source, request.axes)
    elif (path := user_path(source)).is_dir():
        image = _open_folder(path, request)
    elif not path.is_file() or path.stat().st_size == 0:
        raise InputError("it is empty" if path.is_file() else "it is not an ordinary file")
    elif path.name.lower().endswith(_FORMATS["tiff.open_tiff"]) and not request.is_raw:
        return _call("tiff.open_tiff", path, request.series, request.axes is not None)
    else:
        image = _open_file(path, request)
    if image is not None and request.series is not None:
        raise InputError("--series applies only to DICOM, TIFF and OME-Zarr")
    return image


def _open_folder(folder: Path, request: Request) -> Image | None:
    if dicom.is_dicom(folder):
        return None
    if not (masks := _mask_names(folder)):
        return _call("slices.open_folder", folder, request.axes is not None, request.labels)

    def open_mask(path: Path) -> Image:
        if (image := open_source(path, Request(axes=request.axes))) is None:
            raise InputError("it is DICOM, not a mask")
        return with_axes(image, request.axes, may_be_flat=True)

    return _call("masks.open_masks", list(masks), list(masks.values()), open_mask)


def _mask_names(folder: Path) -> dict[Path, str]:
    """The folder's volume files and their names without endings. A folder of slices has none."""
    files = sorted(path for path in folder.iterdir() if path.name[0] != "." and path.is_file())
    pictures = [path for path in files if path.name.lower().endswith(TIFF_ENDINGS + PICTURE_ENDINGS)]
    stacks = [path for path in pictures if path.name.lower().endswith(TIFF_ENDINGS)]
    endings: tuple[str, ...] = _MASK_ENDINGS
    if stacks and all(_call("tiff.is_plain_stack", path) for path in stacks):
        endings += TIFF_ENDINGS
    elif len(pictures) > sum(path.name.lower().endswith(endings) for path in files):
        return {}
    found = ((path, ending) for path in files for ending in endings if path.name.lower().endswith(ending))
    return {path: path.name[: -len(ending)].removesuffix(".seg") for path, ending in found}


def _open_file(path: Path, request: Request) -> Image | None:
    name = path.name.lower()
    reader = next((reader for reader, endings in _FORMATS.items() if name.endswith(endings)), None)
    if request.is_raw:
        if not name.endswith(_RAW_ENDINGS) and (reader or dicom.is_dicom(path)):
            raise InputError("--shape and --dtype apply only to raw files, and this one has a header")
        return arrays.open_raw(path, request.shape, request.dtype)
    ambiguous = name.endswith(".img") and not path.with_suffix(".hdr").exists()  # some scanners' DICOM
    if (reader is None or ambiguous) and dicom.is_dicom(path):
        return None
    unread.refuse_by_name(path)
    if reader == "arrays.open_npy":
        return arrays.open_npy(path, request.axes is not None)
    if reader is not None:
        return _call(reader, path)
    unread.refuse_by_content(path)
    if name.endswith(_RAW_ENDINGS):
        return arrays.open_raw(path, None, None)
    if name.endswith(PICTURE_ENDINGS):
        raise InputError("it is a 2D image, not a volume: for a stack of slices, give their folder")
    known = ", ".join(endings[0] for endings in _FORMATS.values())
    raise InputError(f"it is not DICOM or a known format ({known}, .zarr); for raw data give --shape and --dtype")


def _call(reader: str, *arguments: Any) -> Any:
    module, function = reader.split(".")
    return getattr(import_module(f"plenovol.readers.{module}"), function)(*arguments)
