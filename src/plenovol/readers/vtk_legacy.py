"""VTK's legacy STRUCTURED_POINTS. ITK's reader takes a cut-off file for a whole one."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.image import Fetch, Image
from plenovol.readers.text_header import Fields, header_lines
from plenovol.readers.vtk_grid import Attribute, grid_image

_TYPES = {
    **{"char": "i1", "signed_char": "i1", "unsigned_char": "u1", "short": "i2", "unsigned_short": "u2"},
    **{"int": "i4", "unsigned_int": "u4", "vtkidtype": "i4", "long": "i8", "unsigned_long": "u8"},
    **{"vtktypeint64": "i8", "vtktypeuint64": "u8", "float": "f4", "double": "f8"},
}
_GRID = ("DIMENSIONS", "EXTENT", "SPACING", "ASPECT_RATIO", "ORIGIN", "DIRECTION")
_COMPONENTS = {"VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6}
_NOT_VOXELS = ("TEXTURE_COORDINATES", "GLOBAL_IDS", "PEDIGREE_IDS", "EDGE_FLAGS")
_TEXT_TYPES = ("string", "utf8_string", "variant")
_MESHES = ("POLYDATA", "UNSTRUCTURED_GRID")


def open_vtk(path: Path) -> Image:
    with path.open("rb") as file:
        lines = header_lines(file)
        if not next(lines).lower().startswith("# vtk datafile"):
            raise InputError("it is not a VTK file")
        next(lines)  # the title
        storage, dataset = _next_words(file)[0].upper(), _next_words(file)[-1].upper()
        if dataset in _MESHES:
            raise InputError(f"it is a mesh ({dataset}), not a volume")
        if dataset != "STRUCTURED_POINTS" or storage not in ("ASCII", "BINARY"):
            raise InputError("only STRUCTURED_POINTS can be read: use ParaView's Resample To Image")
        body = _Body(path, file, storage == "BINARY")
        try:
            attributes = [attribute for attribute in body.attributes() if attribute]
        except (IndexError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"the line that ends at byte {file.tell()} lacks a word or a number") from None
    fields = Fields(body.grid)
    if "EXTENT" in fields:
        extent = fields.numbers("EXTENT", 6, kind=int)
    else:
        extent = [end for size in fields.numbers("DIMENSIONS", 3, kind=int) for end in (0, size - 1)]
    return grid_image(fields, extent, attributes)


def _next_words(file: IO[bytes]) -> list[str]:
    """The next line that is not blank or part of a METADATA block; nothing at the end of the file."""
    lines = header_lines(file)
    for line in filter(None, lines):
        if line.upper() != "METADATA":
            return line.split()
        while next(lines, ""):
            pass
    return []


class _Body:
    """Walks over the sections, noting where each array starts."""

    def __init__(self, path: Path, file: IO[bytes], binary: bool) -> None:
        self._path, self._file, self._binary = path, file, binary
        self._section, self._tuples = "", 0
        self.grid: list[tuple[str, str]] = []

    def attributes(self) -> Iterator[Attribute | None]:
        colour = "unsigned_char" if self._binary else "float"
        while words := _next_words(self._file):
            keyword, name = words[0].upper(), "".join(words[1:2])
            if keyword in _GRID:
                self.grid.append((keyword, " ".join(words[1:])))
            elif keyword in ("POINT_DATA", "CELL_DATA"):
                self._section, self._tuples = keyword, int(name)
            elif keyword == "SCALARS":
                start = self._file.tell()
                if not self._file.readline(256).upper().startswith(b"LOOKUP_TABLE"):
                    self._file.seek(start)
                yield self._array(name, words[2], int(words[3]) if words[3:] else 1, self._tuples)
            elif keyword == "COLOR_SCALARS":
                yield self._array(name, colour, int(words[2]), self._tuples, fractions=not self._binary)
            elif keyword in _COMPONENTS:
                yield self._array(name, words[2], _COMPONENTS[keyword], self._tuples)
            elif keyword in _NOT_VOXELS:
                self._array(name, words[-1], int(words[2]) if words[3:] else 1, self._tuples)
            elif keyword == "LOOKUP_TABLE":
                self._array(name, colour, 4, int(words[2]))
            elif keyword == "FIELD":
                yield from self._field(int(words[2]))
            else:
                return

    def _field(self, count: int) -> Iterator[Attribute | None]:
        for _ in range(count):
            if (words := _next_words(self._file)) == ["NULL_ARRAY"]:
                continue
            if not words:
                raise InputError(CUT_OFF)
            name, components, tuples, kind = words
            attribute = self._array(name, kind, int(components), int(tuples))
            if self._section and int(tuples) == self._tuples:
                yield attribute

    def _array(self, name: str, kind: str, components: int, tuples: int, fractions: bool = False) -> Attribute | None:
        """Steps over an array. One of strings or bits is no attribute."""
        kind, count = kind.lower(), components * tuples
        if kind not in (*_TYPES, *_TEXT_TYPES, "bit") or min(components, tuples) < 0:
            raise InputError("it has an array of an unknown type or size")
        if kind in _TEXT_TYPES:
            self._skip_strings(count, with_lengths=self._binary and kind != "variant")
            return None
        if kind == "bit":
            self._skip(-(-count // 8) if self._binary else count, 1)
            return None
        dtype = np.dtype(">" + _TYPES[kind])
        part = Part(self._path, "raw" if self._binary else "text", self._file.tell())
        self._skip(count, dtype.itemsize)

        def reader(shape: tuple[int, ...]) -> Fetch:
            fetch = flat_reader([part], shape, dtype)
            return (lambda index: np.rint(fetch(index) * 255).astype(np.uint8)) if fractions else fetch

        in_cells = self._section == "CELL_DATA"
        return Attribute(name, components, in_cells, np.dtype("u1") if fractions else dtype, reader, count)

    def _skip_strings(self, count: int, with_lengths: bool) -> None:
        """Each is a line, or follows its length, whose top two bits say whether that has 8, 4, 2 or 1 bytes."""
        for _ in range(count):
            if not (start := self._file.read(1) if with_lengths else self._file.readline()):
                raise InputError(CUT_OFF)
            if with_lengths:
                rest = self._file.read((8 >> (start[0] >> 6)) - 1)
                self._skip(int.from_bytes(bytes([start[0] & 0x3F]) + rest, "big"), 1)

    def _skip(self, count: int, itemsize: int) -> None:
        if self._binary:
            if self._file.tell() + count * itemsize > self._path.stat().st_size:
                raise InputError(CUT_OFF)
            self._file.seek(count * itemsize, io.SEEK_CUR)
            return
        while count > 0:
            if not (line := self._file.readline()):
                raise InputError(CUT_OFF)
            count -= len(line.split())
