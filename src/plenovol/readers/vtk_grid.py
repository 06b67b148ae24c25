"""What VTK's formats and objects share: a grid, and arrays of values at its points or in its cells."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.geometry import RAS_FROM_LPS, affine, known_spacing
from plenovol.readers.image import Components, Fetch, Image, Index, Layout, Voxels
from plenovol.readers.text_header import Fields

_MOST_COMPONENTS = 1 << 16
_SYMMETRIC_TENSOR = (1, 1, 1, 2, 2, 2)  # VTK stores the diagonal first


@dataclass(frozen=True)
class Attribute:
    """An array of `size` numbers, if that is stated. Those in cells lie between the grid's points.

    `reader` takes their shape [component, i, j, k], and gives the function that reads them.
    """

    name: str
    components: int
    in_cells: bool
    dtype: np.dtype
    reader: Callable[[tuple[int, ...]], Fetch]
    size: int | None = None


def grid_image(fields: Fields, extent: Sequence[int], attributes: Sequence[Attribute]) -> Image:
    """The components of all the attributes, in turn, are the channels. Point data hide cell data."""
    usable = [each for each in attributes if each.name != "vtkGhostType" and each.components > 0]
    in_cells = all(each.in_cells for each in usable)
    usable = [each for each in usable if each.in_cells == in_cells]
    if not 0 < sum(each.components for each in usable) <= _MOST_COMPONENTS:
        raise InputError("it holds no values for its points or cells")
    channels = [(each, component) for each in usable for component in range(each.components)]
    first = np.array(extent[::2])
    sizes = np.maximum(np.array(extent[1::2]) - first + (0 if in_cells else 1), 1).tolist()
    if any(each.size not in (None, each.components * math.prod(sizes)) for each in usable):
        raise InputError("the number of its values does not match its DIMENSIONS")
    reader = cache(lambda attribute: attribute.reader((attribute.components, *sizes)))

    def fetch(index: Index) -> Voxels:
        if isinstance(chosen := index[0], slice):
            if chosen.stop <= usable[0].components:
                return reader(usable[0])(index)
            return np.stack([fetch((channel, *index[1:])) for channel in range(chosen.start, chosen.stop)])
        attribute, component = channels[chosen]
        return reader(attribute)((component, *index[1:]))

    spacing, unknown = known_spacing(fields.numbers(fields.first_of("Spacing", "ASPECT_RATIO"), 3, "0 0 0"))
    steps = np.reshape(fields.numbers("Direction", 9, "1 0 0 0 1 0 0 0 1"), (3, 3)) * spacing
    origin = fields.numbers("Origin", 3, "0 0 0") + steps @ (first + (0.5 if in_cells else 0))
    return Image(
        Layout("CXYZ", (len(channels), *sizes)),
        fetch,
        [attribute.dtype for attribute, _ in channels],
        RAS_FROM_LPS @ affine(steps, origin),  # VTK names no anatomical axes; ITK and 3D Slicer take them as LPS
        unknown,
        anatomical=True,
        components=Components.of_tuples(usable[0].components, usable[0].dtype, _SYMMETRIC_TENSOR),
        hints=[Hints(name=attribute.name if len(usable) > 1 else "") for attribute, _ in channels],
    )
