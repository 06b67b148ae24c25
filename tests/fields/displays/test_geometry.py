import math
from dataclasses import replace

import numpy as np
import pytest
from display_props import LOOK, WHITE, ball, centroid, lopsided, numbered_field, pixels

import plenovol as pv
from plenovol.core.display import DISPLAYS, find_display
from plenovol.fields.displays.calibration import Calibration
from plenovol.fields.displays.native import native_image

CAMERA = pv.Camera((0, 100, 0), (0, 0, 0), fov=14)


def test_cameras_stand_at_even_angles_over_the_cone():
    rig = pv.Rig.display(CAMERA, "portrait")
    assert rig.shape == (1, 48)
    assert rig.camera == replace(CAMERA, size=(420, 560), aspect=0.75)
    assert np.degrees(np.arctan(np.divide(rig.right, 100))) == pytest.approx(np.linspace(-20, 20, 48))
    assert pv.Rig.display(CAMERA, "portrait", 0.5).right == pytest.approx(np.divide(rig.right, 2))


@pytest.mark.parametrize(
    ("name", "suffix", "tile"),
    [
        ("Portrait", "_qs8x6a0.75", (420, 560)),
        ("go_p", "_qs11x6a0.5625", (372, 682)),
        ("16-landscape", "_qs8x6a1.7778", (960, 720)),
        ("8.9", "_qs5x9a1.6", (819, 455)),
        ("qs4x8a.75", "_qs4x8a0.75", (1024, 512)),
    ],
)
def test_names(name, suffix, tile):
    assert (find_display(name).suffix, find_display(name).tile) == (suffix, tile)


@pytest.mark.parametrize("name", ["portait", "8x6", "0x6a1", "8x99a1", "8x6a0"])
def test_bad_names(name):
    with pytest.raises(pv.InputError):
        find_display(name)


def test_view_zero_is_at_the_bottom_left_and_padding_at_the_top_right(tmp_path):
    field = numbered_field(pv.Display(3, 2, (7, 5), 1.5))
    field.views[:] += 1
    path = pv.save(field, tmp_path / "head_qs5x9a1.6.png")
    assert path.name == "head_qs3x2a1.5.png"
    assert pixels(path)[..., 0].tolist() == [[0] * 7] + 2 * [[4, 4, 5, 5, 6, 6, 0]] + 2 * [[1, 1, 2, 2, 3, 3, 0]]


@pytest.fixture(scope="module")
def sphere():
    return pv.Renderer(pv.Scene(pv.Volume(ball((33,) * 3, (16,) * 3, 12)), WHITE, None))


@pytest.mark.parametrize("name", DISPLAYS)
def test_a_sphere_is_round_on_the_panel(sphere, name):
    """Seen head on, a panel shows one tile."""
    display = DISPLAYS[name]
    one_tile = replace(display, columns=1, rows=1, size=display.tile)
    camera = pv.Camera((16, 216, 16), (16, 16, 16), fov=14)
    field = sphere.render(pv.Rig.display(camera, one_tile))
    size = {"screenW": round(288 * display.aspect), "screenH": 288}
    panel = native_image(field, Calibration(pitch=50, slope=-7, center=0, DPI=300, **size))[..., 1] / 255
    y, x = np.indices(panel.shape)
    spreads = [math.sqrt(np.cov(axis.ravel(), aweights=panel.ravel())) for axis in (x, y)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.01)
    assert 2 * spreads[1] == pytest.approx(12 / 200 * 144 / math.tan(math.radians(7)), rel=0.03)


@pytest.fixture(scope="module")
def letter():
    """A red F in the plane of focus, as seen from the front, and a green bead 12 mm before it."""
    data = np.zeros((64, 32, 64), np.float32)
    data[38:42, 6:10, 28:56] = data[22:42, 6:10, 52:56] = data[28:42, 6:10, 41:45] = 1
    data -= ball(data.shape, (32, 20, 16), 1.5)
    transfer = pv.TransferFunction([[-0.6, 0, 1, 0, 1], [-0.4, 0, 1, 0, 0], [0.4, 1, 0, 0, 0], [0.6, 1, 0, 0, 1]], 0.2)
    rig = pv.Rig.display(pv.Camera((32, 308, 32), (32, 8, 32), fov=14), DISPLAYS["portrait"].with_tile(210, 280))
    return pv.Renderer(pv.Scene(pv.Volume(data), transfer, None)), rig


def test_the_letter_is_upright_in_each_tile_and_the_near_bead_moves_left(letter, tmp_path):
    renderer, rig = letter
    quilt = pixels(pv.save(renderer.render(rig), tmp_path / "f.png"))
    beads = []
    for tile in quilt.reshape(6, 280, 8, 210, 3)[::-1].swapaxes(1, 2).reshape(48, 280, 210, 3):
        y, x = np.nonzero(tile[..., 0] > 128)
        assert y.mean() < (y.min() + y.max()) / 2 - 5, "the arms are at the top"
        assert x.mean() < (x.min() + x.max()) / 2 - 5, "the stem is on the left"
        beads.append(centroid(tile[..., 1])[0])
    assert (np.diff(beads) < 0).all()
    assert beads == pytest.approx([rig.project((32, 20, 16), 0, view)[0] for view in range(48)], abs=0.5)


def bead_shifts(field):
    places = np.array([centroid(view[..., 1])[0] for view in field.views[0]])
    return places - places.mean()


@pytest.mark.parametrize("options", [{}, {"quality": "draft"}, {"method": "warp"}], ids=str)
def test_every_method_agrees_on_the_shift_of_the_bead(letter, options):
    renderer, rig = letter[0], pv.Rig.display(letter[1].camera, pv.Display(8, 2, (3360, 1120), 0.75))
    truth = bead_shifts(renderer.render(rig, "direct"))
    assert bead_shifts(renderer.render(rig, **options)) == pytest.approx(truth, abs=0.25)


def test_the_outer_views_lose_nothing_by_default():
    field = pv.render(lopsided(), look=LOOK, display="portrait", size=(60, 80))
    assert field.rig.camera.fov == pytest.approx(14)
    assert field.rig.right[-1] == pytest.approx(field.rig.camera.distance * math.tan(math.radians(20)))
    columns = np.flatnonzero(field.views.max(axis=(0, 1, 2, 4)) > 8)  # the filter spreads a few levels further
    assert columns.min() > 0 and columns.max() < 59
    assert np.ptp(columns) > 45


def test_a_very_deep_scene_is_flattened_unless_told(caplog):
    shape = (24, 200, 12)
    data = np.maximum(ball(shape, (6, 6, 6), 4), ball(shape, (17, 193, 6), 4))
    options = {"look": LOOK, "display": "4x2a1", "size": (48, 48)}
    flattened, true = pv.render(data, **options), pv.render(data, depthiness=1, **options)
    assert caplog.text.count("depthiness") and flattened.views.any(axis=(2, 3, 4)).all()
    angles = [math.degrees(math.atan(f.rig.right[-1] / f.rig.camera.distance)) for f in (flattened, true)]
    assert angles[0] < 10 and angles[1] == pytest.approx(20)


@pytest.mark.parametrize("cameras", [{"grid": (1, 5), "baseline": 5}, {"display": "5x1a1"}], ids=str)
def test_focus_moves_the_plane_that_holds_still(cameras):
    camera = pv.Camera((12, 112, 12), (12, 2, 12), fov=14)
    options = {"look": LOOK, "camera": camera, "size": (64, 64), **cameras}
    for focus, moves in ((None, True), (-10, False)):
        views = pv.render(ball((25,) * 3, (12,) * 3, 3), focus=focus, **options).views[0, ..., 0]
        assert (abs(centroid(views[0])[0] - centroid(views[-1])[0]) > 0.3) == moves
    with pytest.raises(pv.InputError, match="behind the camera"):
        pv.render(lopsided(), focus=-200, **options)
