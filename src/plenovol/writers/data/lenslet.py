"""A plenoptic camera's picture: each block of pixels holds one point of the scene, as every view sees it."""

import os
from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import putchunk

from plenovol.lightfield import LightField
from plenovol.readers.fields.record import KEY, Layout, Record
from plenovol.resources import in_parallel, require_memory
from plenovol.writers.png import write_png

_END_CHUNK = 12  # bytes


def write_lenslet(field: LightField, path: Path) -> None:
    rows, columns, height, width, _ = field.views.shape
    require_memory(2 * field.views.nbytes, "a lenslet picture")
    picture = np.empty((height, rows, width, columns, 3), np.uint8)
    pixels = np.ascontiguousarray(field.views).view("V3")  # whole pixels move faster than single bytes
    in_parallel(lambda row: np.copyto(picture.view("V3")[:, row], pixels[row].transpose(1, 2, 0, 3)), range(rows))
    write_png(picture.reshape(height * rows, width * columns, 3), path)
    describe_png(field, path, "lenslet")


def describe_png(field: LightField, path: Path, layout: Layout) -> None:
    """Add a text chunk with the layout and the rig, so that the picture loads with no options."""
    with path.open("r+b") as file:
        file.seek(-_END_CHUNK, os.SEEK_END)
        putchunk(file, b"iTXt", KEY.encode() + bytes(5) + Record.of(field, layout=layout).text().encode())
        putchunk(file, b"IEND")
