"""How far the visible voxels of one part of a scene reach in any direction, down to a single voxel."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.inputs import BLOCK
from plenovol.rendering.backends.parts import LabelContent, VolumeContent
from plenovol.rendering.backends.prepare import PreparedPart

Floats = NDArray[np.float64]

_MOST_RANGES = 8  # of visible values; beyond that the narrowest gaps are closed, which only adds voxels
_FIRST_BATCH, _LARGEST_BATCH = 16, 1024  # blocks whose voxels are read at once
_NODES = np.indices((BLOCK + 1,) * 3).reshape(3, -1).T
# Pairs of a block's nodes that are one voxel apart.
_TAILS, _HEADS = np.argwhere((np.abs(_NODES[:, None] - _NODES).sum(axis=-1) == 1) & np.tri(len(_NODES), dtype=bool)).T


class Outline:
    """The convex hull of the places where `length` mm of the material would have at least `opacity`.

    Values are interpolated along the edges between voxels, so a surface that lies between two transparent voxels
    counts, and clip planes cut exactly. Blocks only guide the search: the result does not depend on how they fall.
    Coordinates inside this class are the grid's voxels, x first.
    """

    def __init__(self, part: PreparedPart, half_spaces: Floats, opacity: float, length: float) -> None:
        """Only what `half_spaces` keep, in the world, counts."""
        content, self._grid = part.content, part.content.grid
        self._half_spaces = half_spaces @ self._grid.world_from_voxel
        if isinstance(content, LabelContent):
            shown, grid = content.opacities >= opacity, content.grid
            self._read, self._ranges = lambda *voxels: shown[grid.index_at(*voxels)], np.array([[0.5, 1]])
            self._origins = self._outer_blocks(grid.blocks_with(shown))
            return
        assert isinstance(content, VolumeContent)
        self._read, self._ranges = content.grid.read, _visible_ranges(content, opacity, length)
        possible = np.zeros(content.grid.block_low.shape, bool)
        for start, end in self._ranges.astype(np.float32):
            possible |= (content.grid.block_high >= start) & (content.grid.block_low <= end)
        self._origins = self._outer_blocks(possible)

    def farthest(self, directions: Iterable[Floats]) -> Floats:
        """World points [n, 3], the farthest along each of the world `directions`. Empty if nothing is visible."""
        matrix, offset = self._grid.world_from_voxel[:3, :3], self._grid.world_from_voxel[:3, 3]
        points = [self._farthest(direction @ matrix) for direction in directions]
        return np.concatenate(points) @ matrix.T + offset

    def _outer_blocks(self, possible: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The first voxel [n, 3] of each block that may touch the hull, among those that may hold anything."""
        certain = possible.copy()
        z, y, x = np.ix_(*(BLOCK * (np.arange(count, dtype=np.float32) + 0.5) for count in possible.shape))
        for a, b, c, d in self._half_spaces.astype(np.float32):
            centres, reach = a * x + (b * y + c * z + d), BLOCK / 2 * (abs(a) + abs(b) + abs(c))
            possible &= centres >= -reach
            certain &= centres >= reach
        # A block is inside the hull if all eight of its diagonal neighbours hold something.
        certain = certain[2:] & certain[:-2]
        certain = certain[:, 2:] & certain[:, :-2]
        possible[1:-1, 1:-1, 1:-1] &= ~(certain[:, :, 2:] & certain[:, :, :-2])
        blocks = np.unravel_index(np.flatnonzero(possible), possible.shape)
        return np.column_stack(blocks[::-1]).astype(np.float32) * BLOCK

    def _farthest(self, direction: Floats) -> Floats:
        """One point [1, 3] or none. Reads blocks from the outside in, until none of the rest could do better."""
        bounds = self._origins @ direction.astype(np.float32) + np.float32(BLOCK * direction.clip(0).sum())
        waiting, batch = np.arange(len(bounds)), _FIRST_BATCH
        best, reach = np.empty((0, 3)), -np.inf
        while len(waiting):
            order = np.argpartition(-bounds[waiting], min(batch, len(waiting) - 1))
            origins = self._origins[waiting[order[:batch]]].astype(int)
            points = np.concatenate([best, self._points_beyond(origins, direction, reach)])
            waiting, batch = waiting[order[batch:]], min(4 * batch, _LARGEST_BATCH)
            if len(points):
                best = points[None, (points @ direction).argmax()]
                reach = best[0] @ direction
                waiting = waiting[bounds[waiting] > reach]
        return best

    def _points_beyond(self, origins: NDArray[Any], direction: Floats, reach: float) -> Floats:
        """Both ends of the visible part of each edge that passes `reach`, in the blocks that start at `origins`."""
        x, y, z = np.minimum(origins[:, :, None] + np.arange(BLOCK + 1), self._grid.last[:, None]).transpose(1, 2, 0)
        x, y, z = x[:, None, None], y[:, None], z  # to [x, y, z, block]
        values = self._read(x, y, z).astype(float).reshape(len(_NODES), -1)
        # Every limit is linear along an edge, and keeps the part where it is not negative.
        planes = [(a * x + b * y + (c * z + d)).reshape(values.shape) for a, b, c, d in self._half_spaces]
        ahead = (direction[0] * x + direction[1] * y + direction[2] * z).reshape(values.shape) > reach
        found = [np.empty((0, 3))]
        for start, end in self._ranges:
            limits = [values - start, end - values, *planes]
            possible = np.ones((len(_TAILS), len(origins)), bool)
            for passes in ahead, *(limit >= 0 for limit in limits):
                possible &= passes[_TAILS] | passes[_HEADS]
            edge, block = np.nonzero(possible)
            at_tail, at_head = (np.array([limit[nodes[edge], block] for limit in limits]) for nodes in (_TAILS, _HEADS))
            with np.errstate(divide="ignore", invalid="ignore"):
                crossing = at_tail / (at_tail - at_head)
            enter, leave = (
                np.where(at_tail < 0, crossing, 0).max(axis=0),
                np.where(at_head < 0, crossing, 1).min(axis=0),
            )
            kept = enter <= leave
            edge, block = edge[kept], block[kept]
            tails, heads = (
                np.minimum(origins[block] + _NODES[nodes[edge]], self._grid.last) for nodes in (_TAILS, _HEADS)
            )
            found += [tails + (heads - tails) * share[kept, None] for share in (enter, leave)]
        return np.concatenate(found)


def _visible_ranges(content: VolumeContent, opacity: float, length: float) -> Floats:
    """Rows of the first and last stored value of each range in which `length` mm have at least `opacity`."""
    grid, transfer = content.grid, content.transfer
    if not content.tables.maximum:
        opacity = 1 - (1 - opacity) ** (transfer.unit_distance / length)
    values, excess = transfer.points[:, 0], transfer.points[:, 4] - opacity
    before = np.flatnonzero(np.diff(excess >= 0))
    share = excess[before] / (excess[before] - excess[before + 1])
    crossings = values[before] + share * (values[before + 1] - values[before])
    ends = [*([-np.inf] if excess[0] >= 0 else []), *crossings, *([np.inf] if excess[-1] >= 0 else [])]
    ranges = np.sort(grid.stored(ends)).reshape(-1, 2)

    gaps = np.sort(np.argsort(ranges[:-1, 1] - ranges[1:, 0])[: _MOST_RANGES - 1])
    if len(ranges):
        ranges = np.column_stack([ranges[[0, *(gaps + 1)], 0], ranges[[*gaps, -1], 1]])
    ranges = np.column_stack([ranges[:, 0].clip(min=grid.low), ranges[:, 1].clip(max=grid.high)])
    if grid.empty is not None:  # It is transparent whatever the transfer function says.
        below, above = ranges.clip(max=(np.inf, grid.empty - 1e-4)), ranges.clip(min=(grid.empty + 1e-4, -np.inf))
        ranges = np.concatenate([below, above])
    return ranges[ranges[:, 0] <= ranges[:, 1]]
