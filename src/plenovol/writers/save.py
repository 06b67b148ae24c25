"""Write a light field in the format that the file's name asks for."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from plenovol.atomic import check_writable, replacing
from plenovol.errors import InputError
from plenovol.lightfield import LightField


def _write_array(field: LightField, path: Path) -> None:
    with path.open("wb") as file:
        np.save(file, field.views)


def _write_mosaic(field: LightField, path: Path) -> None:
    rows, columns, height, width, _ = field.views.shape
    Image.fromarray(field.views.swapaxes(1, 2).reshape(rows * height, columns * width, 3)).save(
        path, compress_level=1
    )


def _write_sweep(field: LightField, path: Path) -> None:
    frames = [
        Image.fromarray(view) for number, row in enumerate(field.views) for view in row[:: (-1) ** number]
    ]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=60, loop=0)


_WRITERS: dict[str, Callable[[LightField, Path], None]] = {
    ".npy": _write_array,
    ".png": _write_mosaic,
    ".gif": _write_sweep,
}


def check_output(path: Path) -> None:
    """Refuse, before the long work, a name that cannot be written."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"cannot write {path}: the name must end in {', '.join(_WRITERS)}")
    check_writable(path)


def save(field: LightField, path: str | Path) -> Path:
    """Returns the path that was written."""
    path = Path(path)
    check_output(path)
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](field, scratch)
    return path
