import base64
import io
import re

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import shift

import plenovol as pv
from plenovol.fields.analysis.refocus import focus_range


@pytest.mark.parametrize("disparity", [-2, 0, 3])
def test_a_plane_is_sharp_at_its_own_disparity_right_to_the_border(plane, disparity):
    field = pv.LightField(plane(disparity, 4, 5))
    assert np.array_equal(pv.refocus(field, disparity), field.views[2, 2])
    assert pv.refocus(field, disparity + 1.5).std() < 0.8 * field.views[2, 2].std()
    assert np.array_equal(pv.refocus(field, 7.3, aperture=0), field.views[2, 2])


@given(st.floats(-30, 30), st.floats(0, 1))
def test_refocus_equals_a_naive_twin(disparity, aperture):
    views = np.random.default_rng(0).integers(0, 256, (3, 4, 37, 9, 3), np.uint8)
    total = np.zeros((37, 9, 4))
    for row, column in np.ndindex(3, 4):
        if np.hypot(row - 1, column - 2) <= aperture * np.hypot(1, 2):
            layer = np.dstack([views[row, column], np.ones((37, 9))])
            total += shift(layer, (disparity * (row - 1), disparity * (column - 2), 0), order=1, mode="grid-constant")
    picture = pv.refocus(pv.LightField(views), disparity, aperture=aperture)
    assert np.abs(picture - total[..., :3] / total[..., 3:]).max() < 0.51


def test_a_transparent_light_field_refocuses_to_straight_rgba():
    alpha = np.zeros((1, 3, 4, 9), np.uint8)
    alpha[..., 4] = 255  # a red line, which three views blur into three lines a third as opaque
    field = pv.LightField(alpha[..., None] * np.uint8([1, 0, 0]), alpha=alpha)
    sharp, blurred = pv.focal_stack(field, [0, 1])
    assert sharp[0, 3:6].tolist() == [[0, 0, 0, 0], [255, 0, 0, 255], [0, 0, 0, 0]]
    assert blurred[0, 3:6].tolist() == [[255, 0, 0, 85]] * 3


@pytest.mark.parametrize("for_display", [False, True])
def test_focus_by_depth_gathers_a_point(for_display):
    camera = pv.Camera((0, 100, 0), (0, 0, 0), size=(60, 40), aspect=1)
    rig = pv.Rig.display(camera, pv.Display(3, 2, (180, 80), 1)) if for_display else pv.Rig.grid(camera, 3, 3, 12)
    y, x = np.indices((40, 60))
    views = np.empty((*rig.shape, 40, 60, 3), np.uint8)
    for view in np.ndindex(rig.shape):
        across, down = rig.project((2, 25, 1), *view)
        views[view] = 250 * np.exp(-((x - across) ** 2 + (y - down) ** 2) / 18)[..., None]
    field = pv.LightField(views, rig)
    assert pv.refocus(field, depth=75).max() > 232 and pv.refocus(field, depth=100).max() < 150


def test_a_stack_spans_the_content(plane, field):
    views = np.concatenate([plane(-1), plane(2)], axis=3)
    assert focus_range(pv.LightField(views), 2) == pytest.approx([-1.2, 2.4], rel=1 / 6)
    assert focus_range(field, 2) == pytest.approx(field.rig.disparity([500, 300]), abs=0.01)
    stack = pv.focal_stack(pv.LightField(views), [-1, 2])
    assert np.array_equal(stack[0, :, :70], views[2, 2, :, :70])
    assert np.array_equal(stack[1, :, 90:], views[2, 2, :, 90:])


def test_epipolar_lines_slope_by_the_disparity(plane):
    field = pv.LightField(plane(2, 3, 5))
    across, down = pv.epipolar(field, y=10), pv.epipolar(field, x=7, stretch=2)
    assert across.shape == (5, 80, 3) and np.array_equal(across[1:, :-2], across[:-1, 2:])
    assert down.shape == (6, 64, 3) and np.array_equal(down[2:, :-2], down[:-2, 2:])
    assert np.array_equal(across[2], field.views[1, 2, 10]) and np.array_equal(down[2], field.views[1, 2, :, 7])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda field: pv.refocus(field, depth=300), "no rig"),
        (lambda field: pv.refocus(field, np.nan), "finite"),
        (lambda field: pv.refocus(field, aperture=2), "between 0 and 1"),
        (lambda field: pv.focal_stack(field, 10**9), "from 1 to"),
        (lambda field: pv.epipolar(field, y=14), "from 0 to 13"),
        (lambda field: field.disparity, "depth=True"),
    ],
)
def test_bad_requests(field, call, cause):
    with pytest.raises(pv.InputError, match=cause):
        call(pv.LightField(field.views))


def test_a_notebook_gets_a_sweep_and_a_still(field):
    bundle = pv.LightField(field.views, method="<b>")._repr_mimebundle_(include=None, exclude=None)
    sweep = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', bundle["text/html"])[1])))
    assert sweep.n_frames > 4 and "3x4 views of 20x14 by &lt;b&gt;" in bundle["text/html"]
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))), field.views[1, 2])


def test_the_commands(command, plane):
    np.save("a.npy", views := plane(-2))
    for line in (
        "--disparity -2 -o a.png",
        "--disparity 0 -2 -o a.tif",
        "--disparity -2 0 2 -o a.gif",
        "--stack 3 -o b.npy",
    ):
        assert command(f"refocus a.npy {line}")[0] == 0
    assert np.array_equal(Image.open("a.png"), views[2, 2]) and np.array_equal(tifffile.imread("a.tif")[1], views[2, 2])
    assert Image.open("a.gif").n_frames == 4 and np.load("b.npy").shape == (3, 64, 80, 3)
    assert ".tif" in command("refocus a.npy --stack 3 -o b.png")[1]
    assert "overwrite the input" in command("refocus a.npy -o a.npy")[1]
    assert command("epipolar a.npy --y 5 -o e.png")[0] == 0
    assert np.array_equal(Image.open("e.png"), views[2, :, 5])
