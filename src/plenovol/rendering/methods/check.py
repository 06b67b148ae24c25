"""The error of a light field, estimated from a sparse set of true rays."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.inputs import PROBE_SIDE as SIDE
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.prepare import RaySetup
from plenovol.rendering.backends.slabs import Tile

PROBES = 3072
_IDLE_WORK = 4  # the steps that a ray through nothing is worth
_BLUR_PER_BEND = 0.04  # fitted: the error of slabs against the square of a picture's second differences
_CONFIDENT = 0.12  # noise that puts the estimate within about 0.5 dB
_GROUP_NOISE = 0.2  # the noise that one group of views may have
# Steps of a low-discrepancy sequence in four dimensions: powers of the root of x^5 = x + 1.
_STEPS = 1.1673039782614187 ** -np.arange(1, 5)


def squares_in(setup: RaySetup) -> float:
    """How many probes it would take to cover every view."""
    return math.prod((*setup.rig.shape, *setup.rig.camera.size)) / SIDE**2


class Probes:
    """True pixels in small squares, spread evenly over each tile and over every view but the camera's own.

    Tiles get `count` probes between them by area, times `attention` if given. Another `seed` moves them all.
    `work` is the steps that each took, and `errors` its mean square error in the views last scored.
    """

    def __init__(
        self,
        backend: Backend,
        setup: RaySetup,
        tiles: Sequence[Tile],
        count: int = PROBES,
        seed: int = 0,
        attention: NDArray[np.float64] | None = None,
    ) -> None:
        self._backend, self._shot, self._tiles, self._count, self._seed = backend, setup, tiles, count, seed
        rig, boxes = setup.rig, np.array(tiles)
        (width, height), (rows, columns) = rig.camera.size, rig.shape
        self.shares = boxes[:, 2] * boxes[:, 3] / (width * height)
        weights = self.shares if attention is None else self.shares * attention
        counts = np.rint(min(count, 2 * squares_in(setup)) * weights / weights.sum()).astype(int)
        tile = np.repeat(np.arange(len(tiles)), np.maximum(counts, 4 if attention is None else 0))

        points = (np.random.default_rng(seed).random(4) + np.outer(np.arange(len(tile)), _STEPS)) % 1
        row, column = (points[:, 2:] * rig.shape).astype(int).T
        novel = np.full(len(tile), True)
        if rig.reference is not None and rows * columns > 1:
            novel = (row != rig.reference[0]) | (column != rig.reference[1])
        corners = boxes[tile, :2] + (points[:, :2] * boxes[tile, 2:]).astype(int) // SIDE * SIDE
        # Neighbours in turn share their voxels in the cache.
        order = np.lexsort((corners[:, 0], corners[:, 1] // 16, tile))
        order = order[novel[order]]
        self.tile, self.row, self.column, corners = tile[order], row[order], column[order], corners[order]
        self.counts = np.bincount(self.tile, minlength=len(tiles))

        view = self.row * columns + self.column
        truth, steps = backend.probe(setup, setup.eyes[view], corners)
        self._truth, self.work = truth.astype(np.float32), steps + _IDLE_WORK
        x, y = corners[:, None, :1] + np.arange(SIDE), corners[:, 1:, None] + np.arange(SIDE)[:, None]
        self._inside = ((x < width) & (y < height)).astype(np.float32)
        self._values = 3.0 * self._inside.sum(axis=(1, 2), dtype=float)
        self._pixels = (view[:, None, None] * height + np.minimum(y, height - 1)) * width + np.minimum(x, width - 1)

    def afresh(self, more: int = 1) -> "Probes":
        """As many probes, or `more` times as many, in other places."""
        return Probes(self._backend, self._shot, self._tiles, self._count * more, self._seed + 1)

    def confident(self, views: Views, most: float) -> "Probes":
        """These probes or, if a few carry most of the error, a denser set of up to the share `most` of all rays."""
        if self.noise < _CONFIDENT or 4 * self._count > min(most * squares_in(self._shot), 16 * PROBES):
            return self
        return self.afresh(4).score(views).confident(views, most)

    def score(self, views: Views) -> Self:
        difference = (self._backend.read(views, self._pixels) - self._truth) * self._inside[..., None]
        self.errors: NDArray[np.float64] = np.einsum("pyxc,pyxc->p", difference, difference) / self._values
        return self

    @property
    def noise(self) -> float:
        """The standard error of the estimated mean square error, as a share of it."""
        return float(np.linalg.norm(self.errors) / self.errors.sum()) if self.errors.any() else 1.0

    @property
    def likely_blur(self) -> NDArray[np.float64]:
        """The `errors` that slabs would have, from how sharp the true pixels are. Good to a factor of two."""
        down, across = (np.square(np.diff(self._truth, 2, axis)).mean(axis=(1, 2, 3), dtype=float) for axis in (1, 2))
        return _BLUR_PER_BEND * (down + across)

    def tile_sums(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(self.tile, values, len(self.shares)).astype(float)

    def tile_means(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self.tile_sums(values) / np.maximum(self.counts, 1)

    @property
    def psnr(self) -> float:
        """Views far apart in a single row differ widely, so their decibels are averaged, as a benchmark would."""
        rows, columns = self._shot.rig.shape
        groups = int(np.clip(_GROUP_NOISE**2 / self.noise**2, 1, min(columns, 12))) if rows == 1 else 1
        group, weights = self.column * groups // columns, (self.shares / np.maximum(self.counts, 1))[self.tile]
        errors, shares = np.bincount(group, weights * self.errors), np.bincount(group, weights)
        if not errors.all():
            errors, shares = errors.sum(keepdims=True), shares.sum(keepdims=True)
        return float(np.mean(10 * np.log10(255**2 * shares / errors))) if errors.all() else math.inf
