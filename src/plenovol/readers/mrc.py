"""MRC and CCP4 maps (Cheng et al. 2015). mrcfile interprets the header, but leaves the geometry to us."""

from pathlib import Path
from typing import Any

import numpy as np
from mrcfile.dtypes import HEADER_DTYPE
from mrcfile.utils import dtype_from_mode, spacegroup_is_volume_stack
from numpy.typing import NDArray

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import affine, known_spacing, millimetres
from plenovol.readers.image import Image, Layout

_IMOD_STAMP = 1146047817
_IMOD_STAMP_AT = 152


def open_mrc(path: Path) -> Image:
    if len(block := Part.by_suffix(path).head(HEADER_DTYPE.itemsize)) < HEADER_DTYPE.itemsize:
        raise InputError(CUT_OFF)
    for order in "<>":  # the axis order shows the byte order even where the machine stamp is unset
        header = np.frombuffer(block, HEADER_DTYPE.newbyteorder(order))[0]
        axes = [int(header[name]) - 1 for name in ("mapc", "mapr", "maps")]
        if sorted(axes) == [0, 1, 2]:
            break
    else:
        philips = "; for Philips PAR/REC, convert it with dcm2niix, with its .PAR file beside it"
        hint = philips if path.suffix.lower() == ".rec" else ""
        raise InputError(f"it is not an MRC map: its header gives no order of axes{hint}")
    try:
        dtype = dtype_from_mode(header["mode"]).newbyteorder(order)
    except ValueError:
        raise InputError(f"MRC mode {header['mode']} cannot be read") from None
    stamp, flags = np.frombuffer(block, order + "i4", 2, _IMOD_STAMP_AT)
    if dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1:
        dtype = np.dtype(np.uint8)  # IMOD's bytes are unsigned unless it says otherwise

    depth = header["mz"] if spacegroup_is_volume_stack(header["ispg"]) else header["nz"]
    layout = Layout.of("XYZT", (header["nx"], header["ny"], depth, header["nz"] // max(depth, 1)))
    part = Part.by_suffix(path, HEADER_DTYPE.itemsize + max(int(header["nsymbt"]), 0))
    is_tomogram = stamp == _IMOD_STAMP or ".rec" in path.name.lower() or header["ispg"] == 0
    hints = [Hints(None if is_tomogram else "density")]
    return Image(layout, flat_reader([part], layout.shape, dtype), dtype, *_geometry(header, axes), hints=hints)


def _geometry(header: Any, axes: list[int]) -> tuple[NDArray[np.float64], str]:
    """Columns, rows and sections run along the cell's edges `axes`."""
    angstrom = millimetres("angstrom")
    cell = np.array(header["cella"].tolist()) * angstrom
    samples = [int(header[name]) for name in ("mx", "my", "mz")]
    spacing, unknown = known_spacing([cell[axis] / samples[axis] if samples[axis] > 0 else 0 for axis in axes])

    # The crystallographers' convention: edge a lies along x, and edge b in the xy plane.
    alpha, beta, gamma = np.cos(np.radians([angle or 90 for angle in header["cellb"].tolist()])).round(12)
    cosines = [[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]]
    steps = np.linalg.cholesky(cosines).T[:, axes] * spacing

    origin = np.array(header["origin"].tolist()) * angstrom
    if not origin.any():
        origin = steps @ [header[name] for name in ("nxstart", "nystart", "nzstart")]
    return affine(steps, origin), unknown
