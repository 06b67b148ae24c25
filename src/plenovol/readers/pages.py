"""Voxels stored as pictures that are each decoded whole: the pages of a TIFF, or the files of a folder."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from plenovol.readers.image import Fetch, Index, Voxels, allocate, slices_of
from plenovol.readers.selection import box_shape
from plenovol.support.progress import progress
from plenovol.support.resources import core_count, in_parallel, require_memory

_FEWEST_SHOWN = 64  # pages; a bar for fewer would only flicker as a reduction reads piece after piece


def page_reader(read_page: Callable[[int], Voxels], shape: tuple[int, ...], page_axes: int, dtype: Any) -> Fetch:
    """Decodes only the pages that are asked for, on all cores.

    The first `page_axes` of `shape` lie within a page, and the rest number the pages, the first varying fastest.
    `read_page` gives a page with its slowest axis first, as image libraries do.
    """
    page_shape, outer = shape[:page_axes], shape[page_axes:]

    def fetch(index: Index) -> Voxels:
        in_page = index[:page_axes]
        numbers = np.ravel(np.arange(math.prod(outer)).reshape(outer, order="F")[index[page_axes:]], order="F")
        at_once = min(len(numbers), core_count())
        require_memory(2 * at_once * math.prod(page_shape) * np.dtype(dtype).itemsize, "the size of its pictures")
        voxels = allocate((*box_shape(slices_of(in_page)), len(numbers)), dtype)

        def fill(place: int, advance: Callable[[], None] = lambda: None) -> None:
            voxels[..., place] = read_page(int(numbers[place])).reshape(page_shape[::-1]).T[in_page]
            advance()

        if len(numbers) < _FEWEST_SHOWN:
            in_parallel(fill, range(len(numbers)))
        else:
            with progress("Reading slices", len(numbers)) as advance:
                in_parallel(lambda place: fill(place, advance), range(len(numbers)))
        return voxels.reshape(box_shape(slices_of(index)), order="F")

    return fetch
