"""Find the walls of a CT's table and head holder in a few of its slices.

A wall is a thin, wide sheet that is the same along the scanner's axis. It is also no part of the body: either it is
denser than flesh and bare, which no living bone is, or in some slice it stands clear of the body, or it is wider
than any fold of one. Blur mixes a wall with whatever touches it, so there it is kept.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.looks.morphology import Mask, Pieces, Places, dilated, labelled, opened, places_of, spread

SOLID, DENSE = -500.0, 150.0  # HU: half way from air to tissue, and above all flesh
_FOAM = -800.0  # air, foam and blankets are below this
_FAT, _LUNG = -200.0, -900.0  # fat, and most of a lung, are above these
# In mm: most walls are thinner than THIN, and all are thinner than THICK.
THIN, THICK = 8.0, 17.0
# In mm across the axis: more than a finger; more than a hand or an ear; more than any thin fold of a body.
NARROW, WIDE, VAST = 30.0, 120.0, 240.0
LONG = 80.0  # mm along the axis: more than an ear
_ATTACHED = 42.0  # mm: how far an ear may reach from its root
_MIXED = 4.0  # mm: how far blur mixes skin into a wall
_KNOB = 13.0  # mm: dense lumps up to this wide are a table's own corners and rails
_SHARP = 1.7  # mm: in cells smaller than this, an ear shows beside a dense wall
_COARSE = 3.5  # mm: in cells larger than this, a finger looks no thicker than a wall
_MOST_DRIFT = 12  # cells from one slice to the next, or 45 degrees if that is less


class Walls(NamedTuple):
    """Masks [slice, row, column]."""

    found: Mask
    kept: Mask  # whatever may be anatomy, found or not
    drift: NDArray[np.float64]  # the rows and columns by which they move from one slice to the next


def find_walls(slices: NDArray[np.float32], cell: NDArray[np.float64], gap: float) -> Walls | None:
    """The walls in `slices` [slice, row, column] of HU, which are `gap` mm apart and have cells of `cell` mm."""
    solid = slices > SOLID
    body = opened(solid, _radii(THICK, cell))
    if not body.any() or not _FAT < np.median(slices[body][::7]) < DENSE:  # a dry bone, or a machine
        return None
    lumps = opened(solid, _radii(THIN, cell))
    search = _Search(slices, cell, gap, body)
    search.add_dense_walls()
    search.add_soft_walls(solid & ~dilated(lumps, 1))
    if not search.has_a_table():
        return None
    kept = search.touching(lumps) | search.casts() | search.overhead()
    return Walls(search.found, kept, search.axis.drift) if (search.found & ~kept).any() else None


def _radii(thickness: float, cell: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.maximum(np.rint((thickness / cell - 1) / 2), 1).astype(np.intp)


class _Axis:
    """The direction in which most of the mask `thin` goes on, up to `reach` cells a slice from straight across them.

    Tables sag, and slices may be oblique. `drift` is in rows and columns from one slice to the next.
    """

    def __init__(self, thin: Mask, reach: NDArray[np.intp]) -> None:
        self.drift, places, lag, last = np.zeros(2), places_of(thin), 1, len(thin) // 2 + 1
        while lag < len(thin):
            moves = np.argwhere(np.ones(2 * reach + 1)) - reach
            moves = moves[np.argsort(np.hypot(*moves.T), kind="stable")] + np.rint(lag * self.drift).astype(int)
            starts = places[:, places[0] < len(thin) - lag]
            ends = starts[:, None, :: starts.shape[1] // 600 + 1] + np.insert(moves, 0, lag, axis=1).T[..., None]
            hits = thin.ravel()[np.ravel_multi_index(tuple(ends), thin.shape, "clip")].sum(axis=1)
            self.drift = moves[np.argmax(hits >= 0.98 * hits.max())] / lag  # the least change that does well
            if lag == last:
                break
            lag, reach = min(2 * lag, last), np.array([2, 2])

    def runs(self, places: Places, mask: Mask, enough: int) -> NDArray[np.intp]:
        """How many slices each of `places` runs through `mask` without a break, counted as far as `enough`."""
        lengths = np.ones(places.shape[1], np.intp)
        for sign in (-1, 1):
            going = np.arange(places.shape[1])
            for lag in range(sign, sign * enough, sign):
                going = going[lengths[going] < enough]
                going = going[self._ahead(mask, places.take(going, axis=1), lag)]
                lengths[going] += 1
        return lengths

    def meets(self, places: Places, mask: Mask, reach: int, times: int = 1) -> Mask:
        """Whether each of `places` is in `mask` so many `times`, in the slices that are less than `reach` away."""
        counts, going = np.zeros(places.shape[1], np.intp), np.arange(places.shape[1])
        for lag in sorted(range(1 - reach, reach), key=abs):
            counts[going] += self._ahead(mask, places.take(going, axis=1), lag)
            going = going[counts[going] < times]
        return counts >= times

    def _ahead(self, mask: Mask, places: Places, lag: int) -> Mask:
        moved = places + np.rint([lag, *(lag * self.drift)]).astype(np.intp)[:, None]
        is_inside = (moved[0] >= 0) & (moved[0] < len(mask))
        return mask.ravel()[np.ravel_multi_index(tuple(moved), mask.shape, "clip")] & is_inside


class _Search:
    """The walls found so far. `body` is the thick part of `find_walls`'s slices."""

    def __init__(self, slices: NDArray[np.float32], cell: NDArray[np.float64], gap: float, body: Mask) -> None:
        self._cell, self._gap, self._body = cell, gap, body
        self._solid, self._dense = slices > SOLID, slices > DENSE
        run = math.ceil(LONG / gap) + 1  # the slices that a wall passes through
        self._run, self._is_short = min(run, len(slices)), len(slices) < run
        self._long_run = min(2 * run - 1, len(slices))  # and those that a finger does not
        reach = _radii(THICK, cell)
        lungs = _lungs(self._solid, dilated(body, 2), slices > _LUNG, reach)
        self._in_the_open = dilated(opened(slices < _FOAM, 1), 2 * reach) & ~dilated(lungs, reach)
        self._centre = np.argwhere((body & ~self._dense).any(axis=0)).mean(axis=0) * cell
        self._flanked = _flanked(body)
        labels, count = labelled(self._solid)
        self._loose = (np.bincount(labels[body], minlength=count) == 0).take(labels) & self._solid
        self._slender = self._solid & ~dilated(body, 1) & self._in_the_open
        self.axis = _Axis(self._slender, np.ceil(np.minimum(gap / cell, _MOST_DRIFT)).astype(int))
        self.found, self._dense_walls = np.zeros_like(body), np.zeros_like(body)

    def add_dense_walls(self) -> None:
        """Add sheets that are denser than flesh and have none on much of them. They may go on beneath the body."""
        dense = self._dense & self._in_the_open & ~opened(self._dense, _radii(THICK, self._cell))
        flesh = self._solid & ~dilated(self._dense, np.ceil(2 / self._cell).astype(int))
        is_covered = dilated(flesh | self._body, _radii(THICK, self._cell))
        if self._is_short:  # in a few slices a skull is the same too, so it is known by joining something thick
            things = Pieces(places_of(self._dense), dense.shape)
            dense[*things.places] &= (things.share(self._body) < 0.3) & ~self._body[*things.places]
        pieces = Pieces(places_of(dense), dense.shape)
        lengths = self.axis.runs(pieces.places, dilated(dense, 1), self._long_run)
        goes_on, lasts = lengths >= self._run, lengths >= self._long_run
        is_bare = pieces.share(is_covered) < 0.8
        is_wall = is_bare & (pieces.share(goes_on) > 0.15) & (pieces.widths(self._cell) >= NARROW)
        # Blur can join a finger's bone to the wall that it lies on, but the bone ends sooner.
        is_bone = is_covered[*pieces.places] & ~lasts & (pieces.share(lasts) > 0.5)
        self._add(pieces, is_wall & ~is_bone & (goes_on | ~self._body[*pieces.places]))
        self._dense_walls |= self.found

    def add_soft_walls(self, thin: Mask) -> None:
        """Add sheets among the `thin` parts of what is solid that are somewhere clear of the body, or vast."""
        if self._is_short:  # in a few slices, even an ear is the same
            return
        if self._cell.max() > _COARSE and self._long_run < 2 * self._run - 1:  # and so is a row of fingers
            return
        thin, run = thin & self._in_the_open, self._run
        places, near_thin = places_of(thin), dilated(thin, 1)
        # A wall may pass behind what lies on it, but the thin tip of something thick is no wall.
        places = places[:, self.axis.runs(places, dilated(self._solid, 1), run) >= run]
        places = places[:, self.axis.meets(places, near_thin, run, times=run // 2 + 1)]
        pieces = Pieces(places, thin.shape, bridge=True)
        lasts = self.axis.runs(places, near_thin, self._long_run) >= self._long_run
        is_lasting, widths = pieces.share(lasts) > 0.5, pieces.widths(self._cell)
        is_wall = widths >= np.where(is_lasting, NARROW, WIDE)
        unsure = is_wall & ~(is_lasting & (widths >= VAST))
        is_wall[unsure] = self.axis.meets(places[:, unsure], self._loose, 2 * run)
        is_wall = pieces.share(is_wall) > 0.75

        # What lies on a wall for only part of its length may be an ear or fingers, unless it is wide by itself.
        lies_on = ~lasts | dilated(self.found, _radii(THIN, self._cell))[*places]
        self._add(pieces, is_wall & ~lies_on)
        layers = Pieces(places[:, is_wall & lies_on & ~dilated(self.found, 1)[*places]], thin.shape, bridge=True)
        self._add(layers, layers.widths(self._cell) >= WIDE)

    def _add(self, pieces: Pieces, is_wall: Mask) -> None:
        self.found[*pieces.places[:, is_wall & (pieces.share(self._flanked) < 0.5)]] = True

    def touching(self, lumps: Mask) -> Mask:
        """The body, the `lumps` that may be fingers, and the walls that they touch, into which blur mixes them."""
        is_sharp = self._cell.max() < _SHARP
        # An ear may hide in any wall that it touches, unless the wall is dense and the scan is sharp.
        hiding = self._solid & ~dilated(self._dense_walls, 1) if is_sharp else self._solid
        kept = spread(self._body, hiding, round(_ATTACHED / self._cell.min()))
        kept = spread(kept, self._solid, round(_MIXED / self._cell.min()))
        kept = dilated(kept | spread(self._fingers(lumps), self._solid, round(THIN / self._cell.min())), 1)
        # An ear's lobe is not joined to the head in its own slices, only in others nearby.
        places = places_of(dilated(self.found, _radii(THICK, self._cell)) & ~kept)
        kept[*places] = self.axis.meets(places, kept, min(round(_ATTACHED / self._gap), len(kept)))
        return kept

    def _fingers(self, lumps: Mask) -> Mask:
        """The `lumps` that are not plainly table. A wide one is a thick wall, so thicker lumps are sought in it."""
        fingers, radii = np.zeros_like(lumps), _radii(THIN, self._cell)
        is_flesh, is_apart = ~dilated(self._dense, 1), ~self._body
        widest = WIDE if self._cell.max() < _SHARP else math.inf  # in large cells, the next size up misses a finger
        while True:
            pieces = Pieces(places_of(lumps & is_apart), lumps.shape)
            widths = pieces.widths(self._cell)
            is_finger = (widths > _KNOB) & (widths < widest) | (pieces.share(is_flesh) > 0.07)
            fingers[*pieces.places] |= is_finger
            if is_finger[widths >= WIDE].all() or ((radii := radii + 1) > _radii(THICK, self._cell)).all():
                return fingers
            lumps = opened(self._solid, radii)

    def casts(self) -> Mask:
        """The space round limbs that walls wrap closely, as a cast or a splint does."""
        reach = _radii(2 * THICK, self._cell)
        outlines = Pieces(places_of(dilated(self._body, 1) & ~self._body), self._body.shape)
        wrapped = outlines.share(dilated(self.found | (self._dense & ~self._body), reach) | dilated(self._dense, 1))
        casts = np.zeros_like(self._body)
        # A holder goes half way round a head, but a head is wider than a shin.
        casts[*outlines.places] = wrapped > np.where(outlines.widths(self._cell) < 200, 0.45, 0.7)
        return dilated(casts, reach + _radii(2 * THIN, self._cell)) if casts.any() else casts

    def overhead(self) -> Mask:
        """Walls that go over the body, as a tube or a frame does. Down is where most walls are."""
        is_wall = self.found.any(axis=0) | (self._slender.mean(axis=0) > 0.8)
        outward = np.argwhere(is_wall) * self._cell - self._centre
        down = outward.mean(axis=0)
        is_wall[is_wall] = outward @ down < -0.6 * np.hypot(*outward.T) * np.hypot(*down)
        return dilated(spread(is_wall & self._solid, dilated(self._solid, 1), round(WIDE / self._cell.min())), 1)

    def has_a_table(self) -> bool:
        """Whether the walls are wide where they leave the scan, and do not surround the body as a pot or shell does."""
        at_ends = np.argwhere(self.found[0] | self.found[-1]) * self._cell
        if not len(at_ends) or np.hypot(*np.ptp(at_ends, axis=0)) < WIDE:
            return False
        hours = np.floor(np.arctan2(*(at_ends - self._centre).T) * 6 / np.pi) % 12  # of a clock face round the body
        return len(set(hours)) <= 10


def _lungs(solid: Mask, body: Mask, is_filled: Mask, reach: NDArray[np.intp]) -> Mask:
    """Closed hollows of `solid` that are mostly `is_filled` and largely lined by `body`, and their lobes in `reach`."""
    labels, count = labelled(~solid, corners=False)

    def cells(mask: Mask) -> NDArray[np.intp]:
        return np.bincount(labels[mask], minlength=count)

    is_lobe = np.arange(count) > 0
    is_lobe[labels[:, [0, -1]]] = is_lobe[labels[:, :, [0, -1]]] = False
    closed, rim = is_lobe.take(labels), dilated(solid, 1)
    is_lobe &= 2 * cells(closed & is_filled) > cells(closed)
    lungs = (is_lobe & (4 * cells(closed & rim & body) > cells(closed & rim))).take(labels)
    return (is_lobe & (cells(closed & dilated(lungs, reach)) > 0)).take(labels)


def _flanked(body: Mask) -> Mask:
    """Cells with `body` to both sides along their row or their column, like a nasal septum."""
    flanked = np.zeros_like(body)
    for axis, shape in ((1, (-1, 1)), (2, (-1,))):
        places = np.arange(body.shape[axis], dtype=np.int16).reshape(shape)
        last = (body * places).max(axis, keepdims=True)
        flanked |= (places < last) & (places[::-1] < (body * places[::-1]).max(axis, keepdims=True))
    return flanked
