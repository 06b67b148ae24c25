"""The array `LF` of an HDF5 or MATLAB file, as BasicLFSR and the HCI benchmark's converter store it.

We write it as BasicLFSR loads it: floats from 0 to 1, with the axes reversed as MATLAB stores them.
"""

import math
from pathlib import Path

import numpy as np

from plenovol.core.lightfield import LightField, check_size
from plenovol.errors import InputError
from plenovol.fields.formats.numpy_files import as_views
from plenovol.fields.formats.record import KEY, Record
from plenovol.fields.output import Output
from plenovol.support.hdf5 import create_hdf5, open_hdf5, require_h5py, stored_array
from plenovol.support.resources import require_memory

_NO_FIELD = "it has no five-dimensional array named LF"
_MATLAB_HEADER = b"MATLAB 7.3 MAT-file, written by plenovol".ljust(116) + bytes(8) + b"\x00\x02IM"
_STRIP = 16  # columns of pixels converted at once


def read_hdf5(path: Path) -> tuple[LightField, bool]:
    """The light field at `path`, and whether the order of its views is certain, as it is if we wrote it."""
    if not require_h5py().is_hdf5(path):
        return _read_old_matlab(path), False
    with open_hdf5(path) as file:
        record = Record.parse(file.attrs[KEY]) if KEY in file.attrs else None
        stored = stored_array(file, "LF")
        if stored is None or stored.ndim != 5:
            raise InputError(_NO_FIELD)
        shape = stored.shape
        # MATLAB reverses the axes. Where both ends could be colour, pixels outnumber views.
        colour_first = shape[0] in (3, 4) and (shape[4] not in (3, 4) or shape[1] > shape[3])
        is_reversed = bool(record) or colour_first
        _check(shape[::-1] if is_reversed else shape, stored.dtype.itemsize)
        views = as_views(stored[...].T if is_reversed else stored[...])
        if record is None:
            return LightField(views), False
        depth = stored_array(file, "depth")
        if depth is not None and depth.shape != views.shape[3:1:-1]:
            raise InputError("its depth map does not match its views")
        alpha = stored_array(file, "alpha") if record.transparent else None
        if alpha is not None and alpha.shape != views.shape[3::-1]:
            raise InputError("its alpha does not match its views")
        depth = None if depth is None else depth[...].T.astype(np.float32)
        return record.field(views, depth, alpha=None if alpha is None else np.ascontiguousarray(alpha[...].T)), True


def _read_old_matlab(path: Path) -> LightField:
    from scipy.io import loadmat, whosmat

    shape = {name: shape for name, shape, _ in whosmat(path)}.get("LF", ())
    if len(shape) != 5:
        raise InputError(_NO_FIELD)
    _check(shape, 8)
    return LightField(as_views(loadmat(path, variable_names=["LF"], mat_dtype=True)["LF"]))


def _check(shape: tuple[int, ...], item_size: int) -> None:
    rows, columns, height, width, _ = shape
    check_size(rows, columns, width, height)
    require_memory(math.prod(shape) * (item_size + 1), "its array LF")


def check_output(_: Output) -> None:
    """Refuse before the long work if h5py is missing."""
    require_h5py()


def write_basiclfsr(field: LightField, path: Path) -> None:
    """Write `field` to `path` as HDF5, with MATLAB's header if the name ends in .mat."""
    is_matlab = path.suffix.lower() == ".mat"
    with create_hdf5(path, userblock_size=512 * is_matlab) as file:
        file.attrs[KEY] = Record.of(field).text()
        stored = file.create_dataset("LF", field.views.shape[::-1], np.float32)
        for left in range(0, stored.shape[1], _STRIP):
            strip = np.ascontiguousarray(field.views[:, :, :, left : left + _STRIP]).T.copy()
            stored[:, left : left + _STRIP] = strip / np.float32(255)
        if field.depth is not None:
            file["depth"] = np.asarray(field.depth, np.float32).T
        if field.alpha is not None:
            file["alpha"] = field.alpha.T
        for name, array in file.items():
            array.attrs["MATLAB_class"] = np.bytes_("uint8" if name == "alpha" else "single")
    if is_matlab:
        with path.open("r+b") as stream:
            stream.write(_MATLAB_HEADER)
