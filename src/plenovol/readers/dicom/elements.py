"""Parse a file's header with pydicom, within bounds, and note where its pixels lie."""

import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_dict, keyword_for_tag
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.dataset import Dataset
from pydicom.errors import BytesLengthException
from pydicom.filereader import data_element_generator
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence
from pydicom.tag import BaseTag
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian, ExplicitVRLittleEndian
from pydicom.values import convert_value

from plenovol.errors import InputError
from plenovol.readers.dicom.sources import Source, has_dicom_signature

UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA = 0x7FE00010

_PIXEL_TAGS = {PIXEL_DATA, 0x7FE00008, 0x7FE00009}  # integer, float and double
_HEADER_LENGTHS = (2**15, 2**21, 2**27)  # tried in turn; the last is the limit
_SMALL_FILE = 2**18  # read at once: in MR files, private headers outgrow the first length
_SEVERAL = (list, MultiValue, Sequence)
# How pydicom and zlib reject bytes that are not valid.
_PYDICOM_REJECTIONS = (
    *(ValueError, EOFError, OSError, OverflowError, NotImplementedError, RecursionError),
    *(BytesLengthException, struct.error, zlib.error),
)


class CorruptHeader(InputError):
    """The message completes a sentence that starts with the file."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"is cut off or corrupt: {detail}")


class Elements(dict[int, RawDataElement | DataElement | tuple[Any, ...]]):
    """Elements by tag. Values are converted when asked for, and once for all the slices that share them.

    An element is named by its keyword. One that is empty counts as absent.
    """

    @classmethod
    def of(cls, item: Dataset) -> "Elements":
        """The elements of a sequence's item. Empty ones are left out, so that they override nothing."""
        return cls((int(tag), element) for tag, element in item.items() if not _is_empty(element))

    def values_of(self, keyword: str) -> tuple[Any, ...]:
        """Numbers, strings or a sequence's items."""
        return self.values_at(tag) if (tag := keyword_dict[keyword]) in self else ()

    def values_at(self, tag: int, implied_vr: str | None = None) -> tuple[Any, ...]:
        """By tag. A private element needs its `implied_vr`, for files that do not write it."""
        element = self.get(tag, ())
        if not isinstance(element, RawDataElement):
            return element if isinstance(element, tuple) else _as_tuple(element.value)
        if not element.value:
            return ()
        vr, implicit = element.VR, element.is_implicit_VR
        if vr in (None, "UN"):
            vr, implicit = implied_vr or dictionary_VR(tag)[:2], True
        convert = _converted if element.length > 200 else _converted_once
        try:
            return convert(tag, vr, element.value, implicit, element.is_little_endian)
        except _PYDICOM_REJECTIONS:  # their messages quote the value
            raise CorruptHeader(f"{keyword_for_tag(tag) or 'a private element'} cannot be parsed") from None

    def items_of(self, keyword: str) -> list["Elements"]:
        """The items of a sequence."""
        return self.items_at(tag) if (tag := keyword_dict[keyword]) in self else []

    def items_at(self, tag: int) -> list["Elements"]:
        return [Elements.of(item) for item in self.values_at(tag, "SQ") if isinstance(item, Dataset)]

    def text(self, keyword: str) -> str:
        """The first value, or "" if there is none."""
        values = self.values_of(keyword)
        return str(values[0]).strip() if values else ""

    def number(self, keyword: str) -> float | None:
        """The first value, or None unless it is a finite number. For elements that a volume can do without."""
        values = self.values_of(keyword)
        return _as_number(values[0]) if values else None

    def numbers(self, keyword: str, count: int | None = None) -> tuple[float, ...] | None:
        """None if absent. Anything but finite numbers, `count` of them if that is given, is corrupt."""
        if not (values := self.values_of(keyword)):
            return None
        numbers = [number for number in map(_as_number, values) if number is not None]
        if not len(numbers) == len(values) == (count or len(values)):
            raise CorruptHeader(f"{keyword} is not {count or 'all'} finite numbers")
        return tuple(numbers)

    def words(self, keyword: str) -> NDArray[np.uint16]:
        """The 16-bit words of an element, whether it was written as US, SS or OW."""
        element = self.get(keyword_dict[keyword])
        if isinstance(element, RawDataElement) and element.value:
            order = "<" if element.is_little_endian else ">"
            return np.frombuffer(element.value, f"{order}u2", len(element.value) // 2).astype(np.uint16)
        return np.zeros(0, np.uint16)


@dataclass
class Header:
    """`pixel_tag` is None if no pixels were found. `pixel_start` counts inflated bytes in a deflated file."""

    elements: Elements = field(default_factory=Elements)
    syntax: UID = ExplicitVRLittleEndian
    deflated_from: int | None = None
    pixel_tag: int | None = None
    pixel_vr: str | None = None
    pixel_start: int = 0
    pixel_length: int = 0


class _HeaderStream(BytesIO):
    """Stops at the zeros left by a failed copy, which pydicom would take for millions of empty elements."""

    zero_reads = 0

    def read(self, size: int | None = -1) -> bytes:
        chunk = BytesIO.read(self, size)
        self.zero_reads = 0 if chunk.strip(b"\0") else self.zero_reads + 1
        if self.zero_reads > 20:
            raise ValueError("the header ends in zeros")
        return chunk


@contextmanager
def pydicom_silenced() -> Iterator[None]:
    """pydicom's warnings and log records quote the values of elements."""
    logger = logging.getLogger("pydicom")

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.removeFilter(drop)


def read_header(source: Source, wanted: list[int], last_tag: int | None = None) -> Header | None:
    """The elements with the `wanted` tags, as far as they can be read; None if the file is not DICOM.

    With a `last_tag`, which must come early in a header, nothing after it is read.
    """
    at_once = source.size <= _SMALL_FILE and not source.archive
    for limit in _HEADER_LENGTHS[1:] if at_once else _HEADER_LENGTHS:
        start = source.read(limit)
        if not has_dicom_signature(start):
            return None
        header = Header()
        with suppress(*_PYDICOM_REJECTIONS):  # what was read up to there still names the file's series
            _parse(start, limit, wanted, header, last_tag)
        if header.pixel_tag or last_tag or (source.size <= limit and header.deflated_from is None):
            break
    return header


def _parse(start: bytes, limit: int, wanted: list[int], header: Header, last_tag: int | None) -> None:
    stream = _stream(start)
    stream.seek(132 if start[128:132] == b"DICM" else 0)
    elements = header.elements
    for element in data_element_generator(stream, _is_implicit(stream), True, _is_past_file_meta):
        elements[int(element.tag)] = element
    guess = ExplicitVRBigEndian if start[0] == 0 and stream.tell() == 0 else ExplicitVRLittleEndian
    header.syntax = UID(elements.text("TransferSyntaxUID") or guess)
    if header.syntax == DeflatedExplicitVRLittleEndian:
        header.deflated_from = stream.tell()
        stream = _stream(zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream.read(), limit))

    def stop_at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if not ((number := int(tag)) or length):
            raise EOFError("the header ends in zeros")
        if is_pixels := number in _PIXEL_TAGS:
            header.pixel_tag, header.pixel_vr = number, vr
            header.pixel_start, header.pixel_length = stream.tell(), length
        return is_pixels or number > (last_tag or number)

    little_endian = header.syntax != ExplicitVRBigEndian
    for element in data_element_generator(
        stream, _is_implicit(stream), little_endian, stop_at_pixels, specific_tags=wanted
    ):
        if not _is_empty(element):
            elements[int(element.tag)] = element


def _stream(content: bytes) -> BytesIO:
    """Watching for zeros slows every read, and a small file cannot hold enough of them to matter."""
    return BytesIO(content) if len(content) <= _SMALL_FILE else _HeaderStream(content)


def _is_past_file_meta(tag: int, _vr: str | None, _length: int) -> bool:
    return tag >> 16 != 2


def _is_implicit(stream: BytesIO) -> bool:
    """Judged by the next element, since some writers declare one encoding and use the other."""
    vr = stream.getvalue()[stream.tell() + 4 : stream.tell() + 6]
    return not (vr.isalpha() and vr.isupper())


def _converted(tag: int, vr: str | None, value: bytes, implicit: bool, little_endian: bool) -> tuple[Any, ...]:
    if vr in ("DS", "IS"):
        with suppress(ValueError):  # pydicom's own number types take ten times as long, and every slice has several
            return tuple(map(float, value.rstrip(b"\0 ").split(b"\\")))
    raw = RawDataElement(BaseTag(tag), vr, len(value), value, 0, implicit, little_endian)
    return _as_tuple(convert_value(str(vr), raw))


_converted_once = lru_cache(maxsize=512)(_converted)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    values = value if isinstance(value, _SEVERAL) else [value]
    return tuple([each for each in values if (each.strip() if isinstance(each, str) else each is not None)])


def _as_number(value: Any) -> float | None:
    try:
        # Some writers put their locale's decimal comma.
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return None
    return number if abs(number) < 1e30 else None


def _is_empty(element: RawDataElement | DataElement) -> bool:
    if isinstance(element, DataElement):
        return element.is_empty
    if not element.value or element.value.strip(b" \\"):
        return not element.value
    # Spaces and separators are empty text, but as binary they are a number.
    return (element.VR or (dictionary_has_tag(element.tag) and dictionary_VR(element.tag))) in ("DS", "IS", "CS")
