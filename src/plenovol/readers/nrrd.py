"""NRRD. pynrrd interprets the header; its reader of voxels knows no lists of files and has no size limit."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import MODALITIES, Hints
from plenovol.errors import InputError
from plenovol.readers.flat import Encoding, Part, flat_reader
from plenovol.readers.geometry import affine, known_spacing, millimetres
from plenovol.readers.image import UPPER_TRIANGLE, Components, Image, Layout
from plenovol.readers.own_header import OWN_KEY, with_own_header
from plenovol.readers.slicer_segments import with_segments
from plenovol.readers.text_header import MOST_HEADER_BYTES, data_files, header_lines

_ENCODINGS: dict[str, Encoding] = {
    **{"raw": "raw", "gzip": "gzip", "gz": "gzip", "bzip2": "bzip2", "bz2": "bzip2"},
    **{"ascii": "text", "text": "text", "txt": "text"},
}
_TYPES = {
    name: code
    for code, names in {
        "i1": "signed char, int8, int8_t",
        "u1": "uchar, unsigned char, uint8, uint8_t",
        "i2": "short, short int, signed short, signed short int, int16, int16_t",
        "u2": "ushort, unsigned short, unsigned short int, uint16, uint16_t",
        "i4": "int, signed int, int32, int32_t",
        "u4": "uint, unsigned int, uint32, uint32_t",
        "i8": "longlong, long long, long long int, signed long long, signed long long int, int64, int64_t",
        "u8": "ulonglong, unsigned long long, unsigned long long int, uint64, uint64_t",
        "f4": "float",
        "f8": "double",
    }.items()
    for name in names.split(", ")
}
# Signs that take each space to RAS. Files with no space are LPS, as in ITK and 3D Slicer.
_SIGNS = {
    **dict.fromkeys(("ras", "right-anterior-superior"), (1, 1, 1)),
    **dict.fromkeys(("las", "left-anterior-superior"), (-1, 1, 1)),
    **dict.fromkeys(("lps", "left-posterior-superior", "scanner-xyz", "3d-right-handed", ""), (-1, -1, 1)),
    "3d-left-handed": (-1, -1, -1),
}
_SPATIAL_KINDS = ("domain", "space", "none", "???")
# The kinds of axis whose entries make one quantity, and their weights in its magnitude.
_VECTORS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("complex", "2-vector", "3-vector", "4-vector", "3-gradient", "3-normal"), ()),
    **dict.fromkeys(("covariant-vector", "normal", "2d-matrix", "3d-matrix"), ()),
    "3d-symmetric-matrix": UPPER_TRIANGLE,
    "3d-masked-symmetric-matrix": (0, *UPPER_TRIANGLE),
    "3d-masked-matrix": (0,),
}
_SPELLINGS = {
    "datafile": "data file",
    "lineskip": "line skip",
    "byteskip": "byte skip",
    "axismins": "axis mins",
}


def open_nrrd(path: Path) -> Image:
    with path.open("rb") as file:
        lines = header_lines(file, most_header_bytes(path))
        header = _parse(lines)
        files = data_files(path, header["data file"], lines) if "data file" in header else None
        start = file.tell() if files is None else 0
    axes = _axes(header)
    layout = Layout(axes, tuple(header["sizes"].tolist()))
    if header["encoding"] not in _ENCODINGS:
        raise InputError(f"encoding in its header must be one of {', '.join(_ENCODINGS)}")
    dtype = _data_type(header)
    parts = [
        Part(
            file,
            _ENCODINGS[header["encoding"]],
            _after_lines(file, start, header.get("line skip", 0)),
            header.get("byte skip", 0),
        )
        for file in files or [path]
    ]
    world_from_voxel, unknown = _geometry(header, [axes.index(axis) for axis in "XYZ" if axis in axes])
    kinds = [kind.lower() for kind in header.get("kinds", [])]
    keys = header["keys"]
    modality = keys.get("0008|0060", keys.get("modality", "")).upper().replace("DWMRI", "MR")
    image = Image(
        layout,
        flat_reader(parts, layout.shape, dtype),
        dtype,
        world_from_voxel,
        unknown,
        anatomical=header.get("space", "").startswith(("ras", "las", "lps", "right-", "left-")),
        modality=modality if modality in MODALITIES else None,
        components=_components(kinds[axes.index("C")], layout, dtype) if kinds and "C" in axes else None,
        hints=[Hints(unit=header.get("sample units", "").strip('"'))],
        files=files or [],
    )
    return with_segments(with_own_header(image, keys.get(OWN_KEY)), keys, has_time="time" in kinds)


def most_header_bytes(path: Path) -> int:
    """A segmentation's header describes each of its labels."""
    return MOST_HEADER_BYTES * (16 if ".seg." in path.name.lower() else 1)


def type_name(dtype: np.dtype) -> str:
    return {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)


def _components(kind: str, layout: Layout, dtype: np.dtype) -> Components:
    count = layout.shape[layout.axes.index("C")]
    if kind in ("rgb-color", "rgba-color", "3-color", "4-color") and count >= 3:
        return Components("colour", min(count, 4))
    if kind in _VECTORS:
        return Components("vector", count, _VECTORS[kind])
    return Components.of_tuples(layout.length("C"), dtype, UPPER_TRIANGLE)


def _data_type(header: dict[str, Any]) -> np.dtype:
    if (code := _TYPES.get(" ".join(header["type"].split()))) is None:
        raise InputError("type in its header must be a NRRD type, such as uint8, short or float")
    if code[1] == "1" or _ENCODINGS[header["encoding"]] == "text":
        return np.dtype(code)
    if header.get("endian") not in ("little", "big"):
        raise InputError("its header needs `endian: little` or `endian: big`")
    return np.dtype(("<" if header["endian"] == "little" else ">") + code)


def _parse(lines: Iterator[str]) -> dict[str, Any]:
    """One line at a time, so that an error can say where it is without quoting what may be private."""
    magic = next(lines, "")
    if magic not in [f"NRRD000{version}" for version in range(1, 6)]:
        raise InputError("its first line must be NRRD0001 to NRRD0005")
    header: dict[str, Any] = {"keys": {}}
    for number, line in enumerate(lines, 2):
        if not line:
            break
        name, colon, value = line.partition(":")
        if line.startswith("#"):
            continue
        if value.startswith("="):
            header["keys"][name.strip()] = re.sub(r"\\([n\\])", _unescaped, value[1:].strip())
            continue
        name = _SPELLINGS.get(name.strip().lower(), name.strip().lower())
        if name in ("space directions", "space origin"):  # pynrrd takes any space to end a vector
            value = "".join(value.split()).replace(")", ") ").replace("none", "none ")
        try:
            parsed = nrrd.read_header([magic, name + colon + value])[name]
        except (ValueError, IndexError, nrrd.NRRDError):
            raise InputError(f"line {number} of its header is not a valid `field: value`") from None
        if name in header:
            raise InputError(f"line {number} of its header repeats a field")
        header[name] = parsed.lower() if name in ("type", "encoding", "endian", "space") else parsed
        if name == "data file" and parsed.split()[:1] == ["LIST"]:
            break
    for name in ("dimension", "sizes", "type", "encoding"):
        if name not in header:
            raise InputError(f"its header has no {name} (a blank line ends the header)")
    for name in ("sizes", "kinds", "spacings", "space directions", "units", "axis mins"):
        if name in header and len(header[name]) != header["dimension"]:
            raise InputError(f"{name} in its header must have {header['dimension']} entries, one per axis")
    return header


def _unescaped(escape: re.Match[str]) -> str:
    return escape[1].replace("n", "\n")


def _axes(header: dict[str, Any]) -> str:
    """Three axes of space. Lists and times are frames; vectors and colours are channels."""
    sizes = header["sizes"]
    kinds = [kind.lower() for kind in header.get("kinds", ["none"] * len(sizes))]
    spatial = [axis for axis, kind in enumerate(kinds) if kind in _SPATIAL_KINDS]
    for name in ("space directions", "spacings"):
        if name in header:
            measured = [axis for axis in spatial if np.isfinite(header[name][axis]).all()]
            spatial = measured if len(measured) >= 3 or name == "space directions" else spatial
    if len(spatial) > 3 and sizes[spatial[0]] <= 4 and "kinds" not in header:
        spatial = spatial[1:]  # by custom, a short first axis holds colours or components
    names = dict(zip(spatial, "XYZ", strict=False))
    return "".join(
        names.get(axis) or ("T" if kind in ("list", "time") or (axis and kind in _SPATIAL_KINDS) else "C")
        for axis, kind in enumerate(kinds)
    )


def _geometry(header: dict[str, Any], spatial: list[int]) -> tuple[NDArray[np.float64], str]:
    space = header.get("space", "").removesuffix("-time")
    space = space[:3] if space in ("rast", "last", "lpst") else space
    if space not in _SIGNS:
        raise InputError("space in its header must be a NRRD space, such as left-posterior-superior")
    if len(spatial) < 3:  # a 2D image, unless the user names another of its axes as space
        return affine(_SIGNS[space]), "ijk"
    scale = np.array([millimetres(unit) for unit in header.get("space units", [""] * 3)[:3]])
    origin = np.nan_to_num(header.get("space origin", np.zeros(3))[:3]) * scale
    if "space directions" in header:
        steps, unknown = (header["space directions"][spatial, :3] * scale).T, ""
    else:
        if "units" in header:
            scale = np.array([millimetres(header["units"][axis]) for axis in spatial])
        lengths = header["spacings"][spatial] * scale if "spacings" in header else [None] * 3
        spacing, unknown = known_spacing(lengths)
        steps = np.diag(spacing)
        if "axis mins" in header:
            origin = np.nan_to_num(header["axis mins"][spatial]) * scale
    return affine(_SIGNS[space]) @ affine(steps, origin), unknown


def _after_lines(path: Path, start: int, count: int) -> int:
    with Part(path, start=start).open() as file:
        for _ in islice(file, count):
            pass
        return file.tell()
