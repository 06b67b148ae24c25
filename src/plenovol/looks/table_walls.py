"""Find the walls of a CT's table, head holder and mattress in a few of its slices.

A wall is thin, wide, and the same along the scanner's axis. It lies beside a body of soft tissue, and neither
surrounds that body nor closes one of its cavities. Ears, fingers, a chest wall and a dry skull each fail a test.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.looks.morphology import Mask, dilated, labelled, opened

Places = NDArray[np.intp]  # [slice row column, place]

# In HU: half way from air to tissue; the blurred peak of a sheet that is thinner than a voxel; and above all flesh.
SOLID, FAINT, DENSE = -500.0, -800.0, 150.0
# In mm: most walls are thinner than THIN, and all are thinner than THICK.
THIN, THICK = 8.0, 17.0
WIDE = 120.0  # mm across the axis: more than a hand, an ear or a nasal septum
LONG = 80.0  # mm along it, unless the scan is shorter


class Walls(NamedTuple):
    """Masks [slice, row, column]. `exact` is the part of `found` that nothing else can be, however near it lies."""

    found: Mask
    exact: Mask
    drift: NDArray[np.float64]  # rows and columns by which they move from one slice to the next


def find_walls(slices: NDArray[np.float32], cell: NDArray[np.float64], gap: float) -> Walls | None:
    """The walls in `slices` [slice, row, column] of HU, which are `gap` mm apart and have cells of `cell` mm."""
    solid = slices > SOLID
    body = opened(solid, _radii(THICK, cell))
    if not body.any() or not -200 < np.median(slices[body][::7]) < DENSE:
        return None
    search = _Search(slices, cell, gap, body)
    walls = search.walls(solid, THIN)
    # A looser search could take in a finger that lies on a wall, so it only adds walls that are mostly new.
    walls = search.walls(solid, THICK, walls)
    return walls if walls.found.any() else None


def _radii(thickness: float, cell: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.maximum(np.rint((thickness / cell - 1) / 2), 1).astype(np.intp)


class _Search:
    def __init__(self, slices: NDArray[np.float32], cell: NDArray[np.float64], gap: float, body: Mask) -> None:
        self._slices, self._cell, self._gap, self._body = slices, cell, gap, body
        self._run = min(int(np.ceil(LONG / gap)) + 1, len(slices))  # the slices that a wall must pass through
        self._is_short = gap * (len(slices) - 1) < LONG
        area = body.sum(axis=0)
        self._centre = np.array([np.average(np.arange(area.shape[a]), weights=area.sum(1 - a)) for a in (0, 1)])

    def walls(self, solid: Mask, thickness: float, known: Walls | None = None) -> Walls:
        """`known`, with the walls of `solid` that are thinner than `thickness` mm."""
        radii = _radii(thickness, self._cell)
        thick = dilated(opened(solid, radii), 1)
        thin = solid & ~thick
        thin &= ~dilated(_cavities(solid, dilated(self._body, 2)), 2 * radii)
        places = np.array(np.nonzero(thin))
        has_known = known is not None and known.found.any()
        drift = known.drift if known and has_known else self._drift(thin, places)

        # A wall may pass behind what lies on it, but the thin tip of something thick is no wall.
        through, bare = self._runs(places, drift, dilated(solid, 1), dilated(thin, 1))
        places = places[:, (through >= self._run) & (bare > self._run / 2)]
        found, exact = np.zeros_like(solid), np.zeros_like(solid)
        found[*places] = True
        exact[*places] = self._runs(places, drift, thin, thin)[0] >= self._run
        if known is None and not self._is_short:
            exact |= self._dense_walls(found, drift)
        found = self._wide_pieces(found | exact, thick, known.found if known else None)
        if known is None:
            return Walls(found, exact & found, drift)
        return Walls(found | known.found, exact & found | known.exact, drift)

    def _ahead(self, mask: Mask, places: Places, lag: int, drift: NDArray[np.float64]) -> Mask:
        """`mask` at `places`, moved `lag` slices along the axis; False beyond the scan's ends."""
        moved = places + np.rint([lag, *(lag * drift)]).astype(np.intp)[:, None]
        is_inside = (moved[0] >= 0) & (moved[0] < len(mask))
        return mask.ravel()[np.ravel_multi_index(tuple(moved), mask.shape, "clip")] & is_inside

    def _drift(self, thin: Mask, places: Places) -> NDArray[np.float64]:
        """The direction in which most of `thin` goes on: tables sag, and slices may be oblique."""
        drift, lag = np.zeros(2), 1
        reach = np.ceil(self._gap / self._cell).astype(int)  # 45 degrees
        while lag < len(thin):
            starts = places[:, places[0] < len(thin) - lag]
            starts = starts[:, :: starts.shape[1] // 600 + 1]
            moves = np.array(sorted(product(*(range(-r, r + 1) for r in reach)), key=np.hypot.reduce))
            ends = starts[:, None] + np.insert(np.rint(lag * drift).astype(int) + moves, 0, lag, axis=1).T[..., None]
            hits = thin.ravel()[np.ravel_multi_index(tuple(ends), thin.shape, "clip")].sum(axis=1)
            best = moves[np.argmax(hits >= 0.98 * hits.max())]  # the shortest of those that do well
            drift = (np.rint(lag * drift) + best) / lag
            if lag >= len(thin) // 2:
                break
            lag, reach = min(2 * lag, len(thin) // 2 + 1), np.array([2, 2])
        return drift

    def _runs(
        self, places: Places, drift: NDArray[np.float64], mask: Mask, counted: Mask
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each of `places`, the slices of its unbroken run through `mask`, and how many of them are `counted`."""
        lengths, counts = np.ones((2, places.shape[1]), np.intp)
        for sign in (-1, 1):
            going = np.arange(places.shape[1])
            for lag in range(sign, sign * self._run, sign):
                going = going[self._ahead(mask, places[:, going], lag, drift)]
                lengths[going] += 1
                counts[going] += self._ahead(counted, places[:, going], lag, drift)
        return lengths, counts

    def _dense_walls(self, found: Mask, drift: NDArray[np.float64]) -> Mask:
        """Where a wall that is denser than flesh goes on beneath a body that touches it."""
        dense = self._slices > DENSE
        places = np.array(np.nonzero(dense & dilated(~(self._slices > SOLID), 2 * _radii(THIN, self._cell) + 1)))
        lasting = np.zeros_like(dense)
        lasting[*places] = self._runs(places, drift, dense, dense)[0] >= self._run
        labels, count = labelled(lasting)
        is_wall = np.bincount(labels[found], minlength=count) > 0.15 * np.bincount(labels[lasting], minlength=count)
        return is_wall[labels] & lasting

    def _wide_pieces(self, candidates: Mask, thick: Mask, known: Mask | None) -> Mask:
        labels, count = labelled(dilated(candidates, 1))
        places = np.nonzero(candidates)
        pieces = labels[places]
        offsets = (np.transpose(places[1:]) - self._centre) * self._cell
        low, high = np.full((2, count), np.inf), np.full((2, count), -np.inf)
        for axis in (0, 1):
            np.minimum.at(low[axis], pieces, offsets[:, axis])
            np.maximum.at(high[axis], pieces, offsets[:, axis])
        is_wall = np.hypot(*np.maximum(high - low, 0)) >= WIDE

        hours = np.zeros((count, 12), bool)  # of a clock face round the body
        hours[pieces, np.floor(np.arctan2(*offsets.T) * 6 / np.pi).astype(int) % 12] = True
        is_wall &= hours.sum(axis=1) <= 10
        if known is not None:
            is_wall &= 2 * np.bincount(pieces, dilated(known, 1)[places], count) < np.bincount(pieces, minlength=count)
        walls = np.zeros_like(candidates)
        walls[places] = is_wall[pieces]
        return walls


def _cavities(solid: Mask, body: Mask) -> Mask:
    """The closed hollows of `solid`, such as lungs, that have `body` along a good part of their rim."""
    labels, count = labelled(~solid)
    rim = dilated(solid, 1) & ~solid
    is_cavity = 4 * np.bincount(labels[rim & body], minlength=count) > np.bincount(labels[rim], minlength=count)
    is_cavity[labels[:, [0, -1]]] = is_cavity[labels[:, :, [0, -1]]] = False
    return is_cavity[labels]
