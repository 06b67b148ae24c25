"""The geometry of slabs: where they lie, and how each view shifts them."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.inputs import Shifts
from plenovol.rendering.backends.prepare import RaySetup

MOST_REACH = 232  # pixels that a view may shift a slab, so that a tile and its margin span under 64 bricks
_SHARPNESS = -0.55  # of the cubic filter (Keys 1981)


class Tile(NamedTuple):
    """The same rectangle of every view."""

    left: int
    top: int
    width: int
    height: int


def split(tile: Tile, width: int, height: int) -> list[Tile]:
    right, bottom = tile.left + tile.width, tile.top + tile.height
    return [
        Tile(left, top, min(width, right - left), min(height, bottom - top))
        for top, left in product(range(tile.top, bottom, height), range(tile.left, right, width))
    ]


@dataclass(frozen=True)
class MultiplaneImage:
    """The slabs that one key view makes, and the block of views that is drawn from them."""

    rows: range
    columns: range
    eye: tuple[float, float]
    planes: NDArray[np.float32]  # the slabs' boundaries
    across: Shifts
    down: Shifts
    drift: NDArray[np.int64]  # [slab, 2]: whole pixels that the outermost view moves since the slab before
    faint: float  # opacity below which neighbouring samples share one shading

    def shifts_from(self, start: NDArray[np.int64]) -> tuple[Shifts, Shifts]:
        """`across` and `down`, for slab images that begin `start` pixels from the tile's corner."""
        return self.across._replace(pixel=self.across.pixel - start[0]), self.down._replace(
            pixel=self.down.pixel - start[1]
        )

    def targets(self, shape: tuple[int, ...], tile: Tile) -> NDArray[np.int64]:
        """[row, column]: the flat index of the tile's first pixel in each view of a light field of `shape`."""
        _, columns, height, width, _ = shape
        return (np.add.outer(np.multiply(self.rows, columns), self.columns) * height + tile.top) * width + tile.left

    @cached_property
    def reach(self) -> NDArray[np.int64]:
        """[slab, 4]: the least x and y offsets that any view reads at, then the greatest."""
        offsets = self.across.pixel, self.down.pixel
        return np.column_stack([extreme(axis, (1, 2)) for extreme in (np.min, np.max) for axis in offsets])


def slab_channels(setup: RaySetup) -> int:
    """Premultiplied red, green and blue, opacity and, if there are highlights, glint in x and y."""
    return 6 if setup.prepared.medium.light.specular > 0 else 4


def halves(stack: MultiplaneImage, tile: Tile) -> list[Tile]:
    """A tile cut so that it needs about half the slab memory. Rows need no margin in a one-row stack."""
    if len(stack.rows) > 1 and tile.width > tile.height:
        return split(tile, 16 * math.ceil(tile.width / 32), tile.height)
    return split(tile, tile.width, 4 * math.ceil(tile.height / 8))


def multiplane_image(
    setup: RaySetup,
    rows: range,
    columns: range,
    first_plane: int,
    slabs: int,
    density: tuple[int, int],
    faint: float,
) -> MultiplaneImage:
    """Up to `slabs` slabs from `first_plane` on, evenly spaced in disparity.

    `density` is their samples per pixel in x and y.
    """
    rig = setup.rig
    eyes = np.take(rig.right, columns), np.take(rig.down, rows)
    # A key that is itself a view makes that view exact.
    key = [offsets[len(offsets) // 2] for offsets in eyes]
    slides = [offsets - middle for offsets, middle in zip(eyes, key, strict=True)]
    levers = np.array([np.abs(slide).max() for slide in slides]) * rig.camera.focal_length

    nearest, farthest = 1 / setup.depth([first_plane + 0.5, setup.planes])
    inner = np.rint((1 / np.linspace(nearest, farthest, slabs + 1)[1:-1] - setup.near) / setup.step)
    planes = np.unique([first_plane, *inner, setup.planes])
    inverse_depth = (1 / setup.depth(planes[:-1] + 0.5) + 1 / setup.depth(planes[1:] - 0.5)) / 2

    across, down = (
        shift_filters(np.outer(inverse_depth - rig.convergence, slide * focal), -np.outer(inverse_depth, slide), phases)
        for slide, focal, phases in zip(slides, rig.camera.focal_length, density, strict=True)
    )
    drift = np.diff(np.ceil(np.outer(inverse_depth[0] - inverse_depth, levers)), axis=0, prepend=0)
    return MultiplaneImage(
        rows,
        columns,
        (key[0], key[1]),
        planes.astype(np.float32),
        across,
        down,
        drift.astype(np.int64),
        faint,
    )


def shift_filters(shift: NDArray[Any], tilt: NDArray[Any], phases: int) -> Shifts:
    position = shift[..., None] * phases
    taps = np.floor(position) + np.arange(-1, 3)
    distance = np.abs(taps - position)
    weight = np.where(
        distance < 1,
        ((_SHARPNESS + 2) * distance - (_SHARPNESS + 3)) * distance**2 + 1,
        _SHARPNESS * (distance - 1) * (distance - 2) ** 2,
    )
    # A whole shift needs no neighbours, and so no margin for them.
    taps = np.where(position == np.floor(position), position, taps)
    pixel, phase = np.divmod(taps.astype(np.int64), phases)
    return Shifts(pixel, phase, weight.astype(np.float32), tilt.astype(np.float32), phases)
