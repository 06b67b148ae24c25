"""Inviwo's two headers for a raw file: .dat (text, shared with Voreen) and .ivf (XML)."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.readers.flat import Part, flat_reader
from plenovol.readers.geometry import affine, known_spacing, millimetres
from plenovol.readers.image import Image, Layout
from plenovol.readers.text_header import MOST_HEADER_BYTES, Fields, beside, header_lines

_TYPES = {
    **{f"{kind}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"float16": "f2", "float32": "f4", "float64": "f8", "float": "f4", "double": "f8"},
    **{
        "char": "i1",
        "uchar": "u1",
        "short": "i2",
        "ushort": "u2",
        "ushort_12": "u2",
        "int": "i4",
        "uint": "u4",
    },
}
_BYTE_ORDERS = {"LittleEndian": "<", "BigEndian": ">", "0": "<", "1": ">"}
_VOREEN_CHANNELS = {"LA": 2, "RGB": 3, "RGBA": 4}


def open_dat(path: Path) -> Image:
    if b"\0" in Part(path).head(1024):
        raise InputError("it is not a UTF-8 text header; for raw data give --shape and --dtype")
    with path.open("rb") as file:
        lines = [re.sub(r"(^|\s)#.*", "", line) for line in header_lines(file)]
    fields = Fields((name, value) for name, _, value in (line.partition(":") for line in lines) if value)
    if "DatFile" in fields:
        raise InputError("it only lists other .dat files: open one of those")

    def rows(name: str, count: int) -> NDArray[np.float64] | None:
        names = [f"{name}{row + 1}" for row in range(count)]
        given = any(name in fields for name in names)
        return np.array([fields.numbers(name, count) for name in names]) if given else None

    world = rows("WorldVector", 4)
    files = [beside(path, fields.text(fields.first_of("RawFile", "ObjectFileName")))]
    return _image(fields, files, fields.integer("Sequences", 1), rows("BasisVector", 3), world)


def open_ivf(path: Path) -> Image:
    root = ElementTree.fromstring(Part(path).head(MOST_HEADER_BYTES))

    def text(element: ElementTree.Element) -> str:
        return element.get("content") or " ".join(element.get(axis, "") for axis in "xyzw")

    def matrix(name: str) -> NDArray[np.float64] | None:
        columns = [text(column).split() for column in root.iterfind(f"{name}/*")]
        return np.array(columns, float).T if columns else None

    pairs = [(element.tag, text(element)) for element in root]
    if (little := root.find("MetaDataMap/*[@key='LittleEndian']/MetaData")) is not None:
        pairs.append(("OldByteOrder", "BigEndian" if text(little) in ("0", "false") else "LittleEndian"))
    if (model := matrix("BasisAndOffset")) is not None:
        pairs.append(("Offset", " ".join(map(str, model[:3, 3]))))
    files = [beside(path, text(element)) for element in root.iter("RawFile")]
    if not files:
        raise InputError("its header has no RawFile")
    basis = None if model is None else model[:3, :3]
    return _image(Fields(pairs), files, len(files), basis, matrix("WorldTransform"))


def _image(
    fields: Fields,
    files: list[Path],
    frames: int,
    basis: NDArray[np.float64] | None,
    world: NDArray[np.float64] | None,
) -> Image:
    """The columns of `basis` are the edges of the whole box, which ends half a voxel beyond the centres."""
    sizes = fields.numbers(fields.first_of("Resolution", "Dimensions", "Dimension"), 3, kind=int)
    match = re.fullmatch(r"(?:vec([234]))?(\w+)", fields.text("Format").lower())
    if match is None or match[2] not in _TYPES:
        raise InputError("Format in its header must be a type such as UINT8, INT16, FLOAT32 or Vec3FLOAT32")
    channels = int(match[1] or _VOREEN_CHANNELS.get(fields.text("ObjectModel", "").upper(), 1))
    layout = Layout.of("XYZT", [*sizes, frames], channels)
    order = fields.choice(fields.first_of("ByteOrder", "OldByteOrder"), _BYTE_ORDERS, "LittleEndian")
    parts = [Part.by_suffix(file, fields.integer("ByteOffset", 0)) for file in files]
    dtype = np.dtype(_TYPES[match[2]]).newbyteorder(order)  # type: ignore[arg-type]

    slope, intercept = 1.0, 0.0
    if "DataRange" in fields and "ValueRange" in fields:
        (low, high), (lowest, highest) = fields.numbers("DataRange", 2), fields.numbers("ValueRange", 2)
        if low != high and lowest != highest and (low, high) != (lowest, highest):
            slope = (highest - lowest) / (high - low)
            intercept = lowest - low * slope

    unknown = ""
    if basis is None:
        spacing, unknown = known_spacing(fields.numbers(fields.first_of("Spacing", "SliceThickness"), 3, "0 0 0"))
        basis = np.diag(spacing) * sizes
    corner = fields.numbers("Offset", 3) if "Offset" in fields else -basis.sum(axis=1) / 2
    matrix = affine(basis / sizes, corner + (basis / sizes).sum(axis=1) / 2)
    units = [*fields.text("AxisUnits", "").split(), "", "", ""]
    matrix[:3] *= [[millimetres(fields.text(f"Axis{axis + 1}Unit", units[axis]))] for axis in range(3)]
    return Image(
        layout,
        flat_reader(parts, layout.shape, dtype),
        dtype,
        matrix if world is None else world @ matrix,
        unknown,
        scaling=(slope, intercept),
        files=files,
    )
