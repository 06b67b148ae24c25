"""How far light fields are from true pixels, from a sample of squares that is drawn apart from the renderer's own."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.evaluation.metrics import IDENTICAL
from plenovol.rendering.renderer import Renderer

SIDE = 4  # pixels along a square of `Renderer.true_squares`
_CANDIDATES = 1 << 17
_BATCH = 1024
_EVENLY = 0.2  # the share of draws that ignore the pictures, so that an error can be found anywhere


class Picture(NamedTuple):
    """What is kept of a light field: each square's pixels [square, y, x, rgb], and how sharply they bend."""

    pixels: NDArray[np.uint8]
    bends: NDArray[np.float64]


class Psnr(NamedTuple):
    """A PSNR pooled over views, and its standard error, both in dB."""

    decibels: float
    standard_error: float


class Squares:
    """Squares spread evenly over every view of `rig`: few enough to keep for each method, too many to render truly."""

    def __init__(self, rig: Rig, seed: int = 0) -> None:
        self.rig, self._rng = rig, np.random.default_rng(seed)
        lattice = math.prod(rig.shape), *(-(-side // SIDE) for side in rig.camera.size[::-1])
        total = math.prod(lattice)
        chosen = np.sort(self._rng.choice(total, min(total, _CANDIDATES), replace=False))
        self.views, y, x = np.unravel_index(chosen, lattice)
        corners = SIDE * np.column_stack([x, y])
        # A square that would pass the picture's edge moves back, and counts only for the pixels that it adds.
        self.corners = np.minimum(corners, np.subtract(rig.camera.size, SIDE))
        self.areas = (SIDE - (corners - self.corners)).prod(axis=1)

    def cut(self, views: NDArray[np.uint8]) -> Picture:
        """From a light field's `views`."""
        flat = views.reshape(-1, *views.shape[2:])

        def windows(corners: NDArray[np.intp], side: int) -> NDArray[np.uint8]:
            x, y = corners.clip(0, np.subtract(self.rig.camera.size, side)).T
            return np.lib.stride_tricks.sliding_window_view(flat, (side, side, 3), (1, 2, 3))[self.views, y, x, 0]

        # With a rim, to see an edge that runs along a square's side.
        wider = windows(self.corners - 1, min(SIDE + 2, *self.rig.camera.size)) @ np.ones(3, np.float32)
        bends = _mean_squares(np.diff(wider, 2, axis=1)) + _mean_squares(np.diff(wider, 2, axis=2))
        return Picture(windows(self.corners, SIDE), bends)

    def draw(self, chances: NDArray[np.float64], count: int) -> NDArray[np.intp]:
        return self._rng.choice(len(chances), count, p=chances)


class TrueSample:
    """True pixels of some of the `squares`, drawn most often where errors are likely and weighted to undo that.

    Args:
        renderer: Has the scene.
        squares: What to draw from.
        pictures: From `squares.cut`, by method. They steer the draws, which changes precision but adds no bias.
        wanted: The methods that the sample must be precise for.
        precision: It grows until their standard errors are at most this many dB,
        most: or it has this many squares.
    """

    def __init__(
        self,
        renderer: Renderer,
        squares: Squares,
        pictures: Mapping[str, Picture],
        wanted: Sequence[str],
        precision: float = 0.07,
        most: int = 16 * _BATCH,
    ) -> None:
        self._renderer, self._squares = renderer, squares
        self._chances = _chances(pictures, wanted)
        self._drawn = np.empty(0, np.intp)
        self._truth = np.full((len(self._chances), SIDE, SIDE, 3), np.nan, np.float32)
        while len(self._drawn) < most:
            batch = squares.draw(self._chances, min(_BATCH, most - len(self._drawn)))
            new = np.setdiff1d(batch, self._drawn)
            if len(new):
                self._truth[new] = renderer.true_squares(squares.rig, squares.views[new], squares.corners[new])
            self._drawn = np.concatenate([self._drawn, batch])
            if all(self.psnr(pictures[name]).standard_error <= precision for name in wanted):
                break

    def __len__(self) -> int:
        return len(self._drawn)

    def psnr(self, picture: Picture, views: Sequence[int] | None = None) -> Psnr:
        """Against true pixels, over all views or only those with these flat indices."""
        included = True if views is None else np.isin(self._squares.views, views)
        return self._psnr(picture, self._truth[self._drawn], self._squares.areas * included)

    def psnr_from_converged_rays(self, picture: Picture) -> Psnr:
        """Against the converged ray through each pixel's centre, on the same squares."""
        squares, drawn = self._squares, self._drawn
        rays = self._renderer.true_squares(squares.rig, squares.views[drawn], squares.corners[drawn], centres_only=True)
        return self._psnr(picture, rays, squares.areas)

    def _psnr(self, picture: Picture, truth: NDArray[np.float32], areas: NDArray[np.intp]) -> Psnr:
        drawn = self._drawn
        # Each draw is an unbiased estimate of the mean square error.
        estimates = _mean_squares(picture.pixels[drawn] - truth) * areas[drawn] / (areas.sum() * self._chances[drawn])
        if not (mean := estimates.mean()):
            return Psnr(IDENTICAL, 0.0)
        relative_error = estimates.std() / math.sqrt(len(drawn)) / mean
        return Psnr(min(10 * math.log10(255**2 / mean), IDENTICAL), float(10 / math.log(10) * relative_error))


def _chances(pictures: Mapping[str, Picture], wanted: Sequence[str]) -> NDArray[np.float64]:
    """Errors are large where a picture bends sharply, and where two methods disagree."""
    first, bends = pictures[wanted[0]].pixels.astype(np.float32), pictures[wanted[0]].bends
    chances = np.full(len(first), _EVENLY / len(first))
    guides = [(bends, 1.0), (np.sqrt(bends), 1.0)]
    for name in sorted(pictures.keys() - {wanted[0]}):
        guides.append((_mean_squares(pictures[name].pixels - first), 1.0 if name in wanted else 1 / len(pictures)))
    shares = sum(share for _, share in guides)
    for guide, share in guides:
        chances += (1 - _EVENLY) * share / shares * guide / (guide.sum() or 1)
    return chances / chances.sum()


def _mean_squares(differences: NDArray[np.floating]) -> NDArray[np.float64]:
    flat = differences.reshape(len(differences), -1)
    return np.einsum("ij,ij->i", flat, flat).astype(float) / flat.shape[1]
