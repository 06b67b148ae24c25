"""One view from a picture and its disparity (Martin et al. 2019, section 3.3).

A point at (x, y) in the picture is at (x, y) - disparity * `baseline` in the view. Disparity maps are flat,
with room for a whole packet after the last pixel.
"""

import numpy as np

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.packet import broadcast, lane, lane_numbers, load_row, store_pixels, store_row
from plenovol.kernels.lanes import HALF, HUGE, Array, Floats, Integers, any_ray, bits_of, to_float
from plenovol.kernels.maths import store_pixel
from plenovol.kernels.resample import (
    Picture,
    across_gap,
    bilinear,
    colour_at,
    corner_of,
    gap_around,
    landing,
    without_cracks,
)
from plenovol.kernels.simd import WIDTH


@device
def _colour_at(picture: Picture, x: Floats, y: Floats) -> Integers:
    """Where disparity is smooth, a packet reads 16 pixels in a row, which plain loads fetch far faster."""
    index, u, v = corner_of(picture, x, y)
    first, words = lane(index, 0), picture.words
    starts, below = index - lane_numbers(), first + picture.stride
    if not (picture.bilinear and picture.stretch) or any_ray((starts < first) | (starts > first)):
        return colour_at(picture, x, y)
    top = bits_of(load_row(words, first)), bits_of(load_row(words, first + 1))
    return bilinear((*top, bits_of(load_row(words, below)), bits_of(load_row(words, below + 1))), u, v)


@kernel
def warp_backward(
    picture: Picture, disparity: Array, baseline: tuple[float, float], size: tuple[int, int], pixels: Array
) -> None:
    """Each pixel of the view reads the picture where its own entry in `disparity` points."""
    width, height = size
    for y in range(height):
        for x in range(0, width, WIDTH):
            shift = load_row(disparity, y * width + x)
            words = _colour_at(picture, to_float(lane_numbers() + x) + shift * baseline[0], shift * baseline[1] + y)
            store_pixels(pixels, y * width + x, words, width - x)


@kernel
def warp_forward(
    picture: Picture, disparity: Array, baseline: tuple[float, float], size: tuple[int, int], pixels: Array
) -> None:
    """The paper's Figure 2a: whole-pixel shifts, no depth test, and black where nothing lands."""
    width, height = size
    for byte in range(len(pixels)):
        pixels[byte] = 0
    for y in range(height):
        for x in range(width):
            shift = disparity[y * width + x]
            to_x, to_y = x - int(shift * baseline[0]), y - int(shift * baseline[1])
            if 0 <= to_x < width and 0 <= to_y < height:
                store_pixel(pixels, to_y * width + to_x, picture.words[y * picture.stride + x])


@kernel
def project_disparity(
    disparity: Array, baseline: tuple[float, float], size: tuple[int, int], padded: Array, seen: Array
) -> None:
    """The view's own disparity, into `seen`: that of the nearest point that lands on each pixel.

    `padded` is scratch, two rows longer than a disparity map.
    """
    width, height = size
    for pixel in range(len(padded)):
        padded[pixel] = -HUGE
    nearest = padded[width:]
    for y in range(height):
        for x in range(0, width, WIDTH):
            shift = load_row(disparity, y * width + x)
            targets = landing(to_float(lane_numbers() + x) - shift * baseline[0], y - shift * baseline[1], size)
            for offset in range(min(WIDTH, width - x)):
                target = np.uint32(lane(targets, offset))
                nearest[target] = max(nearest[target], disparity[np.uint32(y * width + x + offset)])
    nearest[width * height] = -HUGE
    for first in range(0, width * height, WIDTH):
        here = first + width
        sides = load_row(padded, here - 1), load_row(padded, here + 1)
        above, below = load_row(padded, first), load_row(padded, here + width)
        store_row(seen, first, without_cracks(load_row(padded, here), sides[0], sides[1], above, below))
    for y in range(height):
        row, x = seen[y * width : (y + 1) * width], 0
        while x < width:
            if not any_ray(load_row(row, x) <= -HUGE):
                x += WIDTH
            elif row[x] > -HUGE:
                x += 1
            else:
                gap = gap_around(row, x)
                ends = row[gap[0]], row[gap[1]]
                for column in range(x, gap[1] + 1):
                    if row[column] <= -HUGE:
                        row[column] = across_gap(ends, gap, column, width, disparity[y * width + column])
                x = gap[1] + 1


@kernel
def enlarge(picture: Picture, scale: tuple[float, float], size: tuple[int, int], pixels: Array) -> None:
    """Resample the picture to `size`; `scale` is its pixels per new pixel."""
    width, height = size
    for y in range(height):
        from_y = broadcast((y + HALF) * scale[1] - HALF)
        for x in range(0, width, WIDTH):
            from_x = (to_float(lane_numbers() + x) + HALF) * scale[0] - HALF
            store_pixels(pixels, y * width + x, colour_at(picture, from_x, from_y), width - x)
