"""Kernels with a thread for each pixel of each view: compositing, warping and reading back."""

import numpy as np
from numba import cuda

from plenovol.kernels.blending import CUTOFF, over_background, shifted_peak
from plenovol.kernels.compile import device
from plenovol.kernels.cuda import gpu_kernel
from plenovol.kernels.cuda.rays import FLAG_SHIFT
from plenovol.kernels.inputs import Medium, Shifts
from plenovol.kernels.interleave import subpixel
from plenovol.kernels.lanes import HALF, HUGE, ONE, ZERO, Array, Triple, single
from plenovol.kernels.maths import along, pack_colour, store_pixel
from plenovol.kernels.resample import Picture, across_gap, colour_at, gap_around, landing, without_cracks


@device
def _place(index: int, size: tuple[int, int]) -> tuple[int, int, int]:
    """The view, y and x of a flat index."""
    line, x = divmod(int(index), size[0])
    view, y = divmod(line, size[1])
    return view, y, x


@device
def _shifted(
    slabs: Array, slab: int, across: Shifts, down: Shifts, view: tuple[int, int], x: int, y: int
) -> tuple[Triple, float]:
    """A slab's colour and opacity as one pixel of one view sees them."""
    row, column = view
    colour, opacity, shine = (ZERO, ZERO, ZERO), ZERO, ZERO
    for tap_y in range(4):
        for tap_x in range(4):
            weight = down.weight[slab, row, tap_y] * across.weight[slab, column, tap_x]
            if weight == ZERO:
                continue
            phase = down.phase[slab, row, tap_y] * across.phases + across.phase[slab, column, tap_x]
            texel = slabs[slab, phase, :, y + down.pixel[slab, row, tap_y], x + across.pixel[slab, column, tap_x]]
            colour, opacity = (
                along(colour, (texel[0], texel[1], texel[2]), weight),
                opacity + texel[3] * weight,
            )
            if len(texel) > 4:
                shine += (texel[4] * across.tilt[slab, column] + texel[5] * down.tilt[slab, row]) * weight
    return (colour[0] + shine, colour[1] + shine, colour[2] + shine), opacity


@gpu_kernel
def composite(
    medium: Medium,
    slabs: Array,
    flags: Array,
    across: Shifts,
    down: Shifts,
    size: tuple[int, int],
    targets: Array,
    stride: int,
    pixels: Array,
) -> None:
    """See the CPU's `composite`."""
    view, y, x = _place(cuda.grid(1), size)
    if view >= targets.size:
        return
    row, column = divmod(view, targets.shape[1])
    colour, light = (ZERO, ZERO, ZERO), ONE
    for slab in range(len(flags)):
        left, right = (
            x + across.pixel[slab, column, 0] >> FLAG_SHIFT,
            x + across.pixel[slab, column, 3] >> FLAG_SHIFT,
        )
        top, bottom = y + down.pixel[slab, row, 0] >> FLAG_SHIFT, y + down.pixel[slab, row, 3] >> FLAG_SHIFT
        if (
            not flags[slab, top, left]
            | flags[slab, top, right]
            | flags[slab, bottom, left]
            | flags[slab, bottom, right]
        ):
            continue
        seen, opacity = _shifted(slabs, slab, across, down, (row, column), x, y)
        if medium.maximum:
            colour = max(colour[0], shifted_peak(seen[0], seen[1])), ZERO, ZERO
            continue
        colour, light = along(colour, seen, light), light - light * opacity
        if light <= CUTOFF:
            break
    word = pack_colour(over_background(medium, colour, max(light, ZERO), medium.background))
    store_pixel(pixels, targets[row, column] + y * stride + x, word)


@gpu_kernel
def project_disparity(disparity: Array, levers: Array, size: tuple[int, int], nearest: Array) -> None:
    """Keep, for each pixel of `nearest` [view, pixel], the greatest disparity that lands on it."""
    view, y, x = _place(cuda.grid(1), size)
    if view < len(levers):
        shift = disparity[y * size[0] + x]
        target = landing(single(x) - shift * levers[view, 0], single(y) - shift * levers[view, 1], size)
        cuda.atomic.max(nearest, (view, target), shift)


@device
def _landed(nearest: Array, pixel: int) -> float:
    return nearest[pixel] if 0 <= pixel < len(nearest) - 1 else -HUGE


@gpu_kernel
def close_cracks(nearest: Array, size: tuple[int, int], seen: Array) -> None:
    view, y, x = _place(cuda.grid(1), size)
    if view < len(nearest):
        landed, pixel = nearest[view], y * size[0] + x
        left, right = _landed(landed, pixel - 1), _landed(landed, pixel + 1)
        above, below = _landed(landed, pixel - size[0]), _landed(landed, pixel + size[0])
        seen[view, pixel] = without_cracks(landed[pixel], left, right, above, below)


@gpu_kernel
def warp_backward(
    picture: Picture, disparity: Array, seen: Array, levers: Array, size: tuple[int, int], pixels: Array
) -> None:
    """`seen` is from `close_cracks`, or a single entry for the paper's warp."""
    view, y, x = _place(cuda.grid(1), size)
    if view >= len(levers):
        return
    shift = disparity[y * size[0] + x]
    if seen.shape[1] > 1:
        row = seen[view, y * size[0] : (y + 1) * size[0]]
        gap = gap_around(row, x)
        shift = row[x] if row[x] > -HUGE else across_gap((row[gap[0]], row[gap[1]]), gap, x, size[0], shift)
    word = colour_at(picture, single(x) + shift * levers[view, 0], single(y) + shift * levers[view, 1])
    store_pixel(pixels, cuda.grid(1), word)


@gpu_kernel
def claim_forward(disparity: Array, levers: Array, size: tuple[int, int], sources: Array) -> None:
    """The forward warp's last writer in raster order wins, as on the CPU."""
    view, y, x = _place(cuda.grid(1), size)
    if view < len(levers):
        shift = disparity[y * size[0] + x]
        to_x, to_y = x - np.int32(shift * levers[view, 0]), y - np.int32(shift * levers[view, 1])
        cuda.atomic.max(
            sources,
            (view, landing(single(to_x), single(to_y), size)),
            np.int32(y * (size[0] + 1) + x),
        )


@gpu_kernel
def warp_forward(picture: Picture, sources: Array, size: tuple[int, int], pixels: Array) -> None:
    view, y, x = _place(cuda.grid(1), size)
    if view < len(sources):
        source = sources[view, y * size[0] + x]
        store_pixel(pixels, cuda.grid(1), picture.words[source] if source >= 0 else 0)


@gpu_kernel
def pack_views(pixels: Array, size: tuple[int, int], words: Array) -> None:
    """Each view as the `words` of a Picture."""
    view, y, x = _place(cuda.grid(1), (size[0] + 1, size[1] + 1))
    if view < len(words):
        first = 3 * ((view * size[1] + min(y, size[1] - 1)) * size[0] + min(x, size[0] - 1))
        word = np.int32(pixels[first]) | np.int32(pixels[first + 1]) << 8 | np.int32(pixels[first + 2]) << 16
        words[view, y * (size[0] + 1) + x] = word


@gpu_kernel
def enlarge(
    words: Array, small: tuple[int, int], scale: tuple[float, float], size: tuple[int, int], pixels: Array
) -> None:
    view, y, x = _place(cuda.grid(1), size)
    if view < len(words):
        picture = Picture(words[view], small[0] + 1, (single(small[0] - 1), single(small[1] - 1)), True, True)
        word = colour_at(picture, (single(x) + HALF) * scale[0] - HALF, (single(y) + HALF) * scale[1] - HALF)
        store_pixel(pixels, cuda.grid(1), word)


@gpu_kernel
def interleave(views: Array, across: Array, down: Array, xs: Array, ys: Array, panel: Array) -> None:
    row, column = divmod(int(cuda.grid(1)), len(xs))
    if row < len(ys):
        for channel in range(3):
            phase = across[row % len(across), column, channel] + down[row]
            panel[row, column, channel] = subpixel(views, phase, xs[column], ys[row], channel)


@gpu_kernel
def read_pixels(pixels: Array, indices: Array, colours: Array) -> None:
    index = cuda.grid(1)
    if index < len(indices):
        for channel in range(3):
            colours[index, channel] = pixels[3 * indices[index] + channel]


@gpu_kernel
def fill(array: Array, value: float) -> None:
    if cuda.grid(1) < len(array):
        array[cuda.grid(1)] = value
