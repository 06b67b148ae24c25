"""The HDF5 that BasicLFSR loads: `LF` as floats from 0 to 1, its axes reversed as MATLAB stores them."""

from pathlib import Path

import h5py
import numpy as np

from plenovol.lightfield import LightField
from plenovol.readers.fields.record import KEY, Record

_MATLAB_HEADER = b"MATLAB 7.3 MAT-file, written by plenovol".ljust(116) + bytes(8) + b"\x00\x02IM"
_STRIP = 16  # columns of pixels converted at once


def write_basiclfsr(field: LightField, path: Path) -> None:
    is_matlab = path.suffix.lower() == ".mat"
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as stream:
        with h5py.File(stream, "w", userblock_size=512 * is_matlab) as file:
            file.attrs[KEY] = Record.of(field).text()
            stored = file.create_dataset("LF", field.views.shape[::-1], np.float32)
            for left in range(0, stored.shape[1], _STRIP):
                strip = np.ascontiguousarray(field.views[:, :, :, left : left + _STRIP]).T.copy()
                stored[:, left : left + _STRIP] = strip / np.float32(255)
            if field.depth is not None:
                file["depth"] = np.asarray(field.depth, np.float32).T
            for array in file.values():
                array.attrs["MATLAB_class"] = np.bytes_("single")
        if is_matlab:
            stream.seek(0)
            stream.write(_MATLAB_HEADER)
