"""Arrays with no header: in memory, lazy (Dask, Zarr, HDF5), in .npy files, and in raw files."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.axes import MOST_GUESSED_CHANNELS, guess_note, inferred
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import stack_affine
from plenovol.readers.image import Fetch, Image, Index, Layout, Voxels, assembled, slices_of
from plenovol.readers.selection import Box
from plenovol.support import checks

_AXES = "XYZTC"


def open_array(array: Any, axes_given: bool = False) -> Image:
    """`array` is [i, j, k, frame, channel], unless the user names its axes."""
    return _with_default_axes(unnamed_array(array), axes_given)


def unnamed_array(array: Any) -> Image:
    """Anything that is indexed as a NumPy array is, with all its axes called Q. Its last axis counts as the fastest."""
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "buif":  # masked voxels are empty
        array = np.ma.filled(array.astype(np.promote_types(array.dtype, np.float32)), np.nan)
    if not (lazy := _is_lazy(array)):
        array = np.asarray(array)
    if array.dtype.kind not in "buif":
        raise InputError("give a path, a Volume, an image of a known library, or an array of real numbers")
    if not all(isinstance(size, int | np.integer) for size in array.shape):
        raise InputError("its shape is not known: call compute_chunk_sizes() first")
    layout = Layout.of("Q" * len(array.shape), array.shape[::-1])
    if not lazy:
        return Image(layout, array.T.__getitem__, array.dtype, placement="nothing", in_memory=True)
    chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None)
    grain = tuple(chunks[::-1]) if chunks else (1,) * len(layout.shape)
    fetch = in_pieces(lambda index: np.asarray(array[index[::-1]]).T, grain, array.dtype)
    return Image(layout, fetch, array.dtype, placement="nothing", grain=grain)


def in_pieces(fetch: Fetch, grain: Sequence[int], dtype: Any) -> Fetch:
    """Asks `fetch` for a few chunks at a time, since libraries hold several copies of what they are asked for."""

    def fetch_all(index: Index) -> Voxels:
        def read_piece(piece: Box) -> Voxels:
            parts = iter(piece)
            return fetch(tuple(next(parts) if isinstance(entry, slice) else entry for entry in index))

        kept = [size for size, entry in zip(grain, index, strict=True) if isinstance(entry, slice)]
        return assembled(read_piece, slices_of(index), kept, dtype)

    return fetch_all


def open_npy(path: Path, axes_given: bool = False) -> Image:
    with path.open("rb") as file:
        first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
        part = Part(path, start=file.tell())
    if dtype.kind not in "buif":
        raise InputError(f"a volume holds real numbers, not {dtype.name}")
    if part.start + math.prod(shape) * dtype.itemsize > path.stat().st_size:
        raise InputError(CUT_OFF)
    layout = Layout.of("Q" * len(shape), shape[::-1])
    if not fortran_order:
        image = Image(layout, flat_reader([part], layout.shape, dtype), dtype, placement="nothing")
    else:
        stored = flat_reader([part], shape, dtype)
        image = Image(layout, lambda index: stored(index[::-1]).T, dtype, placement="nothing", stored_in_reverse=True)
    return _with_default_axes(image, axes_given)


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
    return Image(layout, flat_reader([part], layout.shape, dtype), dtype, placement="nothing")


def _is_lazy(array: Any) -> bool:
    indexable = hasattr(array, "shape") and hasattr(array, "__getitem__")
    return indexable and isinstance(getattr(array, "dtype", None), np.dtype) and not isinstance(array, np.ndarray)


def _with_default_axes(image: Image, axes_given: bool) -> Image:
    """[i, j, k, frame, channel], unless that is a thin slab and the array can only be a stack of pictures."""
    if axes_given:
        return image
    shape = image.layout.shape
    long = [size > MOST_GUESSED_CHANNELS for size in shape]
    if len(shape) > 3 and sum(long) == 3 and all(long[:2]):
        layout, _ = inferred(image.layout)
        facing = stack_affine([1, 1, 1])
        return replace(image, layout=layout, world_from_voxel=facing, placement="pictures", notes=[guess_note(layout)])
    return replace(image, layout=Layout(Layout.of(_AXES, shape[::-1]).axes[::-1], shape))
