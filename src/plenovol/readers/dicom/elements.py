"""Parse a file's header with pydicom, within bounds, and note where its pixels lie."""

import logging
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from typing import Any

from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import DataElement, RawDataElement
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


class Elements(dict[int, RawDataElement | DataElement]):
    """Elements by tag. Values are converted when asked for, and once for all the slices that share them."""

    @classmethod
    def of(cls, item: Any) -> "Elements":
        """From a pydicom Dataset."""
        return cls((int(tag), element) for tag, element in item.items())

    def values_of(self, keyword: str) -> tuple[Any, ...]:
        """Numbers, strings or a sequence's items; empty if the element is absent or empty."""
        element = self.get(tag := keyword_dict[keyword])
        if element is None or not element.value:
            return ()
        if isinstance(element, DataElement):
            return _as_tuple(element.value)
        convert = _converted if element.length > 200 else _converted_once
        return convert(tag, element.VR, element.value, element.is_implicit_VR, element.is_little_endian)

    def first(self, keyword: str, default: Any = None) -> Any:
        values = self.values_of(keyword)
        return values[0] if values else default

    def numbers(self, keyword: str, count: int) -> tuple[float, ...] | None:
        values = tuple(map(float, self.values_of(keyword)))
        if values and (len(values) != count or not all(abs(value) < 1e30 for value in values)):
            raise InputError(f"has a corrupt header: {keyword} is not {count} finite numbers")
        return values or None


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


def read_header(source: Source, keywords: Collection[str], tags: Collection[int]) -> Header | None:
    """The named elements, as far as they can be read; None if the file is not DICOM."""
    wanted = [*(keyword_dict[keyword] for keyword in keywords), *tags]
    for limit in _HEADER_LENGTHS:
        start = source.read(limit)
        if not has_dicom_signature(start):
            return None
        header = Header()
        # pydicom raises errors of a dozen types on a broken file. What was read names its series.
        with suppress(Exception):
            _parse(start, limit, wanted, header)
        if header.pixel_tag or (source.size <= limit and header.deflated_from is None):
            break
    return header


def inflate(deflated: bytes, most: int) -> bytes:
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, most)


def _parse(start: bytes, limit: int, wanted: list[int], header: Header) -> None:
    stream = _HeaderStream(start)
    stream.seek(132 if start[128:132] == b"DICM" else 0)
    elements = header.elements
    for element in data_element_generator(stream, _is_implicit(stream), True, _is_past_file_meta):
        elements[int(element.tag)] = element
    guess = ExplicitVRBigEndian if start[0] == 0 and stream.tell() == 0 else ExplicitVRLittleEndian
    header.syntax = UID(elements.first("TransferSyntaxUID", guess))
    if header.syntax == DeflatedExplicitVRLittleEndian:
        header.deflated_from = stream.tell()
        stream = _HeaderStream(inflate(stream.read(), limit))

    def stop_at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if is_pixels := (number := int(tag)) in _PIXEL_TAGS:
            header.pixel_tag, header.pixel_vr = number, vr
            header.pixel_start, header.pixel_length = stream.tell(), length
        return is_pixels

    little_endian = header.syntax != ExplicitVRBigEndian
    for element in data_element_generator(
        stream, _is_implicit(stream), little_endian, stop_at_pixels, specific_tags=wanted
    ):
        elements[int(element.tag)] = element


def _is_past_file_meta(tag: int, _vr: str | None, _length: int) -> bool:
    return tag >> 16 != 2


def _is_implicit(stream: BytesIO) -> bool:
    """Judged by the next element, since some writers declare one encoding and use the other."""
    vr = stream.getvalue()[stream.tell() + 4 : stream.tell() + 6]
    return not (vr.isalpha() and vr.isupper())


def _converted(tag: int, vr: str | None, value: bytes, implicit: bool, little_endian: bool) -> tuple[Any, ...]:
    if vr in (None, "UN"):
        vr, implicit = dictionary_VR(tag)[:2], True
    raw = RawDataElement(BaseTag(tag), vr, len(value), value, 0, implicit, little_endian)
    return _as_tuple(convert_value(str(vr), raw))


_converted_once = lru_cache(maxsize=512)(_converted)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    values = value if isinstance(value, MultiValue | Sequence | list) else [value]
    return tuple(each for each in values if not isinstance(each, str) or each.strip())
