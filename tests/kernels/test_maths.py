"""The kernels' small functions against NumPy, for one ray and for a packet."""

import numpy as np
import pytest
from numba import njit

from plenovol.kernels import lanes, maths
from plenovol.kernels.cpu.packet import load_row, store_row
from plenovol.kernels.simd import WIDTH

COUNT = 64 * WIDTH
ZERO, ONE = lanes.ZERO, lanes.ONE


@njit
def everything(x, fraction):
    colour = maths.unpack_colour(maths.pack_colour((x, fraction, ONE - fraction)), 8)
    return (
        maths.exp2_negative(x),
        maths.power(fraction, np.float32(15)),
        maths.power(fraction, np.float32(0.5)),
        maths.power(fraction, ZERO),
        maths.mix(x, fraction, lanes.HALF),
        maths.clamp(ONE - x, ZERO, lanes.HALF),
        maths.clamp(lanes.sqrt(x - ONE), ZERO, ONE),
        lanes.select(x > ONE, x, fraction),
        lanes.float_from_bits(lanes.bits_of(x) + (1 << 23)),
        colour[0],
        colour[2],
    )


@njit
def ray_by_ray(x, fraction, results):
    for ray in range(COUNT):
        for row, value in enumerate(everything(x[ray], fraction[ray])):
            results[row, ray] = value


@njit
def by_packets(x, fraction, results):
    for ray in range(0, COUNT, WIDTH):
        for row, value in enumerate(everything(load_row(x, ray), load_row(fraction, ray))):
            store_row(results[row], ray, value)


@pytest.mark.parametrize("run", [ray_by_ray, by_packets])
def test_against_numpy(run):
    x, fraction = np.geomspace(1e-6, 1e3, COUNT, dtype="f4"), np.linspace(0, 1, COUNT, dtype="f4")
    expected = {
        "halved": (np.exp2(-x), 1e-4),
        "a high power": (fraction**15, 1e-4),
        "a root": (fraction**0.5, 1e-4),
        "the power zero": (1, 0),
        "mix": ((x + fraction) / 2, 1e-4),
        "clamp": ((1 - x).clip(0, 0.5), 0),
        "clamp takes NaN to its low end": (np.sqrt((x - 1).clip(0, 1)), 1e-6),
        "select": (np.where(x > 1, x, fraction), 0),
        "bits": (2 * x, 0),
        "red": (x.clip(0, 1), 0.501 / 255),
        "blue": (1 - fraction, 0.501 / 255),
    }
    results = np.empty((len(expected), COUNT), np.float32)
    run(x, fraction, results)
    for result, (name, (values, tolerance)) in zip(results, expected.items(), strict=True):
        assert np.abs(result - values).max() <= tolerance, name
    faint = (x > 1e-3) & (x < 1)
    assert 1 - results[0, faint] == pytest.approx(1 - np.exp2(-x[faint].astype(float)), rel=2e-4)
