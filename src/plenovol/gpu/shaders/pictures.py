"""Shaders that take finished views: to enlarge them, weave them for a panel, or pack them for the host."""

from plenovol.gpu.device import shader
from plenovol.gpu.shaders.common import THREADS, item_of
from plenovol.gpu.wgsl.primitives import pixel, set_pixel
from plenovol.kernels.interleave import subpixel
from plenovol.kernels.lanes import HALF, Array
from plenovol.kernels.maths import clamp
from plenovol.kernels.resample import bilinear


def _between(place: int, size: int, small_size: int) -> tuple[int, int, float]:
    """The two small pixels around a large one's centre, and its place between them."""
    centre = clamp((place + HALF) * (small_size / size) - HALF, 0, small_size - 1)
    return int(centre), min(int(centre) + 1, small_size - 1), centre - int(centre)


@shader(THREADS)
def enlarge(
    workgroup: int, small: Array, small_size: tuple[int, int], views: Array, size: tuple[int, int, int]
) -> None:
    """`size` is the views' width, height and count."""
    line, x = divmod(item_of(workgroup), size[0])
    view, y = divmod(line, size[1])
    if view < size[2]:
        (left, right, u), (top, bottom, v) = _between(x, size[0], small_size[0]), _between(y, size[1], small_size[1])
        upper = pixel(small, view, left, top), pixel(small, view, right, top)
        lower = pixel(small, view, left, bottom), pixel(small, view, right, bottom)
        set_pixel(views, view, x, y, bilinear(upper + lower, u, v))


@shader(THREADS)
def interleave(workgroup: int, views: Array, across: Array, down: Array, xs: Array, ys: Array, panel: Array) -> None:
    """One pixel: see `kernels.interleave.interleave`."""
    row, column = divmod(item_of(workgroup), len(xs))
    if row < len(ys):
        word, phases = 0, across[row % len(across), column]
        for channel in range(3):
            word |= int(subpixel(views, phases[channel] + down[row], xs[column], ys[row], channel)) << 8 * channel
        set_pixel(panel, 0, column, row, word)


@shader(THREADS)
def pack(workgroup: int, views: Array, size: tuple[int, int, int], first_line: int, words: Array) -> None:
    """Four pixels as the three `words` [n, 3] of their RGB bytes. Lines are counted through all views."""
    if (item := item_of(workgroup)) >= len(words):
        return
    line, x = divmod(4 * item, size[0])
    view, y = divmod(first_line + line, size[1])
    colours: tuple[int, ...] = ()
    for _ in range(4):
        colours += (pixel(views, min(view, size[2] - 1), x, y),)
        x, y = (x + 1, y) if x + 1 < size[0] else (0, y + 1)
        y, view = (y, view) if y < size[1] else (0, view + 1)
    for word in range(3):
        words[item, word] = colours[word] >> 8 * word | colours[word + 1] << 24 - 8 * word
