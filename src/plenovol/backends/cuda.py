"""Runs the kernels on an NVIDIA GPU. A scene's arrays stay on it between frames."""

import math
import warnings
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from plenovol.backends.backend import Pixels, Views
from plenovol.backends.slabs import Stack, Tile, halves, slab_channels, split
from plenovol.backends.staging import Shot, floats, picture_of
from plenovol.errors import InputError
from plenovol.kernels.cuda import pixels, rays
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import DepthRule, Medium
from plenovol.kernels.lanes import HUGE
from plenovol.kernels.moments import CHANNELS
from plenovol.lightfield import check_size
from plenovol.resources import stop_if_cancelled
from plenovol.settings import Warp

MOST_SLAB_BYTES = 1 << 30  # a tile that needs more is split
_BLOCK = 128  # threads, for kernels with one for each pixel


def _allocate(shape: tuple[int, ...], dtype: Any) -> Any:
    try:
        return cuda.device_array(shape, dtype)
    except Exception:
        missing = math.prod(shape) * np.dtype(dtype).itemsize - cuda.current_context().get_memory_info()[0]
        if missing <= 0:
            raise
        raise InputError(f"the GPU lacks {missing / 1e9:.1f} GB of memory: use --device cpu") from None


def _upload(value: Any) -> Any:
    """`value` with every array in it, however nested, copied to the device."""
    if isinstance(value, np.ndarray):
        copy = _allocate(value.shape, value.dtype)
        copy.copy_to_device(np.ascontiguousarray(value))
        return copy
    return type(value)(*map(_upload, value)) if hasattr(value, "_fields") else value


def _launch(kernel: Any, blocks: Any, threads: Any, *arguments: Any) -> None:
    """Waits for the kernel, so that stage times are true."""
    stop_if_cancelled()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*Grid size")  # small launches are meant
        kernel[blocks, threads](*map(_upload, arguments))
    cuda.synchronize()


def for_each(kernel: Any, count: int, *arguments: Any) -> None:
    """Launch a thread for each of `count` items."""
    if count:
        _launch(kernel, math.ceil(count / _BLOCK), _BLOCK, *arguments)


def _filled(shape: tuple[int, ...], value: np.generic) -> Any:
    array = _allocate((math.prod(shape),), value.dtype)
    for_each(pixels.fill, array.size, array, value)
    return array.reshape(shape)


class CudaBackend:
    """See `Backend` for what each method does."""

    name = "cuda"

    def __init__(self) -> None:
        self._resident: dict[str, tuple[Any, Any]] = {}
        self._slab_room = _allocate((1,), np.float32)
        self._no_depths = _allocate((1,), np.float32)

    def _medium(self, shot: Shot) -> Medium:
        """Copies only the parts that have changed since the last frame."""
        medium = shot.stage.medium
        for name in ("grid", "tables", "space"):
            part = getattr(medium, name)
            if name not in self._resident or self._resident[name][0] is not part:
                self._resident[name] = part, _upload(part)
        return medium._replace(**{name: copy for name, (_, copy) in self._resident.items()})

    def blank(self, rows: int, columns: int, width: int, height: int) -> Views:
        check_size(rows, columns, width, height)
        return _allocate((rows, columns, height, width, 3), np.uint8)

    def upload(self, views: Pixels) -> Views:
        return _upload(views)

    def download(self, views: Views) -> Pixels:
        return np.asarray(views.copy_to_host())

    def read(self, views: Views, indices: NDArray[np.int64]) -> Pixels:
        colours = _allocate((indices.size, 3), np.uint8)
        for_each(pixels.read_pixels, indices.size, views.ravel(), indices.ravel(), colours)
        return self.download(colours).reshape(*indices.shape, 3)

    def look(self, shot: Shot, rule: DepthRule) -> tuple[Pixels, NDArray[np.float32]]:
        size = shot.rig.camera.size
        views, depths = self.blank(1, 1, *size), _allocate((math.prod(size),), np.float32)
        self.cast(shot, views, [Tile(0, 0, *size)], rule=rule, depths=depths)
        return self.download(views)[0, 0], depths.copy_to_host().reshape(size[::-1])

    def survey(self, shot: Shot) -> tuple[Pixels, NDArray[np.float32]]:
        width, height = shot.rig.camera.size
        views, maps = self.blank(1, 1, width, height), _allocate((CHANNELS, width * height), np.float32)
        arguments = self._medium(shot), shot.frame, floats([0, shot.planes]), NO_DEPTH._replace(mean=True)
        for_each(rays.survey_view, width * height, *arguments, width, views.ravel(), maps)
        return self.download(views)[0, 0], maps.copy_to_host().reshape(CHANNELS, height, width)

    def cast(
        self,
        shot: Shot,
        views: Views,
        tiles: Sequence[Tile],
        overlay_planes: int | None = None,
        faint: float = 0.0,
        rule: DepthRule = NO_DEPTH,
        depths: Any = None,
    ) -> None:
        if not tiles:
            return
        patches = np.array([patch for tile in tiles for patch in split(tile, rays.PATCH, rays.PATCH)])
        planes, eyes = floats([0, shot.planes if overlay_planes is None else overlay_planes]), shot.eyes
        _launch(
            rays.cast_views, len(patches) * len(eyes), (rays.PATCH, rays.PATCH), self._medium(shot), shot.frame,
            planes, rule, eyes, patches, shot.rig.camera.size, views.ravel(),
            self._no_depths if depths is None else depths, overlay_planes is not None,
        )  # fmt: skip

    def probe(
        self, shot: Shot, eyes: NDArray[np.float32], corners: NDArray[np.int64]
    ) -> tuple[Pixels, NDArray[np.int64]]:
        colours, work = _allocate((len(eyes), 4, 4, 3), np.uint8), _allocate((16 * len(eyes),), np.int64)
        arguments = (
            self._medium(shot),
            shot.frame,
            floats([0, shot.planes]),
            eyes,
            corners,
            colours.ravel(),
            work,
        )
        for_each(rays.cast_probes, work.size, *arguments)
        return self.download(colours), work.copy_to_host().reshape(-1, 16).max(axis=1)

    def layers(self, shot: Shot, views: Views, jobs: Sequence[tuple[Stack, Tile]]) -> None:
        for stack in {id(stack): stack for stack, _ in jobs}.values():
            for tile in _joined([tile for served_by, tile in jobs if served_by is stack]):
                self._draw(shot, views, stack, tile)

    def _draw(self, shot: Shot, views: Views, stack: Stack, tile: Tile) -> None:
        start = stack.reach[:, :2].min(axis=0)
        width, height = (stack.reach[:, 2:].max(axis=0) - start + tile[2:]).tolist()
        phases = list(product(range(stack.down.phases), range(stack.across.phases)))
        shape = len(stack.reach), len(phases), slab_channels(shot), height, width
        if 4 * math.prod(shape) > MOST_SLAB_BYTES and (parts := halves(stack, tile)) != [tile]:
            for half in parts:
                self._draw(shot, views, stack, half)
            return
        if self._slab_room.size < math.prod(shape):
            self._slab_room = _allocate((math.prod(shape),), np.float32)
        slabs, medium = self._slab_room[: math.prod(shape)].reshape(shape), self._medium(shot)
        flags = _filled((shape[0], (height >> rays.FLAG_SHIFT) + 1, (width >> rays.FLAG_SHIFT) + 1), np.uint8(0))
        origins = tile[:2] + start + np.array(phases)[:, ::-1] / (stack.across.phases, stack.down.phases)
        blocks = math.ceil(width / 16), math.ceil(height / 8), shape[0] * shape[1]
        _launch(
            rays.sweep, blocks, (16, 8, 1), medium, shot.frame, floats(stack.eye), origins.astype(np.float32),
            stack.planes, slabs, flags,
        )  # fmt: skip
        targets = stack.targets(views.shape, tile)
        for_each(
            pixels.composite, targets.size * tile.width * tile.height, medium, slabs, flags, *stack.shifts_from(start),
            (tile.width, tile.height), targets, views.shape[3], views.ravel(),
        )  # fmt: skip

    def warp(
        self,
        image: Pixels,
        disparity: NDArray[Any],
        across: NDArray[Any],
        down: NDArray[Any],
        warp: Warp,
        views: Views,
    ) -> None:
        picture = picture_of(image, warp.interpolation == "bilinear", warp.border == "stretch")
        flat, size, count = _upload(disparity.astype(np.float32).ravel()), image.shape[1::-1], views.size // 3
        levers = _upload(np.array([(x, y) for y, x in product(down, across)], np.float32))
        # One spare entry takes whatever lands outside the view.
        landings = len(levers), disparity.size + 1
        if warp.mapping == "forward":
            for_each(pixels.claim_forward, count, flat, levers, size, sources := _filled(landings, np.int32(-1)))
            for_each(pixels.warp_forward, count, picture, sources, size, views.ravel())
            return
        seen = _allocate(landings if warp.mapping == "projected" else (1, 1), np.float32)
        if warp.mapping == "projected":
            for_each(pixels.project_disparity, count, flat, levers, size, nearest := _filled(landings, -HUGE))
            for_each(pixels.close_cracks, count, nearest, size, seen)
        for_each(pixels.warp_backward, count, picture, flat, seen, levers, size, views.ravel())

    def interleave(self, views: Pixels, phases: tuple[Any, Any], points: tuple[Any, Any]) -> Pixels:
        panel = _allocate((len(points[1]), len(points[0]), 3), np.uint8)
        for_each(pixels.interleave, panel.size // 3, views, *phases, *points, panel)
        return self.download(panel)

    def enlarge(self, small: Views, views: Views) -> None:
        rows, columns, height, width, _ = small.shape
        words, size = _allocate((rows * columns, (width + 1) * (height + 1)), np.int32), views.shape[3:1:-1]
        for_each(pixels.pack_views, words.size, small.ravel(), (width, height), words)
        scale = floats(np.divide((width, height), size))
        for_each(pixels.enlarge, views.size // 3, words, (width, height), scale, size, views.ravel())


def _joined(tiles: list[Tile]) -> list[Tile]:
    """One rectangle if the tiles fill it: a GPU wants few, large launches."""
    boxes = np.array(tiles)
    corner = boxes[:, :2].min(axis=0)
    size = (boxes[:, :2] + boxes[:, 2:]).max(axis=0) - corner
    return [Tile(*corner.tolist(), *size.tolist())] if size.prod() == boxes[:, 2:].prod(axis=1).sum() else tiles
