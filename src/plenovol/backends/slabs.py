"""The geometry of slabs: where they lie, and how each view shifts them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.backends.staging import Shot
from plenovol.kernels.cpu.composite import Shifts

import os

_SHARPNESS = float(os.environ.get("SHARP", -0.5))  # of the cubic filter (Keys 1981)


class Tile(NamedTuple):
    """The same rectangle of every view."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Stack:
    """The slabs that one key view makes, and the block of views that is drawn from them."""

    rows: range
    columns: range
    eye: tuple[float, float]
    planes: NDArray[np.float32]  # the slabs' boundaries
    across: Shifts
    down: Shifts
    drift: NDArray[np.int64]  # [slab, 2]: whole pixels that the outermost view moves since the slab before

    @property
    def reach(self) -> NDArray[np.int64]:
        """[slab, 4]: the least x and y offsets that any view reads at, then the greatest."""
        offsets = self.across.pixel, self.down.pixel
        return np.column_stack([extreme(axis, (1, 2)) for extreme in (np.min, np.max) for axis in offsets])


def make_stack(
    shot: Shot, rows: range, columns: range, first_plane: int, tolerance: float, density: tuple[int, int]
) -> Stack:
    """Slabs from `first_plane` on, evenly spaced in disparity so that no sample lands over `tolerance` px off.

    `density` is how many samples they have per pixel of a view, in x and y.
    """
    rig = shot.rig
    eyes = np.take(rig.right, columns), np.take(rig.down, rows)
    # A key that is itself a view makes that view exact.
    key = [offsets[len(offsets) // 2] for offsets in eyes]
    slides = [offsets - middle for offsets, middle in zip(eyes, key, strict=True)]
    levers = np.array([np.abs(slide).max() for slide in slides]) * rig.camera.focal_length

    nearest, farthest = 1 / shot.depth([first_plane + 0.5, shot.planes])
    count = int(np.clip(np.ceil((nearest - farthest) * levers.max() / (2 * tolerance)), 1, 8 * shot.planes))
    inner = np.rint((1 / np.linspace(nearest, farthest, count + 1)[1:-1] - shot.near) / shot.step)
    planes = np.unique([first_plane, *inner, shot.planes])
    inverse_depth = (1 / shot.depth(planes[:-1] + 0.5) + 1 / shot.depth(planes[1:] - 0.5)) / 2

    across, down = (
        _shifts(
            np.outer(inverse_depth - rig.convergence, slide * focal), -np.outer(inverse_depth, slide), phases
        )
        for slide, focal, phases in zip(slides, rig.camera.focal_length, density, strict=True)
    )
    drift = np.diff(np.ceil(np.outer(inverse_depth[0] - inverse_depth, levers)), axis=0, prepend=0)
    return Stack(
        rows, columns, (key[0], key[1]), planes.astype(np.float32), across, down, drift.astype(np.int64)
    )


def _shifts(shift: NDArray[Any], tilt: NDArray[Any], phases: int) -> Shifts:
    position = shift[..., None] * phases
    taps = np.floor(position) + np.arange(-1, 3)
    distance = np.abs(taps - position)
    weight = np.where(
        distance < 1,
        ((_SHARPNESS + 2) * distance - (_SHARPNESS + 3)) * distance**2 + 1,
        _SHARPNESS * (distance - 1) * (distance - 2) ** 2,
    )
    pixel, phase = np.divmod(taps.astype(np.int64), phases)
    return Shifts(pixel, phase, weight.astype(np.float32), tilt.astype(np.float32), phases)
