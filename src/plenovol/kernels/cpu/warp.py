"""One view from a picture and its disparity (Martin et al. 2019, section 3.3).

A point at (x, y) in the picture is at (x, y) - disparity * `lever` in the view. Disparity maps are flat,
with room for a whole packet after the last pixel.
"""

import numpy as np

from plenovol.kernels.compile import kernel
from plenovol.kernels.cpu.packet import lane, lane_numbers, load_row, spread, store_pixels, store_row
from plenovol.kernels.lanes import HALF, HUGE, Array, any_ray, to_float
from plenovol.kernels.maths import store_pixel
from plenovol.kernels.resample import Picture, across_gap, colour_at, landing
from plenovol.kernels.simd import WIDTH


@kernel
def warp_backward(
    picture: Picture, disparity: Array, lever: tuple[float, float], size: tuple[int, int], pixels: Array
) -> None:
    """Each pixel of the view reads the picture where its own entry in `disparity` points."""
    width, height = size
    for y in range(height):
        for x in range(0, width, WIDTH):
            shift = load_row(disparity, y * width + x)
            words = colour_at(picture, to_float(lane_numbers() + x) + shift * lever[0], shift * lever[1] + y)
            store_pixels(pixels, y * width + x, words, width - x)


@kernel
def warp_forward(
    picture: Picture, disparity: Array, lever: tuple[float, float], size: tuple[int, int], pixels: Array
) -> None:
    """The paper's Figure 2a: whole-pixel shifts, no depth test, and black where nothing lands."""
    width, height = size
    for byte in range(len(pixels)):
        pixels[byte] = 0
    for y in range(height):
        for x in range(width):
            shift = disparity[y * width + x]
            to_x, to_y = x - int(shift * lever[0]), y - int(shift * lever[1])
            if 0 <= to_x < width and 0 <= to_y < height:
                store_pixel(pixels, to_y * width + to_x, picture.words[y * picture.stride + x])


@kernel
def project_disparity(
    disparity: Array, lever: tuple[float, float], size: tuple[int, int], nearest: Array, seen: Array
) -> None:
    """The view's own disparity, into `seen`: that of the nearest point that lands on each pixel."""
    width, height = size
    for pixel in range(len(nearest)):
        nearest[pixel] = -HUGE
    for y in range(height):
        for x in range(0, width, WIDTH):
            shift = load_row(disparity, y * width + x)
            targets = landing(to_float(lane_numbers() + x) - shift * lever[0], y - shift * lever[1], size)
            for offset in range(min(WIDTH, width - x)):
                target = np.uint32(lane(targets, offset))
                nearest[target] = max(nearest[target], disparity[np.uint32(y * width + x + offset)])
    for y in range(height):
        row = nearest[y * width : (y + 1) * width]
        for x in range(0, width, WIDTH):
            landed = load_row(row, x)
            store_row(seen, y * width + x, landed)
            if any_ray(landed <= -HUGE):
                for column in range(x, min(x + WIDTH, width)):
                    seen[y * width + column] = across_gap(row, column, disparity[y * width + column])


@kernel
def enlarge(picture: Picture, scale: tuple[float, float], size: tuple[int, int], pixels: Array) -> None:
    """Resample the picture to `size`; `scale` is its pixels per new pixel."""
    width, height = size
    for y in range(height):
        from_y = spread((y + HALF) * scale[1] - HALF)
        for x in range(0, width, WIDTH):
            from_x = (to_float(lane_numbers() + x) + HALF) * scale[0] - HALF
            store_pixels(pixels, y * width + x, colour_at(picture, from_x, from_y), width - x)
