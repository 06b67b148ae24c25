"""Stefan Roettger's PVM volumes, plain or compressed."""

import math
import re
from pathlib import Path

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import affine, known_spacing
from plenovol.readers.image import Image, Layout
from plenovol.support.resources import require_memory

_HEADER = re.compile(
    rb"PVM(?P<version>[23])?\n(?:#.*\n)*(?P<sizes>\d+ \d+ \d+)\n(?(version)(?P<spacing>\S+ \S+ \S+)\n)"
    rb"(?P<bytes>\d+)\n"
)


def open_pvm(path: Path) -> Image:
    part, content = Part(path), None
    if part.head(4) == b"DDS ":
        from plenovol.readers.dds import unpack  # only compressed files wait for Numba

        require_memory(2 * path.stat().st_size, "the file")
        content = unpack(np.fromfile(path, np.uint8))
    header = _HEADER.match(part.head(4096) if content is None else content[:4096].tobytes())
    if header is None:
        raise InputError("it has no PVM, PVM2 or PVM3 header")
    dtype, channels = (">u2", 1) if int(header["bytes"]) == 2 else ("u1", int(header["bytes"]))
    layout = Layout.of("XYZ", [int(size) for size in header["sizes"].split()], channels)
    size = math.prod(layout.shape) * np.dtype(dtype).itemsize
    if header.end() + size > (path.stat().st_size if content is None else len(content)):
        raise InputError(CUT_OFF)
    if content is None:
        fetch = flat_reader([Part(path, start=header.end())], layout.shape, dtype)
    else:
        fetch = content[header.end() :][:size].view(dtype).reshape(layout.shape, order="F").__getitem__
    spacing, unknown = known_spacing([float(word) for word in (header["spacing"] or b"0 0 0").split()])
    return Image(layout, fetch, dtype, affine(spacing), unknown)
