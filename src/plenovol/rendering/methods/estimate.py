"""The error of a light field against true pixels, estimated from a few of them.

Each probe casts a lattice of rays through one pixel, whose mean is the true pixel, and one through its centre, which is
what `direct` aims at. Errors gather where the picture changes sharply, so probes are drawn there more often, and
weigh less.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.precision import CHECK, CONVERGED, FINE, Precision
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.methods.scatter import scattered_pixels
from plenovol.rendering.summing import summed

_FIRST_PROBES, _DRAFT_PROBES = 500, 200
_PROBES = 2400, 6000  # the least and the most that a budget allows
_PROBED_SHARE = 0.015  # a probe for so many packets of the light field
_CANDIDATES = 10  # pixels whose contrast is read, for each one that is probed
_MOST_CANDIDATES = 60_000
_LEAST_DISTINCT = 0.7  # of the draws
# The share of the probes that are drawn without regard to contrast, since what is missing from a picture has none.
# Views that were guessed from one view miss much more.
_FLAT_SHARE, _FLAT_SHARE_OF_GUESSES = 0.1, 0.5
_CONTRAST_POWER = 1.2
_NOISE = 0.085  # the relative standard error to reach: a third of a decibel
_LATTICES = 4, 8, 16  # each has this squared, less one, rays
_LATTICE_NOISE = 2.2  # a lattice's squared error is this times `direct`'s, over its rays to the power of 1.5
_TOLERATED_NOISE = 0.15  # of the error that is being measured
_LEAST_PLAIN_ERROR = 0.8  # a smaller one is measured with finer steps
_SHIFTS = 32  # of each lattice
_AUDITS = 40  # probes that are cast again with fine steps
_TOLERATED_BIAS = 0.08  # of the error that is being measured
_MARCH_PROBES = 400
# The packet that `direct` casts: a probe's own pixel, and 15 beside it.
_SQUARE = np.array([[np.arange(16) % 4, np.arange(16) // 4, np.zeros(16)]], np.float32)


class Estimate(NamedTuple):
    """Mean square errors against true pixels, in grey levels, over all views."""

    error: float
    noise: float  # its standard error
    direct_error: float  # that of one converged ray through each pixel's centre
    gap_noise: float  # the standard error of the difference between the two

    @property
    def psnr(self) -> float:
        """A few pixels hold much of the error, so a sample more often finds too little than too much."""
        return 10 * math.log10(255**2 / (self.error + self.noise / 4)) if self.error else math.inf


def probe_budget(rig: Rig, *, draft: bool = False) -> int:
    """The most probes that a light field gets."""
    packets = math.prod((*rig.shape, *rig.camera.size)) / 16
    return _DRAFT_PROBES if draft else int(np.clip(_PROBED_SHARE * packets, *_PROBES))


class _Batch(NamedTuple):
    """Probes that were drawn together."""

    views: NDArray[np.int64]  # as row * columns + column
    pixels: NDArray[np.int64]  # x and y
    repeats: NDArray[np.int64]  # how many draws fell on each
    weights: NDArray[np.float64]  # how much rarer their kind is among probes than among pixels
    truth: NDArray[np.float32]
    centres: NDArray[np.float32]  # the probes' own rays through the pixels' centres
    direct: NDArray[np.float32]  # those, or else `direct`'s rays

    def only(self, chosen: slice | NDArray[np.int64]) -> "_Batch":
        parts: list[Any] = [part[chosen] for part in self]
        return _Batch(*parts)


class Probes:
    """True pixels for one light field. It adds more, or finer ones, as its errors ask, up to `budget` of them."""

    def __init__(
        self, backend: Backend, prepared: PreparedScene, rig: Rig, views: Views, budget: int, *, guessed: bool = False
    ) -> None:
        self._backend, self._prepared, self._rig, self._views, self._budget = backend, prepared, rig, views, budget
        self._batches: list[_Batch] = []
        self._candidates, self._flat_share = _CANDIDATES, _FLAT_SHARE_OF_GUESSES if guessed else _FLAT_SHARE
        self._grade, self._seed = (0, False), 1  # the lattice's number, and whether the steps are fine
        self._casts_direct = False

    def estimate(self) -> Estimate:
        """Of the views as they are now, to within about a third of a decibel if the budget allows."""
        if not self._batches:
            self.add(self._budget if self._backend.remote else _FIRST_PROBES)
        estimate = self._score()
        if (grade := self._grade_for(estimate)) != self._grade:
            self._grade, self._batches = grade, []
            return self.estimate()
        if estimate.noise > _NOISE * estimate.error:
            shortfall = (estimate.noise / (_NOISE * estimate.error)) ** 2 - 1
            if self.add(round(self.count * min(max(shortfall, 0.3), 3))):
                return self.estimate()
        return estimate

    def expect(self, error: float, direct_error: float) -> None:
        """Before the first estimate: start with probes that suit errors of about these sizes."""
        self._grade = self._grade_for(Estimate(error, 0, direct_error, 0))

    @property
    def count(self) -> int:
        return sum(int(batch.repeats.sum()) for batch in self._batches)

    def add(self, count: int) -> bool:
        """Up to so many more probes. False if the budget is spent."""
        count = min(count, self._budget - self.count)
        if self._batches and count < self.count // 4:
            return False
        numbers, pixels, repeats, weights = self._draw(count)
        lattice, fine = self._grade
        truth, centres = self._cast(FINE if fine else CHECK, numbers, pixels, _patterns(_LATTICES[lattice]))
        direct = self._centres(CONVERGED, numbers, pixels) if self._casts_direct else centres
        self._batches.append(_Batch(numbers, pixels, repeats, weights, truth, centres, direct))
        return True

    def audit(self) -> bool:
        """Whether the probes' steps err as the views' do, and so hide some error. If so, start again with fine ones."""
        lattice, fine = self._grade
        if fine:
            return False
        probes = self._batches[0]
        # Each probe keeps its pattern, so that nothing but the steps differs.
        chosen = np.linspace(0, len(probes.pixels) - 1, _AUDITS).astype(int)
        patterns = _patterns(_LATTICES[lattice])[chosen % _SHIFTS]
        probes = probes.only(chosen)
        truth, _ = self._cast(FINE, probes.views, probes.pixels, patterns)
        drawn, shares = self._drawn(probes), probes.repeats * probes.weights
        plain_error, fine_error = (shares @ _squared(drawn - colours) for colours in (probes.truth, truth))
        if biased := bool(fine_error > (1 + _TOLERATED_BIAS) * plain_error):
            self._grade, self._batches = (lattice, True), []
        return biased

    def forget(self) -> None:
        """Start again. Probes that chose the tiles to redraw would flatter the rest, which they happened to favour."""
        self._batches = []

    def cast_direct(self) -> None:
        """From now on, count the error of `direct`'s own steps in its error. That takes a further packet a probe."""
        if not self._casts_direct:
            self._casts_direct = True
            self._batches = [
                batch._replace(direct=self._centres(CONVERGED, batch.views, batch.pixels)) for batch in self._batches
            ]

    def march_error(self, precision: Precision) -> float:
        """The mean square difference between rays of this precision and the probes' finer ones."""
        probes = self._joined()
        probes = probes.only(np.s_[:: len(probes.pixels) // _MARCH_PROBES + 1])
        errors = _squared(self._centres(precision, probes.views, probes.pixels) - probes.centres)
        return float(np.average(probes.weights * errors, weights=probes.repeats))

    def _cast(
        self, precision: Precision, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """In grey levels: the mean of each pattern's rays but the first, and that first ray."""
        setups = (set_up_rays(summand, self._rig, precision) for summand in self._prepared.summands)
        each = [self._backend.probe_means(setup, views, pixels, patterns) for setup in setups]
        colours = 255 * np.clip(summed(each, np.array(self._prepared.scene.background)[:, None]), 0, 1)
        return colours[..., 1], colours[..., 0]

    def _centres(self, precision: Precision, views: NDArray[np.int64], pixels: NDArray[np.int64]) -> NDArray[Any]:
        return self._cast(precision, views, pixels, _SQUARE)[1]

    def _drawn(self, probes: _Batch) -> NDArray[np.uint8]:
        (width, height), (x, y) = self._rig.camera.size, probes.pixels.T
        return self._backend.read(self._views, (probes.views * height + y) * width + x)

    def _joined(self) -> _Batch:
        return _Batch(*map(np.concatenate, zip(*self._batches, strict=True)))

    def _draw(self, count: int) -> tuple[NDArray[Any], ...]:
        """View numbers, and a `_Batch`'s pixels, repeats and weights, for so many draws among scattered pixels."""
        self._seed += 1
        numbers, pixels = scattered_pixels(self._rig, min(self._candidates * count, _MOST_CANDIDATES), self._seed)
        importance = self._backend.contrast(self._views, numbers, pixels) ** _CONTRAST_POWER
        importance = self._flat_share + (1 - self._flat_share) * importance / max(importance.mean(), 1e-9)
        # Systematic sampling: one draw for each equal share of all the importance.
        running = np.cumsum(importance, dtype=float)
        draws = np.searchsorted(running, (np.arange(count) + 0.5) * (running[-1] / count))
        chosen, repeats = np.unique(draws, return_counts=True)
        if len(chosen) < _LEAST_DISTINCT * count and len(numbers) < _MOST_CANDIDATES:  # detail is rare: look further
            self._candidates *= 3
            return self._draw(count)
        return numbers[chosen], pixels[chosen], repeats, importance.mean() / importance[chosen].astype(float)

    def contributions(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Each probe's x and y, and what it adds to the estimated error."""
        probes, errors, _ = self._weighted_errors()
        return probes.pixels, errors * probes.repeats / self.count

    def _weighted_errors(self) -> tuple[_Batch, NDArray[np.float64], NDArray[np.float64]]:
        probes = self._joined()
        ours, direct = (_squared(colours - probes.truth) for colours in (self._drawn(probes), probes.direct))
        return probes, probes.weights * ours, probes.weights * direct

    def _score(self) -> Estimate:
        probes, ours, direct = self._weighted_errors()
        shares = probes.repeats / self.count

        def noise(values: NDArray[np.float64]) -> float:
            return math.sqrt(np.square(shares * (values - shares @ values)).sum())

        return Estimate(float(shares @ ours), noise(ours), float(shares @ direct), noise(ours - direct))

    def _grade_for(self, estimate: Estimate) -> tuple[int, bool]:
        lattice, fine = self._grade
        noise = _LATTICE_NOISE * estimate.direct_error / (_LATTICES[lattice] ** 2 - 1) ** 1.5
        lattice += noise > _TOLERATED_NOISE * estimate.error and lattice < len(_LATTICES) - 1
        return lattice, fine or (estimate.error < _LEAST_PLAIN_ERROR and self._prepared.light.lit)


def _squared(differences: NDArray[Any]) -> NDArray[Any]:
    return np.square(differences).mean(axis=1)


@cache
def _patterns(side: int) -> NDArray[np.float32]:
    """[shift, 3, ray]: the centre, then a lattice that is shifted at random, so that its mean has no bias.

    Each ray's samples are staggered, so that the errors of their steps average out too.
    """
    count, rng = side**2 - 1, np.random.default_rng(side)
    rays = np.arange(count)
    lattice = np.array([rays / count, rays * side / count, rays * (math.sqrt(5) - 1) / 2])
    shifted = (lattice + rng.random((_SHIFTS, 3, 1))) % 1 * [[1], [1], [2]] - [[0.5], [0.5], [0]]
    return np.concatenate([np.zeros((_SHIFTS, 3, 1)), shifted], axis=2).astype(np.float32)
