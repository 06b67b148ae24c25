"""A differentiable twin of `backends.cpu_layers`.

Its gradients are written out, because in PyTorch's own operations it would cost more than the network. Pictures are
flat, so that a shift is one offset and every loop is long. What leaves one side comes back on the other: score only
the middle.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.bricks import BRIGHTEST
from plenovol.kernels.cpu.planes import FAINTEST, LEAST_LIGHT
from plenovol.kernels.cpu.quadrature import SHIFT
from plenovol.kernels.lanes import ONE, ZERO, Array, single
from plenovol.kernels.moments import OPACITY
from plenovol.rendering.backends.cpu_layers import CUBIC
from plenovol.rendering.backends.slabs import shift_filters

_FARTHEST = 48  # pixels of shift


def draw_views(layers: Tensor, offsets: NDArray[Any], behind: Tensor) -> Tensor:
    """[view, rgb, y, x], from `layers` [layer, channel, y, x] over the pictures `behind`.

    `offsets` [view, 2] are across and down, from -1 to 1. The slabs are a unit of shift apart.
    """
    return _Drawing.apply(layers.cpu(), offsets, behind.cpu()).to(layers.device)


class _Drawing(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layers: Tensor, offsets: NDArray[Any], behind: Tensor) -> Tensor:
        width, pixels = layers.shape[-1], layers.shape[-2:].numel()
        parts = layers.detach().contiguous().flatten(2).numpy()
        shifts = np.nan_to_num(parts[:, SHIFT]).clip(-_FARTHEST, _FARTHEST)
        shown = parts[:, :SHIFT].max(axis=1) > FAINTEST
        used = shifts[shown] if shown.any() else np.zeros(1)
        nearest = math.ceil(used.max())
        count = math.floor(nearest - used.min()) + 2
        places = np.where(shown, nearest - shifts, -1)

        slabs, gains = np.zeros((count, 4, pixels), "f"), np.ones((count + 1, pixels), "f")
        spans = np.tile([pixels, 0], (count, 1))
        _fill_slabs(parts, places, slabs, gains, spans)

        moves, taps = _moves(nearest - np.arange(count), offsets, spans, width, pixels)
        views = behind.flatten(2).numpy().copy()
        kept, scratch = np.empty((len(views), *slabs.shape), "f"), np.zeros((3, pixels + 8 * width), "f")
        for view in range(len(views)):
            _composite(slabs, moves[view], taps[view], width, views[view], kept[view], scratch)
        context.state = parts, places, slabs, gains, moves, taps, kept, scratch
        return torch.from_numpy(views).view(behind.shape)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        parts, places, slabs, gains, moves, taps, kept, scratch = context.state
        height, width = gradients[0].shape[-2:]
        by_view, by_slab, by_part = gradients[0].flatten(2).numpy().copy(), np.zeros_like(slabs), np.zeros_like(parts)
        for view in range(len(by_view)):
            _composite_back(by_slab, moves[view], taps[view], width, by_view[view], kept[view], scratch)
        _fill_slabs_back(parts, places, slabs, gains, by_slab, by_part, np.zeros((2, height * width), "f"))
        return torch.from_numpy(by_part).unflatten(2, (height, width)), None, None


def _moves(
    shifts: NDArray[Any], offsets: NDArray[Any], spans: NDArray[Any], width: int, pixels: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each view and slab: the range of pixels that it reaches and the offset of its first tap; and its taps."""
    across, down = (
        shift_filters(np.outer(axis, shifts), CUBIC, np.zeros((len(shifts), 2)), by_phase=False) for axis in offsets.T
    )
    first, spread = (down.pixel - 1) * width + across.pixel - 1, 3 * (width + 1)
    start = np.maximum(np.maximum(spans[:, 0] - spread, 0) - first, 0)
    stop = np.minimum(np.minimum(spans[:, 1], pixels - spread) - first, pixels)
    taps = np.stack([axis.filters[axis.phase] for axis in (across, down)], 2).astype(np.float32)
    return np.stack([start, np.maximum(stop, start), first], 2), taps / taps.sum(axis=3, keepdims=True)


@kernel
def _fill_slabs(parts: Array, places: Array, slabs: Array, gains: Array, spans: Array) -> None:
    """Share each layer between two slabs, and divide those by the light that reaches them. `gains` begin as ones."""
    for layer in range(len(parts)):
        for pixel in range(parts.shape[2]):
            place = places[layer, pixel]
            if place >= 0:
                front = int(place)
                for slab in range(front, front + 2):
                    share = ONE - abs(place - single(slab))
                    spans[slab, 0], spans[slab, 1] = min(spans[slab, 0], pixel), max(spans[slab, 1], pixel + 1)
                    for channel in range(4):
                        slabs[slab, channel, pixel] += share * parts[layer, channel, pixel]
    light = gains[-1]
    for slab in range(len(slabs)):
        gain, opacity = gains[slab], slabs[slab, OPACITY]
        for pixel in range(len(light)):
            gain[pixel] = ONE / max(light[pixel], LEAST_LIGHT)
            light[pixel] -= opacity[pixel]
        for channel in range(4):
            plane = slabs[slab, channel]
            for pixel in range(len(plane)):
                plane[pixel] = min(max(plane[pixel] * gain[pixel], -BRIGHTEST), BRIGHTEST)


@kernel
def _fill_slabs_back(
    parts: Array, places: Array, slabs: Array, gains: Array, by_slab: Array, by_part: Array, sums: Array
) -> None:
    """Turn the gradients `by_slab` into those `by_part`. `sums` are two pictures of zeros."""
    shade, own = sums[0], sums[1]  # by opacity in front of the slabs behind this one, and of this one
    for slab in range(len(slabs) - 1, -1, -1):
        gain = gains[slab]
        for channel in range(4):
            plane, gradient = slabs[slab, channel], by_slab[slab, channel]
            for pixel in range(len(plane)):
                gradient[pixel] *= gain[pixel] if abs(plane[pixel]) < BRIGHTEST else ZERO
                own[pixel] += gradient[pixel] * plane[pixel]
        gradient = by_slab[slab, OPACITY]
        for pixel in range(len(shade)):
            gradient[pixel] += shade[pixel]
            shade[pixel] += own[pixel] if gain[pixel] < ONE / LEAST_LIGHT else ZERO
            own[pixel] = ZERO
    for layer in range(len(parts)):
        for pixel in range(parts.shape[2]):
            place = places[layer, pixel]
            if place >= 0:
                front, by_shift = int(place), ZERO
                for channel in range(4):
                    near, far = by_slab[front, channel, pixel], by_slab[front + 1, channel, pixel]
                    by_part[layer, channel, pixel] = near + (place - single(front)) * (far - near)
                    by_shift += (near - far) * parts[layer, channel, pixel]
                by_part[layer, SHIFT, pixel] = by_shift


@device
def _filter(source: Array, step: int, taps: Array, target: Array, add: bool) -> None:
    first, second, third, fourth = source, source[step:], source[2 * step :], source[3 * step :]
    a, b, c, d = taps[0], taps[1], taps[2], taps[3]
    for pixel in range(len(target)):
        value = a * first[pixel] + b * second[pixel] + c * third[pixel] + d * fourth[pixel]
        target[pixel] = value + target[pixel] if add else value


@kernel
def _composite(slabs: Array, moves: Array, taps: Array, width: int, view: Array, kept: Array, scratch: Array) -> None:
    """Blend `slabs` over `view`, back to front. `kept` takes the colour behind each, and its opacity once moved."""
    for slab in range(len(slabs) - 1, -1, -1):
        start, stop, first = moves[slab, 0], moves[slab, 1], moves[slab, 2]
        if start == stop:
            continue
        line, colour, opacity = (
            scratch[0, : stop - start + 3],
            scratch[1, : stop - start],
            kept[slab, OPACITY, start:stop],
        )
        for channel in range(OPACITY, -1, -1):
            _filter(slabs[slab, channel, start + first :], width, taps[slab, 1], line, False)
            _filter(line, 1, taps[slab, 0], opacity if channel == OPACITY else colour, False)
            if channel != OPACITY:
                shown, behind = view[channel, start:stop], kept[slab, channel, start:stop]
                for pixel in range(len(shown)):
                    behind[pixel] = shown[pixel]
                    shown[pixel] = colour[pixel] + (ONE - opacity[pixel]) * shown[pixel]


@kernel
def _composite_back(
    by_slab: Array, moves: Array, taps: Array, width: int, by_view: Array, kept: Array, scratch: Array
) -> None:
    """Add to the gradients `by_slab` what follows from those `by_view`, which are used up."""
    spread = 3 * (width + 1)
    for slab in range(len(by_slab)):
        start, stop, first = moves[slab, 0], moves[slab, 1], moves[slab, 2]
        count = stop - start
        if count == 0:
            continue
        scratch[0, :spread] = scratch[0, spread + count : 2 * spread + count] = scratch[2, :count] = ZERO
        moved, line = scratch[0, spread : spread + count], scratch[1, : count + spread + 3 * width]
        by_opacity, opacity = scratch[2, :count], kept[slab, OPACITY, start:stop]
        for channel in range(4):
            if channel == OPACITY:
                for pixel in range(len(moved)):
                    moved[pixel] = by_opacity[pixel]
            else:
                gradient, behind = by_view[channel, start:stop], kept[slab, channel, start:stop]
                for pixel in range(len(moved)):
                    moved[pixel] = gradient[pixel]
                    by_opacity[pixel] -= moved[pixel] * behind[pixel]
                    gradient[pixel] *= ONE - opacity[pixel]
            _filter(scratch[0], 1, taps[slab, 0, ::-1], line, False)
            _filter(
                line, width, taps[slab, 1, ::-1], by_slab[slab, channel, start + first : stop + first + spread], True
            )
