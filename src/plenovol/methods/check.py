"""The error of a light field, estimated from a sparse set of true rays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.backends.backend import Backend, Views
from plenovol.backends.slabs import Tile
from plenovol.backends.staging import Shot
from plenovol.kernels.cpu.packet import SIDE

PROBES = 3072
_MOST_OF_DIRECT = 0.015  # the share of all rays that `PROBES` probes may be
_FEWEST = 256
# Steps of a low-discrepancy sequence in four dimensions: powers of the root of x^5 = x + 1.
_STEPS = 1.1673039782614187 ** -np.arange(1, 5)


def decibels(mean_square_error: float) -> float:
    return 10 * math.log10(255**2 / mean_square_error) if mean_square_error > 0 else math.inf


class Probes:
    """True pixels in small squares, spread evenly over each tile and over every view but the camera's own.

    Tiles get `count` probes between them by area, times `attention` if given; a small light field gets fewer.
    """

    def __init__(
        self,
        backend: Backend,
        shot: Shot,
        tiles: Sequence[Tile],
        count: int = PROBES,
        attention: NDArray[np.float64] | None = None,
    ) -> None:
        self._backend, rig = backend, shot.rig
        (width, height), (rows, columns) = rig.camera.size, rig.shape
        boxes = np.array(tiles)
        self.shares = boxes[:, 2] * boxes[:, 3] / (width * height)
        affordable = max(_MOST_OF_DIRECT * rows * columns * width * height / SIDE**2, _FEWEST)
        weights = self.shares if attention is None else self.shares * attention
        counts = np.rint(count * min(affordable / PROBES, 1) * weights / weights.sum()).astype(int)
        tile = np.repeat(np.arange(len(tiles)), np.maximum(counts, 4 if attention is None else 0))

        points = (0.5 + np.outer(np.arange(len(tile)), _STEPS)) % 1
        row, column = (points[:, 2:] * rig.shape).astype(int).T
        novel = np.full(len(tile), True)
        if rig.reference is not None and rows * columns > 1:
            novel = (row != rig.reference[0]) | (column != rig.reference[1])
        self.tile, self.row, self.column = tile[novel], row[novel], column[novel]
        self.counts = np.bincount(self.tile, minlength=len(tiles))
        corners = boxes[self.tile, :2] + (points[novel, :2] * boxes[self.tile, 2:]).astype(int) // SIDE * SIDE

        eyes = np.column_stack([np.take(rig.right, self.column), np.take(rig.down, self.row)])
        truth, self.work = backend.probe(shot, eyes.astype(np.float32), corners)
        self._truth = truth.astype(np.float32)
        x, y = corners[:, None, :1] + np.arange(SIDE), corners[:, 1:, None] + np.arange(SIDE)[:, None]
        self._inside = ((x < width) & (y < height)).astype(np.float32)
        view = (self.row * columns + self.column)[:, None, None]
        self._pixels = (view * height + np.minimum(y, height - 1)) * width + np.minimum(x, width - 1)

    def errors(self, views: Views) -> NDArray[np.float64]:
        """Each probe's mean square error."""
        difference = (self._backend.read(views, self._pixels) - self._truth) * self._inside[..., None]
        return np.einsum("pyxc,pyxc->p", difference, difference) / (3.0 * self._inside.sum(axis=(1, 2)))

    def tile_sums(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(self.tile, values, len(self.shares)).astype(float)

    def tile_means(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self.tile_sums(values) / np.maximum(self.counts, 1)

    def psnr(self, views: Views) -> float:
        return decibels(float(self.tile_means(self.errors(views)) @ self.shares))
