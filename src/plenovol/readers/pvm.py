"""Stefan Roettger's PVM volumes, plain or compressed."""

import math
import re
from pathlib import Path

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF
from plenovol.readers.geometry import affine, known_spacing
from plenovol.readers.image import Image, Layout, Voxels
from plenovol.support.resources import require_memory

_HEADER = re.compile(
    rb"PVM(?P<version>[23])?\n(?:#.*\n)*(?P<sizes>\d+ \d+ \d+)\n(?(version)(?P<spacing>\S+ \S+ \S+)\n)"
    rb"(?P<bytes>\d+)\n"
)


def open_pvm(path: Path) -> Image:
    require_memory(2 * path.stat().st_size, "the file")
    content = np.fromfile(path, np.uint8)
    if content[:4].tobytes() == b"DDS ":
        from plenovol.readers.dds import unpack  # only compressed files wait for Numba

        content = unpack(content)
    header = _HEADER.match(content[:4096].tobytes())
    if header is None:
        raise InputError("it has no PVM, PVM2 or PVM3 header")
    dtype, channels = (">u2", 1) if int(header["bytes"]) == 2 else ("u1", int(header["bytes"]))
    layout = Layout.of("XYZ", [int(size) for size in header["sizes"].split()], channels)
    size = math.prod(layout.shape) * np.dtype(dtype).itemsize
    if header.end() + size > len(content):
        raise InputError(CUT_OFF)
    voxels = content[header.end() :][:size].view(dtype).reshape(layout.shape, order="F")

    def read(frame: int, channel: int) -> Voxels:
        return np.asfortranarray(voxels[channel])

    spacing, unknown = known_spacing([float(word) for word in (header["spacing"] or b"0 0 0").split()])
    return Image(layout, read, affine(spacing), unknown)
