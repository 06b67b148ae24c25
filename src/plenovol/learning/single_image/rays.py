"""The Lambertian render, and the penalties on ray disparities.

Disparity is [batch, row, column, y, x], in pixels per view, and positive is near.
"""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample


def lambertian(image: Tensor, disparity: Tensor, corner: Tensor | None = None) -> Tensor:
    """L(x, u) = I(x + u D(x, u)) [batch, row, column, rgb, y, x], from `image` [batch, rgb, y, x].

    `corner` [batch, 2] is the x and y in `image` of the disparity's first pixel.
    """
    batch, rows, columns, height, width = disparity.shape
    down, across = (torch.arange(count, device=image.device) - count // 2 for count in (rows, columns))
    right, lower = disparity * across[:, None, None], disparity * down[:, None, None, None]
    if corner is not None:
        left, top = corner.T[..., None, None, None, None]
        right, lower = right + left, lower + top
    colours = _sample(image, right.flatten(1, 2), lower.flatten(1, 2))
    return colours.transpose(1, 2).reshape(batch, rows, columns, 3, height, width)


def consistency(disparity: Tensor) -> Tensor:
    """Rays that meet at one point should agree on its `disparity`: |D(x, u) - D(x + s D(x, u), u - s)|.

    It is summed over the steps s to the left, upper and upper-left view, and averaged over views that have them.
    """
    _, rows, columns, height, width = disparity.shape
    top, left = int(rows > 1), int(columns > 1)
    own = disparity[:, top:, left:].reshape(-1, 1, height, width)
    total = own.new_zeros(())
    for down, across in sorted({(top, 0), (0, left), (top, left)} - {(0, 0)}):
        other = disparity[:, top - down : rows - down, left - across : columns - across].reshape(own.shape)
        total = total + (own - _sample(other, own * across, own * down)[:, 0]).abs().mean()
    return total


def total_variation(disparity: Tensor) -> Tensor:
    """The mean |Sobel x| + |Sobel y| of `disparity`, unnormalised as in the authors' code: 8 times a ramp's slope."""

    def sobel(maps: Tensor) -> Tensor:
        slope = maps[..., 2:] - maps[..., :-2]
        return (slope[..., 2:, :] + 2 * slope[..., 1:-1, :] + slope[..., :-2, :]).abs().mean()

    return sobel(disparity) + sobel(disparity.transpose(-1, -2))


def _sample(pictures: Tensor, right: Tensor, down: Tensor) -> Tensor:
    """`pictures` [batch, channel, y, x] read at each pixel plus offsets [batch, n, y, x]: [batch, channel, n, y, x].

    It is bilinear, and stretches the border.
    """
    (batch, channels, full_height, full_width), (_, count, height, width) = pictures.shape, right.shape
    y, x = (torch.arange(length, device=pictures.device) + 0.5 for length in (height, width))
    places = torch.stack([(x + right) * (2 / full_width) - 1, (y[:, None] + down) * (2 / full_height) - 1], dim=-1)
    values = grid_sample(pictures, places.flatten(1, 2), padding_mode="border", align_corners=False)
    return values.reshape(batch, channels, count, height, width)
