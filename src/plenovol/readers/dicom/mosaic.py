"""Unpack mosaics, in which Siemens and United Imaging scanners tile a whole volume into one image."""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plenovol.readers.dicom.elements import Elements
from plenovol.readers.dicom.images import Slice

_BLOCKS = range(0x10, 0x14)  # a private block's number varies from file to file
_MOST_TILES = 1024

# A private element is its group, the name of its block, and its number in that block.
_SIEMENS_CSA_HEADER = 0x0029, "SIEMENS CSA HEADER", 0x10
_SIEMENS_TILE_COUNT = 0x0019, "SIEMENS MR HEADER", 0x0A
_UNITED_TILE_COUNT = 0x0065, "Image Private Header", 0x50
_UNITED_TILES = 0x0065, "Image Private Header", 0x51
TAGS = [
    group << 16 | element
    for group, _, number in (_SIEMENS_CSA_HEADER, _SIEMENS_TILE_COUNT, _UNITED_TILE_COUNT, _UNITED_TILES)
    for block in _BLOCKS
    for element in (block, block << 8 | number)
]
_ANY_TAG = frozenset(TAGS)


def unpacked(image: Slice, elements: Elements) -> list[Slice]:
    """The tiles of `image` if its `elements` say that it is a mosaic; otherwise the image itself."""
    image_type = elements.values_of("ImageType")
    if image.problem or (_ANY_TAG.isdisjoint(elements) and "MOSAIC" not in image_type and "VFRAME" not in image_type):
        return [image]
    united_tiles = elements.items_at(_tag(elements, *_UNITED_TILES))
    united_count = _count(elements, _UNITED_TILE_COUNT, "DS") or len(united_tiles)
    if united_count > 1 or ("VFRAME" in image_type and not united_count):
        maker, tiles = "United Imaging", _united_tiles(image, united_count, united_tiles)
    elif "MOSAIC" in image_type or _count(elements, _SIEMENS_TILE_COUNT, "US") > 1:
        maker, tiles = "Siemens", _siemens_tiles(image, elements)
    else:
        return [image]
    return tiles or [replace(image, problem=f"a {maker} mosaic without its private header: convert it to NIfTI")]


def _tag(elements: Elements, group: int, creator: str, number: int) -> int:
    """The tag of a private element, or 0. Anonymisers may remove a block's name and leave the block."""
    for block in _BLOCKS:
        tag = group << 16 | block << 8 | number
        if tag in elements and elements.values_at(group << 16 | block, "LO") in ((creator,), ()):
            return tag
    return 0


def _count(elements: Elements, private: tuple[int, str, int], vr: str) -> int:
    values = elements.values_at(_tag(elements, *private), vr)
    return int(values[0]) if values and isinstance(values[0], int | float) and 0 < values[0] <= _MOST_TILES else 0


def _united_tiles(mosaic: Slice, count: int, items: list[Elements]) -> list[Slice]:
    """Each tile has an item with its position. The grid has no more rows than the tiles need."""
    positions = [position for item in items if (position := item.numbers("ImagePositionPatient", 3))]
    if not count or len(positions) != count:
        return []
    across = math.ceil(math.sqrt(count))
    if not mosaic.has_orientation and (orientation := items[0].numbers("ImageOrientationPatient", 6)):
        mosaic = replace(mosaic, orientation=orientation, has_orientation=any(orientation))
    return _tiles(mosaic, math.ceil(count / across), across, positions) or _tiles(mosaic, across, across, positions)


def _siemens_tiles(mosaic: Slice, elements: Elements) -> list[Slice]:
    """The grid is square. The header places it as if it were one large slice, centred on the first tile."""
    count, normal = _siemens_geometry(elements)
    step = mosaic.hints.step or mosaic.hints.thickness
    if not (count and step and mosaic.pixel_spacing):
        return []
    across = math.ceil(math.sqrt(count))
    margins = np.array(mosaic.shape[::-1]) * (1 - 1 / across) / 2 * mosaic.pixel_spacing
    origin = mosaic.position + margins @ np.reshape(mosaic.orientation, (2, 3))
    return _tiles(mosaic, across, across, (origin + np.outer(np.arange(count) * step, normal)).tolist())


def _siemens_geometry(elements: Elements) -> tuple[int, list[float]]:
    """The number of tiles, or 0, and the direction in which they advance. No public element gives either."""
    from nibabel.nicom import csareader

    for header in elements.values_at(_tag(elements, *_SIEMENS_CSA_HEADER), "OB"):
        if isinstance(header, bytes) and header.startswith(b"SV10"):
            try:
                private = csareader.read(header)
                count, normal = csareader.get_n_mosaic(private), csareader.get_slice_normal(private)
            except (
                csareader.CSAError,
                AssertionError,
                ValueError,
                struct.error,
            ):  # a damaged header is as good as none
                break
            if count and 0 < count <= _MOST_TILES and normal is not None and np.isfinite(normal).all():
                return count, normal.tolist()
    return 0, []


def _tiles(mosaic: Slice, down: int, across: int, positions: Sequence[Sequence[float]]) -> list[Slice]:
    """Tiles run along the rows of a grid of `down` by `across`. There are none if that does not divide the image."""
    if mosaic.shape[0] % down or mosaic.shape[1] % across:
        return []
    rows, columns = mosaic.shape[0] // down, mosaic.shape[1] // across
    return [
        replace(
            mosaic,
            corner=(tile // across * rows, tile % across * columns),
            shape=(rows, columns),
            position=tuple(position),
            has_position=True,
            has_distance=True,
        )
        for tile, position in enumerate(positions)
    ]
