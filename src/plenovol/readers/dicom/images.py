"""Plain descriptions of files and the images in them. Those that hold UIDs have no repr."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydicom.uid import UID

from plenovol.readers.dicom.sources import Source

# What tells apart images at one position. The first three do so even where positions differ.
LABELS = (
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "EchoNumbers",
    "EffectiveEchoTime",
    "EchoTime",
    "ImageType",
    "FrameType",
    "DiffusionBValue",
    "StackID",
    "AcquisitionNumber",
    "FrameAcquisitionNumber",
    "FrameReferenceTime",
    "NominalCardiacTriggerDelayTime",
    "TriggerTime",
)
DECISIVE_LABELS = 3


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
    series_uid: str
    series_number: float
    instance_uid: str
    concatenated: bool


@dataclass(frozen=True, eq=False, repr=False)
class Slice:
    """Frame `index` of `file`, or the part of it at `corner` in a mosaic. Geometry is in DICOM's LPS mm."""

    file: ImageFile
    index: int
    corner: tuple[int, int]
    shape: tuple[int, int]  # rows, columns
    modality: str | None
    position: tuple[float, ...]
    orientation: tuple[float, ...]  # along a row, then down a column
    pixel_spacing: tuple[float, ...] | None  # in the same order
    has_position: bool
    slope: float
    intercept: float
    labels: tuple[tuple[Any, ...], ...]
    order: tuple[Any, ...]  # times of acquisition, then the instance number
    problem: str | None  # why it can be no part of a volume


@dataclass(frozen=True, repr=False)
class Damaged:
    """An image that cannot be read. `series_uid` is as much of it as survived."""

    source: Source
    series_uid: str
    instance_uid: str
    reason: str
