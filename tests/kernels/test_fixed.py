"""Fixed-point rows against NumPy. NUMBA_CPU_NAME=generic runs them as on a processor without AVX2."""

import numpy as np
from numba import njit

from plenovol.kernels.cpu import fixed
from plenovol.kernels.cpu.packet import load_row, store_row
from plenovol.kernels.lanes import to_float
from plenovol.kernels.simd import WIDTH

LOWEST, HIGHEST = -(1 << 15), (1 << 15) - 1


@njit
def arithmetic(left, right, results):
    for start in range(0, len(left), WIDTH):
        a, b = fixed.load_fixed(left, start), fixed.load_fixed(right, start)
        rows = a + b, a - b, a * b, fixed.greater(a, b), fixed.lesser(a, b), a | b, a * 12345, 100 - a, fixed.fixed(-7)
        for number, row in enumerate(rows):
            fixed.store_fixed(results[number], start, row)


def test_arithmetic_saturates_and_rounds():
    ends = np.meshgrid(*[[LOWEST, LOWEST + 1, -16384, -1, 0, 1, 16384, HIGHEST]] * 2)
    noise = np.random.default_rng(0).integers(LOWEST, HIGHEST, (2, 256 * WIDTH))
    a, b = np.hstack([np.reshape(ends, (2, -1)), noise])
    expected = {
        "sum": (a + b).clip(LOWEST, HIGHEST),
        "difference": (a - b).clip(LOWEST, HIGHEST),
        "product": np.floor(a * b / 2**15 + 0.5).astype(int).astype(np.int16),  # -1 squared wraps round
        "greater": np.maximum(a, b),
        "lesser": np.minimum(a, b),
        "or": a | b,
        "a scalar on the right": np.floor(a * 12345 / 2**15 + 0.5),
        "a scalar on the left": (100 - a).clip(LOWEST, HIGHEST),
        "a constant": np.full_like(a, -7),
    }
    results = np.empty((len(expected), len(a)), np.int16)
    arithmetic(a.astype(np.int16), b.astype(np.int16), results)
    for result, (name, values) in zip(results, expected.items(), strict=True):
        assert np.array_equal(result, values), name


@njit
def there_and_back(values, one, results):
    for start in range(0, len(values), WIDTH):
        store_row(results, start, to_float(fixed.widened(fixed.rounded(load_row(values, start), one))))


def test_floats_round_to_the_nearest_as_far_as_they_fit():
    values = np.float32([-1e30, 1e30, -np.inf, np.inf, *np.random.default_rng(0).uniform(-5, 5, 64 * WIDTH - 4)])
    results = np.empty_like(values)
    there_and_back(values, 8192, results)
    assert np.abs(results - (8192 * values.astype(float)).clip(-fixed.FULL, fixed.FULL)).max() <= 0.505


@njit
def bits_and_square(row, picture, stride):
    fixed.store_fixed_square(picture, stride + 2, stride, fixed.load_fixed(row, 0))
    return fixed.nonzero_bits(fixed.load_fixed(row, 0))


def test_a_row_as_bits_and_as_a_square():
    row, picture = np.int16([3, 0, 0, -1, 0, 256, 7, 0, 0, 0, 9, 0, 0, 0, 0, LOWEST]), np.full((6, 7), 5, np.int16)
    assert bits_and_square(row, picture.ravel(), 7) == sum(1 << int(lane) for lane in np.flatnonzero(row))
    assert np.array_equal(picture, np.pad(row.reshape(4, 4), ((1, 1), (2, 1)), constant_values=5))
