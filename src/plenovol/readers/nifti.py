"""NIfTI 1 and 2, Analyze and FreeSurfer's MGH, whose headers nibabel interprets, and nibabel's own images."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.freesurfer.mghformat import MGHHeader, header_dtype
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from plenovol.core.volume import lengths_in_words
from plenovol.errors import InputError
from plenovol.readers.arrays import in_pieces
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import affine, known_spacing
from plenovol.readers.image import Image, Index, Layout, Voxels
from plenovol.readers.nifti_hints import described, extensions_in

_MILLIMETRES = {1: 1e3, 3: 1e-3}  # by the code in xyzt_units
_MOST_EXTENSION_BYTES = 1 << 26

_log = logging.getLogger(__name__)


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

    offset = header.get_data_offset() if paired else max(header.get_data_offset(), kind.sizeof_hdr + 4)
    part = Part.by_suffix(_half(path, "img") if paired else path, offset)
    layout, dtype = _layout(header.get_data_shape(), _data_type(header))
    if kind is nibabel.Spm2AnalyzeHeader:
        scaling, geometry = header.get_slope_inter(), _analyze_geometry(header, header_path)
    else:
        scaling, geometry = (header["scl_slope"], header["scl_inter"]), _nifti_geometry(header)
    image = Image(
        layout,
        flat_reader([part], layout.shape, dtype),
        dtype,
        *geometry,
        scaling=_valid_scaling(*scaling),
        anatomical=True,
        files=[header_path, part.path, header_path.with_suffix(".mat")] if paired else [],
    )
    if kind is nibabel.Spm2AnalyzeHeader:
        return image
    block = Part.by_suffix(header_path).head(_MOST_EXTENSION_BYTES if paired else min(offset, _MOST_EXTENSION_BYTES))
    return described(image, header, list(extensions_in(block[kind.sizeof_hdr :], header.endianness)), path)


def open_mgh(path: Path) -> Image:
    size = header_dtype.itemsize
    if len(block := Part.by_suffix(path).head(size)) < size:
        raise InputError(CUT_OFF)
    header: Any = MGHHeader(block, check=False)
    layout, dtype = Layout.of("XYZT", header["dims"]), _data_type(header)
    fetch = flat_reader([Part.by_suffix(path, header.get_data_offset())], layout.shape, dtype)
    return Image(layout, fetch, dtype, header.get_affine(), "", anatomical=True)


def open_nibabel(source: Any) -> Image:
    """An image that nibabel has loaded or made, in any of its formats."""
    array, scaling = source.dataobj, (1.0, 0.0)
    if type(array) is ArrayProxy:  # read unscaled, since nibabel scales to float64
        scaling = _valid_scaling(array.slope, array.inter)
        stored = (array.shape, array.dtype, array.offset, 1.0, 0.0)
        array = ArrayProxy(array.file_like, stored, mmap=False, order=array.order, keep_file_open=True)
    sample = np.asarray(array[(slice(0, 1),) * len(array.shape)])  # not every proxy states its type
    layout, dtype = _layout(array.shape, sample.dtype)
    if isinstance(source, nibabel.Minc1Image) and len(array.shape) == 4:  # MINC puts time first
        layout = Layout("TXYZ", layout.shape)

    def fetch(index: Index) -> Voxels:
        if sample.dtype.names:
            return np.moveaxis(structured_to_unstructured(array[index[1:]]), -1, 0)[index[0]]
        return array[index]

    header, matrix, unknown = source.header, source.affine, ""
    if isinstance(header, nibabel.Nifti1Header):
        if matrix is None or np.allclose(matrix, header.get_best_affine()):  # else saving would rewrite the header
            matrix, unknown = _nifti_geometry(header.copy())
        else:
            matrix = _in_millimetres(matrix, header)
    grain = tuple(1 if axis in "ZT" else size for axis, size in zip(layout.axes, layout.shape, strict=True))
    in_memory = isinstance(array, np.ndarray) and not sample.dtype.names
    image = Image(
        layout,
        fetch if in_memory else in_pieces(fetch, grain, dtype),
        dtype,
        header.get_best_affine() if matrix is None else np.array(matrix, float),
        unknown,
        scaling=scaling,
        anatomical=True,
        in_memory=in_memory,
    )
    if not isinstance(header, nibabel.Nifti1Header):
        return image
    extensions = [(each.get_code(), each.content) for each in header.extensions]
    name = source.get_filename()
    return described(image, header, extensions, Path(name) if name else None)


def _data_type(header: Any) -> np.dtype:
    try:
        return header.get_data_dtype()
    except KeyError:
        raise InputError("its header gives no known type of data") from None


def _layout(shape: tuple[int, ...], dtype: np.dtype) -> tuple[Layout, np.dtype]:
    """RGB and RGBA are types with a field for each colour."""
    channels, dtype = (len(dtype.names), dtype[0]) if dtype.names else (1, dtype)
    return Layout.of("XYZTCCC", shape, channels), dtype


def _valid_scaling(slope: Any, intercept: Any) -> tuple[float, float]:
    """As the standard's own library has it, a number that is not finite counts as 0, and a slope of 0 as no scaling."""
    slope, intercept = (float(each) if each is not None and np.isfinite(each) else 0.0 for each in (slope, intercept))
    return (slope, intercept) if slope else (1.0, 0.0)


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
    header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, *spacing
    sform, qform = _in_millimetres(header.get_sform(), header), None
    if header["qform_code"] > 0:
        with suppress(ValueError):  # a quaternion that is longer than 1
            qform = _in_millimetres(header.get_qform(), header)
    if header["sform_code"] > 0 and np.isfinite(sform).all() and np.linalg.det(sform):
        if qform is not None and (differences := _differences(sform, qform, header.get_data_shape())):
            _log.warning("its two transforms disagree: read the sform, not the qform, %s", ", and ".join(differences))
        return sform, ""
    if qform is not None:
        return qform, unknown
    _log.warning("the header gives no orientation: assumed that i, j and k run right, forwards and up")
    return _in_millimetres(affine(spacing), header), unknown


def _in_millimetres(matrix: NDArray[np.float64], header: Any) -> NDArray[np.float64]:
    return affine([_MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)] * 3) @ matrix


def _differences(sform: NDArray[np.float64], qform: NDArray[np.float64], shape: tuple[int, ...]) -> list[str]:
    """How the qform differs from the sform in size, side and place."""
    if not np.isfinite(qform).all():
        return []
    used, other = (np.linalg.norm(matrix[:3, :3], axis=0) for matrix in (sform, qform))
    # A qform cannot hold shear, so it is compared with the nearest rotation or reflection.
    left, _, right = np.linalg.svd(sform[:3, :3] / used)
    turn = (qform[:3, :3] / other) @ (left @ right).T
    centre = (np.array([*shape, 1, 1][:3]) - 1) / 2
    shift = np.linalg.norm(qform[:3, :3] @ centre + qform[:3, 3] - (left @ right * used) @ centre - sform[:3, 3])

    differences = []
    if not np.allclose(used, other, rtol=0.01, atol=0):
        sizes = (lengths_in_words(lengths, lengths) for lengths in (other, used))
        differences.append("whose voxel size is {}, not {}".format(*sizes))
    if np.linalg.det(turn) < 0:
        differences.append("which is its mirror image, with sides such as left and right exchanged")
    elif (angle := np.degrees(np.arccos(np.clip((np.trace(turn) - 1) / 2, -1, 1)))) > 1:
        differences.append(f"which is turned by {angle:.0f} degrees")
    if shift > used.min() / 2:
        differences.append(f"which places the centre {lengths_in_words([shift], used)} away")
    return differences


def _analyze_geometry(header: Any, path: Path) -> tuple[NDArray[np.float64], str]:
    if path.with_suffix(".mat").is_file():  # SPM keeps the true geometry there
        return nibabel.Spm2AnalyzeImage.from_filename(path).affine, ""
    _log.warning("Analyze files do not say which side is left: assumed that i, j and k run left, forwards and up")
    header["pixdim"][1:4], unknown = known_spacing(np.abs(header["pixdim"][1:4]))
    return header.get_best_affine(), unknown
