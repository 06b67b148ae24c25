"""Views that were drawn larger, averaged down to their own size."""

from plenovol.kernels.compile import kernel
from plenovol.kernels.lanes import Array


@kernel
def shrink(large: Array, factor: int, pixels: Array, targets: Array, stride: int, sums: Array) -> None:
    """Average `large` [picture, y, bytes of a row] into flat RGB `pixels`, from each picture's target on.

    `sums` is room for one of its rows, in 16 bits.
    """
    count, height, length = large.shape
    scale = (1 << 16) // factor**2 + 1
    for picture in range(count):
        for y in range(height // factor):
            for x in range(length):
                sums[x] = 0
            for row in large[picture, y * factor : (y + 1) * factor]:
                for x in range(length):
                    sums[x] += row[x]
            line = pixels[3 * (targets[picture] + y * stride) :]
            for x in range(length // (3 * factor)):
                red = green = blue = factor**2 // 2
                for index in range(3 * factor * x, 3 * factor * (x + 1), 3):
                    red, green, blue = red + sums[index], green + sums[index + 1], blue + sums[index + 2]
                line[3 * x], line[3 * x + 1], line[3 * x + 2] = (
                    red * scale >> 16,
                    green * scale >> 16,
                    blue * scale >> 16,
                )
