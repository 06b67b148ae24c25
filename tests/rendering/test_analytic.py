"""Scenes whose pictures follow from physics and geometry."""

from dataclasses import replace

import naive
import numpy as np
import pytest
from rendering.props import METHODS, bead, centred, centroid, coordinates, front_camera, large, oblique_camera

import plenovol as pv

pytestmark = pytest.mark.on_both_devices

TINT = np.array([1.0, 0.6, 0.2])
WHITE_BEAD = pv.TransferFunction([[0.2, 1, 1, 1, 0], [0.8, 1, 1, 1, 0.5]])


def slab(spacing, opacity, unit_distance=1.0, **options):
    """Uniform, 12 mm thick along y and 48 mm wide."""
    data = np.full([round(length / step) + 1 for length, step in zip((48, 12, 48), spacing, strict=True)], 9)
    transfer = pv.TransferFunction([[0, *TINT, opacity], [20, *TINT, opacity]], unit_distance)
    return pv.Scene(centred(data, spacing), transfer, lighting=None, **options)


def beer_lambert(scene, millimetres):
    light = (1 - scene.transfer.points[0, 4]) ** (np.asarray(millimetres) / scene.transfer.unit_distance)
    return 255 * (TINT + light[..., None] * (scene.background - TINT))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 12, 4), (2, 0.05, 2), (0.4, 3, 6), (6, 0.75, 0.5)])
@pytest.mark.parametrize(("opacity", "unit_distance"), [(0.003, 1), (0.1, 1), (0.02, 0.1), (0.9, 25), (1, 1)])
def test_a_slab_obeys_beer_lambert_at_any_step(draw, spacing, opacity, unit_distance):
    scene, camera = slab(spacing, opacity, unit_distance), front_camera(size=(9, 9), fov=20)
    _, directions = naive.rays(pv.Rig(camera), 0, 0)
    assert np.abs(draw(scene, camera) - beer_lambert(scene, 12 / -directions[..., 1])).max() <= 1


@pytest.mark.parametrize("method", ["direct", "layers", "auto"])
@pytest.mark.parametrize("degrees", [0, 25, 55])
def test_oblique_rays_cross_more_of_a_slab(draw, method, degrees):
    scene, turn = slab((2, 1, 3), 0.06, background=(0.1, 0.3, 0.9)), np.radians(degrees)
    camera = pv.Camera((60 * np.sin(turn), 60 * np.cos(turn), 0), (0, 0, 0), fov=8, size=(16, 16))
    rig = pv.Rig.grid(camera, 4, 4)
    views = draw(scene, rig, method)
    for view in np.ndindex(rig.shape):
        expected = beer_lambert(scene, 12 / -naive.rays(rig, *view)[1][..., 1])
        assert np.abs(views[view] - expected).max() <= (1 if method == "direct" else 5)


@pytest.mark.parametrize(
    ("options", "camera_y", "millimetres"),
    [
        ({"clip_planes": [pv.ClipPlane((0, 1.3, 0), (0, -5, 0))]}, 100, 7.3),
        ({"clip_planes": [pv.ClipPlane((0, 1.3, 0), (0, 5, 0))]}, 100, 4.7),
        ({"clip_planes": [pv.ClipPlane((2, 0, 0), (1, 1, 0))]}, 100, 4),
        (
            {"clip_planes": [pv.ClipPlane((0, 0.1, 0), (0, 1, 0)), pv.ClipPlane((0, 0.3, 0), (0, -1, 0))]},
            100,
            0.2,
        ),
        ({"crop": ((-5, -2.2, -5), (5, 0.9, 5))}, 100, 3.1),
        ({"crop": ((1, -9, -5), (5, 9, 5))}, 100, 0),
        ({"crop": ((-99, -99, -99), (99, 99, 99))}, 100, 12),
        ({}, 2.4, 8.4),
    ],
)
def test_clipping_and_a_camera_inside_leave_a_known_thickness(draw, options, camera_y, millimetres):
    scene = slab((2, 1, 2), 0.15, background=(0, 0.2, 1), **options)
    assert np.abs(draw(scene, front_camera(camera_y, (1, 1))) - beer_lambert(scene, millimetres)).max() <= 1


@pytest.mark.parametrize("method", METHODS)
def test_a_camera_that_looks_away_sees_the_background(draw, method):
    rig = pv.Rig.grid(pv.Camera((0, 50, 0), (0, 90, 0), size=(20, 12)), 3, 3)
    views = draw(slab((2, 1, 2), 0.5, background=(0.2, 0.4, 1)), rig, **METHODS[method])
    assert (views == (51, 102, 255)).all()


@pytest.mark.parametrize("degrees", [0, 20, 60])
@pytest.mark.parametrize("side", [1, -1])
def test_phong_on_a_tilted_plane_is_two_sided(draw, degrees, side):
    turn = np.radians(degrees)
    depth = -coordinates((12, 24, 12)) @ (np.sin(turn), np.cos(turn), 0)
    rows = [[0, *TINT, 0], [0.1 * side, *TINT, 1]]
    scene = pv.Scene(centred(side * depth), pv.TransferFunction(rows), pv.Lighting(0.1, 0.5, 0.3, 4))
    expected = TINT * (0.1 + 0.5 * np.cos(turn)) + 0.3 * max(np.cos(2 * turn), 0) ** 4
    assert np.abs(draw(scene, front_camera(size=(1, 1))) - 255 * expected).max() <= 1


WARPS = {
    "projected nearest": pv.Warp(interpolation="nearest"),
    "backward": pv.Warp(mapping="backward"),
    "backward nearest black": pv.Warp(mapping="backward", interpolation="nearest", border="black"),
    "forward": pv.Warp(mapping="forward"),
    **{name: pv.Warp(name) for name in ("OneDepth", "TwoDepthFar", "TwoDepthClose", "IsoDepth", "FirstDepth")},
}
WAYS = METHODS | {name: {"method": "warp", "warp": warp} for name, warp in WARPS.items()}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("parallel", [False, large(True)])
@pytest.mark.parametrize("depth", [80, 100, 120])
def test_a_bead_shifts_by_its_disparity(draw, way, parallel, depth):
    scene = pv.Scene(centred(bead((21, 53, 21), (-3, 100 - depth, 2), 2)), WHITE_BEAD, lighting=None)
    baseline, focal_length = 2 if parallel else 4, 32 / np.tan(np.radians(15))
    rig = pv.Rig.grid(front_camera(size=(80, 64)), 4, 5, baseline, parallel=parallel)
    views = draw(scene, rig, **WAYS[way])

    middle = (39.5, 31.5) + focal_length * np.array([3, -2]) / depth
    disparity = baseline * focal_length * (1 / depth - (0 if parallel else 1 / 100))
    # Warps move the whole bead with its near side; whole-pixel shifts lose up to a pixel more.
    tolerance = 0.2 if WAYS[way]["method"] != "warp" else 1.1 if "nearest" in way or way == "forward" else 0.6
    tolerance *= 2 if way == "draft" else 1  # it is drawn at half size
    for row, column in np.ndindex(rig.shape):
        expected = middle - disparity * np.array([column - 2, row - 2])
        assert centroid(views[row, column, ..., 0]) == pytest.approx(expected, abs=tolerance)
        assert rig.project((-3, 100 - depth, 2), row, column) == pytest.approx(expected)


@pytest.mark.parametrize("parallel", [False, True])
def test_the_papers_warp_moves_a_wall_by_its_disparity(draw, parallel):
    """With no spreading, that warp is right only where depth fills the picture: here a spot on a wall."""
    data = 1 + bead((61, 3, 61), (0, 0, 0), 3)
    wall = pv.Volume(data, [[1, 0, 0, -30], [0, 1, 0, 18], [0, 0, 1, -30], [0, 0, 0, 1]])
    scene = pv.Scene(wall, pv.TransferFunction([[1.1, 0, 0, 0, 1], [2, 1, 1, 1, 1]]), lighting=None)
    rig = pv.Rig.grid(front_camera(size=(64, 64)), 3, 3, 4, parallel=parallel)
    views = draw(scene, rig, "warp", warp=pv.Warp.paper())
    disparity = 4 * 32 / np.tan(np.radians(15)) * (1 / 80 - (0 if parallel else 1 / 100))
    assert centroid(views[0, 2, ..., 0]) == pytest.approx((31.5 - disparity, 31.5 + disparity), abs=0.05)


# Where the patient's left (red), front (green) and head (blue) are in the picture, as signs of (x, y).
MARKERS = {
    "anterior": [(1, 0), (0, 0), (0, -1)],
    "posterior": [(-1, 0), (0, 0), (0, -1)],
    "left": [(0, 0), (-1, 0), (0, -1)],
    "right": [(0, 0), (1, 0), (0, -1)],
    "superior": [(-1, 0), (0, -1), (0, 0)],
    "inferior": [(1, 0), (0, -1), (0, 0)],
}
STORAGE = {
    "RAS": lambda data: centred(data),
    "LPS": lambda data: centred(data[::-1, ::-1].copy(), (-1, -1, 1)),
    "LAS, Fortran": lambda data: centred(np.asfortranarray(data[::-1]), (-1, 1, 1)),
    "coronal": lambda data: centred(data.transpose(0, 2, 1).copy(), [[1, 0, 0], [0, 0, 1], [0, 1, 0]]),
}


@pytest.mark.parametrize("view", MARKERS)
@pytest.mark.parametrize("storage", [name if name == "coronal" else large(name) for name in STORAGE])
def test_a_left_side_marker_stays_on_the_patients_left(make_renderer, view, storage):
    places = (-10, 0, 0), (0, 10, 0), (0, 0, 10)
    data = sum((np.abs(coordinates((29,) * 3) - at).max(-1) < 3) * (n + 1) for n, at in enumerate(places))
    colours = [
        [value + edge, *np.eye(3)[value - 1], 0.5 * (edge == 0)] for value in (1, 2, 3) for edge in (-0.01, 0, 0.01)
    ]
    renderer = make_renderer(pv.Scene(STORAGE[storage](data), pv.TransferFunction(colours), lighting=None))
    rig = pv.Rig.grid(pv.frame(renderer, view, fov=5, size=(64, 64)), 4, 4)
    picture = renderer.render(rig).views[2, 2]
    found = np.array([centroid(picture[..., channel] > 100) for channel in range(3)])
    towards_camera = MARKERS[view].index((0, 0))
    assert np.rint((found - found[towards_camera]) / 40).tolist() == np.array(MARKERS[view]).tolist()


def layered_ray(*opacities):
    """Sheets of these opacities, 90, 100, 110... mm from the camera. Each has a tent-shaped profile."""
    data = np.zeros((3, 201, 3), np.float32)
    for sheet, opacity in enumerate(opacities):
        data[:, 150 - 50 * sheet] = -np.log(1 - opacity)
    # The tent is 0.4 mm wide at its foot, so value v absorbs v in all if its extinction is v per 0.2 mm.
    rows = [[value, 1, 1, 1, 1 - np.exp(-value)] for value in np.linspace(0, 4, 81)]
    return pv.Scene(centred(data, (1, 0.2, 1)), pv.TransferFunction(rows, 0.2), lighting=None)


@pytest.mark.parametrize(
    ("opacities", "depths"),
    [
        # Depths by First, One (0.8), Far (0.3, 0.8) and Close (0.35, 0.7); then the accumulated opacities.
        ((0.1, 0.5, 0.8), (90, 110, 110, 110)),  # 0.1, 0.55, 0.91
        ((0.5, 0.5, 0.6), (90, 110, 110, 100)),  # 0.5, 0.75, 0.9
        ((0.2, 0.3, 0.2), (90, np.inf, 100, 100)),  # 0.2, 0.44, 0.55
        ((0.32, 0.2, 0.1), (90, np.inf, 90, 100)),  # 0.32, 0.46, 0.51
        ((0, 0.1, 0.1), (100, np.inf, np.inf, np.inf)),  # 0, 0.1, 0.19
        ((0.9, 0.9, 0.9), (90, 90, 90, 90)),
    ],
)
def test_opacity_heuristics_on_a_hand_worked_ray(make_renderer, opacities, depths):
    renderer, rig = make_renderer(layered_ray(*opacities)), pv.Rig(front_camera(size=(1, 1)))
    for name, depth in zip(("FirstDepth", "OneDepth", "TwoDepthFar", "TwoDepthClose"), depths, strict=True):
        field = renderer.render(rig, "warp", warp=pv.Warp(name))
        assert field.depth.item() == pytest.approx(depth, abs=0.25), name
        assert field.views.max() == pytest.approx(255 * (1 - np.prod(np.subtract(1, opacities))), abs=4)


@pytest.mark.parametrize(
    ("warp", "depth"),
    [
        (pv.Warp("OneDepth", high=0.4), 100),
        (pv.Warp("FirstDepth", high=0.25), 100),
        (pv.Warp("TwoDepthFar", low=0.1, high=0.9), 90),
        (pv.Warp("TwoDepthClose", low=0.1, high=0.6), 110),
        # The sheets' values are 0.22, 0.69 and 0.51.
        (pv.Warp("IsoDepth", iso=0.1), 90),
        (pv.Warp("IsoDepth", iso=0.4), 100),
        (pv.Warp("IsoDepth", iso=0.8), np.inf),
    ],
)
def test_thresholds_can_be_set(make_renderer, warp, depth):
    renderer = make_renderer(layered_ray(0.2, 0.48, 0.4))  # accumulates 0.2, 0.58, 0.75
    field = renderer.render(pv.Rig(front_camera(size=(1, 1))), "warp", warp=warp)
    assert field.depth.item() == pytest.approx(depth, abs=0.25)


@pytest.mark.parametrize(("iso", "value"), [(None, 80), (200.0, 200), (3.0, 3)])
def test_iso_depth_is_where_a_ramp_reaches_the_value_whether_seen_or_not(make_renderer, iso, value):
    ramp = centred(np.broadcast_to(np.linspace(255, 0, 18)[:, None], (3, 18, 3)), (40, 1, 40))
    transfer = pv.TransferFunction([[100, 1, 1, 1, 0], [110, 1, 1, 1, 1]])
    rig = pv.Rig(front_camera(size=(5, 5)))
    field = make_renderer(pv.Scene(ramp, transfer)).render(rig, "warp", warp=pv.Warp("IsoDepth", iso=iso))
    assert field.depth == pytest.approx(91.5 + value / 15, abs=0.01)  # eye depth, the same off the axis


def test_mean_depth_lies_between_two_sheets_nearer_the_brighter(make_renderer):
    rig = pv.Rig(front_camera(size=(1, 1)))
    near, far = (make_renderer(layered_ray(*pair)).render(rig, "warp").depth for pair in ((0.6, 0.2), (0.1, 0.8)))
    assert 90 < near.item() < 91 and 99 < far.item() < 100


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_depth_and_disparity_on_request(make_renderer, method):
    rig = pv.Rig.grid(front_camera(size=(9, 9), fov=60), 2, 2, 3)
    field = make_renderer(slab((2, 1, 2), 1)).render(rig, depth=True, **METHODS[method])
    assert field.depth[4, 4] == pytest.approx(94, abs=0.1) and field.depth[0, 0] == np.inf
    assert field.disparity[4, 4] == pytest.approx(3 * 4.5 * 3**0.5 * (1 / 94 - 1 / 100), rel=0.02)


@pytest.mark.parametrize(("method", "tolerance"), [("direct", 5), ("auto", 12)])
def test_a_step_in_the_transfer_function_leaves_no_rings(draw, method, tolerance):
    """A ball's rays each cross a known chord; plain samples would round it to whole steps, of some 25 levels."""
    radius = np.linalg.norm(coordinates((32,) * 3), axis=-1)
    transfer = pv.TransferFunction([[12, 1, 1, 1, 0.4], [12, 1, 1, 1, 0], [11, 1, 1, 1, 0], [11, 1, 1, 1, 0.4]])
    rig = pv.Rig.grid(oblique_camera(100, (96, 96), 10), 4, 4)
    views = draw(pv.Scene(centred(radius), transfer, lighting=None), rig, method)

    eye, directions = naive.rays(rig, 0, 0)
    miss = np.linalg.norm(np.cross(eye, directions), axis=-1)
    chord = 2 * (np.sqrt(12**2 - miss[miss < 9] ** 2) - np.sqrt(11**2 - miss[miss < 9] ** 2))
    error = views[0, 0, miss < 9, 0] - 255 * (1 - 0.6**chord)
    assert np.abs(error).max() <= tolerance  # some of it from interpolating the radius


def test_a_lit_opaque_ball_is_smooth(draw):
    transfer = pv.TransferFunction([[-12, 1, 1, 1, 0], [-12, 1, 1, 1, 1]])
    scene = pv.Scene(centred(-np.linalg.norm(coordinates((32,) * 3), axis=-1)), transfer)
    camera = oblique_camera(1000, (96, 96), 1.5)
    picture = draw(replace(scene, lighting=pv.Lighting(0, 1, 0)), camera)[0, 0, ..., 0]
    miss = np.linalg.norm(np.cross(*naive.rays(pv.Rig(camera), 0, 0)), axis=-1)
    assert np.abs(picture[miss < 10] - 255 * np.sqrt(1 - (miss[miss < 10] / 12) ** 2)).max() <= 5
