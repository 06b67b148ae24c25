"""Fit a regular, perhaps sheared, grid to the positions of slices."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plenovol.readers.dicom.images import Slice
from plenovol.readers.geometry import RAS_FROM_LPS
from plenovol.support.checks import Vector

log = logging.getLogger(__name__)

ROUNDING_MM = 0.1  # some scanners write positions no more finely
# A gap wider than both of these parts two scanned regions; interpolating it would invent anatomy.
WIDEST_GAP_SLICES = 10
WIDEST_GAP_MM = 20


@dataclass(frozen=True)
class Grid:
    """`places` holds each slice's position in planes of the grid: 0, 1, 2... for an even stack."""

    world_from_voxel: NDArray[np.float64]
    places: NDArray[np.float64]

    @property
    def plane_count(self) -> int:
        return round(self.places[-1]) + 1

    @property
    def step(self) -> float:
        """Millimetres from one plane to the next."""
        return float(np.linalg.norm(self.world_from_voxel[:3, 2]))

    @cached_property
    def needs_resampling(self) -> bool:
        return not np.array_equal(self.places, np.arange(len(self.places)))

    @cached_property
    def too_wide(self) -> NDArray[np.bool_]:
        """For each gap between slices, whether it is left empty."""
        gaps = np.diff(self.places)
        return gaps > max(WIDEST_GAP_SLICES * np.median(gaps), WIDEST_GAP_MM / self.step)


def normal_of(image: Slice) -> NDArray[np.float64]:
    normal = np.cross(image.orientation[:3], image.orientation[3:])
    return normal / np.linalg.norm(normal)


def heights_of(slices: Sequence[Slice], normal: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([image.position for image in slices]) @ normal


def lattice_places(heights: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Whole places for rising heights that are evenly spaced, but for missing ones; otherwise None."""
    gaps = np.diff(heights)
    step = gaps[gaps < 1.5 * gaps.min()].mean()
    places = np.concatenate([[0], np.cumsum(np.round(gaps / step))])
    tolerance = np.clip(ROUNDING_MM / step, 0.02, 0.2)  # in steps
    return places if np.abs(_stretched(heights, places[-1]) - places).max() <= tolerance else None


def is_even(heights: NDArray[np.float64]) -> bool:
    """Whether rising heights are one step apart, but for a few wider gaps."""
    gaps = np.diff(heights)
    if not len(gaps):
        return True
    step = np.quantile(gaps, 0.5, method="lower")
    errors = (gaps - step) / np.clip(1.01 * ROUNDING_MM, 0.02 * step, 0.3 * step)
    wider = gaps[errors > 1]
    return bool(errors.min() >= -1 and (len(wider) <= 1 or wider.sum() <= gaps.sum() / 3))


def lie_in_line(slices: Sequence[Slice]) -> bool:
    """Whether ordered slices follow one straight line, tilted or not, to within half a pixel."""
    positions = np.array([image.position for image in slices])
    fractions = _stretched(positions @ normal_of(slices[0]), 1)
    expected = positions[0] + np.outer(fractions, positions[-1] - positions[0])
    tolerance = max(min(slices[0].pixel_spacing or (1,)) / 2, ROUNDING_MM)
    return bool(np.linalg.norm(positions - expected, axis=1).max() <= tolerance)


def fit_grid(slices: Sequence[Slice], spacing: Vector | None) -> Grid:
    """The grid of slices in rising order. `spacing` overrides that of pixels and of typical neighbours."""
    first, last = slices[0], slices[-1]
    places = _places(heights_of(slices, normal_of(first)))
    in_plane = np.reshape(first.orientation, (2, 3))
    in_plane = in_plane / np.linalg.norm(in_plane, axis=1, keepdims=True)
    pixel_spacing = first.pixel_spacing or (1, first.pixel_aspect)
    step = np.subtract(last.position, first.position) / places[-1]
    if spacing:
        step *= spacing[2] / np.linalg.norm(step) / np.median(np.diff(places))
    elif not (first.pixel_spacing and first.has_distance):
        assumed = (*pixel_spacing, np.linalg.norm(step))
        log.warning(
            "the DICOM header lacks pixel spacing or slice positions: assuming voxels of %g x %g x %g mm "
            "(set them with --spacing)",
            *assumed,
        )
    for note in dict.fromkeys(note for image in slices for note in image.notes):
        log.warning("%s", note)
    lps_from_voxel = np.eye(4)
    lps_from_voxel[:3, :2] = in_plane.T * (spacing or pixel_spacing)[:2]
    lps_from_voxel[:3, 2:] = np.transpose([step, first.position])
    grid = Grid(RAS_FROM_LPS @ lps_from_voxel, places)
    if grid.needs_resampling:
        gaps = np.diff(places) * grid.step
        log.warning(
            "slices are missing or unevenly spaced (%.3g to %.3g mm apart): resampled to %.3g mm%s",
            *(gaps.min(), gaps.max(), grid.step),
            ", leaving the widest gaps empty" if grid.too_wide.any() else "",
        )
    return grid


def _places(heights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The finest gap sets the step, so that no slice is lost, within a bound on the volume's growth."""
    most_steps = max(4 * len(heights), 256)
    places = lattice_places(heights)
    if places is None or places[-1] > most_steps:
        steps = np.ceil(np.ptp(heights) / np.diff(heights).min())
        places = _stretched(heights, min(steps, most_steps))
    return places


def _stretched(heights: NDArray[np.float64], length: float) -> NDArray[np.float64]:
    return (heights - heights[0]) / (heights[-1] - heights[0]) * length
