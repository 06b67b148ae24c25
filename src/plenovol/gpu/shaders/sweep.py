"""The sweep of a key view into slabs: one dispatch for each segment, over all the packets of several tiles."""

from typing import NamedTuple

from plenovol.gpu.bricks import Bricks
from plenovol.gpu.device import shader
from plenovol.gpu.shaders.common import THREADS, check_loops, item_of
from plenovol.gpu.wgsl.primitives import atomic_max, atomic_or, thread
from plenovol.kernels.blending import start_trace
from plenovol.kernels.cpu.packet import SIDE, stack_array, store_square
from plenovol.kernels.cpu.sweep import Region, Scratch, sweep_packet
from plenovol.kernels.cpu.visibility import BORDER, packet_index
from plenovol.kernels.inputs import MOST_SLABS_PER_SEGMENT, KeyView, Medium, Quadrature, RayGeometry
from plenovol.kernels.lanes import ONE, ZERO, Array, highest
from plenovol.kernels.simd import WIDTH


class Tiles(NamedTuple):
    """Tiles that are swept together. After the tile's number, their arrays are those of `Region` and `Scratch`."""

    origins: Array
    windows: Array
    visibility: Array  # [2, tile, pixel]: a segment reads what the last one wrote, and writes the other
    needs: Array
    resume: Array
    ends: Array
    segments: Array  # [tile, row, column]: how many each packet has been through, so that all dispatches are alike
    marks: Array


def tile_bricks(bricks: Bricks, tile: int) -> Bricks:
    return bricks._replace(starts=bricks.starts[tile], filled=bricks.filled[tile])


@shader(THREADS)
def mark_specks(
    workgroup: int, specks: Array, reach: float, origins: Array, segment_of: Array, marks: Array, pixels: bool
) -> None:
    """One speck, in every tile: see `kernels.cpu.specks.mark_specks`.

    A first launch marks the rays that packets need, and a second adds the bits of their `pixels`.
    """
    if (number := item_of(workgroup)) >= len(specks):
        return
    speck, (_, _, rows, columns) = specks[number], marks.shape
    front = segment_of[min(max(int(speck[2] - reach), 0), len(segment_of) - 1)]
    back = segment_of[min(max(int(speck[2] + reach), 0), len(segment_of) - 1)]
    for tile in range(len(origins)):
        x, y, radius = speck[0] - origins[tile, 0] + 0.5, speck[1] - origins[tile, 1] + 0.5, speck[4]
        for segment in range(front, back + 1 if min(x, y) + radius >= 0 else 0):
            for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, SIDE * rows)):
                for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, SIDE * columns)):
                    line = marks[tile, segment, row // SIDE]
                    if pixels:
                        atomic_or(line, column // SIDE, 1 << row % SIDE * SIDE + column % SIDE)
                    else:
                        atomic_max(line, column // SIDE, int(speck[3]) << WIDTH)


def _widened(image: Array, size: tuple[int, int], x: int, y: int, drift: tuple[int, int]) -> tuple[float, float]:
    """The most light within `drift` of a pixel, and within a pixel more: see `kernels.cpu.visibility`."""
    stride = size[0] + 2 * BORDER[0]
    first = packet_index(stride, 0, 0)
    within = around = image[first + y * stride + x]
    row = max(y - drift[1] - 1, 0)
    while within < ONE and row < min(y + drift[1] + 2, size[1]):
        for column in range(max(x - drift[0] - 1, 0), min(x + drift[0] + 2, size[0])):
            light = image[first + row * stride + column]
            around = max(around, light)
            if abs(row - y) <= drift[1] and abs(column - x) <= drift[0]:
                within = max(within, light)
        row += 1
    return within, around


@shader(WIDTH)
def sweep(
    workgroup: int,
    medium: Medium,
    geometry: RayGeometry,
    quadrature: Quadrature,
    key: KeyView,
    tiles: Tiles,
    bricks: Bricks,
    faults: Array,
) -> None:
    """Take one packet through its next segment."""
    _, rows, columns = tiles.resume.shape
    tile, within = divmod(workgroup, rows * columns)
    row, column = divmod(within, columns)
    number, resume = tiles.segments[tile, row, column], tiles.resume[tile]
    visibility, stride = tiles.visibility[number & 1, tile], columns * SIDE + 2 * BORDER[0]
    light = around = ONE
    if number == 0:
        resume[row, column] = -ONE
    else:
        x, y = column * SIDE + thread() % SIDE, row * SIDE + thread() // SIDE
        before, drift = tiles.visibility[~number & 1, tile], (key.drift[number, 0], key.drift[number, 1])
        light, around = _widened(before, (columns * SIDE, rows * SIDE), x, y, drift)
    store_square(visibility, packet_index(stride, row, column), stride, light)
    window = tiles.windows[tile, number]
    wanted = window[0] <= column < window[2] and window[1] <= row < window[3]
    wanted &= resume[row, column] < key.segments[number + 1] or tiles.marks[tile, number, row, column] != 0
    need = tiles.needs[tile, row, column] = highest(around)
    tiles.segments[tile, row, column] = number + 1  # only now have all threads read it
    if wanted and need > (ZERO if medium.maximum else quadrature.cutoff):
        clear = start_trace(ZERO)
        traces, means = stack_array(MOST_SLABS_PER_SEGMENT, clear), stack_array(MOST_SLABS_PER_SEGMENT, clear)
        for slab in range(MOST_SLABS_PER_SEGMENT):
            traces[slab] = means[slab] = clear
        origin = float(tiles.origins[tile, 0]), float(tiles.origins[tile, 1])
        region = Region(origin, tiles.windows[tile], tiles.marks[tile])
        scratch = Scratch(visibility, tiles.needs[tile], resume, tiles.ends[tile])
        slabs: Array = tile_bricks(bricks, tile)
        sweep_packet(medium, geometry, quadrature, key, region, slabs, scratch, (number, row, column), traces, means, 0)
    check_loops(faults)
