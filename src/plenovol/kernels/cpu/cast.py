"""Ray casting patches of views."""

from plenovol.kernels.blending import CUTOFF, over_background
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.march import march
from plenovol.kernels.cpu.packet import SIDE, lane, lane_numbers, spread, square_at
from plenovol.kernels.depth import millimetres
from plenovol.kernels.inputs import DepthRule, Frame, Medium
from plenovol.kernels.lanes import ONE, Array, Triple, fetch, minimum, to_float
from plenovol.kernels.maths import WHITE, pack_colour, store_pixel
from plenovol.kernels.rays import make_ray


@device
def _read_square(pixels: Array, first: int, stride: int, width: int, height: int) -> Triple:
    index = 3 * (minimum(lane_numbers() & 3, width - 1) + minimum(lane_numbers() >> 2, height - 1) * stride)
    square, scale = pixels[3 * first :], ONE / WHITE
    red, green, blue = fetch(square, index), fetch(square, index + 1), fetch(square, index + 2)
    return to_float(red) * scale, to_float(green) * scale, to_float(blue) * scale


@kernel
def cast_patches(
    medium: Medium,
    frame: Frame,
    planes: tuple[float, float],
    faint: float,
    rule: DepthRule,
    eyes: Array,
    corners: Array,
    size: tuple[int, int],
    targets: Array,
    stride: int,
    pixels: Array,
    depths: Array,
    overlay: bool,
    work: Array,
) -> None:
    """Draw `size` pixels from each eye, starting at its corner, into flat `pixels` from its target on.

    Eye depths go to the same places in `depths`, unless it is empty; each patch adds its steps to `work`.
    With `overlay`, what `pixels` holds lies behind these planes, in place of the background.
    """
    background = spread(medium.background[0]), spread(medium.background[1]), spread(medium.background[2])
    for patch in range(len(eyes)):
        eye = eyes[patch, 0], eyes[patch, 1]
        for top in range(0, size[1], SIDE):
            for left in range(0, size[0], SIDE):
                width, height = min(size[0] - left, SIDE), min(size[1] - top, SIDE)
                first = targets[patch] + top * stride + left
                x, y = square_at(corners[patch, 0] + left, corners[patch, 1] + top)
                trace, _, steps = march(
                    medium, frame, make_ray(medium.space, frame, eye, x, y), planes, CUTOFF, faint, rule
                )
                work[patch] += steps
                behind = _read_square(pixels, first, stride, width, height) if overlay else background
                words = pack_colour(over_background(medium, trace.colour, trace.light, behind))
                depth = millimetres(frame, trace.depth)
                for row in range(height):
                    for column in range(width):
                        store_pixel(pixels, first + row * stride + column, lane(words, row * SIDE + column))
                        if len(depths):
                            depths[first + row * stride + column] = lane(depth, row * SIDE + column)
