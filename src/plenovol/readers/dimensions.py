"""Arrays whose dimensions have names and coordinates, as in xarray and OME-Zarr."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plenovol.readers.arrays import open_array, unnamed_array
from plenovol.readers.axes import guess_note, inferred, renamed
from plenovol.readers.geometry import affine, known_spacing, millimetres, stack_affine
from plenovol.readers.image import Image, Layout

_LETTERS = {
    name: letter
    for letter, names in {
        "X": "x col cols column columns width i lon longitude",
        "Y": "y row rows height j lat latitude",
        "Z": "z plane planes pln slice slices depth k lev level alt altitude",
        "T": "t time times frame frames",
        "C": "c ch channel channels band component s sample samples rgb",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class Dimension:
    """`step` and `start` are in `unit`s. `direction` is the RAS unit vector that it runs along, if that is known."""

    name: str
    step: float | None = None
    start: float = 0
    unit: str = ""
    direction: Sequence[float] | None = None


def open_named_array(array: Any, dimensions: Sequence[Dimension], axes: str | None) -> Image:
    """`dimensions` are in the array's order. Without directions, x, y and z are those of a stack of pictures."""
    dimensions = dimensions[::-1]
    letters = [_LETTERS.get(each.name.lower(), "Q") for each in dimensions]
    letters = ["Q" if letter in "XYZ" and letters.count(letter) > 1 else letter for letter in letters]
    if set(letters) <= {"Q"} and not any(each.step for each in dimensions):
        return open_array(array, axes is not None)
    image = unnamed_array(array)
    stated = Layout("".join(letters), image.layout.shape)
    layout, notes = inferred(stated) if axes is None else (renamed(stated, axes), [])
    if not set("XYZ") <= set(layout.axes):
        return replace(image, layout=layout)
    if axes is None and sum(axis in stated.axes for axis in "XYZ") < 2:  # their order was a guess
        notes = [guess_note(layout)]

    spatial = [dimensions[layout.axes.index(axis)] for axis in "XYZ"]
    units = [millimetres(each.unit) for each in spatial]
    spacing, unknown = known_spacing(
        [each.step and each.step * unit for each, unit in zip(spatial, units, strict=True)]
    )
    anatomical = all(each.direction is not None for each in spatial)
    turn = affine(np.transpose([each.direction for each in spatial])) if anatomical else stack_affine([1, 1, 1])
    return replace(
        image,
        layout=layout,
        world_from_voxel=turn @ affine(spacing, np.multiply([each.start for each in spatial], units)),
        unknown_spacing=unknown,
        placement="pictures",
        anatomical=anatomical,
        notes=notes,
    )
