"""A grid of values and its place in the world."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError
from plenovol.support.checks import Vector, finite_array

MODALITIES = frozenset({"CT", "MR", "PT", "NM", "US", "XA", "RF", "CR", "DX", "MG", "OT", "OPT", "SEG", "RTDOSE", "SM"})


class SourceGrid(NamedTuple):
    """The grid of the source that a volume was cropped, reduced or respaced from."""

    shape: tuple[int, ...]
    stated: tuple[tuple[float, ...], ...]  # the world_from_voxel of its header
    used: tuple[tuple[float, ...], ...]  # the same, with the user's spacing

    @classmethod
    def of(cls, shape: Sequence[int], stated: NDArray[np.float64], used: NDArray[np.float64]) -> "SourceGrid":
        return cls(tuple(shape), tuple(map(tuple, stated.tolist())), tuple(map(tuple, used.tolist())))


@dataclass(frozen=True)
class Hints:
    """What a file says about its values. Looks follow these before they guess from the voxels.

    Args:
        kind: What the values are.
        name: The name of a channel.
        unit: Of the values, such as "HU" or "Bq/ml".
        color: The top of a channel's black-to-colour ramp.
        shown_range: The values at the two ends of that ramp, or of the file's window.
        frame_of_reference: Volumes of one DICOM frame of reference share this digest of its UID.
        placed: False where the file gave no spacing or position.
        source_grid: Places a mask that was drawn on the whole source, if less than that was read.
        label_names: By number.
        label_colors: By number.
    """

    kind: Literal["labels", "statistic", "fluorescence", "density"] | None = None
    name: str = ""
    unit: str = ""
    color: Vector | None = None
    shown_range: tuple[float, float] | None = None
    frame_of_reference: str | None = field(default=None, repr=False)
    placed: bool = True
    source_grid: SourceGrid | None = field(default=None, repr=False)
    label_names: Mapping[int, str] = field(default_factory=dict, repr=False, hash=False)
    label_colors: Mapping[int, Vector] = field(default_factory=dict, repr=False, hash=False)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Volume:
    """Values `data[i, j, k]` in physical units (HU for CT), kept in the type they came in.

    `world_from_voxel` takes (i, j, k, 1), a voxel's centre, to RAS millimetres; by default voxels are 1 mm.
    `modality` is a DICOM code such as "CT", "MR" or "PT". `inverted` says that low values are the bright,
    dense ones (DICOM's MONOCHROME1). `anatomical` is false where the axes are not a patient's, as in a
    micrograph. NaN and infinite voxels are empty. The array is not copied.
    `colors`, uint8 `[i, j, k, rgb]`, are the voxels' own: `data` then sets only their opacity.
    `dataclasses.replace(volume, data=...)` makes a changed copy that keeps everything else.
    """

    data: NDArray[Any]
    world_from_voxel: NDArray[np.float64]
    modality: str | None
    inverted: bool
    anatomical: bool
    colors: NDArray[np.uint8] | None
    hints: Hints

    def __init__(
        self,
        data: ArrayLike,
        world_from_voxel: ArrayLike | None = None,
        *,
        modality: str | None = None,
        inverted: bool = False,
        anatomical: bool = True,
        colors: ArrayLike | None = None,
        hints: Hints | None = None,
    ) -> None:
        if world_from_voxel is None and any(hasattr(data, name) for name in ("GetSpacing", "affine", "coords")):
            raise InputError("this image would lose its geometry: use load_volume(image), or give world_from_voxel")
        vars(self).update(
            data=_checked_data(data),
            world_from_voxel=_checked_affine(np.eye(4) if world_from_voxel is None else world_from_voxel),
            modality=modality,
            inverted=inverted,
            anatomical=anatomical,
            colors=None if colors is None else np.asarray(colors),
            hints=hints or Hints(placed=world_from_voxel is not None),
        )
        if self.colors is not None and (self.colors.dtype, self.colors.shape) != (np.uint8, (*self.data.shape, 3)):
            raise InputError(f"a volume's colors must be uint8, of shape {(*self.data.shape, 3)}")

    def __repr__(self) -> str:
        return f"Volume({' x '.join(map(str, self.data.shape))} {self.data.dtype}, {self.in_words(self.spacing)})"

    def in_words(self, lengths: ArrayLike, *, digits: int = 4, separator: str = " x ") -> str:
        """`lengths`, given in mm, in the unit that suits this volume: "0.5 x 0.5 x 2 µm" for a micrograph."""
        return lengths_in_words(lengths, self.spacing, self.anatomical, digits=digits, separator=separator)

    @cached_property
    def voxel_from_world(self) -> NDArray[np.float64]:
        return np.linalg.inv(self.world_from_voxel).astype(float)

    @property
    def spacing(self) -> NDArray[np.float64]:
        """Millimetres between neighbouring voxels along i, j and k."""
        return np.linalg.norm(self.world_from_voxel[:3, :3], axis=0)

    @property
    def corners(self) -> NDArray[np.float64]:
        """World positions [8, 3] of the outer voxel centres, where the volume ends."""
        return self.to_world(list(product(*((0, length - 1) for length in self.data.shape))))

    @property
    def value_range(self) -> tuple[float, float]:
        """The lowest and highest finite values."""
        low, high = float(self.data.min()), float(self.data.max())
        if np.isfinite([low, high]).all():
            return low, high
        finite = np.isfinite(self.data)
        if not finite.any():
            raise InputError("the volume is empty: every voxel is NaN or infinite")
        return (
            float(self.data.min(where=finite, initial=np.inf)),
            float(self.data.max(where=finite, initial=-np.inf)),
        )

    def to_world(self, voxels: ArrayLike) -> NDArray[np.float64]:
        """RAS millimetres [..., 3] of voxel coordinates [..., 3]."""
        return np.asarray(voxels) @ self.world_from_voxel[:3, :3].T + self.world_from_voxel[:3, 3]


def length_unit(spacing: ArrayLike, anatomical: bool) -> tuple[str, float]:
    """The name of the unit that suits voxels of this `spacing`, and its size in mm."""
    finest = np.inf if anatomical else np.min(spacing)
    return ("mm", 1) if finest >= 0.1 else ("µm", 1e-3) if finest >= 1e-5 else ("nm", 1e-6)


def lengths_in_words(
    lengths: ArrayLike, spacing: ArrayLike, anatomical: bool = True, *, digits: int = 4, separator: str = " x "
) -> str:
    """`lengths` in mm or, if the voxels' `spacing` is fine and the volume is not anatomical, in µm or nm."""
    unit, size = length_unit(spacing, anatomical)
    numbers = (float(f"{length:.{digits}g}") + 0 for length in np.divide(lengths, size))
    return f"{separator.join(f'{number:g}' for number in numbers)} {unit}"


def _checked_data(data: ArrayLike) -> NDArray[Any]:
    if isinstance(data, str | os.PathLike):
        raise InputError("a Volume is made from an array: read a file with load_volume(path)")
    array = np.asarray(data)
    if array.dtype.kind not in "buif":
        raise InputError(f"a volume holds real numbers, not {array.dtype}")
    if array.size == 0:
        raise InputError(f"the volume is empty: its shape is {array.shape}")
    if array.ndim > 3:
        raise InputError(f"a volume has three axes, not shape {array.shape}: pick one frame or channel")
    if array.ndim < 3 or min(array.shape) < 2:
        raise InputError(f"this is a 2D image, not a volume: its shape is {array.shape}")
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _checked_affine(matrix: ArrayLike) -> NDArray[np.float64]:
    affine = finite_array("world_from_voxel", matrix, (4, 4), "a 4x4 matrix")
    if not np.allclose(affine[3], (0, 0, 0, 1)):
        raise InputError("the last row of world_from_voxel must be 0, 0, 0, 1")
    if np.linalg.cond(affine[:3, :3]) > 1e6:
        raise InputError("the voxels have no volume: a spacing is zero, or two axes are parallel")
    return affine
