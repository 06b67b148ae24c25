"""Placing labels, a mask or an overlay in the space of its scan."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import SourceGrid, Volume
from plenovol.errors import InputError
from plenovol.readers.geometry import offset_in, stack_affine

_MOST_COMPARED = 48  # voxels along each axis, to tell the two orders of axes apart
_CLEARLY_BETTER = 0.1  # in correlation

_log = logging.getLogger(__name__)


def aligned(volume: Volume, base: Volume, what: str) -> Volume:
    """`volume` where it belongs in `base`. One that has the scan's shape and lacks a spacing takes the scan's grid.

    Args:
        volume: The labels, mask or overlay. It is returned as it is if its own geometry stands.
        base: The scan.
        what: What messages call `volume`, such as "the overlay".

    Raises:
        InputError: It lies outside the scan, has another DICOM frame of reference, or cannot be placed.
    """
    frames = {volume.hints.frame_of_reference, base.hints.frame_of_reference}
    if len(frames - {None}) == 2:
        raise InputError(
            f"cannot place {what}: its DICOM frame of reference is not the scan's, so their coordinates cannot be "
            "compared. Register it to the scan, for example in 3D Slicer, and save it as NIfTI or NRRD"
        )
    volume = _on_grid_of(base, volume, what) or volume
    if not _boxes_meet(volume, base):
        raise InputError(
            f"cannot place {what}: it lies wholly outside the scan. Its centre is at {_centre(volume)} and the "
            f"scan's at {_centre(base)}: register it to the scan, or check that they belong together"
        )
    return volume


def _on_grid_of(base: Volume, volume: Volume, what: str) -> Volume | None:
    """`volume` on the grid of the scan's source, or None if its own geometry stands."""
    source = base.hints.source_grid or SourceGrid.of(base.data.shape, base.world_from_voxel, base.world_from_voxel)
    shape, stated, whole = volume.data.shape, np.array(source.stated), np.array(source.used)
    if shape == source.shape and _same(volume.world_from_voxel, stated, source.shape):
        # If the user has corrected the scan's spacing, what shared its grid follows it.
        return None if _same(whole, stated, shape) else _placed(volume, whole, base)
    if volume.hints.placed and base.hints.placed and not _has_default_grid(volume, base):
        return None
    for matrix, sizes in ((whole, source.shape), (base.world_from_voxel, base.data.shape)):
        if sizes not in (shape, shape[::-1]):
            continue
        forwards, backwards = _placed(volume, matrix, base), _placed(_reversed(volume), matrix, base)
        may_be_either = shape == shape[::-1] and _is_stack(base) and not _is_stack(volume)
        if shape != sizes or (may_be_either and _fit(backwards, base) > 2 * _fit(forwards, base) + _CLEARLY_BETTER):
            _log.warning("%s: read its axes in reverse order (z, y, x), in which it fits the scan", what)
            return backwards
        if volume.hints.placed and base.hints.placed:
            _log.warning("%s: its header has a writer's default geometry, so it takes the scan's", what)
        return forwards
    if not volume.hints.placed and base.hints.placed:
        raise InputError(
            f"cannot place {what}: it gives no spacing, and its {_by(shape)} voxels are not the scan's "
            f"{_by(source.shape)}. Save it with its geometry, or load it with a spacing"
        )
    return None


def _placed(volume: Volume, world_from_voxel: NDArray[np.float64], base: Volume) -> Volume:
    hints = replace(volume.hints, placed=base.hints.placed, source_grid=None)
    return replace(volume, world_from_voxel=world_from_voxel, anatomical=base.anatomical, hints=hints)


def _reversed(volume: Volume) -> Volume:
    colors = None if volume.colors is None else volume.colors.transpose(2, 1, 0, 3)
    return replace(volume, data=volume.data.T, colors=colors)


def _same(one: NDArray[np.float64], other: NDArray[np.float64], shape: tuple[int, ...]) -> bool:
    offset = offset_in(other, one, shape)
    return offset is not None and not offset.any()


def _has_default_grid(volume: Volume, base: Volume) -> bool:
    """A mask saved from a bare array has the identity matrix, in RAS or LPS."""
    is_identity = np.array_equal(np.abs(volume.world_from_voxel), np.eye(4))
    return volume.hints.kind == "labels" and is_identity and not np.allclose(base.spacing, 1)


def _is_stack(volume: Volume) -> bool:
    """Whether it was read as a stack of pictures, which other libraries index [z, y, x]."""
    return np.allclose(volume.world_from_voxel[:3, :3], stack_affine(volume.spacing)[:3, :3])


def _fit(volume: Volume, base: Volume) -> float:
    """How strongly the values of the two correlate, from 0 to 1."""
    lines = [np.linspace(0, size - 1, min(size, _MOST_COMPARED)).round().astype(int) for size in base.data.shape]
    voxels = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3)
    own = base.to_world(voxels) @ volume.voxel_from_world[:3, :3].T + volume.voxel_from_world[:3, 3]
    values = volume.data[tuple(np.clip(own.round().astype(int), 0, np.subtract(volume.data.shape, 1)).T)]
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(base.data[tuple(voxels.T)], values != 0 if volume.hints.kind == "labels" else values)
    return abs(np.nan_to_num(correlation[0, 1]))


def _boxes_meet(one: Volume, other: Volume) -> bool:
    """Two boxes are apart if their shadows part on the normal of a face, or of an edge from each."""
    edges = np.vstack([one.world_from_voxel[:3, :3].T, other.world_from_voxel[:3, :3].T])
    normals = np.cross(edges[:, None], edges).reshape(-1, 3)
    first, second = one.corners @ normals.T, other.corners @ normals.T
    return not ((first.min(0) > second.max(0)) | (second.min(0) > first.max(0))).any()


def _centre(volume: Volume) -> str:
    return volume.in_words(volume.corners.mean(axis=0), separator=", ")


def _by(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
