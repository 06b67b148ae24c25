"""One way in for every light field."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.lightfield import LightField
from plenovol.core.rig import MAX_VIEWS_PER_AXIS
from plenovol.errors import InputError
from plenovol.fields.analysis.parallax import in_camera_order
from plenovol.fields.formats import folder, hci, item, record
from plenovol.fields.formats import numpy_files as arrays
from plenovol.fields.formats import tiled as tiles
from plenovol.fields.media import decode as pictures
from plenovol.support import checks
from plenovol.support.paths import user_path
from plenovol.support.reading import reading

LAYOUTS = ("mosaic", "lenslet", "quilt", "eslf")
HDF5_ENDINGS = (".h5", ".hdf5", ".mat")


def load_light_field(
    source: Any,
    *,
    layout: str | None = None,
    grid: tuple[int, int] | None = None,
    as_stored: bool = False,
    keep_order: bool = False,
) -> LightField:
    """Read a light field, ours or another tool's.

    Args:
        source: A file (which may be an item of a data set), a folder, an array [row, column, y, x, rgb] or a
            LightField.
        layout: How a picture that does not describe itself holds its views: "mosaic", "lenslet", "quilt" or "eslf".
        grid: The rows and columns of views, where the source does not say.
        as_stored: Do not give a 16-bit ESLF a gamma, and keep the order of the views.
        keep_order: Keep the order of another tool's views, even if their parallax shows that it is not ours.
    """
    if isinstance(source, LightField):
        return source
    if not isinstance(source, str | os.PathLike):
        array = np.asarray(source)
        is_ready = array.dtype == np.uint8 and array.shape[-1:] == (3,)
        return LightField(array if is_ready else arrays.as_views(array))
    if layout is not None:
        checks.choice("layout", layout, LAYOUTS)
    if grid is not None:
        checks.finite_array("grid", grid, (2,), "(rows, columns)")
        grid = (
            checks.count("rows", grid[0], MAX_VIEWS_PER_AXIS),
            checks.count("columns", grid[1], MAX_VIEWS_PER_AXIS),
        )
    with reading(source):
        field, is_in_order = _read(user_path(source), layout, grid, as_stored)
    return field if is_in_order or as_stored or keep_order else LightField(in_camera_order(field.views))


def _read(path: Path, layout: str | None, grid: tuple[int, int] | None, as_stored: bool) -> tuple[LightField, bool]:
    """The field, and whether the order of its views is certain."""
    path.stat()
    suffix = path.suffix.lower()
    if path.name == record.FILE_NAME:
        path = path.parent
    if suffix == ".cfg":
        return hci.read_hci(path), True
    if path.is_dir():
        if (path / item.DESIGN_NAME).is_file():
            raise InputError("it is a data set: name one of its light fields, such as test/000000.h5 in it")
        if described := folder.own_record(path):
            return folder.read_own(path, described), True
        if (path / hci.PARAMETERS_NAME).exists():
            return hci.read_hci(path / hci.PARAMETERS_NAME), True
        return folder.read_foreign(path, grid), False
    if suffix == ".npz":
        return arrays.read_npz(path), True
    if suffix == ".npy":
        return arrays.read_npy(path), True
    if suffix in HDF5_ENDINGS:
        from plenovol.fields.formats.hdf5 import read_hdf5

        return (field, True) if (field := item.read_item(path)) else read_hdf5(path)
    if suffix in pictures.ENDINGS:
        return tiles.read_tiled(path, layout, grid, as_stored)
    raise InputError("a light field is a folder, a picture, or a .npz, .npy, .h5 or .mat file")
