"""VTK's XML image data (.vti): ASCII, inline or appended, raw or base64, and zlib, LZ4 or LZMA."""

import base64
import math
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import imagecodecs
import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, allocate, parse_numbers
from plenovol.readers.image import Image, Layout, Voxels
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

    def read(section: str, number: int, layout: Layout, component: int) -> Voxels:
        """Each piece fills its own extent."""
        arrays = [piece.findall(f"{section}/DataArray")[number] for piece in pieces]
        voxels = allocate(layout.shape[:0:-1], arrays[0].attrib["type"].lower()).T
        filled = 0
        for piece, array in zip(pieces, arrays, strict=True):
            extent = np.reshape(Fields(piece.items()).numbers("Extent", 6, kind=int), (3, 2)).T - whole[::2]
            box = voxels[tuple(map(slice, extent[0], extent[1] + (section == "PointData")))]
            shape = (layout.length("C"), *box.shape)
            box[:] = document.values(array, math.prod(shape)).reshape(shape, order="F")[component]
            filled += box.size
        if filled < voxels.size:
            raise InputError("its pieces do not fill its WholeExtent")
        return voxels

    attributes: list[Attribute] = []
    for section in grid.findall("Piece[1]/PointData") + grid.findall("Piece[1]/CellData"):
        for number, array in enumerate(section.findall("DataArray")):
            if array.get("type") in _TYPES:
                name, components = array.get("Name", ""), int(array.get("NumberOfComponents", 1))
                attribute = Attribute(name, components, section.tag == "CellData", partial(read, section.tag, number))
                attributes.insert(0 if name == section.get("Scalars") else len(attributes), attribute)
    return grid_image(fields, whole, attributes)


class _Document:
    """The XML, and the appended bytes, which are not XML."""

    def __init__(self, path: Path) -> None:
        require_memory(3 * path.stat().st_size, "the file")
        content = path.read_bytes()
        self._appended = memoryview(b"")
        if (tag := content.find(b"<AppendedData")) >= 0:
            marker = content.index(b"_", tag)
            self._appended = memoryview(content)[marker + 1 : content.rfind(b"</AppendedData>")]
            content = content[:marker] + b"</AppendedData></VTKFile>"
        try:
            self.root = fromstring(content)
        except ParseError as error:
            raise InputError(f"it is cut off, or is not XML (line {error.position[0]})") from None
        self._order: Any = ">" if self.root.get("byte_order") == "BigEndian" else "<"

    def values(self, array: Element, count: int) -> Voxels:
        dtype = np.dtype(array.attrib["type"].lower())
        if array.get("format") == "ascii":
            return parse_numbers(_text(array), dtype, count)
        stored, size = self._stored(array), count * dtype.itemsize
        word = np.dtype(self._order + ("u8" if self.root.get("header_type") == "UInt64" else "u4"))
        if "compressor" in self.root.attrib:
            stored = self._unpacked(stored, word, size)
        elif len(stored) < word.itemsize + size:
            raise InputError(CUT_OFF)
        else:
            _check_size(int(np.frombuffer(stored, word, 1)[0]), size)
            stored = stored[word.itemsize :]
        return np.frombuffer(stored, dtype.newbyteorder(self._order), count)

    def _stored(self, array: Element) -> Any:
        if array.get("format") != "appended":
            return _from_base64(_text(array))
        start = int(array.attrib["offset"])
        if self.root.find("AppendedData[@encoding='raw']") is not None:
            return self._appended[start:]
        offsets = (int(other.attrib["offset"]) for other in self.root.iterfind(".//*[@offset]"))
        end = min((offset for offset in offsets if offset > start), default=None)
        return _from_base64(bytes(self._appended[start:end]))

    def _unpacked(self, stored: Any, word: np.dtype, size: int) -> Voxels:
        """The header has the number of blocks, their size, the last one's, and each one's packed size."""
        decode = getattr(imagecodecs, Fields(self.root.items()).choice("compressor", _CODECS))
        blocks, block_size, last_size = np.frombuffer(stored, word, 3).tolist()
        _check_size((blocks - 1) * block_size + (last_size or block_size), size)
        out = allocate(size, np.uint8)
        position = (3 + blocks) * word.itemsize
        for number, length in enumerate(np.frombuffer(stored, word, blocks, 3 * word.itemsize).tolist()):
            block = out[number * block_size :][:block_size]
            if position + length > len(stored):
                raise InputError(CUT_OFF)
            _check_size(len(decode(stored[position : position + length], out=block)), len(block))
            position += length
        return out


def _check_size(actual: int, expected: int) -> None:
    if actual != expected:
        raise InputError("the size of its data does not match its extent")


def _text(array: Element) -> bytes:
    return "".join([array.text or "", *(child.tail or "" for child in array)]).encode()


def _from_base64(text: bytes) -> bytes:
    """A header and its data may be encoded apart, which leaves padding in the middle."""
    return b"".join(base64.b64decode(piece + b"==") for piece in text.split(b"=", 4))
