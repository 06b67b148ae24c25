"""What a header says of its file as a whole: whose it is, and how its pixels are stored."""

from dataclasses import replace

from pydicom.uid import UID, ExplicitVRBigEndian, SegmentationStorage

from plenovol.readers.dicom.elements import PIXEL_DATA, UNDEFINED_LENGTH, CorruptHeader, Elements, Header
from plenovol.readers.dicom.images import ImageFile, Layout
from plenovol.readers.dicom.multiframe import shared_elements
from plenovol.readers.dicom.sources import Source
from plenovol.readers.units import unit_of

MOST_FRAMES = 200_000
KEYWORDS = (
    *("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID", "SeriesInstanceUID"),
    *("SeriesNumber", "ConcatenationUID", "NumberOfFrames"),
    *("Rows", "Columns", "SamplesPerPixel", "PlanarConfiguration", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation", "PixelPaddingValue", "PixelPaddingRangeLimit"),
    *("Units", "DoseUnits", "RescaleType", "WindowCenter", "WindowWidth"),
)


def sop_class(elements: Elements) -> UID:
    return UID(elements.text("SOPClassUID") or elements.text("MediaStorageSOPClassUID"))


def should_have_pixels(elements: Elements) -> bool:
    """False for reports, directories and the like."""
    kind = sop_class(elements)
    if "Storage" in kind.name and "Image Storage" not in kind.name and kind != SegmentationStorage:
        return False
    return not (kind.is_private and elements.text("SeriesInstanceUID"))


def image_file(source: Source, header: Header) -> ImageFile:
    """For a `header` that has pixels. Refuses one that claims more of them than `source` holds."""
    elements = header.elements
    layout = _layout(elements, is_float=header.pixel_tag != PIXEL_DATA)
    frame_count = max(_whole_number(elements, "NumberOfFrames"), 1)
    encapsulated = header.pixel_length == UNDEFINED_LENGTH
    claimed = frame_count * layout.frame_bytes
    held = header.pixel_length
    if header.deflated_from is None:
        held = min(held, source.size - header.pixel_start)
    if not encapsulated and held < claimed and layout.photometric != "YBR_FULL_422":
        raise CorruptHeader(f"it claims {claimed} bytes of pixels and holds {held}")
    if frame_count > MOST_FRAMES:
        raise CorruptHeader(f"it claims {frame_count} frames, past the limit of {MOST_FRAMES}")
    shared = shared_elements(elements)
    centre, width = shared.number("WindowCenter"), shared.number("WindowWidth") or 0
    return ImageFile(
        source=source,
        syntax=header.syntax,
        deflated_from=header.deflated_from,
        pixel_start=header.pixel_start,
        encapsulated=encapsulated,
        swapped_words=header.syntax == ExplicitVRBigEndian and header.pixel_vr == "OW",
        frame_count=frame_count,
        layout=layout,
        study_uid=elements.text("StudyInstanceUID"),
        frame_of_reference_uid=elements.text("FrameOfReferenceUID"),
        series_uid=elements.text("SeriesInstanceUID"),
        series_number=elements.number("SeriesNumber") or 0.0,
        instance_uid=elements.text("SOPInstanceUID"),
        concatenated=bool(elements.text("ConcatenationUID")),
        unit=unit_of(shared.text("Units") or shared.text("DoseUnits") or shared.text("RescaleType")),
        window=(centre - width / 2, centre + width / 2) if centre is not None and width > 0 else None,
    )


def _layout(elements: Elements, is_float: bool) -> Layout:
    rows, columns, bits = (_whole_number(elements, name) for name in ("Rows", "Columns", "BitsAllocated"))
    bits_stored = _whole_number(elements, "BitsStored") or bits
    samples = _whole_number(elements, "SamplesPerPixel") or 1
    if min(rows, columns) < 1 or not 0 < bits_stored <= bits or samples not in (1, 3):
        raise CorruptHeader("its image has no valid size")
    layout = Layout(
        rows=rows,
        columns=columns,
        samples=samples,
        planar=elements.number("PlanarConfiguration") == 1,
        photometric=elements.text("PhotometricInterpretation") or "MONOCHROME2",
        kind="f" if is_float else "i" if elements.number("PixelRepresentation") == 1 else "u",
        bits_allocated=bits,
        bits_stored=bits_stored,
        padding=None,
    )
    limits = [
        layout.stored_value(int(limit) % 2**16)
        for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")
        for limit in elements.numbers(keyword) or ()
    ]
    return replace(layout, padding=(min(limits), max(limits))) if limits and samples == 1 else layout


def _whole_number(elements: Elements, keyword: str) -> int:
    """0 if absent."""
    return int((elements.numbers(keyword, 1) or (0,))[0])
