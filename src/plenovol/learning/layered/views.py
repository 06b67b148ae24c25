"""A differentiable twin of `backends.cpu_layers`, for the outermost views: their slabs move by whole pixels."""

import math

import torch
from torch import Tensor

from plenovol.kernels.cpu.planes import FAINTEST, LEAST_LIGHT
from plenovol.kernels.cpu.quadrature import SHIFT
from plenovol.kernels.moments import OPACITY

MARGIN = 12  # pixels on each side of a patch that only feed the views, and so the largest shift


def outer_views(layers: Tensor, directions: list[list[int]], behind: Tensor) -> Tensor:
    """[view, rgb, y, x] inside the margin, from `layers` [layer, channel, y, x] over the pictures `behind`.

    Each of `directions` is a view's step across and down: each -1, 0 or 1.
    """
    shifts = layers[:, SHIFT].clamp(-MARGIN, MARGIN)
    shown = torch.where(layers[:, OPACITY] > float(FAINTEST), shifts.detach(), 0)
    nearest, farthest = math.ceil(shown.max()), math.floor(shown.min())
    slabs = _slabs(layers[:, :SHIFT], (nearest - shifts).clamp(0, nearest - farthest), nearest - farthest + 1)

    count, _, height, width = slabs.shape
    views = []
    for (across, down), backdrop in zip(directions, behind, strict=True):
        step = across + down * width
        start = MARGIN * (width + 1) + nearest * step
        size = count, 4, height - 2 * MARGIN, width - 2 * MARGIN
        moved = slabs.as_strided(size, (slabs.stride(0) - step, *slabs.stride()[1:]), start)
        for slab in reversed(moved.unbind()):
            colour, opacity = slab.split([3, 1])
            backdrop = torch.addcmul(colour, 1 - opacity, backdrop)
        views.append(backdrop)
    return torch.stack(views)


def _slabs(parts: Tensor, places: Tensor, count: int) -> Tensor:
    """[slab, rgba, y, x]: each layer shared between the two nearest slabs, and divided by their transmittance."""
    front = places.detach().floor()[:, None]
    back = parts * (places[:, None] - front)
    indices = torch.cat([front, (front + 1).clamp(max=count - 1)]).long().expand(-1, 4, -1, -1)
    added = parts.new_zeros(count, *parts.shape[1:]).scatter_add_(0, indices, torch.cat([parts - back, back]))
    opacity = added[:, OPACITY:]
    return added * (1 + opacity - opacity.cumsum(0)).clamp(min=float(LEAST_LIGHT)).reciprocal()
