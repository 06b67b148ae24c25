"""The buffers and launches that draw tiles from slabs on a GPU."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.arguments import DeviceArray
from plenovol.gpu.bricks import FIRST_BRICK, Bricks
from plenovol.gpu.commands import Commands
from plenovol.gpu.shaders.common import THREADS, WORDS_PER_FILL, fill, workgroups_for
from plenovol.gpu.shaders.composite import MOST_SPREAD, MOST_VIEWS, Axis, Canvas, composite
from plenovol.gpu.shaders.sweep import Tiles, mark_specks, sweep
from plenovol.gpu.wgsl.module import Resource
from plenovol.kernels.cpu.fixed import FULL
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.visibility import BORDER
from plenovol.kernels.inputs import Shifts
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.gpu_scene import medium_on_device
from plenovol.rendering.backends.prepare import floats
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile

MOST_POOL_BYTES = 256 << 20
USUAL_FILL = 0.25  # the share of the bricks that room is made for, until some scene needs more
_WORDS_PER_PACKET = 6 * WIDTH  # of visibility and the like, with room for borders and for tiles of unequal sizes


class GpuSlabPainter:
    def __init__(self, commands: Commands) -> None:
        self._commands, self.fill = commands, USUAL_FILL
        self._most_words = min(MOST_POOL_BYTES, commands.memory.device.most_bytes) // 4

    def draw(self, views: Any, columns: int, image: MultiplaneImage, tiles: Sequence[Tile]) -> None:
        """Into a texture of `views` that has so many `columns` of them."""
        axes = [_axis(*each) for each in zip((image.across, image.down), image.start, image.excess, strict=True)]
        together, spans = _groups(axes[0].pixel)
        numbers, prepared = np.add.outer(np.multiply(image.rows, columns), image.columns), image.setup.prepared
        for batch, words in self._batches(image, tiles):
            bricks, places = self._sweep(image, batch, min(FIRST_BRICK + words, self._most_words)), np.array(batch)
            width, height = places[:, 2:].max(axis=0).tolist()
            workgroups = workgroups_for(width, THREADS // image.magnification), height
            canvas = Canvas(
                views,
                numbers,
                together,
                spans,
                places,
                workgroups,
                image.magnification,
                floats(prepared.scene.background),
                prepared.maximum,
            )
            count = len(batch) * math.prod(workgroups) * len(numbers) * spans.shape[1]
            steps = len(spans) * image.magnification
            self._commands.launch(composite, count, bricks, *axes, canvas, self._commands.faults, steps=steps)

    def _batches(self, image: MultiplaneImage, tiles: Sequence[Tile]) -> Iterator[tuple[list[Tile], int]]:
        """Tiles whose bricks are likely to fit the pool together, and the most words that those can take."""
        batch, total, waiting = list[Tile](), 0, list(tiles)
        while waiting:
            words = self._words(image, tile := waiting.pop(0))
            if self._fits(total + words):
                batch, total = [*batch, tile], total + words
            elif not self._fits(words) and (parts := image.halves(tile)) != [tile]:
                waiting += parts
            else:
                if batch:
                    yield batch, total
                batch, total = [tile], words
        if batch:
            yield batch, total

    def _words(self, image: MultiplaneImage, tile: Tile) -> int:
        """If no brick were empty. With few slabs the packets' other arrays weigh more, and must fit a buffer too."""
        windows, slabs = image.windows(tile), image.slab_counts
        bricks = (windows[:, 2:] - windows[:, :2]).prod(axis=1) @ slabs
        others = windows[:, 2:].max(axis=0).prod() * max(_WORDS_PER_PACKET, 3 * slabs.sum())
        return int(max(bricks * WIDTH * image.channels // 2, others / self.fill))

    def _fits(self, words: int) -> bool:
        return FIRST_BRICK + words * self.fill <= self._most_words

    def _sweep(self, image: MultiplaneImage, batch: list[Tile], pool_words: int) -> Bricks:
        commands, setup, key = self._commands, image.setup, image.key
        windows = np.array([image.windows(tile) for tile in batch])
        origins = np.array(batch)[:, :2] * image.magnification + image.start
        (count, segments, _), (columns, rows) = windows.shape, windows[..., 2:].max(axis=(0, 1)).tolist()
        packets, slabs = (count, rows, columns), int(image.slab_counts.sum())
        pixels = (rows * SIDE + 2 * BORDER[1]) * (columns * SIDE + 2 * BORDER[0])

        shapes = [1], [count, slabs, rows, columns], [count, slabs, rows], packets, [count, segments, rows, columns]
        taken, starts, filled, passed, marks = commands.memory.scratch(
            "tables", *((shape, np.int32) for shape in shapes), atomic=True
        )
        zeros = sum(map(math.prod, shapes))
        commands.launch(fill, workgroups_for(zeros, WORDS_PER_FILL), _plain(replace(taken, shape=(zeros,))), 0)
        for pixel_bits in (False, True) if len(image.specks) else ():
            arguments = image.specks, image.speck_reach, origins, image.segment_of, marks, pixel_bits
            commands.launch(mark_specks, workgroups_for(len(image.specks)), *arguments, steps=count)

        sizes = [2, count, pixels], packets, packets, [*packets, 2 * WIDTH]
        visibility, needs, resume, ends = commands.memory.scratch("rays", *((shape, np.float32) for shape in sizes))
        (pool,) = commands.memory.scratch("pool", ([pool_words], np.int32))
        bricks = Bricks(pool, taken, starts, filled, image.channels // 2, commands.overflowed)
        tiles = Tiles(origins, windows, visibility, needs, resume, ends, passed, marks)
        rays = key.rays + 2 * bool(len(image.specks))  # few packets take the many that a speck may need
        steps = rays * len(setup.prepared.parts) * float(np.diff(key.segments).max())
        scene = medium_on_device(commands.memory, setup), setup.geometry, setup.quadrature, key
        commands.launch(sweep, math.prod(packets), *scene, tiles, bricks, commands.faults, steps=steps, times=segments)
        return bricks._replace(taken=None, starts=_plain(starts), filled=_plain(filled))


def _plain(array: DeviceArray) -> DeviceArray:
    """For a shader in which no threads race for it."""
    return replace(array, resource=Resource.SCRATCH)


def _axis(shifts: Shifts, start: int, excess: NDArray[np.int16]) -> Axis:
    turns, unit = np.argsort(shifts.order, axis=1), np.float32(1 / (FULL + 1))
    pixel, phase = (np.take_along_axis(part, turns, 1) for part in (shifts.pixel, shifts.phase))
    return Axis(pixel - start, phase, shifts.filters * unit, shifts.highlight[0, turns[0]] * unit, excess * unit)


def _groups(pixel: NDArray[np.int64]) -> tuple[int, NDArray[np.int64]]:
    """`Canvas.together` and `Canvas.spans`: as many views as can share one filtered line."""
    for together in range(MOST_VIEWS, 0, -1):
        firsts = np.arange(0, pixel.shape[1], together)
        least, greatest = (extreme.reduceat(pixel, firsts, axis=1) for extreme in (np.minimum, np.maximum))
        if (greatest - least).max() <= MOST_SPREAD:
            break
    return together, np.stack([least, greatest], axis=-1)
