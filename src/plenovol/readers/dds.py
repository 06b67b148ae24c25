"""The differential data stream that compresses PVM files.

It is a sequence of runs: a 7-bit length, a 3-bit code for a width, then that many differences of that width.
Each byte is predicted from the one before it and from the two above those, one row earlier.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.kernels.compile import device, kernel
from plenovol.readers.flat import CUT_OFF
from plenovol.support.resources import require_memory

Bytes = NDArray[np.uint8]

# Bytes of a voxel are stored as separate planes: over the whole stream, or in blocks of this many voxels.
_BLOCKS = {b"DDS v3d\n": None, b"DDS v3e\n": 1 << 24}
_FIRST_RUN = 18  # after 2 bits for the number of planes and 16 for the length of a row


def unpack(content: Bytes) -> Bytes:
    magic, packed = content[:8].tobytes(), content[8:]
    if magic not in _BLOCKS:
        raise InputError("its compression is neither DDS v3d nor DDS v3e")
    preamble = int.from_bytes(packed[:3].tobytes()) >> 6
    planes, row = (preamble >> 16) + 1, (preamble & 0xFFFF) + 1
    size = _decode(packed, row, np.empty(0, np.uint8))
    if size <= 0:
        raise InputError(CUT_OFF)
    require_memory(2 * size, "unpacking it")
    stream = np.empty(size, np.uint8)
    _decode(packed, row, stream)
    if planes > 1:
        length = planes * (_BLOCKS[magic] or size)
        for start in range(0, size, length):
            _interleave(stream[start : start + length], planes)
    return stream


def _interleave(block: Bytes, planes: int) -> None:
    rest = block.copy()
    for plane in range(planes):
        count = len(block[plane::planes])
        block[plane::planes], rest = rest[:count], rest[count:]


@device
def _bits(packed: Bytes, position: int, count: int) -> Any:
    """Up to 9 bits, most significant first. Past the end they are zero."""
    at = position >> 3
    high = np.int64(packed[at]) if at < len(packed) else 0
    low = np.int64(packed[at + 1]) if at + 1 < len(packed) else 0
    return (high << 8 | low) >> (16 - (position & 7) - count) & ((1 << count) - 1)


@kernel
def _decode(packed: Bytes, row: int, out: Bytes) -> int:
    """The unpacked size, or -1 if a run is cut off. An empty `out` only measures."""
    position, size, value = _FIRST_RUN, 0, 0
    while True:
        run, code = _bits(packed, position, 7), _bits(packed, position + 7, 3)
        if run == 0:
            return size
        width = code + 1 if code else 0
        position += 10
        if position + run * width > 8 * len(packed):
            return -1
        for at in range(size, min(size + run, len(out))):
            value += _bits(packed, position + (at - size) * width, width) - (1 << width >> 1)
            if row > 1 and at > row:
                value += int(np.int64(out[at - row]) - np.int64(out[at - row - 1]))
            out[at] = value & 255
        position += run * width
        size += run
