"""Gather structures from several masks or layers into as few layers as their overlaps allow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import MOST_LAYERS, numbers_in
from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.geometry import affine, offset_in
from plenovol.readers.image import Image, Index, Layout, Voxels, no_voxels
from plenovol.readers.label_values import label_numbers
from plenovol.readers.selection import Box
from plenovol.support.checks import Vector
from plenovol.support.resources import require_memory, stop_if_cancelled


@dataclass(frozen=True)
class Structures:
    """Labels that do not overlap one another.

    Attributes:
        voxels: Their numbers [i, j, k]; or booleans, for the one number in `names`.
        names: By number. One that no voxel has is an empty structure.
        colors: By number.
        grid: Which of the segmentation's grids they lie on.
        corner: Where on it their first voxel lies.
    """

    voxels: Voxels
    names: Mapping[int, str] = field(default_factory=dict)
    colors: Mapping[int, Vector] = field(default_factory=dict)
    grid: int = 0
    corner: Sequence[int] = (0, 0, 0)


def layered(grids: Sequence[Image], read: Callable[[], Iterable[Structures]], files: Sequence[Path] = ()) -> Image:
    """A segmentation that calls `read` once, when its voxels are first needed, and holds one of its parts at a time.

    Only the geometry of `grids` is used. Those that are crops of one grid share layers. A structure keeps its number
    unless an earlier one has it.
    """
    canvases, places = _canvases(grids)

    @cache
    def layers() -> list[Image]:
        packer = _Packer([canvas.layout.shape for canvas in canvases])
        for structures in read():
            stop_if_cancelled()
            canvas, corner = places[structures.grid]
            packer.add(structures, canvas, corner + structures.corner)
        return [
            replace(
                canvases[canvas],
                fetch=voxels.__getitem__,
                dtype=voxels.dtype,
                hints=[replace(canvases[canvas].hints[0], label_names=packer.names, label_colors=packer.colors)],
                in_memory=True,
            )
            for canvas, voxels in packer.layers or [(0, np.zeros(canvases[0].layout.shape, np.uint8))]
        ]

    def merged(index: Index) -> Voxels:
        if len(canvases) > 1:
            raise InputError("its structures lie on different grids, so they make no single volume: give it as labels")
        first, *later = (layer.fetch(index) for layer in layers())
        for voxels in later:
            first = np.where(voxels, voxels, first)
        return first

    return replace(canvases[0], fetch=merged, layers=layers, files=files)


def thickened(image: Image) -> Image:
    """A single slice of labels as a volume."""

    def read() -> Iterable[Structures]:
        voxels = label_numbers(image.read_whole(), image.declares_labels)
        hints = image.hints[0]
        yield Structures(
            voxels.view(np.uint8) if voxels.dtype == bool else voxels, hints.label_names, hints.label_colors
        )

    return layered([image], read, image.files)


def _canvases(grids: Sequence[Image]) -> tuple[list[Image], list[tuple[int, NDArray[np.int64]]]]:
    """The grids that hold all of `grids`, and for each of those its canvas and its corner there."""
    firsts: list[Image] = []
    found = []
    for grid in grids:
        offsets = (offset_in(each.world_from_voxel, grid.world_from_voxel, grid.layout.volume_shape) for each in firsts)
        place = next(((at, offset) for at, offset in enumerate(offsets) if offset is not None), None)
        if place is None:
            place = len(firsts), np.zeros(3, np.int64)
            firsts.append(grid)
        found.append(place)
    canvases, origins = [], []
    for number, first in enumerate(firsts):
        members = [(grid, offset) for grid, (at, offset) in zip(grids, found, strict=True) if at == number]
        low = np.min([offset for _, offset in members], axis=0)
        shape = np.max([offset + grid.layout.volume_shape for grid, offset in members], axis=0) - low
        thin = shape == 1  # a single slice gets an empty one on each side, which gives it its thickness
        origins.append(low - thin)
        canvases.append(
            Image(
                Layout.of("XYZ", shape + 2 * thin),
                no_voxels,
                np.uint8,
                first.world_from_voxel @ affine([1, 1, 1], low - thin),
                first.unknown_spacing,
                anatomical=first.anatomical,
                from_volume=first.from_volume,
                hints=[
                    Hints("labels", frame_of_reference=first.hints[0].frame_of_reference, placed=first.hints[0].placed)
                ],
            )
        )
    return canvases, [(at, offset - origins[at]) for at, offset in found]


class _Packer:
    def __init__(self, shapes: Sequence[tuple[int, ...]]) -> None:
        self.layers: list[tuple[int, Voxels]] = []  # each with the number of its canvas
        self.names: dict[int, str] = {}
        self.colors: dict[int, Vector] = {}
        self._shapes = shapes
        self._taken: set[int] = set()

    def add(self, structures: Structures, canvas: int, corner: NDArray[np.int64]) -> None:
        box = _occupied_box(structures.voxels)
        voxels, is_mask = structures.voxels[box], structures.voxels.dtype == bool
        present = [] if is_mask or not voxels.size else numbers_in(voxels).tolist()
        own = sorted({*present, *structures.names, *structures.colors} - {0})
        new = self._free_numbers(own)
        self.names |= {new[number]: name for number, name in structures.names.items() if number}
        self.colors |= {new[number]: color for number, color in structures.colors.items() if number}
        if not voxels.size:
            return
        numbers = np.array(list(new.values()))
        numbers = numbers.astype(np.result_type(*map(np.min_scalar_type, (numbers.min(), numbers.max()))))
        inside = voxels != 0
        place = tuple(slice(at + part.start, at + part.stop) for at, part in zip(corner, box, strict=True))
        layer = self._layer_with_room(canvas, place, inside, numbers.dtype)
        layer[place][inside] = numbers[0] if is_mask else numbers[np.searchsorted(own, voxels[inside])]

    def _free_numbers(self, numbers: list[int]) -> dict[int, int]:
        new = {number: number for number in numbers}
        if clashes := sorted(self._taken.intersection(numbers)):
            first = max(0, *self._taken, *numbers) + 1
            new |= {number: first + at for at, number in enumerate(clashes)}
        self._taken.update(new.values())
        return new

    def _layer_with_room(self, canvas: int, place: Box, inside: NDArray[np.bool_], dtype: np.dtype) -> Voxels:
        for at, (its_canvas, layer) in enumerate(self.layers):
            if its_canvas == canvas and not layer[place].any(where=inside):
                self.layers[at] = canvas, layer.astype(np.promote_types(layer.dtype, dtype), copy=False)
                return self.layers[at][1]
        if len(self.layers) == MOST_LAYERS:
            raise InputError(
                f"its structures overlap, or differ in grid, so much that they need over {MOST_LAYERS} layers"
            )
        require_memory(int(np.prod(self._shapes[canvas], dtype=float)) * dtype.itemsize, "a layer of its labels")
        self.layers.append((canvas, np.zeros(self._shapes[canvas], dtype, order="F")))
        return self.layers[-1][1]


def _occupied_box(voxels: Voxels) -> Box:
    box = [slice(None)] * 3
    for axis in np.argsort(np.abs(voxels.strides))[::-1]:
        used = np.flatnonzero(voxels[tuple(box)].any(axis=tuple({0, 1, 2} - {axis})))
        box[axis] = slice(used[0], used[-1] + 1) if used.size else slice(0, 0)
    return tuple(box)
