"""What VTK's two formats share: a grid, and arrays of values at its points or in its cells."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.geometry import RAS_FROM_LPS, affine, known_spacing
from plenovol.readers.image import Image, Layout, Voxels
from plenovol.readers.text_header import Fields

_MOST_COMPONENTS = 1 << 16


@dataclass(frozen=True)
class Attribute:
    """`read(layout, component)` gives its voxels. Those in cells lie between the grid's points."""

    name: str
    components: int
    in_cells: bool
    read: Callable[[Layout, int], Voxels]


def grid_image(fields: Fields, extent: Sequence[int], attributes: Sequence[Attribute]) -> Image:
    """The components of all the attributes, in turn, are the channels. Point data hide cell data."""
    usable = [each for each in attributes if each.name != "vtkGhostType"]
    in_cells = all(each.in_cells for each in usable)
    usable = [each for each in usable if each.in_cells == in_cells]
    if not 0 < sum(abs(each.components) for each in usable) <= _MOST_COMPONENTS:
        raise InputError("it holds no values for its points or cells")
    channels = [(each, component) for each in usable for component in range(each.components)]
    first = np.array(extent[::2])
    sizes = np.maximum(np.array(extent[1::2]) - first + (0 if in_cells else 1), 1).tolist()

    def read(frame: int, channel: int) -> Voxels:
        attribute, component = channels[channel]
        if len(usable) > 1:
            logging.getLogger(__name__).warning("channel %d is the array %.60r", channel, attribute.name)
        return attribute.read(Layout.of("XYZ", sizes, attribute.components), component)

    spacing, unknown = known_spacing(fields.numbers(fields.first_of("Spacing", "ASPECT_RATIO"), 3, "0 0 0"))
    steps = np.reshape(fields.numbers("Direction", 9, "1 0 0 0 1 0 0 0 1"), (3, 3)) * spacing
    origin = fields.numbers("Origin", 3, "0 0 0") + steps @ (first + (0.5 if in_cells else 0))
    # VTK names no anatomical axes; ITK and 3D Slicer take them as LPS.
    return Image(Layout.of("XYZ", sizes, len(channels)), read, RAS_FROM_LPS @ affine(steps, origin), unknown)
