"""A folder with one mask for each structure, as TotalSegmentator writes it."""

import logging
import re
import string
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
_MOST_TOLD_APART = 16  # Among more masks some look alike anyway, and steady colours matter more.
_ALIKE = 0.18  # as a distance in RGB
# Structures that are often shown together, in colours that tell them apart. The words of a name are sorted.
_ANATOMY = {
    "aorta": "e62828",
    "cava_inferior_vena": "3c5ae6",
    "and_portal_splenic_vein_vein": "32b4f0",
    "heart": "f06e78",
    "liver": "a5553c",
    "gallbladder": "46aa46",
    "spleen": "965ac8",
    "pancreas": "f0c878",
    "stomach": "f0a0b4",
    "duodenum": "b4c83c",
    "bowel_small": "fae1c3",
    "colon": "c8965a",
    "kidney_left": "f0821e",
    "kidney_right": "c8327d",
    "bladder_urinary": "32c8aa",
    "tumor": "fff028",
    "tumour": "fff028",
}


def open_masks(paths: Sequence[Path], names: Sequence[str], open_file: Callable[[Path], Image]) -> Image:
    """Each mask's number follows from its name alone. So does its colour, unless it could not be told from another."""
    grids = []
    for path in paths:
        with reading(path.name, private=True):
            grids.append(replace(open_file(path), fetch=no_voxels))  # which closes the file

    def read() -> Iterator[Structures]:
        others = []
        usual = [_usual_colour(name) for name in names]
        taken = [colour for colour in usual if colour is not None]
        with progress("Reading masks", len(paths)) as advance:
            for at, (path, name) in enumerate(zip(paths, names, strict=True)):
                with reading(path.name, private=True):
                    mask = _mask(open_file(path))  # opened afresh, so that nothing of it outlives this turn
                advance()
                if mask is None:
                    others.append(path.name)
                    continue
                number = _number_of(name)
                if (colour := usual[at]) is None:
                    taken.append(colour := _colour_unlike(taken if len(paths) <= _MOST_TOLD_APART else [], number))
                yield Structures(mask, {number: name}, {number: tuple(colour)}, at)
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


def _usual_colour(name: str) -> np.ndarray | None:
    """That of a numbered mask's number, or of a common structure."""
    if _NUMBERED.fullmatch(name):
        return np.asarray(colour_of([_number_of(name)])[0])
    code = _ANATOMY.get("_".join(sorted(re.split(r"[-_ ]+", name.casefold()))))
    return None if code is None else np.array([*bytes.fromhex(code)]) / 255


def _colour_unlike(taken: Sequence[np.ndarray], number: int) -> np.ndarray:
    """The colour of `number` or, if that is like one of those `taken`, of the next number whose colour is not."""
    candidates = colour_of(number + np.arange(64))
    distances = np.linalg.norm(candidates[:, None] - np.reshape(taken, (-1, 3)), axis=-1).min(axis=1, initial=_ALIKE)
    return np.asarray(candidates[distances.argmax()])


def _number_of(name: str) -> int:
    if numbered := _NUMBERED.fullmatch(name):
        return int(numbered[1])
    # Neighbours such as rib_4 and rib_5 get consecutive numbers, whose colours are far apart.
    stem = name.rstrip(string.digits)
    place = zlib.crc32(stem.encode(errors="replace")) + int(name[len(stem) :][-9:] or 0)
    return _NUMBERS_FOR_NAMES[place % len(_NUMBERS_FOR_NAMES)]
