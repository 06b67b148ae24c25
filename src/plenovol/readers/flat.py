"""Voxels stored one after another, plain or compressed: never more is unpacked than the header declares."""

import io
import logging
import math
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.image import Fetch, Index, Voxels, allocate, slices_of
from plenovol.readers.selection import PIECE_VOXELS, box_shape
from plenovol.readers.streams import CHUNK, CUT_OFF, DECODERS, Decoder, chunks_of, numbers_in_text
from plenovol.support.resources import free_memory, stop_if_cancelled

Encoding = Literal["raw", "gzip", "bzip2", "zlib", "text"]

_MOST_EXTRA = 1 << 24  # bytes that a compressed stream may hold besides its voxels
_KEPT_SHARE = 0.25  # of the free memory, for frames or channels that are interleaved


@dataclass(frozen=True)
class Part:
    """Voxels in a file. The encoded data begin at byte `start`; `skip` decoded bytes come before the voxels.

    A `skip` of -1 says that the voxels end where the data do.
    """

    path: Path
    encoding: Encoding | Decoder = "raw"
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
        decode = DECODERS.get(self.encoding) if isinstance(self.encoding, str) else self.encoding
        with self.path.open("rb") as file:
            file.seek(self.start)
            try:
                yield decode(file) if decode else file
            except EOFError:
                raise InputError(CUT_OFF) from None

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class _Cursor:
    """Reads the `size` bytes of voxels in a part.

    The first read of an encoded part goes on to its checksum. Later ones keep their place, so that reading
    every frame or piece in turn unpacks it twice in all.
    """

    def __init__(self, part: Part, size: int) -> None:
        self.part, self._size = part, size
        self._skip: int | None = None  # known once the part has been checked
        self._stream: Any = None
        self._place = 0
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)

    def fill(self, voxels: Voxels, offset: int) -> None:
        if self.part.encoding == "raw":
            with self.part.open() as file:
                self._skip = self._raw_skip() if self._skip is None else self._skip
                file.seek(self._skip + offset, io.SEEK_CUR)
                _read_into(file, voxels)
        elif self._skip is None:
            skip = self._encoded_skip()
            with self.part.open() as stream:
                _discard(stream, skip + offset)
                _read_into(stream, voxels)
                _finish(stream, self._size - offset - voxels.nbytes)
            self._skip = skip
        else:
            start = self._skip + offset
            if self._stream is None or start < self._place:
                self._open.close()
                self._stream, self._place = self._open.enter_context(self.part.open()), 0
            stream, self._stream = self._stream, None  # a read that fails leaves its place unknown
            _discard(stream, start - self._place)
            _read_into(stream, voxels)
            self._stream, self._place = stream, start + voxels.nbytes

    def _raw_skip(self) -> int:
        part = self.part
        if (spare := part.path.stat().st_size - part.start - max(part.skip, 0) - self._size) < 0:
            raise InputError(CUT_OFF)
        if spare >= self._size and part.start == part.skip == 0:
            message = "%s holds far more data than its header says: check the sizes and type"
            logging.getLogger(__name__).warning(message, part.path)
        return spare if part.skip < 0 else part.skip

    def _encoded_skip(self) -> int:
        if self.part.skip > _MOST_EXTRA:
            raise InputError(f"it cannot skip {self.part.skip:,} bytes of compressed data")
        if self.part.skip >= 0:
            return self.part.skip
        with self.part.open() as stream:
            return _finish(stream, self._size)


class _FlatReader:
    """Reads by planes: all that lies within one step of the slowest axis that is asked for."""

    def __init__(self, parts: Sequence[Part], shape: Sequence[int], dtype: Any) -> None:
        self._shape, self._dtype = tuple(shape), np.dtype(dtype)
        self._per_part, remainder = divmod(math.prod(shape), len(parts))
        if remainder:
            raise InputError(f"its voxels cannot be shared equally among {len(parts)} data files")
        text = partial(numbers_in_text, dtype=self._dtype, count=self._per_part)
        self._parts = [
            replace(part, encoding=text, start=part.start + max(part.skip, 0), skip=0)
            if part.encoding == "text"
            else part
            for part in parts
        ]
        self._cursor: _Cursor | None = None
        self._last_planes: tuple[int, int] | None = None
        self._kept: Voxels | None = None

    def __call__(self, index: Index) -> Voxels:
        slowest = max(at for at, entry in enumerate(index) if isinstance(entry, slice))
        plane_shape, in_plane, result_shape = self._shape[:slowest], index[:slowest], box_shape(slices_of(index))
        plane_size, count = math.prod(plane_shape), result_shape[-1]
        starts = [entry.start if isinstance(entry, slice) else entry for entry in index]
        first = sum(starts[at] * math.prod(self._shape[:at]) for at in range(slowest, len(index)))

        def planes(start: int, stop: int) -> Voxels:
            values = self._read(first + start * plane_size, (stop - start) * plane_size)
            return values.reshape((*plane_shape, stop - start), order="F")

        if math.prod(result_shape[:-1]) == plane_size:
            return planes(0, count)[in_plane]
        # Asked for the same planes again, this is another of the frames or channels in them: keep them for the rest.
        if (first, count * plane_size) != self._last_planes:
            self._last_planes, self._kept = (first, count * plane_size), None
        elif self._kept is None and count * plane_size * self._dtype.itemsize < _KEPT_SHARE * free_memory():
            self._kept = planes(0, count)
        if self._kept is not None:
            return self._kept[in_plane].copy(order="F")
        voxels, step = allocate(result_shape, self._dtype), max(PIECE_VOXELS // plane_size, 1)
        for start in range(0, count, step):
            stop_if_cancelled()
            voxels[..., start : start + step] = planes(start, min(start + step, count))[in_plane]
        return voxels

    def _read(self, first: int, count: int) -> Voxels:
        voxels, per_part, itemsize = allocate([count], self._dtype), self._per_part, self._dtype.itemsize
        for number in range(first // per_part, -(-(first + count) // per_part)):
            begin, end = max(first, number * per_part), min(first + count, (number + 1) * per_part)
            if self._cursor is None or self._cursor.part is not self._parts[number]:
                self._cursor = _Cursor(self._parts[number], per_part * itemsize)
            self._cursor.fill(voxels[begin - first : end - first], begin % per_part * itemsize)
        return voxels if self._dtype.isnative else voxels.byteswap(inplace=True)


def flat_reader(parts: Sequence[Part], shape: Sequence[int], dtype: Any) -> Fetch:
    """Reads from values of `shape`, fastest axis first, that are shared equally among `parts`."""
    return _FlatReader(parts, shape, dtype)


def _read_into(stream: Any, voxels: Voxels) -> None:
    rest = voxels.view(np.uint8).data
    while rest:
        if not (size := stream.readinto(rest[:CHUNK])):
            raise InputError(CUT_OFF)
        rest = rest[size:]


def _discard(stream: Any, size: int) -> None:
    for _ in chunks_of(stream, size):
        stop_if_cancelled()


def _finish(stream: Any, size: int) -> int:
    """Unpack the last `size` declared bytes and reach the checksum. Returns how many more there were."""
    _discard(stream, size)
    spare = 0
    while data := stream.read(CHUNK):
        if (spare := spare + len(data)) >= _MOST_EXTRA:
            raise InputError("it unpacks to far more data than its header says")
    return spare
