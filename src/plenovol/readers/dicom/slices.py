"""Describe each image in a file: where it lies, what sets it apart, and how to read its values."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from pydicom.datadict import keyword_dict
from pydicom.uid import RTStructureSetStorage

from plenovol.core.volume import MODALITIES
from plenovol.errors import InputError
from plenovol.readers.dicom import files, mosaic, multiframe, scales
from plenovol.readers.dicom.elements import CorruptHeader, Elements, read_header
from plenovol.readers.dicom.images import AXIAL, LABELS, SEGMENTATION, Damaged, Hints, ImageFile, Order, Slice
from plenovol.readers.dicom.sources import Source
from plenovol.support.reading import reading

Result = TypeVar("Result")


class _Coordinates(NamedTuple):
    """The keywords that place a frame in one coordinate system."""

    position: str
    orientation: str
    notes: tuple[str, ...] = ()


_COORDINATES = (
    _Coordinates("ImagePositionPatient", "ImageOrientationPatient"),
    _Coordinates("ImagePosition", "ImageOrientation"),  # before DICOM 3
    _Coordinates(
        "ImagePositionVolume",
        "ImageOrientationVolume",
        ("the positions are relative to the volume, not the patient: the shape is right, but it may face any way",),
    ),
)
_PIXEL_SPACINGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "ImagePlanePixelSpacing")
_LOCATIONS = ("GridFrameOffsetVector", "SliceLocationVector", "SliceLocation")
_SLICE_NUMBERS = ("SliceVector", "InStackPositionNumber")
_FRAME_TIMES = ("FrameTime", "FrameTimeVector")
_PROJECTION_ANGLES = ("AngularViewVector", "FramePrimaryAngleVector")
_SPATIAL_DIMENSIONS = {
    keyword_dict[keyword]
    for keyword in ("InStackPositionNumber", "PlanePositionSequence", *(each.position for each in _COORDINATES))
}
_DIRECTIONS = {"L": (1, 0, 0), "R": (-1, 0, 0), "P": (0, 1, 0), "A": (0, -1, 0), "H": (0, 0, 1), "F": (0, 0, -1)}
_CENTIMETRES = 3  # the code in an ultrasound region
_PROJECTION_CLASSES = ("X-Ray Angiographic Image", "Radiofluoroscopic", "Enhanced XA", "Enhanced XRF", "Projection")


def _tags(*keywords: str) -> frozenset[int]:
    return frozenset(keyword_dict[keyword] for keyword in keywords)


# The elements that each part of a description depends on.
_POSITION_TAGS = _tags(*(each.position for each in _COORDINATES))
_ORIENTATION_TAGS = _tags(*(each.orientation for each in _COORDINATES), "PatientOrientation")
_SPACING_TAGS = _tags(*_PIXEL_SPACINGS, "SequenceOfUltrasoundRegions", "PixelAspectRatio")
_SCALE_TAGS = _tags(*scales.KEYWORDS)
_HINT_TAGS = _tags(*_LOCATIONS, *_SLICE_NUMBERS, "SpacingBetweenSlices", "SliceThickness")
_LABEL_TAGS = _tags(*LABELS)
_ORDER_TAGS = _tags(
    *("FrameAcquisitionDateTime", "AcquisitionDateTime", "AcquisitionDate", "AcquisitionTime", "ContentDate"),
    *("ContentTime", "DimensionIndexValues", "InstanceNumber", "ConcatenationFrameOffsetNumber"),
)
_KIND_TAGS = _tags("ImageType", "TotalPixelMatrixColumns", "PlanePositionSlideSequence", "DimensionOrganizationType")
_SEQUENCE_TAGS = _HINT_TAGS | _tags(*_FRAME_TIMES, *_PROJECTION_ANGLES, "FrameIncrementPointer")

# Nothing else is kept from a header: no name, identifier or description of the patient.
_TAGS = [
    *_tags(*files.KEYWORDS, *multiframe.KEYWORDS, "Modality", "DimensionIndexSequence"),
    *(_POSITION_TAGS | _ORIENTATION_TAGS | _SPACING_TAGS | _SCALE_TAGS | _LABEL_TAGS),
    *(_ORDER_TAGS | _KIND_TAGS | _SEQUENCE_TAGS),
    *mosaic.TAGS,
]
_LABELS_BY_TAG = {keyword_dict[label]: label for label in LABELS}


def read_slices(source: Source) -> list[Slice] | Damaged | None:
    """None if the file is not DICOM; no slices if it is a report, a directory or the like."""
    series_uid = instance_uid = ""
    try:
        with reading(source, private=True):
            try:
                if (header := read_header(source, _TAGS)) is None:
                    return None
                series_uid = header.elements.text("SeriesInstanceUID")
                instance_uid = header.elements.text("SOPInstanceUID")
                if header.pixel_tag:
                    return _slices(files.image_file(source, header), header.elements)
                if not files.should_have_pixels(header.elements):
                    return []
                raise CorruptHeader("it ends before its pixels")
            except CorruptHeader as error:
                return Damaged.because(str(error), source, series_uid, instance_uid)
            except InputError as error:  # it cannot be opened, or its zip is corrupt
                return Damaged(source, series_uid, instance_uid, error)
    except InputError as unexpected:  # kept, to be raised only if the file may belong to the chosen series
        return Damaged(source, series_uid, instance_uid, unexpected)


def is_structure_set(source: Source) -> bool:
    """For a file in which `read_slices` found no slices."""
    with reading(source, private=True):
        header = read_header(source, _TAGS)
        return header is not None and files.sop_class(header.elements) == RTStructureSetStorage


def is_segmentation(source: Source) -> bool | None:
    """None if the file is not DICOM. Little of it is parsed."""
    with reading(source, private=True):
        header = read_header(source, [keyword_dict["Modality"]], last_tag=keyword_dict["Modality"])
        return None if header is None else header.elements.text("Modality") == "SEG"


def _slices(file: ImageFile, elements: Elements) -> list[Slice]:
    shared = multiframe.shared_elements(elements)
    frames = multiframe.own_elements(shared, file.frame_count)
    describe = _Describer(file, shared, _coordinates(shared, frames))
    slices = [describe.frame(index, own) for index, own in enumerate(frames)]
    return mosaic.unpacked(slices[0], shared) if len(slices) == 1 else slices


def _coordinates(shared: Elements, frames: list[Elements]) -> _Coordinates:
    """The first system in which the frames' positions differ, or else the first that has a position."""
    for coordinates in _COORDINATES:
        positions = filter(None, (own.values_of(coordinates.position) for own in frames))
        if any(one != other for one, other in pairwise(positions)):
            return coordinates
    stated = (each for each in _COORDINATES if shared.values_of(each.position) or frames[0].values_of(each.position))
    return next(stated, _COORDINATES[0])


class _Describer:
    """Describes the frames of one file. What no frame's own elements bear on is worked out only once."""

    def __init__(self, file: ImageFile, shared: Elements, coordinates: _Coordinates) -> None:
        self._file, self._shared, self._coordinates = file, shared, coordinates
        pointers = [each.number("DimensionIndexPointer") for each in shared.items_of("DimensionIndexSequence")]
        self._is_spatial = [pointer in _SPATIAL_DIMENSIONS for pointer in pointers]
        self._modality = modality if (modality := shared.text("Modality")) in MODALITIES else None
        self._is_enhanced = keyword_dict["SharedFunctionalGroupsSequence"] in shared
        self._unsupported = SEGMENTATION if self._modality == "SEG" else _unsupported(file)
        self._known: dict[frozenset[int], Any] = {}

    def frame(self, index: int, own: Elements) -> Slice:
        file, coordinates = self._file, self._coordinates
        elements = Elements(self._shared | own) if own else self._shared

        def once(tags: frozenset[int], work_out: Callable[[], Result]) -> Result:
            if not tags.isdisjoint(own):
                return work_out()
            if tags not in self._known:
                self._known[tags] = work_out()
            return self._known[tags]

        position = once(_POSITION_TAGS, lambda: elements.numbers(coordinates.position, 3))
        orientation = once(_ORIENTATION_TAGS, lambda: _orientation(elements, coordinates.orientation))
        spacing = once(_SPACING_TAGS, lambda: _pixel_spacing(elements))
        rescale, modality_scale = once(_SCALE_TAGS, lambda: scales.stated_scales(elements, file.layout))
        has_own_position = bool(position) and (file.frame_count == 1 or keyword_dict[coordinates.position] in own)
        hints = once(_HINT_TAGS, lambda: _hints(elements))
        if has_own_position:
            hints = hints._replace(has_own_position=True)
        if not (spacing or position or orientation or self._is_enhanced or own):
            hints = hints._replace(step=None, thickness=None)  # alone, they say nothing of a voxel's proportions
        order = once(_ORDER_TAGS, lambda: _order(elements))
        return Slice(
            file=file,
            index=index,
            corner=(0, 0),
            shape=(file.layout.rows, file.layout.columns),
            modality=self._modality,
            position=position or (0.0, 0.0, 0.0),
            orientation=orientation or AXIAL,
            pixel_spacing=spacing,
            pixel_aspect=1.0 if spacing else _pixel_aspect(elements),
            has_position=position is not None,
            has_orientation=orientation is not None,
            has_distance=position is not None,
            hints=hints,
            rescale=rescale,
            modality_scale=modality_scale,
            labels=once(_LABEL_TAGS, lambda: _labels(elements, self._is_spatial)),
            order=order._replace(frame=order.frame + index) if index else order,
            notes=coordinates.notes,
            problem=self._unsupported
            or once(_KIND_TAGS, lambda: _other_kind_of_image(elements))
            or (None if has_own_position else once(_SEQUENCE_TAGS, lambda: _not_in_space(file, elements, hints))),
        )


def _hints(elements: Elements) -> Hints:
    return Hints(
        location=_first_number(elements, _LOCATIONS),
        number=_first_number(elements, _SLICE_NUMBERS),
        step=elements.number("SpacingBetweenSlices") or None,
        thickness=abs(elements.number("SliceThickness") or 0) or None,
        has_own_position=False,
    )


def _first_number(elements: Elements, keywords: tuple[str, ...]) -> float | None:
    return next((number for keyword in keywords if (number := elements.number(keyword)) is not None), None)


def _orientation(elements: Elements, keyword: str) -> tuple[float, ...] | None:
    cosines = elements.numbers(keyword, 6)
    if cosines and any(cosines):
        row, column = cosines[:3], cosines[3:]
        lengths = (math.hypot(*row), math.hypot(*column), math.dist(row, column) / math.sqrt(2))
        if not all(abs(length - 1) < 0.02 for length in lengths):
            raise CorruptHeader("its orientation is not two perpendicular unit vectors")
        return cosines
    # Letters for the side that rows and columns run towards. More than one letter means oblique, by no known angle.
    sides = [_DIRECTIONS.get(str(letters).strip()) for letters in elements.values_of("PatientOrientation")]
    if len(sides) == 2 and sides[0] and sides[1] and math.dist(sides[0], sides[1]) == math.sqrt(2):
        return (*sides[0], *sides[1])
    return None


def _pixel_spacing(elements: Elements) -> tuple[float, ...] | None:
    """Along a row, then down a column. DICOM writes them the other way round, and some writers only one."""
    for keyword in _PIXEL_SPACINGS:
        if (spacing := elements.numbers(keyword)) and len(spacing) <= 2 and min(spacing) > 0:
            return spacing[-1], spacing[0]
    for region in elements.items_of("SequenceOfUltrasoundRegions"):
        spacing = tuple(10 * abs(region.number(f"PhysicalDelta{axis}") or 0) for axis in "XY")
        if all(spacing) and all(region.number(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY"):
            return spacing
    return None


def _pixel_aspect(elements: Elements) -> float:
    sides = [side for side in elements.values_of("PixelAspectRatio") if isinstance(side, int | float) and side > 0]
    return sides[0] / sides[1] if len(sides) == 2 else 1.0


def _labels(elements: Elements, is_spatial: list[bool]) -> dict[str, tuple[float | str, ...]]:
    labels = {
        _LABELS_BY_TAG[tag]: tuple(value for value in elements.values_at(tag) if isinstance(value, int | float | str))
        for tag in sorted(_LABEL_TAGS.intersection(elements))
    }
    # These two also count the slices. Only what they say beyond that is a label.
    if (indices := labels.pop("DimensionIndexValues", None)) and len(indices) == len(is_spatial):
        labels["DimensionIndexValues"] = tuple(
            index for index, spatial in zip(indices, is_spatial, strict=True) if not spatial
        )
    if labels.pop("ImageIndex", None) and (slice_count := elements.number("NumberOfSlices")):
        labels["ImageIndex"] = (((elements.number("ImageIndex") or 1) - 1) // slice_count,)
    return labels


def _order(elements: Elements) -> Order:
    """That of the file's first frame."""

    def moment(event: str) -> str:
        return elements.text(f"{event}Date") + elements.text(f"{event}Time")

    indices = elements.values_of("DimensionIndexValues")
    return Order(
        acquired=elements.text("FrameAcquisitionDateTime")
        or (moment("Acquisition") if elements.text("AcquisitionTime") else "")
        or elements.text("AcquisitionDateTime")
        or moment("Acquisition"),
        dimension_indices=tuple(value for value in indices if isinstance(value, int)),
        instance=elements.number("InstanceNumber") or 0.0,
        frame=int(elements.number("ConcatenationFrameOffsetNumber") or 0),
        created=moment("Content"),
    )


def _other_kind_of_image(elements: Elements) -> str | None:
    if "LOCALIZER" in elements.values_of("ImageType"):
        return "a 2D localiser"
    if (
        elements.number("TotalPixelMatrixColumns")
        or elements.values_of("PlanePositionSlideSequence")
        or elements.text("DimensionOrganizationType").startswith("TILED")
        or "Whole Slide" in files.sop_class(elements).name
    ):
        return "the tiles of a whole-slide image: convert its focal planes to OME-TIFF, for example with bfconvert"
    return None


def _not_in_space(file: ImageFile, elements: Elements, hints: Hints) -> str | None:
    """What frames without positions of their own are, if they do not advance through a volume."""
    if file.frame_count == 1:
        return None
    if any(map(elements.values_of, _PROJECTION_ANGLES)):
        return "2D projections"
    if hints.number is not None or _first_number(elements, _LOCATIONS[:2]) is not None:
        return None
    is_reconstructed = any(kind in elements.values_of("ImageType") for kind in ("RECON TOMO", "RECON GATED TOMO"))
    if elements.text("Modality") == "NM" and not is_reconstructed:
        return "2D projections"
    pointers = elements.values_of("FrameIncrementPointer")
    counts_time = any(keyword_dict[keyword] in pointers for keyword in _FRAME_TIMES)
    is_timed = any(interval for keyword in _FRAME_TIMES for interval in elements.values_of(keyword)[:2])
    if is_timed and (counts_time or not hints.step):
        return "a 2D movie"
    if any(name in files.sop_class(elements).name for name in _PROJECTION_CLASSES):
        return "2D projections"
    return None


def _unsupported(file: ImageFile) -> str | None:
    layout = file.layout
    if layout.bits_allocated not in (8, 16, 32, 64) or (layout.kind == "f" and layout.bits_allocated < 32):
        return f"{layout.bits_allocated}-bit pixels are not supported"
    if file.swapped_words and layout.bits_allocated == 8:
        return "8-bit pixels in big-endian words are not supported"
    if layout.photometric == "YBR_FULL_422" and not file.encapsulated:
        return "subsampled colour is not supported"
    return None
