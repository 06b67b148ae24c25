"""Visible things that are narrow enough to fall between rays, and how many rays each needs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.kernels.cpu.specks import COLUMNS, CONTRAST, WIDTH_ACROSS, WIDTH_ALONG, find_specks
from plenovol.kernels.inputs import BLOCK, RAY_COUNTS
from plenovol.rendering.backends.grid import VoxelGrid
from plenovol.rendering.backends.label_grid import LabelGrid
from plenovol.rendering.backends.tables import TransferTables
from plenovol.support.resources import in_parallel

_MOST_SPECKS = 2_000_000  # more are noise, and only those of most contrast are kept
_SPECKS_PER_LOOK = 4096
_LEAST_RAISE = 14 / 255  # of a true pixel
# A lone voxel's outline is a star: rays its width over the first of these apart cannot all miss it, and it fills the
# second's share of its box.
_RAYS_PER_WIDTH, _FILL = 1.75, 0.5
_THREAD_SHARE = 0.16  # a line of single voxels has less of its own label around each
_LABEL_WIDTHS = 0.9, 1.3  # voxels, as they are drawn: such a line, and the other thin parts of labels
_THREAD_LENGTH = 3  # widths


def enough_rays(least: ArrayLike) -> NDArray[np.int64]:
    """The next count that a pixel can have. The greatest finds whatever can raise a pixel by 16 levels."""
    return np.take(RAY_COUNTS, np.searchsorted(RAY_COUNTS, least), mode="clip")


def rays_to_catch(width: ArrayLike) -> NDArray[np.int64]:
    """For a speck so many pixels wide."""
    return enough_rays(np.square(np.divide(_RAYS_PER_WIDTH, width)))


def _raises(specks: NDArray[np.float32], pixels_per_voxel: Any) -> NDArray[np.bool_]:
    """Whether each speck can raise a true pixel by enough to matter, alone or as one voxel of a slanting thread."""
    length = specks[WIDTH_ALONG] * np.maximum(pixels_per_voxel, 1)
    area = _FILL * specks[WIDTH_ACROSS] * pixels_per_voxel * np.minimum(length, 3)
    return specks[CONTRAST] * np.minimum(area, 1) > _LEAST_RAISE


def volume_specks(grid: VoxelGrid, tables: TransferTables) -> "Specks":
    sheets, appearance = len(grid.block_low), tables.appearance
    most = _MOST_SPECKS // sheets + 1

    def search(sheet: int) -> NDArray[np.float32]:
        low, high = grid.block_low[sheet], grid.block_high[sheet]
        room = np.empty((low.size * BLOCK**3, COLUMNS), np.float32)
        found = room[: find_specks(grid.kernel_input, tables.kernel_input, appearance, sheet, low, high, room)]
        return found[np.argpartition(-found[:, CONTRAST], most)[:most]] if len(found) > most else found.copy()

    return Specks(np.concatenate(in_parallel(search, range(sheets))), grid.world_from_voxel)


def label_specks(grid: LabelGrid, opacities: NDArray[np.float64]) -> "Specks":
    """`opacities` are by the labels' indices."""
    *place, index, share = grid.thin.T
    width, contrast = np.where(share < _THREAD_SHARE, *_LABEL_WIDTHS), opacities[index.astype(np.intp)]
    found = np.column_stack([*place, width, _THREAD_LENGTH * width, contrast]).astype(np.float32)
    return Specks(found[contrast > _LEAST_RAISE], grid.world_from_voxel)


class Specks:
    """Those of one grid. `found` has the columns that `kernels.cpu.specks` names."""

    def __init__(self, found: NDArray[np.float32], world_from_voxel: NDArray[np.float64]) -> None:
        # The narrowest first, so that a magnified view can pass over the rest.
        self._specks = np.ascontiguousarray(found[np.argsort(found[:, WIDTH_ACROSS], kind="stable")].T)
        self._world_from_voxel = world_from_voxel
        self._voxel = float(np.linalg.norm(world_from_voxel[:3, :3], axis=0).min())

    def __len__(self) -> int:
        return self._specks.shape[1]

    def narrowest(self, camera: Camera) -> float:
        """The width in pixels of the narrowest that matters, were it in the plane of focus."""
        pixels_per_voxel = self._voxel * min(camera.focal_length) / camera.distance
        for first in range(0, self._specks.shape[1], _SPECKS_PER_LOOK):
            specks = self._specks[:, first : first + _SPECKS_PER_LOOK]
            if (widths := specks[WIDTH_ACROSS, _raises(specks, pixels_per_voxel)]).size:
                return float(widths[0] * pixels_per_voxel)
        return math.inf

    def seen_by(
        self, rig: Rig, eye: tuple[float, float], rays: int, far: float, one_in: int = 1
    ) -> NDArray[np.float32]:
        """Those that so many `rays` a pixel may miss, in the view from `eye`, which sees nothing beyond `far` mm.

        Rows are x and y in pixels, depth in mm, the rays that a pixel needs, and a radius in pixels.
        Only `one_in` so many are listed.
        """
        camera = rig.camera
        voxel_at_one_mm = self._voxel * min(camera.focal_length)  # in pixels
        widest = _RAYS_PER_WIDTH * far / (voxel_at_one_mm * rays**0.5)
        specks = self._specks[:, : np.searchsorted(self._specks[WIDTH_ACROSS], np.float32(widest)) : one_in]
        eye_from_voxel = camera.axes @ (self._world_from_voxel[:3] - np.outer(camera.position, [0, 0, 0, 1]))
        right, down, depth = np.einsum("ij,jn->in", np.float32(eye_from_voxel[:, :3]), specks[:3]) + np.float32(
            eye_from_voxel[:, 3:]
        )
        pixels_per_voxel = voxel_at_one_mm / np.maximum(depth, 1e-9)
        across = specks[WIDTH_ACROSS] * pixels_per_voxel
        chosen = np.flatnonzero((across < _RAYS_PER_WIDTH / rays**0.5) & _raises(specks, pixels_per_voxel))
        x, y = (
            ((offset[chosen] - slide) / depth[chosen] + slide * rig.convergence) * focal + (size - 1) / 2
            for offset, slide, focal, size in zip((right, down), eye, camera.focal_length, camera.size, strict=True)
        )
        radius = np.minimum(specks[WIDTH_ALONG, chosen], 1.5) * pixels_per_voxel[chosen] / 2
        return np.column_stack([x, y, depth[chosen], rays_to_catch(across[chosen]), radius]).astype(np.float32)


class SpeckSets:
    """Those of all the parts of a scene. See `Specks`."""

    def __init__(self, sets: Sequence[Specks]) -> None:
        self._sets = sets

    def __len__(self) -> int:
        return sum(map(len, self._sets))

    def narrowest(self, camera: Camera) -> float:
        return min((specks.narrowest(camera) for specks in self._sets), default=math.inf)

    def seen_by(
        self, rig: Rig, eye: tuple[float, float], rays: int, far: float, one_in: int = 1
    ) -> NDArray[np.float32]:
        seen = [specks.seen_by(rig, eye, rays, far, one_in) for specks in self._sets]
        return np.concatenate([np.zeros((0, 5), np.float32), *seen])
