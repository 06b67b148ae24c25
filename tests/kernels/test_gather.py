"""Reads at a different index for each ray, against NumPy, for one ray and for a packet."""

import numpy as np
import pytest
from numba import njit

from plenovol.kernels import gather, lanes
from plenovol.kernels.cpu.packet import load_row, store_row
from plenovol.kernels.simd import WIDTH

COUNT, LENGTH, OFFSETS = 64 * WIDTH, 500, (0, 7, 30, 37)


@njit
def read_voxels(arrays, place, fraction):
    (voxels,), index = arrays, lanes.truncate(place)
    first, second, third = gather.fetch_mix_3(voxels, index, 5, fraction)
    greatest = gather.fetch_greatest(voxels, index, OFFSETS)
    return gather.fetch_mix(voxels, index, 2, fraction), first, second, third, greatest


@njit
def read_tables(arrays, place, fraction):
    (octets, shorts, words), index = arrays, lanes.truncate(place)
    word, following = gather.fetch_words(words, index)
    octet, short = gather.fetch(octets, index), gather.fetch(shorts, index)
    return lanes.to_float(octet), lanes.to_float(short), lanes.to_float(word), lanes.to_float(following)


@njit
def ray_by_ray(read, arrays, places, fractions, results):
    for ray in range(COUNT):
        for row, value in enumerate(read(arrays, places[ray], fractions[ray])):
            results[row, ray] = value


@njit
def by_packets(read, arrays, places, fractions, results):
    for ray in range(0, COUNT, WIDTH):
        for row, value in enumerate(read(arrays, load_row(places, ray), load_row(fractions, ray))):
            store_row(results[row], ray, value)


def random_reads(rng):
    return rng.integers(0, LENGTH - 40, COUNT), np.float32([0, 1, *rng.random(COUNT - 2)])


@pytest.mark.parametrize("run", [ray_by_ray, by_packets])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_voxels(run, dtype):
    rng = np.random.default_rng(0)
    voxels = rng.integers(-(1 << 15), 1 << 15, LENGTH).astype(dtype)
    voxels[100:200] = -np.abs(voxels[100:200] // 2)  # so that some greatest values are negative
    voxels[:60] = np.tile([-32768, 32767, -32768, -32768, 32767, 32767], 10)
    (index, fractions), results = random_reads(rng), np.empty((5, COUNT), np.float32)
    run(read_voxels, (voxels,), np.float32(index), fractions, results)

    for result, offset in zip(results, (2, 5, 6, 7), strict=False):
        left, right = voxels[index + offset].astype(float), voxels[index + offset + 1].astype(float)
        # 16-bit voxels are mixed with 14-bit weights.
        tolerance = 0.01 + np.abs(right - left) / 2**14 * (dtype == np.int16)
        assert (np.abs(result - (left + (right - left) * fractions)) <= tolerance).all()
        assert (result[0], result[1]) == (left[0], right[1])
    greatest = voxels[index[:, None] + np.add.outer(OFFSETS, (0, 1)).ravel()].max(axis=1)
    assert np.array_equal(results[4], greatest) and greatest.min() < 0


@pytest.mark.parametrize("run", [ray_by_ray, by_packets])
def test_tables(run):
    rng = np.random.default_rng(1)
    octets, shorts = rng.integers(0, 1 << 8, LENGTH, "u1"), rng.integers(0, 1 << 16, LENGTH, "u2")
    words = rng.integers(-(1 << 24), 1 << 24, LENGTH, "i4")
    (index, fractions), results = random_reads(rng), np.empty((4, COUNT), np.float32)
    run(read_tables, (octets, shorts, words), np.float32(index), fractions, results)
    assert np.array_equal(results, [octets[index], shorts[index], words[index], words[index + 1]])
