"""Unpack Siemens mosaics, which tile a whole volume into one image."""

import math
from dataclasses import replace

import numpy as np

from plenovol.readers.dicom.elements import Elements
from plenovol.readers.dicom.images import Slice

SIEMENS_HEADERS = (0x00291010, 0x00291110)  # the block number varies


def mosaic_tiles(mosaic: Slice, elements: Elements) -> list[Slice]:
    """The header places the mosaic as if it were one large slice, centred on the first tile."""
    count, normal = _mosaic_geometry(elements)
    step = elements.numbers("SpacingBetweenSlices", 1)
    across = math.ceil(math.sqrt(count))
    if not (count and step and mosaic.pixel_spacing) or any(length % across for length in mosaic.shape):
        return [replace(mosaic, problem="a Siemens mosaic without its private header: convert it to NIfTI")]
    rows, columns = (length // across for length in mosaic.shape)
    margins = np.array([columns, rows]) * (across - 1) / 2 * mosaic.pixel_spacing
    origin = mosaic.position + margins @ np.reshape(mosaic.orientation, (2, 3))
    return [
        replace(
            mosaic,
            corner=(tile // across * rows, tile % across * columns),
            shape=(rows, columns),
            position=tuple(origin + tile * step[0] * np.array(normal)),
        )
        for tile in range(count)
    ]


def _mosaic_geometry(elements: Elements) -> tuple[int, list[float]]:
    """The number of tiles, or 0, and the direction in which they advance. No public element gives either."""
    from nibabel.nicom import csareader

    for tag in SIEMENS_HEADERS:
        if tag in elements and (value := elements[tag].value) and value.startswith(b"SV10"):
            private = csareader.read(value)
            count, normal = csareader.get_n_mosaic(private), csareader.get_slice_normal(private)
            if count and count <= 1024 and normal is not None and np.isfinite(normal).all():
                return count, normal.tolist()
    return 0, []
