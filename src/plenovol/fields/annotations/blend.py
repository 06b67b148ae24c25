"""Lay one small picture over many views."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.compile import kernel


def paint_over(
    views: NDArray[np.uint8], paint: NDArray[np.uint8], cover: NDArray[np.uint8], corners: NDArray[Any]
) -> None:
    """Blend premultiplied `paint` [y, x, channel] of alpha `cover` [y, x] into contiguous `views`.

    `corners` [row, column, xy] place its first pixel in each view, to a fraction of a pixel, with room for all of it.
    """
    channels = views.shape[-1]
    layers = np.pad([paint, cover[..., None].repeat(channels, axis=2)], [(0, 0), (1, 1), (1, 1), (0, 0)])
    layers = layers.reshape(*layers.shape[:2], -1)
    wholes, sixteenths = np.divmod(np.rint(16 * corners).astype(int), 16)
    moved = np.empty((2, layers.shape[1] - 1, layers.shape[2] - channels), np.uint8)
    fraction = None
    for view in np.ndindex(views.shape[:2]):
        if fraction != (fraction := sixteenths[view].tolist()):
            _move(layers, channels, fraction[0], fraction[1], moved)
        left, top = wholes[view].tolist()
        _blend(views[view].reshape(views.shape[2], -1), top, channels * left, moved)


@kernel
def _move(layers: Any, channels: int, right: int, down: int, moved: Any) -> None:
    """Bilinear, by sixteenths of a pixel."""
    a, b = np.uint16((16 - down) * (16 - right)), np.uint16((16 - down) * right)
    c, d = np.uint16(down * (16 - right)), np.uint16(down * right)
    for layer in range(2):
        for y in range(moved.shape[1]):
            row, left, above_left = moved[layer, y], layers[layer, y + 1], layers[layer, y]
            here, above = left[channels:], above_left[channels:]
            for x in range(len(row)):
                row[x] = np.uint16(a * here[x] + b * left[x] + c * above[x] + d * above_left[x] + 128) >> 8


@kernel
def _blend(view: Any, top: int, left: int, layers: Any) -> None:
    for y in range(min(layers.shape[1], len(view) - top)):
        row, paint, cover = view[top + y, left:], layers[0, y], layers[1, y]
        for x in range(min(len(row), len(paint))):
            behind = np.uint16(row[x] * np.uint16(255 - cover[x]) + 128)
            row[x] = paint[x] + (np.uint16(behind + (behind >> 8)) >> 8)  # which divides by 255, and rounds
