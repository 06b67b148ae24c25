"""Labels, drawn as surfaces."""

from dataclasses import replace

import numpy as np
import pytest
from rendering.props import centred, coordinates, favour_slabs, front_camera, oblique_camera

import plenovol as pv

CLEAR = pv.TransferFunction([[0, 0, 0, 0, 0]])


def alone(numbers, lighting=None, **options):
    layers = [centred(layer) for layer in (numbers if isinstance(numbers, list) else [numbers])]
    return pv.Scene(layers[0], CLEAR, lighting, opacity=0, labels=pv.Segmentation(layers, **options))


def ball(radius, side=24, centre=(0.2, 0.1, -0.3)):
    return np.linalg.norm(coordinates((side,) * 3) - centre, axis=-1) < radius


def picture(renderer, camera, method="direct"):
    return renderer.render(pv.Rig(camera), method).views[0, 0]


@pytest.mark.parametrize(("side", "width", "method"), [(50, 3, "direct"), (50, 3, "auto"), (320, 1, "direct")])
def test_every_flat_label_shows_its_own_colour(make_renderer, side, width, method):
    rng = np.random.default_rng(0)
    numbers = (rng.choice(2**32 - 1, (side, side), replace=False) + 1).astype(np.uint32)
    scene = alone(np.kron(numbers, np.ones((width, width), np.uint32))[:, None].repeat(2, axis=1))
    pixels, distance = 3 * width, 1e4
    camera = front_camera(distance, (pixels * side,) * 2, 2 * np.degrees(np.arctan(side * width / 2 / distance)))
    centres = picture(make_renderer(scene), camera, method)[pixels // 2 :: pixels, pixels // 2 :: pixels]
    expected = scene.labels.colors[np.searchsorted(scene.labels.numbers, numbers[::-1, ::-1].T)]
    assert np.abs(centres - 255 * expected).max() < 2


def test_a_rim_never_shows_the_colour_of_a_number_in_between(make_renderer):
    numbers = 9 * ball(8)
    numbers[0, 0, :8] = np.arange(1, 9)
    scene = alone(numbers, colors={9: "red"} | dict.fromkeys(range(1, 9), "blue"))
    seen = picture(make_renderer(scene), front_camera(60, (48, 48), 18))
    assert set(map(tuple, seen.reshape(-1, 3))) == {(0, 0, 0), (255, 0, 0)}


def test_a_ball_of_voxels_is_drawn_round_and_shaded_smoothly(make_renderer):
    radius, camera = 9, oblique_camera(1000, (96, 96), 1.3)
    scene = alone(ball(radius, centre=(0, 0, 0)), pv.Lighting(0, 1, 0), colors={1: "white"})
    field = make_renderer(scene).render(pv.Rig(camera), "direct", depth=True)
    off_axis = np.hypot(*(np.indices((96, 96)) - 47.5)) * 1000 / camera.focal_length[0]
    inner = off_axis < 0.9 * radius
    height = np.sqrt(radius**2 - off_axis[inner] ** 2)
    # Cubes would be 0.3 mm and 50 grey levels out.
    assert np.std(1000 - field.depth[inner] - height) < 0.15
    assert np.std(field.views[0, 0, ..., 0][inner] - 255 * height / radius) < 9
    assert np.sqrt(np.isfinite(field.depth).mean() / (off_axis < radius).mean()) == pytest.approx(1, abs=0.025)


@pytest.mark.parametrize("method", ["direct", "auto"])
def test_labels_of_one_voxel_survive_beside_and_inside_large_ones(make_renderer, method):
    numbers = np.zeros((120, 30, 120), np.int32)
    numbers[:60, 5:25] = 1
    places = np.random.default_rng(1).integers((2, 6, 2), (8, 24, 8), (12, 3)) + np.outer(range(0, 120, 10), (1, 0, 1))
    numbers[tuple(places.T)] = np.arange(2, 14)
    scene = alone(numbers, colors=dict.fromkeys(range(2, 14), "lime") | {1: "blue"})
    scene = replace(scene, labels=scene.labels.changed(opacities={1: 0.2}))
    size = 400 if method == "direct" else 128  # one ray a pixel must be sure to hit them
    rig = pv.Rig.grid(front_camera(260, (size, size)), *((1, 2) if method == "direct" else (4, 4)))
    views = favour_slabs(make_renderer(scene)).render(rig, method).views
    for view in np.ndindex(rig.shape):
        for place in scene.volume.to_world(places):
            x, y = np.rint(rig.project(place, *view)).astype(int)
            assert views[view][y - 1 : y + 2, x - 1 : x + 2, 1].max() >= 16


def test_a_faded_label_lets_through_what_its_opacity_leaves_and_layers_overlap(make_renderer):
    scene = alone([1 * ball(9), 2 * ball(4), 3 * ball(6, centre=(0, -4, 0))], colors={1: "red", 2: "lime", 3: "blue"})
    renderer, camera = make_renderer(scene), front_camera(size=(5, 5), fov=1)
    for opacities, expected in (
        ({1: 0.25, 2: 1, 3: 1}, (0.25, 0.75, 0)),
        ({1: 0.25, 2: 0.5, 3: 1}, (0.25, 0.375, 0.375)),
        ({1: 0, 2: 0, 3: 0.6}, (0, 0, 0.6)),
    ):
        renderer.scene = replace(scene, labels=scene.labels.changed(opacities=opacities))
        assert picture(renderer, camera)[2, 2] == pytest.approx(255 * np.array(expected), abs=1)
        assert renderer.label_at(camera, 2, 2).number in np.flatnonzero(np.equal(expected, max(expected))) + 1
    assert renderer.label_at(front_camera(), 0, 0) is None


def test_switching_a_label_keeps_the_grid_and_the_other_colours(make_renderer):
    scene, camera = alone(5 * ball(4, centre=(-6, 0, 0)) + 900 * ball(4, centre=(6, 0, 0))), front_camera(60)
    renderer = make_renderer(scene)
    grid, both = renderer.prepared.parts[0].content.grid, picture(renderer, camera)
    renderer.scene = replace(scene, labels=scene.labels.changed(hide=[5]))
    assert renderer.prepared.parts[0].content.grid is grid
    one = picture(renderer, camera)
    assert np.array_equal(one[:, :16], both[:, :16]) and both[:, 17:].any() and not one[:, 17:].any()
    assert np.array_equal(one, picture(make_renderer(alone(900 * ball(4, centre=(6, 0, 0)))), camera))


@pytest.mark.parametrize("cut", [False, True])
def test_slabs_leave_no_cracks_in_a_surface(make_renderer, cut):
    planes = [pv.ClipPlane((0, 0, 0), (-1, -1, -0.5))] * cut
    scene = replace(alone(ball(20, 44), colors={1: "gray"}), clip_planes=planes, background="white")
    rig = pv.Rig.grid(front_camera(90, (128, 128)), 6, 6, baseline=1.5)
    field = favour_slabs(make_renderer(scene)).render(rig, "layers")
    assert "rays" not in field.times
    assert np.quantile(np.abs(field.views[:, :, 48:80, 48:80].astype(int) - 128), 0.998) <= 3


def test_a_camera_inside_a_label_sees_out_of_it(make_renderer):
    scene = alone(ball(11) + 1 * ball(3, centre=(0, -6, 0)), colors={1: "red", 2: "lime"})
    camera = pv.Camera((0, 3, 0), (0, -6, 0), fov=60, size=(33, 33))
    assert tuple(picture(make_renderer(scene), camera)[16, 16]) == (0, 255, 0)


def test_a_star_in_a_name_stands_for_any_text():
    labels = pv.Segmentation(centred(ball(3)), {1: "rib_left_1", 2: "Rib right [2]", 3: "ribbon", 4: "liver"})
    assert labels.changed(show=["rib_*"]).opacities.tolist() == [1, 1, 0, 0]
    assert labels.changed(hide=["*[2]"]).opacities.tolist() == [1, 0, 1, 1]
    with pytest.raises(pv.InputError, match="there is no label"):
        labels.find("kidney*")
