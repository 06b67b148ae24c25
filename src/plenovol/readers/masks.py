"""A folder with one mask for each structure, as TotalSegmentator writes it."""

import logging
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from plenovol.core.labels import colour_of
from plenovol.errors import InputError
from plenovol.readers.image import Image, no_voxels
from plenovol.readers.label_values import label_numbers
from plenovol.readers.layers import Structures, layered
from plenovol.support.progress import progress
from plenovol.support.reading import reading

_NUMBERED = re.compile(r"(?:label|mask|segment|class|roi)?[-_ ]?0*([1-9][0-9]{0,8})", re.IGNORECASE)
_NUMBERS_FOR_NAMES = range(10_000, 65_000)  # clear of numbered masks, and within 16 bits


def open_masks(paths: Sequence[Path], names: Sequence[str], open_file: Callable[[Path], Image]) -> Image:
    """Each mask's number and colour follow from its name alone, so they do not depend on the other files."""
    grids = []
    for path in paths:
        with reading(path.name, private=True):
            grids.append(replace(open_file(path), fetch=no_voxels))  # which closes the file

    def read() -> Iterator[Structures]:
        others = []
        with progress("Reading masks", len(paths)) as advance:
            for at, (path, name) in enumerate(zip(paths, names, strict=True)):
                with reading(path.name, private=True):
                    mask = _mask(open_file(path))  # opened afresh, so that nothing of it outlives this turn
                advance()
                if mask is None:
                    others.append(path.name)
                    continue
                number = _number_of(name)
                yield Structures(mask, {number: name}, {number: tuple(colour_of([number])[0])}, at)
        if len(others) == len(paths):
            raise InputError(f"its volumes, such as {others[0]}, are not masks of one structure each: give one file")
        if others:
            message = "left out %d of its files, such as %s, that are not masks of one structure"
            logging.getLogger(__name__).warning(message, len(others), others[0])

    return layered(grids, read, [*paths, *(file for grid in grids for file in grid.files)])


def _mask(image: Image) -> np.ndarray | None:
    if image.layout.length("C") * image.layout.length("T") > 1:
        return None
    values = image.read_whole()
    if (mask := _of_one_value(values)) is not None:
        return mask
    try:
        return _of_one_value(label_numbers(values))
    except InputError:  # amounts, such as the scan
        return None


def _of_one_value(values: np.ndarray) -> np.ndarray | None:
    mask = values != 0
    top = values.max()
    return mask if np.count_nonzero(mask) == (np.count_nonzero(values == top) if top else 0) else None


def _number_of(name: str) -> int:
    if numbered := _NUMBERED.fullmatch(name):
        return int(numbered[1])
    return _NUMBERS_FOR_NAMES[zlib.crc32(name.encode(errors="replace")) % len(_NUMBERS_FOR_NAMES)]
