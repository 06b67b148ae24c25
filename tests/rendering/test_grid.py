"""Storing floats that are only scaled integers as integers must never alter a value."""

import numpy as np
import pytest
from rendering.props import centred

from plenovol.kernels.inputs import PADDING
from plenovol.rendering.backends.grid import VoxelGrid

SHAPE = 70, 80, 90  # far more voxels than are sampled
STEPS = np.random.default_rng(0).integers(0, 3000, SHAPE)


def stored(data, inverted=False):
    """The grid, and its voxels without their padding."""
    grid, (before, after) = VoxelGrid(centred(data, inverted=inverted)), PADDING
    return grid, grid.kernel_input.voxels.reshape(np.add(data.shape, before + after))[(slice(before, -after),) * 3]


def assert_kept(data, inverted, tolerance):
    grid, voxels = stored(data, inverted)
    finite = np.isfinite(data)
    assert np.abs(grid.physical(voxels) - data)[finite].max() <= tolerance
    assert (grid.scale < 0) == inverted
    assert finite.all() or voxels[~finite].max() < voxels[finite].min()
    return voxels.dtype


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("step", "offset"), [(1, -1024), (0.37, 12.5), (1 / 255, 0), (1e-20, 0), (3e30, -1e33)])
def test_scaled_integers_are_stored_in_16_bits(step, offset, dtype, inverted):
    assert assert_kept((STEPS * step + offset).astype(dtype), inverted, step / 300) == np.int16


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("odd", [1000.5, 1000.01, -0.25, 2999.75, np.nan, np.inf, -np.inf, 40000, 70000, -1e6])
@pytest.mark.parametrize("place", [(0, 0, 0), (33, 41, 7), (-1, -1, -1)])
def test_one_odd_voxel_keeps_its_value_and_so_do_the_rest(odd, place, inverted):
    data = STEPS.astype(np.float32)
    data[place] = odd
    assert_kept(data, inverted, max(0.003, 2e-7 * abs(odd) if np.isfinite(odd) else 0))


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("faint", [0.5, 1e-2, 1e-3, 1e-5])
def test_a_faint_voxel_in_a_mask_is_not_rounded_away(faint, inverted):
    """Nothing in a sample of the voxels hints that the step is not 1, yet a narrow window would show this one."""
    data = np.zeros(SHAPE, np.float32)
    data[:20], data[50, 41, 7] = 1, faint
    assert_kept(data, inverted, faint / 50)


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("fill", [1e3, 1e5, -1e5])
def test_a_small_object_in_a_sea_of_one_fill_value_keeps_its_detail(fill, inverted):
    data = np.full(SHAPE, fill, np.float32)
    data[30, 40, 50:53] = 0.25, 0.5, 1
    assert_kept(data, inverted, 0.1)


@pytest.mark.parametrize("seed", range(20))
def test_random_levels_are_kept(seed):
    rng = np.random.default_rng(seed)
    step = 10 ** rng.uniform(-6, 6)
    levels = rng.choice(int(10 ** rng.uniform(1.5, 5)), rng.integers(1, 30)) + rng.choice([0, 100, -3000])
    data = (rng.choice(levels, rng.integers(2, 20, 3)) * step).astype(rng.choice(["f4", "f8"]))
    assert_kept(data, bool(seed % 2), step / 50)


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("i2", -32768, 32767), ("u2", 0, 65535), ("u2", 0, 32767), ("u2", 0, 32768), ("i1", -128, 127), ("i4", -7, 65528)],
)
def test_integers_of_up_to_16_bits_are_exact(dtype, low, high, inverted):
    data = np.linspace(low, high, 1000).astype(dtype).reshape(10, 10, 10)
    assert assert_kept(data, inverted, 0) == np.int16
