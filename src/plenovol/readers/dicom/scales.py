"""From stored values to physical ones."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pydicom import dcmread
from pydicom.pixels import apply_color_lut

from plenovol.readers.dicom.elements import CorruptHeader, Elements
from plenovol.readers.dicom.images import ImageFile, Layout, Scale, Slice
from plenovol.support.reading import reading

KEYWORDS = (
    *("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"),
    *("DoseGridScaling", "RealWorldValueMappingSequence"),
)
NEUTRAL = Scale()


def stated_scales(elements: Elements, layout: Layout) -> tuple[Scale | None, Scale | None]:
    """An image's rescale, and the scale of its own modality."""
    return _rescale(elements, layout), _modality_scale(elements, layout)


def _rescale(elements: Elements, layout: Layout) -> Scale | None:
    """The slope and intercept, or the look-up table, that the standard applies to every image."""
    stated = _linear(elements, "RescaleSlope", "RescaleIntercept")
    for table in elements.items_of("ModalityLUTSequence")[:1] if stated in (None, NEUTRAL) else ():
        descriptor, entries = table.words("LUTDescriptor"), table.words("LUTData")
        if len(descriptor) != 3:
            raise CorruptHeader("its look-up table has no valid descriptor")
        count = int(descriptor[0]) or 2**16
        if len(entries) < count and descriptor[2] <= 8:  # two entries to a word
            entries = entries.astype("<u2").view(np.uint8)
        if len(entries) < count:
            raise CorruptHeader("its look-up table is cut off")
        first = layout.stored_value(int(descriptor[1]))
        return Scale(table=entries[:count].astype(np.float32).tobytes(), first_mapped=first)
    return stated


def _modality_scale(elements: Elements, layout: Layout) -> Scale | None:
    """Dose grid scaling, or else the first real-world value mapping."""
    if (dose := elements.numbers("DoseGridScaling", 1)) and dose[0]:
        return Scale(dose[0])
    mappings = elements.items_of("RealWorldValueMappingSequence")
    if not mappings:
        return None
    ranges = sorted(_mapped_range(mapping, layout) for mapping in mappings)
    if layout.kind != "f" and any(below[1] < above[0] for below, above in pairwise(ranges)):
        return _joined(mappings, ranges[0][0], max(map(max, ranges)), layout)
    return _mapping(mappings[0], layout)


def scales_of(slices: Sequence[Slice]) -> list[Scale]:
    """The scale for each slice of one volume, chosen so that all are in one unit."""
    stated = {image.rescale for image in slices} - {None}
    if stated <= {NEUTRAL}:
        return [image.modality_scale or NEUTRAL for image in slices]
    # Where a CT slice has lost the rescale that all the others share, it would be a bright plate.
    usual = stated.pop() if len(stated) == 1 and slices[0].modality == "CT" else None
    return [image.rescale or usual or image.modality_scale or NEUTRAL for image in slices]


def palette_of(file: ImageFile) -> list[Scale]:
    """Tables from a palette-colour file's indices to red, green and blue, from 0 to 255; none if it has none."""
    with reading(f"the palette of {file.source}", private=True), file.source.open() as stream:
        header = dcmread(stream, stop_before_pixels=True, force=True)
        if "RedPaletteColorLookupTableDescriptor" not in header:
            return []
        entries = apply_color_lut(np.arange(2 ** min(file.layout.bits_stored, 16), dtype=np.uint16), header)[:, :3]
    entries = entries / 257 if entries.max() > 255 else entries
    return [Scale(table=column.astype(np.float32).tobytes()) for column in entries.T]


def _mapped_range(mapping: Elements, layout: Layout) -> tuple[int, int]:
    first, last = (mapping.words(f"RealWorldValue{end}ValueMapped") for end in ("First", "Last"))
    return (
        layout.stored_value(int(first[0])) if len(first) else 0,
        layout.stored_value(int(last[0])) if len(last) else 2**16 - 1,
    )


def _linear(elements: Elements, slope_keyword: str, intercept_keyword: str) -> Scale | None:
    slope, intercept = elements.numbers(slope_keyword, 1), elements.numbers(intercept_keyword, 1)
    if not (slope or intercept):
        return None
    return Scale(slope[0] if slope and slope[0] else 1.0, intercept[0] if intercept else 0.0)


def _mapping(mapping: Elements, layout: Layout) -> Scale | None:
    if entries := mapping.numbers("RealWorldValueLUTData"):
        first, _ = _mapped_range(mapping, layout)
        return Scale(table=np.array(entries, np.float32).tobytes(), first_mapped=first)
    return _linear(mapping, "RealWorldValueSlope", "RealWorldValueIntercept")


def _joined(mappings: list[Elements], first: int, last: int, layout: Layout) -> Scale:
    """One table from mappings that each cover a range of stored values. Values that none covers become 0."""
    table = np.zeros(last - first + 1, np.float32)
    for mapping in mappings[::-1]:  # where they overlap, the first wins
        low, high = _mapped_range(mapping, layout)
        stored, scale = np.arange(low, high + 1), _mapping(mapping, layout) or NEUTRAL
        table[stored - first] = scale.look_up(stored) if scale.table else stored * scale.slope + scale.intercept
    return Scale(table=table.tobytes(), first_mapped=first)
