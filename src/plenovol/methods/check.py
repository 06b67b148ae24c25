"""The error of a light field, estimated from a sparse set of true rays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plenovol.backends.cpu import CpuBackend, Views
from plenovol.backends.slabs import Tile
from plenovol.backends.staging import Shot
from plenovol.kernels.cpu.packet import SIDE

PROBES = 3072
_MOST_OF_DIRECT = 0.03  # the share of all rays that probes may be
_FEWEST_PER_TILE = 32
# Steps of a low-discrepancy sequence in four dimensions: powers of the root of x^5 = x + 1.
_STEPS = 1.1673039782614187 ** -np.arange(1, 5)


def decibels(mean_square_error: float) -> float:
    return 10 * math.log10(255**2 / mean_square_error) if mean_square_error > 0 else math.inf


class Probes:
    """True pixels in small squares, spread evenly over each tile and over every view but the camera's own."""

    def __init__(self, backend: CpuBackend, shot: Shot, tiles: Sequence[Tile], count: int = PROBES) -> None:
        rig = shot.rig
        (width, height), (rows, columns) = rig.camera.size, rig.shape
        boxes = np.array(tiles)
        self.shares = boxes[:, 2] * boxes[:, 3] / (width * height)
        count = min(count, int(_MOST_OF_DIRECT * rows * columns * width * height / SIDE**2))
        counts = np.maximum(np.rint(count * self.shares), _FEWEST_PER_TILE).astype(int)
        self.tile = np.repeat(np.arange(len(tiles)), counts)

        points = (0.5 + np.outer(np.arange(len(self.tile)), _STEPS)) % 1
        self.row, self.column = (points[:, 2:] * rig.shape).astype(int).T
        corners = boxes[self.tile, :2] + (points[:, :2] * boxes[self.tile, 2:]).astype(int) // SIDE * SIDE
        if rig.reference is not None and rows * columns > 1:
            novel = (self.row != rig.reference[0]) | (self.column != rig.reference[1])
            self.tile, self.row, self.column, corners = (
                a[novel] for a in (self.tile, self.row, self.column, corners)
            )

        eyes = np.column_stack([np.take(rig.right, self.column), np.take(rig.down, self.row)])
        self._truth = backend.probe(shot, eyes.astype(np.float32), corners).astype(np.float32)
        x, y = corners[:, :1] + np.arange(SIDE), corners[:, 1:] + np.arange(SIDE)
        self._inside = (y < height)[:, :, None] & (x < width)[:, None, :]
        view = (self.row * columns + self.column)[:, None, None]
        self._pixels = (view * height + np.minimum(y, height - 1)[:, :, None]) * width + np.minimum(
            x, width - 1
        )[:, None]

    def errors(self, views: Views) -> NDArray[np.float64]:
        """Each probe's mean square error."""
        difference = views.reshape(-1, 3).take(self._pixels, axis=0) - self._truth
        squares = np.einsum("pyxc,pyxc,pyx->p", difference, difference, self._inside)
        return squares / (3.0 * self._inside.sum(axis=(1, 2)))

    def tile_means(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        tiles = len(self.shares)
        return np.bincount(self.tile, values, tiles) / np.maximum(np.bincount(self.tile, minlength=tiles), 1)

    def psnr(self, views: Views) -> float:
        return decibels(float(self.tile_means(self.errors(views)) @ self.shares))
