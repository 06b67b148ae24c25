"""What is background in a volume, what is content, and what shape the content has.

Every level follows the data if its values are scaled or shifted, and every share stays as it was.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.looks.curves import Span
from plenovol.looks.voxel_sample import SIGMA_PER_MAD, Floats, VoxelSample, quantile

_NOISE_SIGMAS = 4.0


class Background(NamedTuple):
    level: float
    ceiling: float  # the top of its noise


class Survey(VoxelSample):
    """Levels are in the lattice's values, which rise with density."""

    @cached_property
    def background(self) -> Background:
        """The air or the medium around the content."""
        lowest = self.ordered[0]
        rest = self.ordered[self.ordered > lowest]
        if len(rest) < 0.99 * len(self.ordered) and (self.faces > lowest).mean() > 0.4:
            # The lowest value is padding if a gap parts it from a background that has content above it.
            level, ceiling = inner = self._lowest_peak(rest)
            noise = ceiling - level
            if quantile(rest, 0.002) - lowest > noise > 0 and quantile(rest, 0.9995) > ceiling + noise:
                return inner
        peak = self._lowest_peak(self.ordered)
        return peak if peak.level < self.ordered[-1] else Background(lowest, lowest)

    def _lowest_peak(self, ordered: Floats) -> Background:
        peak = ordered[ordered <= _otsu(ordered)]
        for _ in range(6):
            level = quantile(peak, 0.5)
            sigma = SIGMA_PER_MAD * float(np.median(np.abs(peak - level)))
            peak = ordered[: np.searchsorted(ordered, level + 3 * sigma, "right")]
        noise = self.noise(np.abs(self.values - level) <= 3 * sigma)
        # A cropped scan has no background. Its peak is too smooth for noise, and not a bell with a long tail.
        low, high = quantile(ordered, 0.001), quantile(ordered, 0.999)
        if sigma > 2.5 * noise and (high < level + _NOISE_SIGMAS * sigma or low > level - 2 * sigma):
            return Background(low, max(low, level - 0.25 * sigma))
        return Background(level, level + _NOISE_SIGMAS * min(sigma, 2 * noise))

    def content_quantile(self, fraction: float) -> float:
        """Among the samples that stand clear of the background's noise."""
        level, ceiling = self.background
        return quantile(self.ordered[self.ordered > min(ceiling, (level + self.ordered[-1]) / 2)], fraction)

    @cached_property
    def top(self) -> float:
        return self.content_quantile(0.995)

    @cached_property
    def floor(self) -> float:
        """Where content begins: above the noise, and above the haze that surrounds real objects."""
        level, ceiling = self.background
        haze = level + 0.4 * (_otsu(self.ordered.clip(level, self.top)) - level)
        return min(max(ceiling, haze), (level + self.top) / 2)

    @property
    def content_span(self) -> Span:
        """`floor` and `top` in the volume's own values."""
        return self.sign * self.floor, self.sign * self.top

    @cached_property
    def visible(self) -> NDArray[np.bool_]:
        return self.values > self.floor

    @cached_property
    def median(self) -> float:
        return quantile(self.ordered[self.ordered > self.floor], 0.5)

    def of_median(self, factor: float) -> float:
        """The level `factor` times as far above the background as the median of the content is."""
        return self.background.level + factor * (self.median - self.background.level)

    @cached_property
    def has_inclusions(self) -> bool:
        """Whether most of the content is one material, with much brighter things in it."""
        values = self.values[self.visible]
        alike = (values > self.of_median(0.8013)) & (values < self.of_median(1.2013))  # Off round numbers.
        return bool(alike.mean() > 0.52) and self.top > self.of_median(1.5013)

    @cached_property
    def burial(self) -> Floats:
        """How deep each sample lies within the outline of the content: 0 outside it, 1 at the deepest."""
        depth = self.depth_within(self.visible).min(axis=0)
        return np.round(depth / depth.max(), 4)

    @cached_property
    def core(self) -> Floats:
        """Sorted samples from the deeper half."""
        return np.sort(np.fmax(self.values[self.burial > 0.5], self.background.level))

    @cached_property
    def has_bright_shell(self) -> bool:
        """Whether the outer layers hold much that outshines the core, as the scalp's fat does."""
        shell = self.values[(self.burial > 0) & (self.burial < 0.25)]
        brighter = shell > quantile(self.core, 0.5) + 0.12 * (self.top - self.floor)
        return bool(brighter.sum() > 0.06 * len(shell))

    @cached_property
    def compactness(self) -> float:
        """The share of its own bounding box that the content fills: 0.5 for a ball, little for a tree."""
        profiles = [self.visible.sum(others) for others in ((1, 2), (0, 2), (0, 1))]
        sides = [np.ptp(np.flatnonzero(profile > 0.01 * profile.max())) + 1 for profile in profiles]
        return float(self.visible.sum() / np.prod(sides))


def _otsu(ordered: Floats) -> float:
    """The level midway between the means of the two classes that differ most (Otsu 1979)."""
    if ordered[0] == ordered[-1]:
        return float(ordered[0])
    sums, counts = np.cumsum(ordered - ordered[0]), np.arange(1, len(ordered))
    lower, upper = sums[:-1] / counts, (sums[-1] - sums[:-1]) / counts[::-1]
    best = np.argmax((upper - lower) ** 2 * counts * counts[::-1])
    return float(ordered[0] + (lower[best] + upper[best]) / 2)
