"""Leave out a CT's table and head holder. When unsure, keep everything."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.hounsfield import Calibration, calibrate
from plenovol.looks.morphology import Mask, dilated
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.table_walls import DENSE, LONG, SOLID, WIDE, Walls, find_walls
from plenovol.support.resources import require_memory

_HOUNSFIELD = Calibration(-1000.0, 45.0)
_CELL, _CELLS_ACROSS = 1.6, 250  # finer slices are sampled about this many mm apart, or this many times across
_GAP = 14.0  # mm between the slices that are searched
_EDGE, _BLUR = 1.2, 4.0  # mm round a wall in which its own voxels may be solid, and may be above air


class _Patch(NamedTuple):
    """Voxels of one slice: `bits` are packed along the rows of `window`."""

    window: tuple[int, slice, slice]
    bits: NDArray[np.uint8]


class _Zone(NamedTuple):
    """Masks [row, column] round the walls in one slice."""

    edge: Mask
    blur: Mask
    kept: Mask


@dataclass(frozen=True, eq=False)
class Table:
    """The voxels of a table. `axes` orders the volume's as slice, row and column, and `air` is the value of air."""

    axes: tuple[int, ...]
    patches: tuple[_Patch, ...]
    air: float

    def removed_from(self, volume: Volume) -> Volume:
        """A copy of `volume`, the one that this was found in or another on its grid, with air in place of the table."""
        require_memory(volume.data.nbytes, "leaving out the table (--keep-table does not)")
        data = volume.data.copy("K")
        air = np.array(self.air if data.dtype.kind == "f" else round(self.air)).astype(data.dtype)
        for window, bits in self.patches:
            voxels = data.transpose(self.axes)[window]
            np.copyto(voxels, air, where=np.unpackbits(bits, axis=1, count=voxels.shape[1]).view(bool))
        return replace(volume, data=data)


def without_table(volume: Volume) -> Volume:
    """`volume` with air in place of its table and head holder; the same object if it is no CT or has none."""
    table = find_table(volume)
    return volume if table is None else table.removed_from(volume)


def find_table(volume: Volume) -> Table | None:
    """The table of `volume`, with a note that it will be left out; or None."""
    lengths = volume.spacing * (np.array(volume.data.shape) - 1)
    if lengths.max() < WIDE or (calibration := _calibration(volume)) is None:
        return None
    upright = int(np.argmax(np.abs(volume.voxel_from_world[:3, 2]) * volume.spacing))
    # Only a scanner's own file is sure to say which axis is the scanner's.
    is_known = volume.modality == "CT" and volume.anatomical and volume.hints.placed
    for axis in (upright, *(axis for axis in range(3) if axis != upright and lengths[axis] >= LONG and not is_known)):
        others = sorted({0, 1, 2} - {axis}, key=lambda other: -abs(volume.data.strides[other]))
        axes = (axis, *others)
        if patches := tuple(_patches(volume.data.transpose(axes), volume.spacing[list(axes)], calibration)):
            logging.getLogger(__name__).warning(
                "left out the CT's table or head holder: --keep-table (keep_table=True) keeps it"
            )
            return Table(axes, patches, float(calibration.air))
    return None


def is_in_hounsfield(volume: Volume) -> bool:
    """Whether a good part of `volume` is air at -1000, as in a CT whose file does not say that it is one."""
    sample = volume.data[tuple(slice(None, None, length // 24 + 1) for length in volume.data.shape)].astype(float)
    air = sample[(sample > -1100) & (sample < SOLID)]
    return bool(len(air) > 0.05 * sample.size and abs(np.quantile(air, 0.25) + 1000) < 30)


def _calibration(volume: Volume) -> Calibration | None:
    """The values of air and tissue, if `volume` is a CT."""
    if volume.modality not in (None, "CT") or volume.inverted or volume.colors is not None or volume.hints.kind:
        return None
    if is_in_hounsfield(volume):
        return _HOUNSFIELD  # which is much quicker to see than a calibration is to find
    try:
        return calibrate(VolumeStatistics(volume))
    except InputError:  # constant or empty, which choosing a look reports
        return None


def _patches(data: NDArray[Any], spacing: NDArray[np.float64], calibration: Calibration) -> Iterator[_Patch]:
    """The table's voxels in `data` [slice, row, column], if it runs across the slices."""
    step = int(np.clip(round(_GAP / spacing[0]), 1, max((len(data) - 1) // 5, 1)))
    first = (len(data) - 1) % step // 2
    cell = max(_CELL, (spacing[1:] * data.shape[1:]).min() / _CELLS_ACROSS)
    factors = np.maximum(cell // spacing[1:], 1).astype(int)
    sampled = data[first::step, factors[0] // 2 :: factors[0], factors[1] // 2 :: factors[1]]
    if min(sampled.shape) < 2:
        return
    zero, one = calibration.values([0, 1]).tolist()
    slices = (sampled.astype(np.float32, order="C") - zero) / (one - zero)
    if (walls := find_walls(slices, factors * spacing[1:], step * spacing[0])) is None:
        return

    levels = [  # whole numbers for whole voxels, so that comparing converts nothing
        float(level) if data.dtype.kind == "f" else math.floor(level)
        for level in (calibration.air, *calibration.values([SOLID, DENSE]))
    ]
    sample_before = np.clip((np.arange(len(data)) - first) // step, 0, len(slices) - 2)
    for sample in range(len(slices) - 1):
        if (zone := _zone(walls, sample, factors, spacing[1:])) is None:
            continue
        corner, masks = zone
        for index in np.flatnonzero(sample_before == sample).tolist():
            start = corner + np.rint(((index - first) / step - sample) * walls.drift * factors).astype(int)
            low, high = np.maximum(start, 0), np.minimum(start + masks.shape[1:], data.shape[1:])
            if (low < high).all():
                rows, columns = map(slice, low, high)
                inside = masks[:, *map(slice, low - start, high - start)]
                table = _table_among(data[index, rows, columns], _Zone(*inside), levels, spacing[1:])
                yield _Patch((index, rows, columns), np.packbits(table, axis=1))


def _table_among(voxels: NDArray[Any], zone: _Zone, levels: list[float], spacing: NDArray[np.float64]) -> Mask:
    """Which `voxels` [row, column] of `spacing` mm are table. `levels` are the values of air, SOLID and DENSE."""
    above_air, solid, dense = (voxels > level for level in levels)
    edge = np.ceil(_EDGE / spacing).astype(int)
    # What stands out from a wall may lie between the slices that were searched. It stays, and so does its blurred edge.
    standing_out = solid & ~zone.edge & ~(zone.blur & dilated(dense, edge))
    return zone.blur & above_air & ~zone.kept & ~dilated(standing_out, edge + 2)


def _zone(
    walls: Walls, sample: int, factors: NDArray[np.intp], spacing: NDArray[np.float64]
) -> tuple[NDArray[np.intp], Mask] | None:
    """Where `walls` lie from a `sample` to the next, if anywhere. A cell is `factors` voxels of `spacing` mm.

    Returns a window's corner, and the masks of a `_Zone` within it.
    """
    edge, blur = (np.ceil(length / (factors * spacing)).astype(int) for length in (_EDGE, _BLUR))
    back = -np.rint(walls.drift).astype(int)
    room = np.abs(back) + blur + 2
    pairs = (np.pad(mask[sample : sample + 2], [(0, 0), *zip(room, room, strict=True)]) for mask in walls[:2])
    found, kept = (this | np.roll(following, back, (0, 1)) for this, following in pairs)
    if not found.any():
        return None
    used = np.array([np.flatnonzero(found.any(axis=other))[[0, -1]] for other in (1, 0)])
    low, high = used[:, 0] - blur - 2, used[:, 1] + blur + 3
    window = tuple(map(slice, low, high))
    masks = np.array([dilated(found[window], edge), dilated(found[window], blur), kept[window]])
    return (low - room) * factors, masks.repeat(factors[1], axis=2).repeat(factors[0], axis=1)
