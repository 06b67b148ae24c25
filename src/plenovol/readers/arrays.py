"""Bare arrays: in memory, in .npy files, and in raw files whose shape and type the user gives."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.image import Image, Layout, Voxels
from plenovol.support import checks
from plenovol.support.resources import require_memory

_AXES = "XYZTC"


def open_array(array: Voxels) -> Image:
    layout = Layout.of(_AXES, array.shape)
    return Image(layout, lambda frame, channel: array[None][layout.index(frame, channel)], unknown_spacing="ijk")


def open_npy(path: Path) -> Image:
    try:
        mapped = open_array(np.lib.format.open_memmap(path, "r"))
    except ValueError as error:
        if "mmap length" in str(error):
            raise InputError(CUT_OFF) from None
        raise

    def read(frame: int, channel: int) -> Voxels:
        voxels = mapped.read(frame, channel)
        require_memory(voxels.nbytes, "the size in its header")
        return np.array(voxels, voxels.dtype.newbyteorder("="))

    return Image(mapped.layout, read, unknown_spacing="ijk")


def open_raw(path: Path, shape: Sequence[int] | None, dtype: Any) -> Image:
    """`shape` has the fastest axis first. Bytes are little-endian unless `dtype` says otherwise (">u2")."""
    if shape is None or dtype is None:
        raise InputError("raw data needs both --shape and --dtype, such as --shape 256 256 128 --dtype uint8")
    if np.ndim(shape) != 1:
        raise InputError("shape must be three whole numbers")
    layout = Layout.of(_AXES, [checks.count("each size in shape", size, 2**31) for size in shape])
    try:
        dtype = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        dtype = np.dtype(object)
    if dtype.kind not in "buif":
        raise InputError("dtype must be a type of real number, such as uint8, int16, float32 or '>u2'")
    part = Part.by_suffix(path)
    size, wanted = path.stat().st_size, math.prod(layout.shape) * dtype.itemsize
    if part.encoding == "raw" and size != wanted:
        raise InputError(f"it has {size:,} bytes, but that shape and dtype make {wanted:,}")
    return Image(layout, flat_reader([part], layout, dtype), unknown_spacing="ijk")
