"""Decoders of stored voxels. Each turns a file into a stream of bytes, holding little of either in memory."""

import bz2
import io
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from plenovol.errors import InputError

Decoder = Callable[[IO[bytes]], Any]

CUT_OFF = "it is cut off: it holds fewer voxels than its header says"
CHUNK = 1 << 20


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[Any]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._rest = memoryview(chunk)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def readable(self) -> bool:
        return True


def stream_of(chunks: Iterator[Any]) -> IO[bytes]:
    """Buffers of bytes, one after another, as a file."""
    return io.BufferedReader(_ChunkReader(chunks))


def chunks_of(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes."""
    while size > 0:
        if not (data := stream.read(min(size, CHUNK))):
            raise InputError(CUT_OFF)
        size -= len(data)
        yield data


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    """Takes no more memory than the stream holds, whatever `size` a header claims."""
    return b"".join(chunks_of(stream, size))


def numbers_in_text(file: IO[bytes], dtype: np.dtype, count: int) -> IO[bytes]:
    """The first `count` numbers of a text, as the bytes of `dtype`. The text ends at an XML tag, if one comes."""

    def chunks(missing: int) -> Iterator[bytes]:
        unfinished = b""
        while missing > 0:
            text, tag, _ = file.read(CHUNK).partition(b"<")
            last = bool(tag or not text)
            words = (unfinished + text).replace(b",", b" ").split()
            cut_within_word = not last and text[-1:].strip(b", \t\r\n") and words
            unfinished = words.pop() if cut_within_word else b""
            try:
                if len(unfinished) > CHUNK:
                    raise ValueError
                yield np.array(words[:missing], dtype).tobytes()
            except (ValueError, OverflowError):
                raise InputError(f"its data must be numbers of the type that its header gives, {dtype.name}") from None
            missing = 0 if last else missing - len(words)

    return stream_of(chunks(count))


def _inflated(file: IO[bytes]) -> Iterator[bytes]:
    inflater = isal_zlib.decompressobj(47)  # either a zlib or a gzip header
    while not inflater.eof:
        packed = inflater.unconsumed_tail or file.read(1 << 16)
        data = inflater.decompress(packed, CHUNK)
        if not (packed or data or inflater.eof):
            raise InputError(CUT_OFF)
        yield data


DECODERS: dict[str, Decoder] = {"gzip": igzip.open, "bzip2": bz2.open, "zlib": lambda file: stream_of(_inflated(file))}
