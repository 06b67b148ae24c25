"""The array `LF` of an HDF5 or MATLAB file, as BasicLFSR and the HCI benchmark's converter store it."""

import math
from pathlib import Path

import h5py
import numpy as np

from plenovol.errors import InputError
from plenovol.lightfield import LightField, check_size
from plenovol.readers.fields.arrays import as_views
from plenovol.readers.fields.record import KEY, Record
from plenovol.resources import require_memory

_NO_FIELD = "it has no five-dimensional array named LF"


def read_hdf5(path: Path) -> tuple[LightField, bool]:
    """The field, and whether we wrote it."""
    if not h5py.is_hdf5(path):
        return _read_old_matlab(path), False
    with h5py.File(path, "r") as file:
        record = Record.parse(file.attrs[KEY]) if KEY in file.attrs else None
        stored = _dataset(file, "LF")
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
        depth = _dataset(file, "depth")
        if depth is not None and depth.shape != views.shape[3:1:-1]:
            raise InputError("its depth map does not match its views")
        return record.field(views, None if depth is None else depth[...].T.astype(np.float32)), True


def _dataset(file: h5py.File, name: str) -> h5py.Dataset | None:
    link = file.get(name, getlink=True)
    if link is None:
        return None
    if not isinstance(link, h5py.HardLink) or file[name].external or file[name].is_virtual:
        raise InputError(f"its {name} is a link to data elsewhere, which is not followed")
    return file[name]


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
