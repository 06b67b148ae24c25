"""VTK's legacy STRUCTURED_POINTS. ITK's reader takes a cut-off file for a whole one."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.image import Image, Layout, Voxels
from plenovol.readers.text_header import Fields, header_lines
from plenovol.readers.vtk_grid import Attribute, grid_image

_TYPES = {
    **{"char": "i1", "signed_char": "i1", "unsigned_char": "u1", "short": "i2", "unsigned_short": "u2"},
    **{"int": "i4", "unsigned_int": "u4", "vtkidtype": "i4", "long": "i8", "unsigned_long": "u8"},
    **{"vtktypeint64": "i8", "vtktypeuint64": "u8", "float": "f4", "double": "f8"},
}
_GRID = ("DIMENSIONS", "EXTENT", "SPACING", "ASPECT_RATIO", "ORIGIN", "DIRECTION")
_COMPONENTS = {"VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6}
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
        attributes = list(body.attributes())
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

    def attributes(self) -> Iterator[Attribute]:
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
            elif keyword == "LOOKUP_TABLE":
                self._array(name, colour, 4, int(words[2]))
            elif keyword == "FIELD":
                for _ in range(int(words[2])):
                    name, components, tuples, kind = _next_words(self._file)
                    attribute = self._array(name, kind, int(components), int(tuples))
                    if self._section:
                        yield attribute
            else:
                return

    def _array(self, name: str, kind: str, components: int, tuples: int, fractions: bool = False) -> Attribute:
        if kind.lower() not in _TYPES or min(components, tuples) < 0:
            raise InputError("it has an array that does not hold numbers")
        dtype = np.dtype(">" + _TYPES[kind.lower()])
        part = Part(self._path, "raw" if self._binary else "text", self._file.tell())
        self._skip(components * tuples, dtype.itemsize)

        def read(layout: Layout, component: int) -> Voxels:
            if math.prod(layout.shape) != components * tuples:
                raise InputError("the number of its values does not match its DIMENSIONS")
            voxels = flat_reader([part], layout, dtype)(0, component)
            return np.rint(voxels * 255).astype(np.uint8) if fractions else voxels

        return Attribute(name, components, self._section == "CELL_DATA", read)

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
