"""Describe each image in a file: where it lies, what sets it apart, and how to read its values."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pydicom.uid import UID, ExplicitVRBigEndian

from plenovol.errors import InputError
from plenovol.readers.dicom.elements import PIXEL_DATA, UNDEFINED_LENGTH, Elements, Header, read_header
from plenovol.readers.dicom.images import LABELS, Damaged, ImageFile, Layout, Slice
from plenovol.readers.dicom.mosaic import SIEMENS_HEADERS, mosaic_tiles
from plenovol.readers.dicom.sources import Source

MOST_FRAMES = 200_000

# Nothing else is kept from a header: no name, identifier or description of the patient.
_KEYWORDS = (
    *LABELS,
    *("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber", "ConcatenationUID", "Modality"),
    *("InstanceNumber", "AcquisitionDate", "AcquisitionTime", "FrameTime", "FrameTimeVector"),
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SpacingBetweenSlices"),
    *("NumberOfFrames", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
    *("DetectorInformationSequence", "GridFrameOffsetVector", "DoseGridScaling"),
    *("Rows", "Columns", "SamplesPerPixel", "PlanarConfiguration", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation", "PixelPaddingValue", "PixelPaddingRangeLimit"),
    *("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"),
)
_FUNCTIONAL_GROUPS = (
    *("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence", "FrameContentSequence"),
    *("PixelValueTransformationSequence", "MREchoSequence", "MRDiffusionSequence"),
    *("MRImageFrameTypeSequence", "CTImageFrameTypeSequence", "CardiacSynchronizationSequence"),
)
_MODALITIES = {"CT", "MR", "PT", "NM", "US", "XA", "RF", "CR", "DX", "MG", "OT", "OPT", "SEG", "RTDOSE", "SM"}


def read_slices(source: Source) -> list[Slice] | Damaged | None:
    """None if the file is not DICOM; no slices if it is a report, a directory or the like."""
    header = read_header(source, _KEYWORDS, SIEMENS_HEADERS)
    if header is None:
        return None
    series_uid = instance_uid = ""
    reason = "is cut off or corrupt"
    try:
        series_uid = header.elements.first("SeriesInstanceUID", "")
        instance_uid = header.elements.first("SOPInstanceUID", "")
        if header.pixel_tag:
            return _slices(_image_file(source, header), header.elements)
        if not _should_have_pixels(header.elements):
            return []
    except InputError as error:
        reason = str(error)
    except Exception:  # pydicom's errors are of many types, and their messages quote the header
        pass
    return Damaged(source, str(series_uid), str(instance_uid), reason)


def _should_have_pixels(elements: Elements) -> bool:
    sop_class = UID(elements.first("SOPClassUID") or elements.first("MediaStorageSOPClassUID", ""))
    if "Storage" in sop_class.name and "Image Storage" not in sop_class.name:
        return False
    is_private = sop_class.is_private and elements.first("SeriesInstanceUID")
    return not is_private


def _image_file(source: Source, header: Header) -> ImageFile:
    elements = header.elements
    layout = _layout(elements, is_float=header.pixel_tag != PIXEL_DATA)
    frame_count = max(int(elements.first("NumberOfFrames", 1)), 1)
    encapsulated = header.pixel_length == UNDEFINED_LENGTH
    claimed = frame_count * layout.frame_bytes
    held = header.pixel_length
    if header.deflated_from is None:
        held = min(held, source.size - header.pixel_start)
    if not encapsulated and held < claimed and layout.photometric != "YBR_FULL_422":
        raise InputError(f"is cut off or corrupt: it claims {claimed} bytes of pixels and holds {held}")
    if frame_count > MOST_FRAMES:
        raise InputError(f"claims {frame_count} frames, past the limit of {MOST_FRAMES}")
    return ImageFile(
        source=source,
        syntax=header.syntax,
        deflated_from=header.deflated_from,
        pixel_start=header.pixel_start,
        encapsulated=encapsulated,
        swapped_words=header.syntax == ExplicitVRBigEndian and header.pixel_vr == "OW",
        frame_count=frame_count,
        layout=layout,
        series_uid=str(elements.first("SeriesInstanceUID", "")),
        series_number=_number_or_zero(elements, "SeriesNumber"),
        instance_uid=str(elements.first("SOPInstanceUID", "")),
        concatenated=bool(elements.first("ConcatenationUID")),
    )


def _layout(elements: Elements, is_float: bool) -> Layout:
    rows, columns, bits = (int(elements.first(name)) for name in ("Rows", "Columns", "BitsAllocated"))
    bits_stored = int(elements.first("BitsStored") or bits)
    samples = int(elements.first("SamplesPerPixel", 1))
    if min(rows, columns) < 1 or not 0 < bits_stored <= bits or samples not in (1, 3):
        raise InputError("has a corrupt header: its image has no valid size")
    kind = "f" if is_float else "i" if elements.first("PixelRepresentation") == 1 else "u"
    # Writers mix up US and SS here, so only the 16 bits are trusted.
    limits = [*elements.values_of("PixelPaddingValue"), *elements.values_of("PixelPaddingRangeLimit")]
    limits = [int(np.uint16(limit % 2**16).view("i2" if kind == "i" else "u2")) for limit in limits]
    return Layout(
        rows=rows,
        columns=columns,
        samples=samples,
        planar=elements.first("PlanarConfiguration") == 1,
        photometric=str(elements.first("PhotometricInterpretation", "MONOCHROME2")),
        kind=kind,
        bits_allocated=bits,
        bits_stored=bits_stored,
        padding=(min(limits), max(limits)) if limits and samples == 1 else None,
    )


def _slices(file: ImageFile, elements: Elements) -> list[Slice]:
    for item in elements.values_of("DetectorInformationSequence")[:1]:  # where SPECT keeps its geometry
        elements = Elements(Elements.of(item) | elements)
    for item in elements.values_of("SharedFunctionalGroupsSequence")[:1]:
        elements = _with_groups(elements, item)
    if per_frame := elements.values_of("PerFrameFunctionalGroupsSequence"):
        if len(per_frame) != file.frame_count:
            raise InputError(f"is corrupt: it claims {file.frame_count} frames and describes {len(per_frame)}")
        return [_slice(file, index, _with_groups(elements, item)) for index, item in enumerate(per_frame)]
    first = _slice(file, 0, elements)
    if "MOSAIC" in elements.values_of("ImageType"):
        return mosaic_tiles(first, elements)
    if file.frame_count == 1:
        return [first]
    offsets = np.array(elements.numbers("GridFrameOffsetVector", file.frame_count) or ())
    if not offsets.size:
        step = elements.numbers("SpacingBetweenSlices", 1)
        offsets = np.arange(file.frame_count) * (step[0] if step and step[0] and first.pixel_spacing else 1)
        first = replace(first, has_position=first.has_position and bool(step))
    normal = np.cross(first.orientation[:3], first.orientation[3:])
    origin = first.position if first.has_position else (0, 0, 0)
    positions = origin + np.outer(offsets - offsets[0], normal)
    return [replace(first, index=index, position=tuple(each)) for index, each in enumerate(positions.tolist())]


def _with_groups(elements: Elements, item: Any) -> Elements:
    """`elements`, overridden by the functional groups of an enhanced image."""
    groups, merged = Elements.of(item), Elements(elements)
    for keyword in _FUNCTIONAL_GROUPS:
        if group := groups.first(keyword):
            merged.update(Elements.of(group))
    return merged


def _slice(file: ImageFile, index: int, elements: Elements) -> Slice:
    position = elements.numbers("ImagePositionPatient", 3)
    orientation = elements.numbers("ImageOrientationPatient", 6)
    spacing = elements.numbers("PixelSpacing", 2)
    if orientation and not any(orientation):
        orientation = None
    if orientation and not _is_orthonormal(orientation):
        raise InputError("has a corrupt header: its orientation is not two perpendicular unit vectors")
    (slope,) = elements.numbers("RescaleSlope", 1) or elements.numbers("DoseGridScaling", 1) or (1.0,)
    (intercept,) = elements.numbers("RescaleIntercept", 1) or (0.0,)
    instance = _number_or_zero(elements, "InstanceNumber")
    modality = elements.first("Modality")
    times = ("FrameAcquisitionDateTime", "AcquisitionDate", "AcquisitionTime")
    placed = position is not None and orientation is not None
    return Slice(
        file=file,
        index=index,
        corner=(0, 0),
        shape=(file.layout.rows, file.layout.columns),
        modality=modality if modality in _MODALITIES else None,
        position=position if position and placed else (0, 0, index if file.frame_count > 1 else instance),
        orientation=orientation if orientation and placed else (1, 0, 0, 0, 1, 0),
        pixel_spacing=spacing[::-1] if spacing and min(spacing) > 0 else None,
        has_position=placed,
        slope=slope or 1.0,
        intercept=intercept,
        labels=tuple(elements.values_of(keyword) for keyword in LABELS),
        order=(*(str(elements.first(keyword, "")) for keyword in times), instance),
        problem=_problem(file, elements, placed),
    )


def _problem(file: ImageFile, elements: Elements, placed: bool) -> str | None:
    image_type = elements.values_of("ImageType")
    if "LOCALIZER" in image_type:
        return "a 2D localiser"
    if not placed and (elements.first("FrameTime") or elements.first("FrameTimeVector")):
        return "a 2D movie"
    if elements.first("Modality") == "NM" and "RECON TOMO" not in image_type and file.frame_count > 1:
        return "2D projections"
    if file.layout.bits_allocated not in (8, 16, 32, 64):
        return f"{file.layout.bits_allocated}-bit pixels are not supported"
    if file.swapped_words and file.layout.bits_allocated == 8:
        return "8-bit pixels in big-endian words are not supported"
    if file.layout.photometric == "PALETTE COLOR" or elements.first("ModalityLUTSequence"):
        return "palette colour and modality look-up tables are not supported"
    if file.layout.photometric == "YBR_FULL_422" and not file.encapsulated:
        return "subsampled colour is not supported"
    return None


def _number_or_zero(elements: Elements, keyword: str) -> float:
    value = elements.first(keyword)
    return float(value) if isinstance(value, int | float) else 0.0


def _is_orthonormal(orientation: tuple[float, ...]) -> bool:
    row, column = orientation[:3], orientation[3:]
    measures = (math.hypot(*row), math.hypot(*column), math.dist(row, column) / math.sqrt(2))
    return all(abs(measure - 1) < 0.02 for measure in measures)
