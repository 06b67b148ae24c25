"""MetaImage (.mha, .mhd). ITK's reader prints its errors, and can lose compressed voxels silently."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.readers.flat import Encoding, Part, flat_reader
from plenovol.readers.geometry import RAS_FROM_LPS, affine, known_spacing, millimetres
from plenovol.readers.image import Image, Layout
from plenovol.readers.text_header import Fields, data_files, header_lines

_TYPES = {
    **{"MET_CHAR": "i1", "MET_UCHAR": "u1", "MET_SHORT": "i2", "MET_USHORT": "u2"},
    **{"MET_INT": "i4", "MET_UINT": "u4", "MET_LONG": "i4", "MET_ULONG": "u4"},
    **{"MET_LONG_LONG": "i8", "MET_ULONG_LONG": "u8", "MET_FLOAT": "f4", "MET_DOUBLE": "f8"},
}
_FLAGS = {"True": True, "False": False, "1": True, "0": False}
_MODALITIES = {"MET_MOD_CT": "CT", "MET_MOD_MR": "MR", "MET_MOD_NM": "NM", "MET_MOD_US": "US"}


def open_metaimage(path: Path) -> Image:
    with path.open("rb") as file:
        lines = header_lines(file)
        pairs = list(_pairs(lines, last="elementdatafile"))
        name = Fields(pairs).text("ElementDataFile")
        attached = name.upper() == "LOCAL"
        start = file.tell() if attached else 0
        files = [path] if attached else data_files(path, name, lines)
        fields = Fields(pairs if attached else [*pairs, *_pairs(lines)])

    count = fields.integer("NDims")
    sizes = fields.numbers("DimSize", count, kind=int)
    layout = Layout.of("XYZTC", sizes, fields.integer("ElementNumberOfChannels", 1))
    big = fields.choice(fields.first_of("BinaryDataByteOrderMSB", "ElementByteOrderMSB"), _FLAGS, "False")
    dtype = (">" if big else "<") + fields.choice("ElementType", _TYPES)
    encoding: Encoding = "raw" if fields.choice("BinaryData", _FLAGS, "True") else "text"
    if fields.choice("CompressedData", _FLAGS, "False"):
        encoding = "zlib"
    skip = fields.integer("HeaderSize", 0)
    parts = [Part(file, encoding, skip if skip > 0 else start, min(skip, 0)) for file in files]
    (slope,) = fields.numbers("ElementToIntensityFunctionSlope", 1, "1")
    (intercept,) = fields.numbers("ElementToIntensityFunctionOffset", 1, "0")
    return Image(
        layout,
        flat_reader(parts, layout.shape, dtype),
        dtype,
        *_geometry(fields, count),
        scaling=(slope or 1, intercept),
        anatomical=True,
        modality=_MODALITIES.get(fields.text("Modality", "").upper()),
        files=files,
    )


def _pairs(lines: Iterator[str], last: str | None = None) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines, 1):
        name, equals, value = line.partition("=")
        if equals:
            yield name, value
        elif last and line and not line.startswith(("#", "//")):
            raise InputError(f"line {number} of its header is not `name = value`")
        if name.strip().lower() == last:
            return


def _geometry(fields: Fields, count: int) -> tuple[NDArray[np.float64], str]:
    spacing, unknown = known_spacing([None] * 3)
    if count < 3:  # a 2D image, unless the user names its channels as space
        return RAS_FROM_LPS, unknown
    if (name := fields.first_of("ElementSpacing", "ElementSize")) in fields:
        spacing, unknown = known_spacing(fields.numbers(name, count)[:3])
    directions = np.eye(3)
    if (name := fields.first_of("TransformMatrix", "Orientation", "Rotation")) in fields:
        directions = np.reshape(fields.numbers(name, count * count), (count, count))[:3, :3].T
    origin = fields.numbers(fields.first_of("Offset", "Position", "Origin"), count, "0 " * count)[:3]
    matrix = affine(directions * spacing, origin)
    matrix[:3] *= millimetres(fields.text("DistanceUnits", "").strip("?"))
    return RAS_FROM_LPS @ matrix, unknown
