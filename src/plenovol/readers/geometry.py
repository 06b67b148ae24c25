"""From the axes and units of a header to RAS millimetres."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError

RAS_FROM_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])

_MILLIMETRES = {
    name: length
    for names, length in {
        "km kilometer": 1e6,
        "m meter": 1e3,
        "dm decimeter": 100.0,
        "in inch inche": 25.4,
        "cm centimeter": 10.0,
        "mm millimeter": 1.0,
        "um \N{GREEK SMALL LETTER MU}m \\u00b5m micron micrometer": 1e-3,
        "nm nanometer": 1e-6,
        "å a \\u00c5 angstrom ångström": 1e-7,
        "pm picometer": 1e-9,
    }.items()
    for name in names.split()
}
_MOST_DRIFT = 0.05  # voxels: headers round their geometry
_NO_UNIT = ("", "pixel", "px", "voxel", "unknown", "none", "???")


def millimetres(unit: str) -> float:
    """The length of a header's unit. No unit means millimetres."""
    name = unit.strip().casefold().removesuffix("s").replace("metre", "meter")
    if name not in _MILLIMETRES and name not in _NO_UNIT:
        logging.getLogger(__name__).warning("the header's unit of length is not known: assumed millimetres")
    return _MILLIMETRES.get(name, 1.0)


def affine(steps: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> NDArray[np.float64]:
    """A 4x4 matrix from three spacings, or from a 3x3 matrix whose columns are the steps along i, j and k."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.diag(steps) if np.ndim(steps) == 1 else steps
    matrix[:3, 3] = origin
    return matrix


def known_spacing(lengths: Sequence[float | None]) -> tuple[list[float], str]:
    """Spacings with their gaps filled by the first that is known, or by 1 mm, and the axes so filled."""
    known = {axis: size for axis, size in zip("ijk", lengths, strict=True) if size and np.isfinite(size)}
    assumed = abs(next(iter(known.values()), 1.0))
    return [known.get(axis, assumed) for axis in "ijk"], "".join(axis for axis in "ijk" if axis not in known)


def with_spacing(world_from_voxel: NDArray[np.float64], spacing: ArrayLike) -> NDArray[np.float64]:
    """The same origin and directions, with voxels of another size."""
    lengths = np.linalg.norm(world_from_voxel[:3, :3], axis=0)
    if not lengths.all():
        raise InputError("the header gives an axis no direction")
    return affine(world_from_voxel[:3, :3] / lengths * spacing, world_from_voxel[:3, 3])


def offset_in(grid: NDArray[np.float64], crop: NDArray[np.float64], shape: Sequence[int]) -> NDArray[np.int64] | None:
    """The voxel of `grid` at which `crop`, of this shape, begins; None unless their voxels coincide throughout."""
    grid_from_crop = np.linalg.solve(grid, crop)
    offset = grid_from_crop[:3, 3].round()
    drift = np.abs(grid_from_crop - affine([1, 1, 1], offset)) @ [*shape, 1]
    return offset.astype(np.int64) if drift.max() < _MOST_DRIFT else None


def stack_affine(spacing: ArrayLike, orientation: int = 1) -> NDArray[np.float64]:
    """Pictures face the default camera as an image viewer shows them, the first in front.

    Right, down and away is right-handed, so nothing is mirrored. `orientation` is TIFF's tag.
    """
    right, down, away = np.array([(-1.0, 0, 0), (0, 0, -1), (0, -1, 0)])
    turned = {2: (-right, down), 3: (-right, -down), 4: (right, -down), 5: (down, right)}
    turned |= {6: (down, -right), 7: (-down, -right), 8: (-down, right)}
    return affine(np.column_stack([*turned.get(orientation, (right, down)), away]) * spacing)
