"""The elements that apply to each frame of a file, from functional groups and from per-frame vectors."""

from pydicom.datadict import keyword_dict

from plenovol.readers.dicom.elements import CorruptHeader, Elements
from plenovol.readers.dicom.images import SEPARATING_LABELS

# Elements with one value for each frame.
_VECTORS = (
    *(label for label in SEPARATING_LABELS if label.endswith("Vector")),
    *("SliceVector", "GridFrameOffsetVector", "SliceLocationVector"),
)
# Later groups override earlier ones. The first two hold what a converter from single frames had no group for.
_FUNCTIONAL_GROUPS = [
    keyword_dict[f"{name}Sequence"]
    for name in (
        *("UnassignedSharedConvertedAttributes", "UnassignedPerFrameConvertedAttributes"),
        *("PlanePosition", "PlaneOrientation", "PlanePositionVolume", "PlaneOrientationVolume", "PixelMeasures"),
        *("FrameContent", "TemporalPosition", "CardiacSynchronization", "RespiratorySynchronization"),
        *("PixelValueTransformation", "MREcho", "MRDiffusion", "ImageDataType", "SegmentIdentification"),
        *("MRImageFrameType", "CTImageFrameType", "PETFrameType", "ParametricMapFrameType", "XRay3DFrameType"),
        "FrameVOILUT",
    )
]
# Groups that are kept as sequences.
_WHOLE_GROUPS = [keyword_dict["RealWorldValueMappingSequence"], keyword_dict["PlanePositionSlideSequence"]]
KEYWORDS = (
    *_VECTORS,
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "DetectorInformationSequence"),
    *("NumberOfSlices", "NumberOfTimeSlots"),
)


def shared_elements(elements: Elements) -> Elements:
    """What applies to every frame."""
    for detector in elements.items_of("DetectorInformationSequence")[:1]:  # where SPECT keeps its geometry
        elements = Elements(detector | elements)
    for groups in elements.items_of("SharedFunctionalGroupsSequence")[:1]:
        elements = Elements(elements | _flattened(groups))
    return elements


def own_elements(shared: Elements, frame_count: int) -> list[Elements]:
    """For each frame, what applies to it alone. A vector has only that frame's value."""
    per_frame = shared.items_of("PerFrameFunctionalGroupsSequence")
    if per_frame and len(per_frame) != frame_count:
        raise CorruptHeader(f"it claims {frame_count} frames and describes {len(per_frame)}")
    vectors = _vectors(shared, frame_count) if frame_count > 1 else {}
    frames = [_flattened(groups) for groups in per_frame] or [Elements() for _ in range(frame_count)]
    for keyword, values in vectors.items():
        for own, value in zip(frames, values, strict=True):
            own[keyword_dict[keyword]] = (value,)
    return frames


def _flattened(groups: Elements) -> Elements:
    flat = Elements((tag, groups[tag]) for tag in _WHOLE_GROUPS if tag in groups)
    for tag in _FUNCTIONAL_GROUPS:
        for group in groups.items_at(tag)[:1] if tag in groups else ():
            flat.update(group)
    return flat


def _vectors(shared: Elements, frame_count: int) -> dict[str, tuple[float, ...]]:
    vectors = {keyword: values for keyword in _VECTORS if (values := shared.numbers(keyword, frame_count))}
    if shared.text("Modality") == "NM" and not vectors.keys() & {"SliceVector", "TimeSlotVector"}:
        # The counts still say where each time slot ends, since slices vary fastest.
        slices = shared.number("NumberOfSlices") or frame_count / (shared.number("NumberOfTimeSlots") or 1)
        if 1 < slices < frame_count and frame_count % slices == 0:
            vectors["TimeSlotVector"] = tuple(index // slices for index in range(frame_count))
    return vectors
