"""Run a network on a large picture a piece at a time."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from plenovol.support.progress import progress

Window = tuple[slice, slice]  # rows and columns of pixels


class Piece(NamedTuple):
    """The network is given `around`. Of its result, `inside` is exact, and belongs at `place` in the picture."""

    around: Window
    inside: Window
    place: Window


def overlapping_tiles(shape: tuple[int, int], side: int, reach: int) -> Iterator[Piece]:
    """Cover a picture of `shape` with squares of `side` pixels, and show progress.

    Each is widened by `reach`, the pixels on each side that a result of the network depends on.
    """
    corners = list(product(range(0, shape[0], side), range(0, shape[1], side)))
    with progress("Running the network", len(corners)) as advance:
        for top, left in corners:
            y, x = min(top, reach), min(left, reach)
            yield Piece(
                (slice(top - y, top + side + reach), slice(left - x, left + side + reach)),
                (slice(y, y + side), slice(x, x + side)),
                (slice(top, top + side), slice(left, left + side)),
            )
            advance()
