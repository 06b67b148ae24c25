"""Find the walls of a CT's table and head holder in a few of its slices.

A wall is a thin, wide sheet that is the same along the scanner's axis. It is also no part of the body: either it is
denser than flesh and bare, which no living bone is, or in some slice it stands clear of the body, or it is wider
than any fold of one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.looks.morphology import Mask, Pieces, Places, dilated, labelled, opened, places_of

SOLID, DENSE = -500.0, 150.0  # HU: half way from air to tissue, and above all flesh
_FOAM = -800.0  # air, foam and blankets are below this
_FAT, _LUNG = -200.0, -900.0  # fat, and most of a lung, are above these
# In mm: most walls are thinner than THIN, and all are thinner than THICK.
THIN, THICK = 8.0, 17.0
# In mm across the axis: more than a finger; more than a hand or an ear; more than any thin fold of a body.
NARROW, WIDE, VAST = 30.0, 120.0, 240.0
LONG = 80.0  # mm along the axis: more than an ear
_MOST_DRIFT = 12  # cells from one slice to the next, or 45 degrees if that is less


class Walls(NamedTuple):
    """Masks [slice, row, column]. `exact` is the part of `found` that is wall to the very cell."""

    found: Mask
    exact: Mask
    body: Mask  # whatever is thick
    drift: NDArray[np.float64]  # the rows and columns by which they move from one slice to the next


def find_walls(slices: NDArray[np.float32], cell: NDArray[np.float64], gap: float) -> Walls | None:
    """The walls in `slices` [slice, row, column] of HU, which are `gap` mm apart and have cells of `cell` mm."""
    solid = slices > SOLID
    body = opened(solid, _radii(THICK, cell))
    if not body.any() or not _FAT < np.median(slices[body][::7]) < DENSE:  # a dry bone, or a machine
        return None
    thin, board = solid & ~dilated(opened(solid, _radii(THIN, cell)), 1), solid & ~dilated(body, 1)
    search = _Search(slices, cell, gap, body, board)
    search.add_dense_walls()
    search.add_soft_walls(thin)
    search.add_soft_walls(board, boards=True)
    return Walls(search.found, search.exact, body, search.axis.drift) if search.has_a_table() else None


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
    """The walls found so far. `body` is the thick part of `find_walls`'s slices, and `board` is the rest."""

    def __init__(
        self, slices: NDArray[np.float32], cell: NDArray[np.float64], gap: float, body: Mask, board: Mask
    ) -> None:
        self._cell, self._body, self._solid, self._dense = cell, body, slices > SOLID, slices > DENSE
        run = math.ceil(LONG / gap) + 1  # the slices that a wall passes through
        self._run, self._is_short = min(run, len(slices)), len(slices) < run
        self._long_run = min(2 * run - 1, len(slices))  # and those that a finger does not
        reach = _radii(THICK, cell)
        lungs = _lungs(self._solid, dilated(body, 2), slices > _LUNG, reach)
        self._in_the_open = dilated(opened(slices < _FOAM, 1), 2 * reach) & ~dilated(lungs, reach)
        self._flanked = _flanked(body)
        labels, count = labelled(self._solid)
        self._loose = (np.bincount(labels[body], minlength=count) == 0).take(labels) & self._solid
        self.axis = _Axis(board & self._in_the_open, np.ceil(np.minimum(gap / cell, _MOST_DRIFT)).astype(int))
        self.found, self.exact = np.zeros_like(body), np.zeros_like(body)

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
        self._add(pieces, is_wall & ~is_bone & (goes_on | ~self._body[*pieces.places]), self._dense)

    def add_soft_walls(self, thin: Mask, *, boards: bool = False) -> None:
        """Add sheets among the `thin` parts of what is solid that are somewhere clear of the body, or vast.

        `boards` are as thick as a hand, so they must be vast, and exactly the same all along.
        """
        if self._is_short:  # in a few slices, even an ear is the same
            return
        thin, run = thin & self._in_the_open, self._run
        places, near_thin = places_of(thin), thin if boards else dilated(thin, 1)
        # A wall may pass behind what lies on it, but the thin tip of something thick is no wall.
        places = places[:, self.axis.runs(places, dilated(self._solid, 1), run) >= run]
        places = places[:, self.axis.meets(places, near_thin, run, times=run // 2 + 1)]
        pieces = Pieces(places, thin.shape, bridge=True)
        lasts = self.axis.runs(places, near_thin, self._long_run) >= self._long_run
        is_lasting, widths = pieces.share(lasts) > 0.5, pieces.widths(self._cell)
        is_wall = widths >= (VAST if boards else np.where(is_lasting, NARROW, WIDE))
        unsure = is_wall & ~(is_lasting & (widths >= VAST))
        is_wall[unsure] = self.axis.meets(places[:, unsure], self._loose, 2 * run)
        is_wall = pieces.share(is_wall) > 0.75

        # What lies on a wall for only part of its length may be an ear or fingers, unless it is wide by itself.
        lies_on = ~lasts | dilated(self.found, _radii(THIN, self._cell))[*places]
        self._add(pieces, is_wall & ~lies_on, thin)
        if not boards:
            layers = Pieces(places[:, is_wall & lies_on & ~dilated(self.found, 1)[*places]], thin.shape, bridge=True)
            self._add(layers, layers.widths(self._cell) >= WIDE, thin)

    def _add(self, pieces: Pieces, is_wall: Mask, material: Mask) -> None:
        places = pieces.places[:, is_wall & (pieces.share(self._flanked) < 0.5)]
        self.found[*places] = True
        self.exact[*places] |= self.axis.runs(places, material, self._run) >= self._run

    def has_a_table(self) -> bool:
        """Whether the walls are wide where they leave the scan, and do not surround the body as a pot or shell does."""
        at_ends = np.argwhere(self.found[0] | self.found[-1]) * self._cell
        if not len(at_ends) or np.hypot(*np.ptp(at_ends, axis=0)) < WIDE:
            return False
        centre = np.argwhere(self._body.any(axis=0)).mean(axis=0) * self._cell
        hours = np.floor(np.arctan2(*(at_ends - centre).T) * 6 / np.pi) % 12  # of a clock face round the body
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
