"""Voxels stored one after another, plain or compressed: never more is unpacked than the header declares."""

import bz2
import io
import logging
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from isal import igzip, isal_zlib

from plenovol.errors import InputError
from plenovol.readers.image import Layout, Voxels
from plenovol.support.resources import require_memory

Encoding = Literal["raw", "gzip", "bzip2", "zlib", "text"]

CUT_OFF = "it is cut off: it holds fewer voxels than its header says"
_CHUNK = 1 << 20
_MOST_EXTRA = 1 << 24  # bytes that a compressed stream may hold besides its voxels


class _ZlibReader(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._inflater = isal_zlib.decompressobj(47)  # either a zlib or a gzip header

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(1 << 16)
            if data := self._inflater.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not packed and not self._inflater.eof:
                raise EOFError
        return 0

    def readable(self) -> bool:
        return True


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "gzip": igzip.open,
    "bzip2": bz2.open,
    "zlib": lambda file: io.BufferedReader(_ZlibReader(file)),
}


@dataclass(frozen=True)
class Part:
    """Voxels in a file. The encoded data begin at byte `start`; `skip` decoded bytes come before the voxels.

    A `skip` of -1 says that the voxels end where the data do.
    """

    path: Path
    encoding: Encoding = "raw"
    start: int = 0
    skip: int = 0

    @classmethod
    def by_suffix(cls, path: Path, skip: int = 0) -> "Part":
        encodings: dict[str, Encoding] = {".gz": "gzip", ".mgz": "gzip", ".bz2": "bzip2"}
        return cls(path, encodings.get(path.suffix.lower(), "raw"), skip=skip)

    @contextmanager
    def open(self) -> Iterator[Any]:
        if not self.path.is_file():
            raise InputError(f"its data file {self.path} is missing")
        with self.path.open("rb") as file:
            file.seek(self.start)
            yield _DECODERS[self.encoding](file) if self.encoding in _DECODERS else file

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def fill(self, voxels: Voxels, first: int, total: int) -> None:
        """Read `voxels` from number `first` of the `total` that this part holds."""
        before, size = first * voxels.itemsize, total * voxels.itemsize
        with self.open() as stream:
            if self.encoding == "text":
                stream.seek(self.skip, io.SEEK_CUR)
                voxels[:] = parse_numbers(stream.read(), voxels.dtype, total)[first : first + voxels.size]
            elif self.encoding == "raw":
                spare = self.path.stat().st_size - self.start - max(self.skip, 0) - size
                if spare < 0:
                    raise InputError(CUT_OFF)
                if spare >= size and self.start == self.skip == 0:
                    logging.getLogger(__name__).warning(
                        "%s holds far more data than its header says: check the sizes and type", self.path
                    )
                stream.seek((spare if self.skip < 0 else self.skip) + before, io.SEEK_CUR)
                _read_into(stream, voxels)
            else:
                if self.skip > _MOST_EXTRA:
                    raise InputError(f"it cannot skip {self.skip:,} bytes of compressed data")
                _discard(stream, (self._spare(size) if self.skip < 0 else self.skip) + before)
                _read_into(stream, voxels)
                _finish(stream, size - before - voxels.nbytes)

    def _spare(self, size: int) -> int:
        with self.open() as stream:
            return _finish(stream, size)


class _Cursor:
    """Keeps its place in a compressed part, so that reading every frame in turn unpacks it twice, not once each."""

    def __init__(self, part: Part, total: int) -> None:
        self._part, self._total = part, total
        self._verified = False
        self._stream: Any = None
        self._place = 0
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)

    def fill(self, voxels: Voxels, first: int) -> None:
        if not self._verified or self._part.encoding not in _DECODERS or self._part.skip < 0:
            self._part.fill(voxels, first, self._total)  # this goes on to the checksum
            self._verified = True
            return
        start = self._part.skip + first * voxels.itemsize
        if self._stream is None or start < self._place:
            self._open.close()
            self._stream, self._place = self._open.enter_context(self._part.open()), 0
        _discard(self._stream, start - self._place)
        _read_into(self._stream, voxels)
        self._place = start + voxels.nbytes


def flat_reader(parts: Sequence[Part], layout: Layout, dtype: Any) -> Callable[[int, int], Voxels]:
    """Reads one frame and channel of voxels that are shared equally among `parts`."""
    dtype = np.dtype(dtype)
    per_part, remainder = divmod(math.prod(layout.shape), len(parts))
    if remainder:
        raise InputError(f"its voxels cannot be shared equally among {len(parts)} data files")
    inner = layout.shape[: layout.axes.index("Z") + 1]  # the axes after Z are skipped over, not read
    count = math.prod(inner)
    interleaved = math.prod(size for axis, size in zip(layout.axes, inner, strict=False) if axis == "T") > 1

    @lru_cache(maxsize=1)
    def cursor(number: int) -> _Cursor:
        return _Cursor(parts[number], per_part)

    @lru_cache(maxsize=int(interleaved))  # such frames all come from one block
    def block(first: int) -> Voxels:
        voxels = allocate(count, dtype)
        for number in range(first // per_part, -(-(first + count) // per_part)):
            begin, end = max(first, number * per_part), min(first + count, (number + 1) * per_part)
            cursor(number).fill(voxels[begin - first : end - first], begin % per_part)
        if not dtype.isnative:
            voxels = voxels.byteswap(inplace=True).view(dtype.newbyteorder())
        return voxels.reshape(inner, order="F")

    def read(frame: int, channel: int) -> Voxels:
        index = layout.index(frame, channel)
        outer: Any = index[len(inner) :]
        first = count * sum(at * math.prod(layout.shape[len(inner) :][:n]) for n, at in enumerate(outer))
        return np.asfortranarray(block(first)[index[: len(inner)]])

    return read


def allocate(shape: int | tuple[int, ...], dtype: Any) -> Voxels:
    count = shape if isinstance(shape, int) else math.prod(shape)
    require_memory(count * np.dtype(dtype).itemsize, "the size in its header")
    return np.empty(shape, dtype)


def parse_numbers(text: bytes, dtype: Any, count: int) -> Voxels:
    """The first `count` numbers of `text`."""
    chunks, found = [], 0
    stream = io.BytesIO(text)
    while found < count and (lines := stream.readlines(_CHUNK)):
        words = b" ".join(lines).replace(b",", b" ").split()[: count - found]
        chunks.append(np.array(words, dtype=dtype))
        found += len(words)
    if found < count:
        raise InputError(CUT_OFF)
    return np.concatenate(chunks)


def _read_into(stream: Any, voxels: Voxels) -> None:
    rest = voxels.view(np.uint8).data
    while rest:
        if not (size := stream.readinto(rest[:_CHUNK])):
            raise InputError(CUT_OFF)
        rest = rest[size:]


def _discard(stream: Any, size: int) -> None:
    while size > 0:
        if not (data := stream.read(min(size, _CHUNK))):
            raise InputError(CUT_OFF)
        size -= len(data)


def _finish(stream: Any, size: int) -> int:
    """Unpack the last `size` declared bytes and reach the checksum. Returns how many more there were."""
    _discard(stream, size)
    if (spare := len(stream.read(_MOST_EXTRA))) == _MOST_EXTRA:
        raise InputError("it unpacks to far more data than its header says")
    return spare
