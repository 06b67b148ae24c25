"""What is background in a volume, what is content, and what shape the content has.

If the data is scaled or shifted, every level here moves with it, and every fraction stays the same.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.looks.curves import Span
from plenovol.looks.voxel_sample import SIGMA_PER_MAD, Floats, VoxelSample, quantile

_NOISE_SIGMAS = 4.0
_SIGNIFICANT = 3.1  # the z of p = 0.001


class Background(NamedTuple):
    level: float
    ceiling: float  # the top of its noise


class Spread(NamedTuple):
    middle: float
    sigma: float


class Lobes(NamedTuple):
    """All but `middle` are distances from it."""

    middle: float
    threshold: float  # where values stand out from the noise
    below: float  # how far they reach, outliers aside
    above: float


class VolumeStatistics(VoxelSample):
    """What the automatic looks know of a volume. Levels are in the sample's values, which rise with density."""

    @cached_property
    def background(self) -> Background:
        """The air or the medium around the content."""
        lowest = self.sorted_values[0]
        rest = self.sorted_values[self.sorted_values > lowest]
        if len(rest) < 0.99 * len(self.sorted_values) and (self.border_values > lowest).mean() > 0.4:
            # The lowest value is padding if the next peak is well above it, and has content above that.
            level, ceiling = inner = self._lowest_peak(rest)
            noise = ceiling - level
            if quantile(rest, 0.002) - lowest > noise > 0 and quantile(rest, 0.9995) > ceiling + noise:
                return inner
        peak = self._lowest_peak(self.sorted_values)
        return peak if peak.level < self.sorted_values[-1] else Background(lowest, lowest)

    def _lowest_peak(self, ordered: Floats) -> Background:
        peak = ordered[ordered <= _otsu(ordered)]
        for _ in range(6):
            level = quantile(peak, 0.5)
            sigma = SIGMA_PER_MAD * float(np.median(np.abs(peak - level)))
            peak = ordered[: np.searchsorted(ordered, level + 3 * sigma, "right")]
        noise = self.noise(np.abs(self.values - level) <= 3 * sigma)
        # In a tightly cropped scan the lowest peak is content: it is much wider than the noise, and either
        # nothing lies far above it or it has no lower tail.
        low, high = quantile(ordered, 0.001), quantile(ordered, 0.999)
        if sigma > 2.5 * noise and (high < level + _NOISE_SIGMAS * sigma or low > level - 2 * sigma):
            return Background(low, max(low, level - 0.25 * sigma))
        return Background(level, level + _NOISE_SIGMAS * min(sigma, 2 * noise))

    def content_quantile(self, fraction: float) -> float:
        """The quantile at `fraction` of the samples that are above the background's noise."""
        level, ceiling = self.background
        lowest = min(ceiling, (level + self.sorted_values[-1]) / 2)
        return quantile(self.sorted_values[self.sorted_values > lowest], fraction)

    @cached_property
    def top(self) -> float:
        """The brightest level of the content, outliers aside."""
        return self.content_quantile(0.995)

    @cached_property
    def floor(self) -> float:
        """Where content begins: above the noise, and above the haze that surrounds real objects."""
        level, ceiling = self.background
        haze = level + 0.4 * (_otsu(self.sorted_values.clip(level, self.top)) - level)
        return min(max(ceiling, haze), (level + self.top) / 2)

    @property
    def faint_floor(self) -> float:
        """A lower floor, for content that fades away."""
        level, ceiling = self.background
        return min(self.floor, max(ceiling, level + (self.floor - level) / 3))

    @property
    def content_span(self) -> Span:
        """`floor` and `top` in the volume's own values."""
        return self.sign * self.floor, self.sign * self.top

    @cached_property
    def visible(self) -> NDArray[np.bool_]:
        """Which samples are content."""
        return self.values > self.floor

    @cached_property
    def median(self) -> float:
        """The median of the content."""
        return quantile(self.sorted_values[self.sorted_values > self.floor], 0.5)

    def times_median(self, factor: float) -> float:
        """The level `factor` times as far above the background as the median of the content is."""
        return self.background.level + factor * (self.median - self.background.level)

    def fraction_of_top(self, fraction: float) -> float:
        """The level `fraction` of the way from the background to `top`."""
        return self.background.level + fraction * (self.top - self.background.level)

    @cached_property
    def spread(self) -> Spread:
        """The bell that most samples lie in."""
        values = self.values[self.unpadded]
        middle = float(np.median(values))
        sigma = SIGMA_PER_MAD * float(np.median(np.abs(values - middle)))
        return Spread(middle, sigma or float(self.sorted_values.std()))

    @cached_property
    def is_padded(self) -> bool:
        """Whether one value fills the margins and lies amid the others, as around an aligned tomogram."""
        fill = quantile(self.border_values, 0.5)
        below, above = (self.sorted_values < fill).sum(), (self.sorted_values > fill).sum()
        return bool((self.border_values == fill).mean() > 0.2 and min(below, above) > 0.1 * (below + above))

    @cached_property
    def unpadded(self) -> NDArray[np.bool_]:
        """Which samples are neither empty nor such padding."""
        return ~np.isnan(self.values) & ~(self.is_padded & (self.values == quantile(self.border_values, 0.5)))

    @cached_property
    def lobes(self) -> Lobes:
        """For values on both sides of their surroundings."""
        middle = quantile(self.border_values, 0.5)
        lowest, highest = self.sorted_values[[0, -1]]
        if self.volume.hints.kind == "statistic" or abs(middle) <= 0.1 * min(-lowest, highest):
            middle = 0.0
        content = self.sorted_values[self.sorted_values != middle] - middle
        below, above = max(-quantile(content, 0.002), 0), max(quantile(content, 0.998), 0)
        reach, sizes = max(below, above), np.abs(content)
        centre = np.abs(self.values[*(slice(n // 4, n - n // 4) for n in self.values.shape)] - middle)
        noise = SIGMA_PER_MAD * float(np.median(centre[centre > 0] if (centre > 0).any() else sizes))
        if (gap := float(np.quantile(sizes, 0.02))) > 0.1 * reach:
            threshold = 0.7 * gap  # It was already thresholded, and is shown whole.
        elif self.volume.hints.unit in ("t", "z"):
            threshold = min(_SIGNIFICANT, 0.7 * reach)
        else:
            threshold = float(np.clip(2.5 * noise, 0.1 * reach, 0.5 * reach))
        return Lobes(middle, threshold, below, above)

    @cached_property
    def has_inclusions(self) -> bool:
        """Whether most of the content is one material, with much brighter things in it."""
        values = self.values[self.visible]
        # The factors avoid round numbers, so that whole-number voxels never lie exactly on a bound.
        alike = (values > self.times_median(0.8013)) & (values < self.times_median(1.2013))
        return bool(alike.mean() > 0.52) and self.top > self.times_median(1.5013)

    @cached_property
    def is_soft_mask(self) -> bool:
        """Whether the values are two plateaus with only slopes between them, as in a resampled or blurred mask."""
        content = self.sorted_values[self.sorted_values > self.fraction_of_top(0.0513)]
        return bool((content > self.fraction_of_top(0.9813)).mean() > 0.3 and content[-1] < self.fraction_of_top(1.1))

    @cached_property
    def tissue(self) -> float:
        """How far a PET's ordinary tissue lies above the background, however hot its organs are.

        Such tissue holds most of the activity, so this is the level below which a third of the activity lies.
        """
        level, ceiling = self.background
        activity = self.sorted_values[self.sorted_values > min(ceiling, self.floor)] - level
        return float(activity[np.searchsorted(activity.cumsum(), activity.sum() / 3)])

    @cached_property
    def has_body(self) -> bool:
        """Whether that `tissue` is a thick body, rather than a few spots or threads."""
        body = self.values > self.background.level + 0.5013 * self.tissue
        return self.thickness(body) > 0.25 * self.thickness(np.ones_like(body))

    @cached_property
    def relative_depth(self) -> Floats:
        """How deep each sample lies within the outline of the content: 0 outside it, 1 at the deepest."""
        depth = self.depth_within(self.visible).min(axis=0)
        return np.round(depth / depth.max(), 4)

    @cached_property
    def core_values(self) -> Floats:
        """Sorted samples whose `relative_depth` is over a half."""
        return np.sort(np.fmax(self.values[self.relative_depth > 0.5], self.background.level))

    @cached_property
    def has_bright_shell(self) -> bool:
        """Whether much of the outer layer is brighter than the core, as the scalp's fat is."""
        shell = self.values[(self.relative_depth > 0) & (self.relative_depth < 0.25)]
        brighter = shell > quantile(self.core_values, 0.5) + 0.12 * (self.top - self.floor)
        return bool(brighter.sum() > 0.06 * len(shell))

    @cached_property
    def has_scalp(self) -> bool:
        """Whether the core is wrapped in other layers: fat that outshines it, or bone that is much darker."""
        outer = self.values[(self.relative_depth > 0) & (self.relative_depth < 0.25)]
        fat = self.has_bright_shell and quantile(self.core_values, 0.9) < self.fraction_of_top(0.8013)
        return bool(fat or (outer < self.times_median(0.4013)).sum() > 0.18 * len(outer))

    @cached_property
    def compactness(self) -> float:
        """The share of its own bounding box that the content fills: 0.5 for a ball, little for a tree."""
        profiles = [self.visible.sum(others) for others in ((1, 2), (0, 2), (0, 1))]
        extents = [np.ptp(np.flatnonzero(profile > 0.01 * profile.max())) + 1 for profile in profiles]
        return float(self.visible.sum() / np.prod(extents))


def _otsu(ordered: Floats) -> float:
    """The level midway between the means of the two classes that differ most (Otsu 1979)."""
    if ordered[0] == ordered[-1]:
        return float(ordered[0])
    sums, counts = np.cumsum(ordered - ordered[0]), np.arange(1, len(ordered))
    lower, upper = sums[:-1] / counts, (sums[-1] - sums[:-1]) / counts[::-1]
    best = np.argmax((upper - lower) ** 2 * counts * counts[::-1])
    return float(ordered[0] + (lower[best] + upper[best]) / 2)
