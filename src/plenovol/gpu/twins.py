"""What shaders call in place of the functions that the CPU has as machine code.

A packet is a workgroup of 16 threads, each with one ray. The kernels branch only on what all rays share, so the threads
stay together, and can vote. They then take the very steps that the CPU takes.
"""

from typing import Any

from plenovol.gpu.bricks import store_brick
from plenovol.gpu.texels import Texels
from plenovol.gpu.wgsl.primitives import packet_values, thread
from plenovol.kernels import gather, lanes
from plenovol.kernels.cpu import fixed, mixture, packet, sweep
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.inputs import Medium
from plenovol.kernels.lanes import Array
from plenovol.kernels.simd import WIDTH


def _lowest(x: float) -> float:
    return min(packet_values(x))


def _highest(x: float) -> float:
    return max(packet_values(x))


def _mean_of_lanes(x: float) -> float:
    total = 0.0
    for value in packet_values(x):
        total += value
    return total / WIDTH


def _load_row(array: Array, index: int) -> float:
    return array[index + thread()]


def _store_row(array: Array, index: int, value: float) -> None:
    array[index + thread()] = value


def _in_square(index: int, stride: int) -> int:
    return index + thread() // SIDE * stride + thread() % SIDE


def _load_square(array: Array, index: int, stride: int) -> float:
    return array[_in_square(index, stride)]


def _store_square(array: Array, index: int, stride: int, value: float) -> None:
    array[_in_square(index, stride)] = value


def _fetch_pair(voxels: Texels, index: int, offset: int) -> tuple[Any, Any]:
    words: Array = voxels.labels
    return words[index + offset] & voxels.mask, words[index + offset + 1] & voxels.mask


def _load_record(records: Array, number: int, _: Any) -> Any:
    return records[number]


def _march_scene(medium: Medium, *others: Any) -> Any:
    return (mixture._march_volume if medium.mixture is None else mixture._march_mixture)(medium, *others)


TWINS: dict[Any, Any] = {
    lanes.lowest: _lowest,
    lanes.highest: _highest,
    gather.fetch_pair: _fetch_pair,
    packet.lane_numbers: thread,
    packet.broadcast: float,
    packet.mean_of_lanes: _mean_of_lanes,
    packet.load_row: _load_row,
    packet.store_row: _store_row,
    packet.load_square: _load_square,
    packet.store_square: _store_square,
    packet.load_record: _load_record,
    fixed.fixed: int,
    mixture.march_scene: _march_scene,
    sweep.store_packet: store_brick,
}
