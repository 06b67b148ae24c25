"""NIfTI 1 and 2, Analyze and FreeSurfer's MGH. nibabel interprets the headers."""

import logging
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.freesurfer.mghformat import MGHHeader, header_dtype
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import affine, known_spacing
from plenovol.readers.image import Image, Layout, rescaled

_MILLIMETRES = {1: 1e3, 3: 1e-3}  # by the code in xyzt_units


def open_nifti(path: Path) -> Image:
    """A single .nii file, or either half of an .hdr and .img pair."""
    paired = not path.name.lower().removesuffix(".gz").removesuffix(".bz2").endswith(".nii")
    header_path = _half(path, "hdr") if paired else path
    block = Part.by_suffix(header_path).head(nibabel.Nifti2Header.sizeof_hdr)
    kinds: Any = (nibabel.Nifti1Header, nibabel.Nifti2Header, nibabel.Spm2AnalyzeHeader)
    kind = next((kind for kind in kinds if kind.may_contain_header(block)), None)
    if kind is None:
        raise InputError("it has no NIfTI or Analyze header")
    header = kind(block[: kind.sizeof_hdr], check=False)

    dtype, channels = header.get_data_dtype(), 1
    if dtype.names:  # RGB or RGBA
        channels, dtype = len(dtype.names), np.dtype(np.uint8)
    layout = Layout.of("XYZTCCC", header.get_data_shape(), channels)
    offset = header.get_data_offset() if paired else max(header.get_data_offset(), kind.sizeof_hdr + 4)
    stored = flat_reader([Part.by_suffix(_half(path, "img") if paired else path, offset)], layout, dtype)
    slope, intercept = header.get_slope_inter()
    if kind is nibabel.Spm2AnalyzeHeader:
        world_from_voxel, unknown = _analyze_geometry(header, header_path)
    else:
        world_from_voxel, unknown = _nifti_geometry(header)
    return Image(
        layout,
        lambda frame, channel: rescaled(stored(frame, channel), slope or 1, intercept or 0),
        world_from_voxel,
        unknown,
        files=[header_path, _half(path, "img"), header_path.with_suffix(".mat")] if paired else [],
    )


def open_mgh(path: Path) -> Image:
    size = header_dtype.itemsize
    if len(block := Part.by_suffix(path).head(size)) < size:
        raise InputError(CUT_OFF)
    header: Any = MGHHeader(block, check=False)
    layout = Layout.of("XYZT", header["dims"])
    parts = [Part.by_suffix(path, header.get_data_offset())]
    return Image(layout, flat_reader(parts, layout, header.get_data_dtype()), header.get_affine())


def _half(path: Path, suffix: str) -> Path:
    """The .hdr or .img of a pair. Either may be compressed."""
    plain = path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2") else path
    wanted = plain.with_suffix("." + (suffix.upper() if plain.suffix.isupper() else suffix))
    for ending in (path.name.removeprefix(plain.name), "", ".gz", ".bz2"):
        if (half := wanted.with_name(wanted.name + ending)).is_file():
            return half
    raise InputError(f"its other half, {wanted.name}, is missing")


def _nifti_geometry(header: Any) -> tuple[NDArray[np.float64], str]:
    """The standard's three methods, most exact first."""
    spacing, unknown = known_spacing(np.abs(header["pixdim"][1:4]))
    if header["sform_code"] > 0 and np.linalg.det(header.get_sform()):
        matrix, unknown = header.get_sform(), ""
    elif header["qform_code"] > 0:
        header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, *spacing
        matrix = header.get_qform()
    else:
        logging.getLogger(__name__).warning(
            "the header gives no orientation: assumed that i, j and k run right, forwards and up"
        )
        matrix = affine(spacing)
    matrix[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
    return matrix, unknown


def _analyze_geometry(header: Any, path: Path) -> tuple[NDArray[np.float64], str]:
    if path.with_suffix(".mat").is_file():  # SPM keeps the true geometry there
        return nibabel.Spm2AnalyzeImage.from_filename(path).affine, ""
    logging.getLogger(__name__).warning(
        "Analyze files do not say which side is left: assumed that i, j and k run left, forwards and up"
    )
    header["pixdim"][1:4], unknown = known_spacing(np.abs(header["pixdim"][1:4]))
    return header.get_best_affine(), unknown
