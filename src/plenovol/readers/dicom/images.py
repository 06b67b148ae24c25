"""Plain descriptions of files and the images in them. Those that hold UIDs have no repr."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydicom.uid import UID

from plenovol.errors import InputError
from plenovol.readers.dicom.sources import Source

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

AXIAL = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
SEGMENTATION = "a segmentation, for --labels"  # why its frames are no part of a scan

# Labels are the elements that tell apart images of one position. Those listed first vary slowest among frames.
# Images that differ in one of these never share a volume.
SEPARATING_LABELS = (
    *("EnergyWindowVector", "DetectorVector", "PhaseVector", "RRIntervalVector", "TimeSlotVector", "TimeSliceVector"),
    *("DataType", "ReferencedSegmentNumber"),
)
# These part images that cover the same region. From one table position to the next they may count on.
COUNTING_LABELS = ("TemporalPositionIndex", "TemporalPositionIdentifier", "EchoNumbers")
# These may also change from slice to slice of one volume.
CONTRAST_LABELS = (
    *("TemporalPositionTimeOffset", "EffectiveEchoTime", "EchoTime", "ImageType", "FrameType"),
    *("ComplexImageComponent", "DiffusionBValue"),
)
ACQUISITION_LABELS = ("StackID", "AcquisitionNumber", "FrameAcquisitionNumber")
TIMING_LABELS = (
    *("ImageIndex", "FrameReferenceTime", "NominalCardiacTriggerDelayTime", "NominalPercentageOfCardiacPhase"),
    *("TriggerTime", "NominalPercentageOfRespiratoryPhase", "NominalRespiratoryTriggerDelayTime"),
    "DimensionIndexValues",
)
PROTOCOL_LABELS = ("InversionTime", "FlipAngle", "KVP", "ConvolutionKernel", "SliceThickness")
LABELS = SEPARATING_LABELS + COUNTING_LABELS + CONTRAST_LABELS + ACQUISITION_LABELS + TIMING_LABELS + PROTOCOL_LABELS


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True)
class Layout:
    """How one frame's pixels are stored."""

    rows: int
    columns: int
    samples: int
    planar: bool
    photometric: str
    kind: str  # of NumPy: "u", "i" or "f"
    bits_allocated: int
    bits_stored: int
    padding: tuple[int, int] | None

    @property
    def inverted(self) -> bool:
        return self.photometric == "MONOCHROME1"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.bits_allocated // 8}")

    @property
    def frame_bytes(self) -> int:
        return self.rows * self.columns * self.samples * self.bits_allocated // 8

    def stored_value(self, word: int) -> int:
        """The pixel value that 16 bits of the header stand for. Writers mix up US and SS in such elements."""
        return word - 2**16 if self.kind == "i" and word >= 2**15 else word


@dataclass(frozen=True, eq=False, repr=False)
class ImageFile:
    source: Source
    syntax: UID
    deflated_from: int | None
    pixel_start: int
    encapsulated: bool
    swapped_words: bool
    frame_count: int
    layout: Layout
    study_uid: str
    frame_of_reference_uid: str
    series_uid: str
    series_number: float
    instance_uid: str
    concatenated: bool
    unit: str
    window: tuple[float, float] | None  # its lowest and highest value

    @property
    def frame_of_reference(self) -> str | None:
        """A digest, which compares as the UID does and gives nothing away."""
        uid = self.frame_of_reference_uid
        return hashlib.sha256(uid.encode()).hexdigest()[:16] if uid else None


class Scale(NamedTuple):
    """Takes a stored value to `value * slope + intercept` or, with a table, to its entry `value - first_mapped`."""

    slope: float = 1.0
    intercept: float = 0.0
    table: bytes | None = None  # float32
    first_mapped: int = 0

    def look_up(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Values beyond either end of the table take its end."""
        assert self.table
        return np.frombuffer(self.table, np.float32).take(values.astype(np.int64) - self.first_mapped, mode="clip")


class Order(NamedTuple):
    """Sorts images as they were acquired, by the best evidence first."""

    acquired: str
    dimension_indices: tuple[float, ...]
    instance: float
    frame: int
    created: str


class Hints(NamedTuple):
    """What can place an image whose position is missing, or is only that of its whole file. Lengths are in mm."""

    location: float | None  # along the normal
    number: float | None  # among the slices of its volume
    step: float | None  # from one slice to the next
    thickness: float | None
    has_own_position: bool


@dataclass(slots=True, eq=False, repr=False)  # never changed, but a frozen one is several times slower to make
class Slice:
    """Frame `index` of `file`, or the part of it at `corner` in a mosaic. Geometry is in DICOM's LPS mm.

    Where `has_position` or `has_orientation` is false, the value is a default until `placement` works it out.
    """

    file: ImageFile
    index: int
    corner: tuple[int, int]
    shape: tuple[int, int]  # rows, columns
    modality: str | None
    position: tuple[float, ...]
    orientation: tuple[float, ...]  # along a row, then down a column
    pixel_spacing: tuple[float, ...] | None  # in the same order
    pixel_aspect: float  # height over width, for lack of a spacing
    has_position: bool
    has_orientation: bool
    has_distance: bool  # whether its distance from its neighbours is known
    hints: Hints
    rescale: Scale | None
    modality_scale: Scale | None  # dose grid scaling, or a real-world value mapping
    labels: dict[str, tuple[float | str, ...]]
    order: Order
    notes: tuple[str, ...]  # what had to be assumed
    problem: str | None  # why it can be no part of a volume


def parts_by_label(slices: Iterable[Slice], label: str) -> list[list[Slice]]:
    """In the order of the label's numbers. Words, such as magnitude and phase, go as their images are numbered."""

    def order(part: list[Slice]) -> tuple[Any, ...]:
        numbers = [value for value in part[0].labels.get(label, ()) if not isinstance(value, str)]
        if "EchoTime" in label and numbers == [0]:  # a map computed from the echoes
            numbers = [np.inf]
        return numbers, min((image.order.instance, image.order.frame) for image in part)

    parts = list(grouped(slices, lambda image: image.labels.get(label)).values())
    return sorted(parts, key=order) if len(parts) > 1 else parts


@dataclass(frozen=True, repr=False)
class Damaged:
    """An image that cannot be read, and the error that says why. The UIDs are as much of them as survived."""

    source: Source
    series_uid: str
    instance_uid: str
    error: InputError

    @classmethod
    def because(cls, reason: str, source: Source, series_uid: str = "", instance_uid: str = "") -> "Damaged":
        error = InputError(f"DICOM: {source} {reason}; copy the scan again, or remove that file")
        return cls(source, series_uid, instance_uid, error)
