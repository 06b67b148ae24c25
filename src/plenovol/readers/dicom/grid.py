"""Fit a regular, perhaps sheared, grid to the positions of slices."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plenovol.readers.dicom.images import Slice
from plenovol.support.checks import Vector

log = logging.getLogger(__name__)

RAS_FROM_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
ROUNDING_MM = 0.1  # some scanners write positions no more finely


@dataclass(frozen=True)
class Grid:
    """`places` holds each slice's position in planes of the grid: 0, 1, 2... for an even stack."""

    world_from_voxel: NDArray[np.float64]
    places: NDArray[np.float64]

    @property
    def plane_count(self) -> int:
        return round(self.places[-1]) + 1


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
    step = np.subtract(last.position, first.position) / places[-1]
    if spacing:
        step *= spacing[2] / np.linalg.norm(step) / np.median(np.diff(places))
    elif not (first.pixel_spacing and first.has_position):
        assumed = (*(first.pixel_spacing or (1, 1)), np.linalg.norm(step))
        log.warning(
            "the DICOM header lacks pixel spacing or slice positions: assuming voxels of %g x %g x %g mm "
            "(set them with --spacing)",
            *assumed,
        )
    if not first.has_position:
        log.warning("the slices have no positions: assuming that they are axial and run from feet to head")
    lps_from_voxel = np.eye(4)
    lps_from_voxel[:3, :2] = in_plane.T * (spacing or first.pixel_spacing or (1, 1))[:2]
    lps_from_voxel[:3, 2:] = np.transpose([step, first.position])
    return Grid(RAS_FROM_LPS @ lps_from_voxel, places)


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
