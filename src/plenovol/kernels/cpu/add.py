"""The sum of two pictures."""

from plenovol.kernels.compile import kernel
from plenovol.kernels.lanes import Array


@kernel
def add_picture(total: Array, picture: Array, background: Array) -> None:
    """Add what sets `picture` [y, bytes of a row] apart from a row of `background`."""
    for y in range(len(total)):
        for x in range(len(background)):
            total[y, x] = min(max(total[y, x] + (picture[y, x] - background[x]), 0), 255)
