"""Light fields in NumPy's files: bare .npy, and our own .npz, a zip of plain arrays and a JSON description."""

import math
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import MAX_BYTES, LightField, empty_views
from plenovol.errors import InputError
from plenovol.fields.formats import record
from plenovol.fields.formats.record import FILE_NAME, Record
from plenovol.fields.media.decode import as_rgb
from plenovol.support.resources import in_parallel, require_memory

_MAPS = ("depth", "view_depths", "alpha")  # the arrays that a light field may have besides its views


def as_views(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A copy of `array` [row, column, y, x, channel] in 8-bit RGB."""
    if array.ndim != 5 or array.shape[-1] not in (1, 3, 4) or not array.size:
        raise InputError(f"views must be [row, column, y, x, RGB], not an array of shape {array.shape}")
    rows, columns, height, width, _ = array.shape
    views = empty_views(rows, columns, width, height)
    in_parallel(lambda view: np.copyto(views[view], as_rgb(array[view])), np.ndindex(rows, columns))
    return views


def read_npy(path: Path) -> LightField:
    """The bare views in the .npy at `path`."""
    return LightField(as_views(np.lib.format.open_memmap(path, "r")))


def read_npz(path: Path) -> LightField:
    """The light field in the .npz at `path`: ours, or one with a single array or an array named views."""
    with ZipFile(path) as archive:
        names = archive.namelist()
        if record.FILE_NAME not in names:
            if len(names) != 1 and "views.npy" not in names:
                raise InputError("it must hold a single array, or one named views")
            return LightField(as_views(read_member(archive, "views.npy" if len(names) > 1 else names[0])))
        with archive.open(record.FILE_NAME) as file:
            described = record.Record.parse(file.read(record.MOST_BYTES))
        maps = {name: read_member(archive, f"{name}.npy") for name in _MAPS if f"{name}.npy" in names}
        maps |= {name: maps[name].astype(np.float32, copy=False) for name in maps.keys() - {"alpha"}}
        return described.field(read_member(archive, "views.npy"), **maps)


def read_member(archive: ZipFile, name: str) -> NDArray[Any]:
    """The array `name` in `archive`, unless it is pickled or claims more bytes than it has or than would fit."""
    with archive.open(name) as file:
        major, _ = np.lib.format.read_magic(file)
        header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(file)
        size = math.prod(shape) * dtype.itemsize
        if size > min(MAX_BYTES, archive.getinfo(name).file_size):
            raise InputError(
                f"{name} claims {size / 1e9:,.1f} GB, over its own size or the {MAX_BYTES / 1e9:g} GB limit"
            )
        require_memory(size, name)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def write_array(field: LightField, path: Path) -> None:
    """Write only the views of `field` to `path`, as .npy."""
    with path.open("wb") as file:  # given a name, np.save would add .npy to .NPY
        np.save(file, field.views)


def write_archive(field: LightField, path: Path) -> None:
    """Write all of `field` to `path`, as our .npz."""
    with path.open("wb") as file:
        arrays = {name: array for name in ("views", *_MAPS) if (array := getattr(field, name)) is not None}
        np.savez(file, **arrays)
    with ZipFile(path, "a") as archive:
        archive.writestr(FILE_NAME, Record.of(field).text())
