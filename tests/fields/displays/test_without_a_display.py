import numpy as np
import pytest
from display_props import LOOK, ball, centroid, numbered_field, pixels
from hypothesis import given
from hypothesis import strategies as st

import plenovol as pv
from plenovol.fields.displays.sweep import sweep, sweep_path


@pytest.fixture(scope="module")
def beads():
    """A near bead above a far one, on tiles whose pixels are twice as wide as they are high."""
    shape = (24, 40, 32)
    data = np.maximum(ball(shape, (12, 32, 24), 4), ball(shape, (12, 8, 8), 4))
    camera = pv.Camera((12, 220, 16), (12, 20, 16), fov=14)
    return pv.render(data, look=LOOK, camera=camera, display="8x3a1", size=(48, 96), depthiness=1, depth=True)


def test_the_left_eye_sees_the_near_bead_further_right(beads, tmp_path):
    left, right = np.hsplit(pixels(pv.save(beads, tmp_path / "pair.png", format="stereo"))[..., 0], 2)
    assert left.shape == (96, 96)
    assert centroid(left[:48])[0] > centroid(right[:48])[0] + 1
    assert centroid(left[48:])[0] < centroid(right[48:])[0] - 1
    anaglyph = pixels(pv.save(beads, tmp_path / "glasses.png", format="anaglyph"))
    assert (anaglyph == np.dstack([left, right, right])).all()


@pytest.mark.parametrize(("separation", "gap"), [(None, 5), (8.5, 10), (0.01, 1), (90, 47)])
def test_separation_picks_the_pair(tmp_path, separation, gap):
    field = numbered_field(pv.Display(8, 6, (24, 24), 0.75))
    pair = pixels(pv.save(field, tmp_path / "pair.png", format="stereo", separation=separation))
    left, right = int(pair[0, 0, 0]), int(pair[0, -1, 0])
    assert right - left == gap and left + right in (47, 48)


def test_red_anatomy_reaches_both_eyes_of_an_anaglyph(tmp_path):
    views = np.zeros((1, 2, 4, 4, 3), np.uint8)
    views[..., 0] = 255
    assert (pixels(pv.save(pv.LightField(views), tmp_path / "a.png", format="anaglyph")) > 64).all()


def test_rgbd_has_colour_on_the_left_and_near_is_bright(beads, tmp_path):
    colour, depth = np.hsplit(pixels(pv.save(beads, tmp_path / "rgbd.png", format="rgbd")), 2)
    assert colour.shape == (96, 96, 3) and np.ptp(depth, axis=2).max() == 0
    (near_x, near_y), (far_x, far_y) = centroid(colour[:48, :, 0]), centroid(colour[48:, :, 0])
    assert near_x == pytest.approx(47.5, abs=0.1)
    grey_per_mm = 255 / (400 * np.tan(np.radians(7)))
    assert depth[round(near_y), round(near_x), 0] == pytest.approx(127.5 + 16 * grey_per_mm, abs=4)
    assert depth[48 + round(far_y), round(far_x), 0] == pytest.approx(127.5 - 8 * grey_per_mm, abs=4)
    assert depth[0, 0, 0] == 0


@given(st.integers(1, 17), st.integers(2, 17), st.booleans())
def test_a_sweep_is_a_closed_loop_of_neighbours_that_reaches_every_side(rows, columns, swap):
    shape = (columns, rows) if swap else (rows, columns)
    path = np.array(sweep_path(*shape))
    assert (np.abs(path - np.roll(path, 1, axis=0)).max(axis=1) == 1).all()
    assert path.min(axis=0).tolist() == [0, 0] and tuple(path.max(axis=0) + 1) == shape


def test_a_sweep_of_a_display_has_square_pixels(beads):
    y, x = np.nonzero(sweep(beads)[12][:48, :, 0] > 128)
    assert np.std(x) == pytest.approx(np.std(y), rel=0.1)  # the bead is only 8 of the tile's pixels wide
