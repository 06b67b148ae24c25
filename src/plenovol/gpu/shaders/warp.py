"""The warps of `kernels.cpu.warp`, with a thread for each pixel of a run of views."""

from typing import NamedTuple

import numpy as np

from plenovol.gpu.device import shader
from plenovol.gpu.shaders.common import THREADS, item_of
from plenovol.gpu.wgsl.primitives import atomic_max, set_pixel
from plenovol.kernels.lanes import HUGE, Array, bits_of, float_from_bits
from plenovol.kernels.resample import Picture, across_gap, colour_at, gap_around, landing, without_cracks


class Warping(NamedTuple):
    disparity: Array  # [y, x]
    baselines: Array  # [view, 2]
    first: int  # view
    landed: Array  # [view - first, pixel]: the greatest key of the pixels that land on each
    seen: Array  # [view - first, y, x]: the view's own disparity


def ordered(bits: int) -> int:
    """The bits of a float as an integer that sorts as the float does, or the other way round."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


NOTHING_LANDED = ordered(int((-HUGE).view(np.int32)))


def _place(warping: Warping, workgroup: int) -> tuple[int, int, int, tuple[float, float]]:
    """The view within the run, x and y, and the view's baseline."""
    height, width = warping.disparity.shape
    line, x = divmod(item_of(workgroup), width)
    view, y = divmod(line, height)
    baseline = warping.baselines[min(warping.first + view, len(warping.baselines) - 1)]
    return view, x, y, (baseline[0], baseline[1])


@shader(THREADS)
def scatter(workgroup: int, warping: Warping, forward: bool) -> None:
    """A pixel's key is its disparity or, in the paper's `forward` warp, its index: there the last one wins."""
    (view, x, y, baseline), (height, width) = _place(warping, workgroup), warping.disparity.shape
    shift = warping.disparity[y, x]
    across, down, key = shift * baseline[0], shift * baseline[1], ordered(bits_of(shift))
    if forward:
        across, down, key = int(across), int(down), y * width + x
    target = landing(x - across, y - down, (width, height))
    if view < len(warping.landed) and target < width * height:
        atomic_max(warping.landed[view], target, key)


def _nearest(landed: Array, index: int) -> float:
    return float_from_bits(ordered(landed[index])) if 0 <= index < len(landed) else -HUGE


@shader(THREADS)
def close_cracks(workgroup: int, warping: Warping) -> None:
    (view, x, y, _), width = _place(warping, workgroup), warping.disparity.shape[1]
    if view < len(warping.landed):
        landed, here = warping.landed[view], y * width + x
        sides = _nearest(landed, here - 1), _nearest(landed, here + 1)
        above, below = _nearest(landed, here - width), _nearest(landed, here + width)
        warping.seen[view, y, x] = without_cracks(_nearest(landed, here), *sides, above, below)


@shader(THREADS)
def draw_warped(
    workgroup: int, warping: Warping, picture: Picture, forward: bool, projected: bool, views: Array
) -> None:
    (view, x, y, baseline), width = _place(warping, workgroup), warping.disparity.shape[1]
    if view >= len(warping.landed):
        return
    shift = warping.disparity[y, x]
    if projected:
        row = warping.seen[view, y]
        gap = gap_around(row, x)
        shift = row[x] if row[x] > -HUGE else across_gap((row[gap[0]], row[gap[1]]), gap, x, width, shift)
    if forward:
        source = warping.landed[view, y * width + x]
        word = picture.words[source // width * picture.stride + source % width] if source >= 0 else 0
    else:
        word = colour_at(picture, x + shift * baseline[0], y + shift * baseline[1])
    set_pixel(views, warping.first + view, x, y, word & 0xFFFFFF)
