"""VTK's XML image data (.vti): ASCII, inline or appended, raw or base64, and zlib, LZ4 or LZMA.

The XML is parsed without its text, and each array is then read as a stream from its place in the file.
"""

import base64
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element
from xml.parsers import expat

import imagecodecs
import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.image import Fetch, Image, Index, Voxels, allocate, slices_of
from plenovol.readers.selection import Box, box_shape, within
from plenovol.readers.streams import CHUNK, chunks_of, read_exactly, stream_of
from plenovol.readers.text_header import Fields
from plenovol.readers.vtk_grid import Attribute, grid_image
from plenovol.support.resources import require_memory

_TYPES = (*(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)), "Float32", "Float64")
_CODECS = {
    "vtkZLibDataCompressor": "zlib_decode",
    "vtkLZ4DataCompressor": "lz4_decode",
    "vtkLZMADataCompressor": "lzma_decode",
}


def open_vti(path: Path) -> Image:
    document = _Document(path)
    grid = document.root.find("ImageData")
    if grid is None:
        raise InputError("it is not VTK image data: use ParaView's Resample To Image")
    fields = Fields(grid.items())
    whole = fields.numbers("WholeExtent", 6, kind=int)
    pieces = grid.findall("Piece")

    def reader(section: str, number: int, shape: tuple[int, ...]) -> Fetch:
        parts = []
        for piece in pieces:
            extent = np.reshape(Fields(piece.items()).numbers("Extent", 6, kind=int), (3, 2)).T - whole[::2]
            box = tuple(map(slice, extent[0].tolist(), (extent[1] + (section == "PointData")).tolist()))
            array = piece.findall(f"{section}/DataArray")[number]
            if min(box_shape(box)) > 0:
                parts.append((box, document.reader(array, (shape[0], *box_shape(box)))))
        return partial(_fetch_from_pieces, parts)

    attributes: list[Attribute] = []
    for section in grid.findall("Piece[1]/PointData") + grid.findall("Piece[1]/CellData"):
        for number, array in enumerate(section.findall("DataArray")):
            if array.get("type") in _TYPES:
                name, components = array.get("Name", ""), Fields(array.items()).integer("NumberOfComponents", 1)
                in_cells, dtype = section.tag == "CellData", _dtype(array)
                attribute = Attribute(name, components, in_cells, dtype, partial(reader, section.tag, number))
                attributes.insert(0 if name == section.get("Scalars") else len(attributes), attribute)
    return grid_image(fields, whole, attributes)


def _fetch_from_pieces(pieces: list[tuple[Box, Fetch]], index: Index) -> Voxels:
    """Each piece fills its own extent."""
    component, *space = index
    wanted = tuple(entry if isinstance(entry, slice) else slice(entry, entry + 1) for entry in space)
    voxels, filled = None, 0
    for box, fetch in pieces:
        shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, wanted, strict=True))
        if min(box_shape(shared)) > 0:
            values = fetch((component, *within(shared, box)))
            if shared == wanted:
                return values.reshape(box_shape(slices_of(index)), order="F")
            voxels = allocate(box_shape(wanted), values.dtype) if voxels is None else voxels
            voxels[within(shared, wanted)] = values
            filled += values.size
    if voxels is None or filled < voxels.size:
        raise InputError("its pieces do not fill its WholeExtent")
    return voxels.reshape(box_shape(slices_of(index)), order="F")


class _EndOfXml(Exception):
    """The appended bytes that follow are not XML."""


class _Document:
    """The elements under `root`, and where in the file their data begin."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._text_starts: dict[Element, int] = {}
        self._appended_start, self._appended_raw = 0, False
        self.root = self._parse()
        self._order: Any = ">" if self.root.get("byte_order") == "BigEndian" else "<"

    def reader(self, array: Element, shape: tuple[int, ...]) -> Fetch:
        dtype, fields = _dtype(array), Fields(array.items())
        appended = array.get("format") == "appended"
        start = self._appended_start + fields.integer("offset") if appended else self._text_starts.get(array)
        if start is None:
            raise InputError(CUT_OFF)
        if array.get("format") == "ascii":
            return flat_reader([Part(self._path, "text", start)], shape, dtype)

        def decode(file: IO[bytes]) -> IO[bytes]:
            stored = file if appended and self._appended_raw else stream_of(_from_base64(file))
            return stream_of(self._unpacked(stored, math.prod(shape) * dtype.itemsize))

        return flat_reader([Part(self._path, decode, start)], shape, dtype.newbyteorder(self._order))

    def _parse(self) -> Element:
        parser, stack = expat.ParserCreate(), [top := Element("")]

        def start(tag: str, attributes: dict[str, str]) -> None:
            if tag == "AppendedData":
                self._appended_start, self._appended_raw = parser.CurrentByteIndex, attributes.get("encoding") == "raw"
                raise _EndOfXml
            stack[-1].append(element := Element(tag, attributes))
            stack.append(element)

        def text(data: str) -> None:
            if stack[-1] not in self._text_starts and data.strip():
                self._text_starts[stack[-1]] = parser.CurrentByteIndex

        parser.StartElementHandler, parser.CharacterDataHandler = start, text
        parser.EndElementHandler = lambda tag: stack.pop()
        with self._path.open("rb") as file:
            try:
                with suppress(_EndOfXml):
                    parser.ParseFile(file)
            except expat.ExpatError as error:
                raise InputError(f"it is cut off, or is not XML (line {error.lineno})") from None
            file.seek(self._appended_start)
            self._appended_start += file.read(4096).find(b"_") + 1  # the mark before the first byte
        if not len(top):
            raise InputError("it is not VTK image data")
        return top[0]

    def _unpacked(self, stored: IO[bytes], size: int) -> Iterator[Any]:
        """A header gives the data's size or, if packed, the number of blocks, their size, the last's and each one's."""
        word = np.dtype(self._order + ("u8" if self.root.get("header_type") == "UInt64" else "u4"))

        def words(count: int) -> list[int]:
            return np.frombuffer(read_exactly(stored, count * word.itemsize), word).tolist()

        if "compressor" not in self.root.attrib:
            _check_size(words(1)[0], size)
            yield from chunks_of(stored, size)
            return
        decode = getattr(imagecodecs, Fields(self.root.items()).choice("compressor", _CODECS))
        blocks, block_size, last_size = words(3)
        _check_size((blocks - 1) * block_size + (last_size or block_size), size)
        require_memory(2 * min(block_size, size), "a block of its data")
        for number, length in enumerate(words(blocks)):
            block = np.empty(min(block_size, size - number * block_size), np.uint8)
            _check_size(len(decode(read_exactly(stored, length), out=block)), len(block))
            yield block


def _dtype(array: Element) -> np.dtype:
    return np.dtype(Fields(array.items()).choice("type", {name: name.lower() for name in _TYPES}))


def _check_size(actual: int, expected: int) -> None:
    if actual != expected:
        raise InputError("the size of its data does not match its extent")


def _from_base64(file: IO[bytes]) -> Iterator[bytes]:
    """Up to the next tag. A header and its data may be encoded apart, which leaves padding in the middle."""
    text, tag = b"", b""
    while not tag and (chunk := file.read(CHUNK)):
        chunk, tag, _ = chunk.partition(b"<")
        *padded, text = (text + chunk.translate(None, b" \t\r\n")).split(b"=")
        yield from (base64.b64decode(piece + b"==") for piece in padded)
        whole = len(text) // 4 * 4
        yield base64.b64decode(text[:whole])
        text = text[whole:]
