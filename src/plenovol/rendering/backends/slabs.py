"""The geometry of a multiplane image: where its slabs lie, and how each view shifts them."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.cpu.bricks import GLOSSY_CHANNELS, MATTE_CHANNELS
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.inputs import MOST_SLABS_PER_SEGMENT, KeyView, Shifts
from plenovol.kernels.lanes import single
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.prepare import floats
from plenovol.rendering.backends.ray_setup import RaySetup

MOST_REACH = 232  # pixels that a view may shift a slab, so that a tile and its margin span under 64 bricks
LARGEST_TILE = 516, 256
SEGMENT = 7  # strides: thinner slabs are swept together
_WEIGHT_ONE = (1 << 15) - 1
_CHEBYSHEV = math.cos(math.pi / 6)  # the outer two of three nodes that fit a parabola best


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


class Cubic(NamedTuple):
    """A filter of Mitchell and Netravali (1988). `blur` is their B and `ringing` their C."""

    blur: float
    ringing: float


class Layout(NamedTuple):
    first_plane: int  # slabs begin here
    spacing: float  # pixels that the outermost view shifts each against the next, if strides are that thin
    rays: int  # through each of their pixels
    specks: bool  # whether things too small for those get more
    magnification: int = 1


@dataclass(frozen=True)
class MultiplaneImage:
    """The slabs that one key view makes, and the block of views that is drawn from them."""

    setup: RaySetup
    magnification: int  # its rig is this many times the size of the views, which are averaged down
    rows: range
    columns: range
    key: KeyView
    across: Shifts
    down: Shifts
    reach: NDArray[np.int64]  # [segment, 4]: the least x and y offsets that any view reads at, then the greatest
    segment_of: NDArray[np.int64]  # [stride]
    specks: NDArray[np.float32]  # as `kernels.cpu.specks.mark_specks` takes them
    excess: tuple[NDArray[np.int16], NDArray[np.int16]]  # see `kernels.cpu.composite.Canvas`

    @property
    def channels(self) -> int:
        return GLOSSY_CHANNELS if self.setup.prepared.light.specular > 0 else MATTE_CHANNELS

    @property
    def speck_reach(self) -> float:
        """The radius of a speck, in strides."""
        return 0.75 * self.setup.precision.strides_per_voxel

    @cached_property
    def slab_counts(self) -> NDArray[np.int64]:
        """For each segment."""
        return np.diff(self.key.slab_of[self.key.segments[1:].astype(int) // 2 - 1], prepend=-1)

    @cached_property
    def start(self) -> NDArray[np.int64]:
        """From a tile's corner to that of its slabs, which cover all that any view of the tile reads.

        Packets keep their places in the view, whatever the tile, and start two pixels before it, where the filter does.
        """
        return (self.reach[:, :2].min(axis=0) + 2) // SIDE * SIDE - 2

    def windows(self, tile: Tile) -> NDArray[np.int64]:
        """See `kernels.cpu.sweep.Region`."""
        width, height = (self.magnification * side + SIDE - 1 for side in tile[2:])
        return (self.reach + np.subtract([0, 0, width, height], [*self.start, *self.start])) // SIDE

    def halves(self, tile: Tile) -> list[Tile]:
        """A tile cut so that it needs about half the slab memory. Rows need next to no margin for one row of views."""
        if len(self.rows) > 1 and tile.width > tile.height:
            return split(tile, WIDTH * math.ceil(tile.width / (2 * WIDTH)), tile.height)
        return split(tile, tile.width, SIDE * math.ceil(tile.height / (2 * SIDE)))


def multiplane_image(setup: RaySetup, rows: range, columns: range, layout: Layout) -> MultiplaneImage:
    """For a block of the views."""
    first_plane, spacing, rays, specks, magnification = layout
    rig = setup.rig
    eyes = np.take(rig.right, columns), np.take(rig.down, rows)
    key = [(offsets.min() + offsets.max()) / 2 for offsets in eyes]
    slides = [offsets - middle for offsets, middle in zip(eyes, key, strict=True)]
    shifts = [slide * focal for slide, focal in zip(slides, rig.camera.focal_length, strict=True)]
    outermost = np.array([np.abs(shift).max() for shift in shifts])

    cubic = _cubic(rays, setup.abrupt)
    bounds, parallax = _slabs(setup, first_plane // 2, spacing / max(outermost.max(), 1e-9))
    slab_of = np.repeat(np.arange(len(parallax)), np.diff([0, *bounds[1:]]))
    firsts = _first_slabs(bounds)
    lasts = np.append(firsts[1:], len(parallax)) - 1
    side_eyes, gain, highlights = _side_eyes(*slides)
    across, down = (
        shift_filters(np.outer(parallax, shift), cubic, weights / gain, by_phase)
        for shift, weights, by_phase in zip(shifts, highlights, (True, False), strict=True)
    )
    reach = [
        extreme.reduceat(extreme.reduce(axis.pixel, 1), firsts) + taps
        for extreme, taps in ((np.minimum, -1), (np.maximum, 2))
        for axis in (across, down)
    ]
    drift = np.diff(np.ceil(np.outer(parallax[0] - parallax[lasts], outermost)), axis=0, prepend=0).astype(np.int64)
    segments = np.float32(2 * bounds[[*firsts, -1]])

    marks = np.zeros((0, 5), np.float32)
    if specks:
        marks = setup.prepared.specks.seen_by(rig, (key[0], key[1]), rays, float(setup.depth(setup.planes)))
        marks[:, 2] = (marks[:, 2] - setup.near) / (2 * setup.step)
    return MultiplaneImage(
        setup,
        magnification,
        rows,
        columns,
        KeyView(floats(key), rays, side_eyes, single(gain), segments, slab_of, drift),
        across,
        down,
        np.column_stack(reach),
        np.searchsorted(firsts, slab_of, "right") - 1,
        marks,
        (_excess(setup, 0, key[0], slides[0]), _excess(setup, 1, key[1], slides[1])),
    )


def _cubic(rays: int, abrupt: bool) -> Cubic:
    """One ray a pixel needs the blur of a pixel's square, and more to calm hard edges. Several have had it."""
    if rays == 1:
        return Cubic(0.55, 0.4) if abrupt else Cubic(0.33, 0.55)
    return Cubic(0.12 if rays == 2 else 0.0, 0.65)


def _slabs(setup: RaySetup, first_stride: int, spacing: float) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The strides between slabs, and each slab's parallax: a multiple of `spacing`, unless the slab is too thin."""
    strides = np.arange(first_stride, setup.planes // 2)
    parallax = setup.rig.parallax(setup.depth(2 * strides + 1))
    multiple = np.rint(parallax / spacing)
    firsts = np.flatnonzero(np.diff(multiple, prepend=np.inf))
    lasts = np.append(firsts[1:], len(strides)) - 1
    middle, half = (parallax[firsts] + parallax[lasts]) / 2, (parallax[firsts] - parallax[lasts]) / 2
    # Whole multiples give a regular grid's views few distinct fractions of a pixel, and so few filters.
    whole = np.abs(multiple[firsts] * spacing - middle) <= half / 3
    return np.append(strides[firsts], strides[-1] + 1), np.where(whole, multiple[firsts] * spacing, middle)


def _first_slabs(bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    """The first slab of each segment."""
    firsts, strides = [0], bounds.tolist()
    for slab in range(1, len(strides) - 1):
        if strides[slab + 1] - strides[firsts[-1]] > SEGMENT or slab - firsts[-1] == MOST_SLABS_PER_SEGMENT:
            firsts.append(slab)
    return np.array(firsts)


def _side_eyes(across: NDArray[Any], down: NDArray[Any]) -> tuple[Any, float, tuple[NDArray[Any], NDArray[Any]]]:
    """Two eyes whose highlights are kept, a gain that brings each view's weights for them under 1, and those weights.

    One row of views fits a parabola through three eyes. A grid, whose views are closer together, fits a plane.
    """
    width, height = (max(np.abs(slides).max(), 1e-9) for slides in (across, down))
    if len(down) == 1:
        t = across / (_CHEBYSHEV * width)
        eyes = floats([-_CHEBYSHEV * width, 0]), floats([_CHEBYSHEV * width, 0])
        return eyes, 2, (np.column_stack([t * (t - 1), t * (t + 1)]) / 2, np.zeros((1, 2)))
    eyes = floats([width / 4, 0]), floats([0, height / 4])
    return eyes, 4, (np.outer(4 * across / width, [1, 0]), np.outer(4 * down / height, [0, 1]))


def _excess(setup: RaySetup, axis: int, key: float, slides: NDArray[Any]) -> NDArray[np.int16]:
    """[view, pixel] along one axis: how much longer a view's ray is than the key view's, between the same planes."""
    camera, size = setup.rig.camera, setup.rig.camera.size[axis]
    slope = (np.arange(size + 16) - (size - 1) / 2) / camera.focal_length[axis] - key * setup.rig.convergence
    turn = slides[:, None] / camera.distance  # between two eyes' rays to one point in the plane of focus
    own = slope - slides[:, None] * setup.rig.convergence
    excess = np.hypot(1, own) / np.hypot(1, own + turn) - 1
    return _weights(np.clip(excess, -0.5, 0.5))


def _weights(values: NDArray[Any]) -> NDArray[np.int16]:
    return np.rint(_WEIGHT_ONE * np.clip(values, -1, 1)).astype(np.int16)


def shift_filters(shift: NDArray[Any], cubic: Cubic, highlight: NDArray[Any], by_phase: bool) -> Shifts:
    """For shifts [slab, view] in pixels. With `by_phase`, views that can share a filter take each slab in turn."""
    views = shift.shape[1]
    phases = 32 if not by_phase else 8
    pixel, phase = np.divmod(np.rint(shift * phases).astype(np.int64), phases)
    order = np.argsort(phase, axis=1, kind="stable") if by_phase else np.tile(np.arange(views), (len(shift), 1))
    pixel, phase = (np.take_along_axis(part, order, 1) for part in (pixel, phase))
    return Shifts(order, pixel, phase, _filters(cubic, phases), _weights(highlight)[order])


@cache
def _filters(cubic: Cubic, phases: int) -> NDArray[np.int16]:
    b, c = cubic
    x = np.abs(np.arange(-1, 3) - np.arange(phases)[:, None] / phases)
    inner = (12 - 9 * b - 6 * c) * x**3 + (12 * b + 6 * c - 18) * x**2 + 6 - 2 * b
    outer = -(b + 6 * c) * x**3 + (6 * b + 30 * c) * x**2 - (12 * b + 48 * c) * x + 8 * b + 24 * c
    return _weights(np.where(x < 1, inner, outer) / 6)
