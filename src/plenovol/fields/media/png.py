"""PNG, compressed on all cores. Libraries use one core, and take longer to write a quilt than we do to render it."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from plenovol.support.resources import in_parallel

_BAND = 1 << 20  # bytes that one task compresses
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by channels: grey, RGB, RGBA
_UP = 2  # the filter that subtracts the row above
_ADLER_MODULUS = 65521


def write_png(image: NDArray[Any], path: Path, threads: int | None = None) -> None:
    """Write `image`, uint8 or uint16 [y, x] or [y, x, channel], to `path`, with no metadata.

    It is compressed by `threads` threads: by default, one for each core.
    """
    height, width = image.shape[:2]
    rows = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    step = max(_BAND // rows.shape[1], 1)

    def compress(top: int) -> tuple[bytes, int, int]:
        """Deflate streams that end on a byte boundary can be joined end to end."""
        band = rows[top : top + step]
        filtered = np.empty((len(band), band.shape[1] + 1), np.uint8)
        filtered[:, 0] = _UP
        filtered[0, 1:] = band[0] - rows[top - 1] if top else band[0]
        np.subtract(band[1:], band[:-1], out=filtered[1:, 1:])
        stream = isal_zlib.compressobj(1, wbits=-15)
        end = isal_zlib.Z_FINISH if top + step >= height else isal_zlib.Z_SYNC_FLUSH
        deflated = stream.compress(filtered.data) + stream.flush(end)
        return _chunk(b"IDAT", deflated), isal_zlib.adler32(filtered.data), filtered.size

    bands = in_parallel(compress, range(0, height, step), threads)
    colour_type = _COLOUR_TYPES[image.size // (height * width)]
    header = struct.pack(">IIBBBBB", width, height, 8 * image.itemsize, colour_type, 0, 0, 0)
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", header) + _chunk(b"IDAT", b"\x78\x01"))
        checksum = 1
        for chunk, adler, length in bands:
            file.write(chunk)
            checksum = _joined_adler(checksum, adler, length)
        file.write(_chunk(b"IDAT", struct.pack(">I", checksum)) + _chunk(b"IEND", b""))


def _chunk(kind: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)])


def _joined_adler(first: int, second: int, second_length: int) -> int:
    """The Adler-32 checksum of two texts joined, from their own."""
    (high, low), (next_high, next_low) = divmod(first, 1 << 16), divmod(second, 1 << 16)
    high += next_high + second_length * (low - 1)
    return high % _ADLER_MODULUS << 16 | (low + next_low - 1) % _ADLER_MODULUS
