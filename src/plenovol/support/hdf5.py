"""HDF5 files, read without following their references to other files, and written without hiding failures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from plenovol.errors import InputError, import_extra
from plenovol.support.interrupts import interruptible


def require_h5py() -> Any:
    """The h5py module, or an error that names the extra."""
    return import_extra("h5py", "HDF5, the format of data sets and of .h5 and .mat files,", "hdf5")


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """Yield `path` as an `h5py.File` to read. Take its arrays with `stored_array`."""
    # Through a Python file it takes no lock, and so cannot clash with another handle in this process or a writer's.
    with interruptible(), path.open("rb") as stream, require_h5py().File(stream, "r") as file:
        yield file


@contextmanager
def create_hdf5(path: Path, **options: Any) -> Iterator[Any]:
    """Yield a new `h5py.File` at `path`, made with h5py's `options`."""
    # Through a Python file, a full disk is an ordinary OSError.
    with interruptible(), path.open("w+b") as stream, require_h5py().File(stream, "w", **options) as file:
        yield file


def stored_array(file: Any, name: str) -> Any:
    """The `h5py.Dataset` at the path `name` in `file`, or None if there is none.

    Links, external storage and virtual datasets are refused: with them, a file from elsewhere could pass off any
    local file as its pixels.
    """
    h5py, node = require_h5py(), file
    refusal = InputError(f"its {name} is a link to data elsewhere, which is not followed")
    for part in name.split("/"):  # given a whole path, HDF5 follows the links along it
        if not isinstance(node, h5py.Group) or (link := node.get(part, getlink=True)) is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise refusal
        node = node[part]
    if not isinstance(node, h5py.Dataset):
        return None
    if node.external or node.is_virtual:
        raise refusal
    return node
