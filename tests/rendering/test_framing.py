import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plenovol as pv
from plenovol.errors import NothingVisible
from plenovol.rendering.outline import Outline

RAMP = pv.TransferFunction([[20, 1, 1, 1, 0], [255, 1, 1, 1, 1]])


def beads(seed=0, shape=(300, 200, 260), count=12):
    """Single voxels, which a preview's rays mostly miss, around a cube that they do not."""
    data = np.zeros(shape, np.uint8)
    places = np.random.default_rng(seed).integers(0, shape, (count, 3))
    data[tuple(places.T)] = 255
    data[140:160, 90:110, 120:140] = 255
    return pv.Scene(pv.Volume(data), RAMP, None), places


def reach(rig, points):
    """How far the points come towards the edge of any corner view: 1 is on it."""
    half = np.divide(rig.camera.size, 2)
    pixels = [rig.project(point, row, column) for point in points for row, column in product((0, -1), repeat=2)]
    return np.abs((np.array(pixels) + 0.5 - half) / half).max()


@pytest.mark.parametrize("projection", ["composite", "maximum"])
@pytest.mark.parametrize("seed", range(3))
def test_every_bead_is_in_every_view_of_the_default_grid(seed, projection):
    scene, places = beads(seed)
    renderer = pv.Renderer(replace(scene, projection=projection))
    for options in {}, {"azimuth": 40, "elevation": 25, "size": (300, 500)}, {"fov": 5}:
        assert 0.85 < reach(pv.Rig.grid(pv.frame(renderer, **options)), places) < 0.96


def test_a_deep_scene_stays_in_the_outermost_views():
    data = np.zeros((12, 400, 12), np.uint8)
    data[1:-1, 1:-1, 1:-1] = 255
    camera = pv.frame(pv.Renderer(pv.Scene(pv.Volume(data), RAMP)), "anterior", fov=3)
    assert reach(pv.Rig.grid(camera), list(product((1, 10), (1, 398), (1, 10)))) < 0.96


def test_every_bead_stays_in_a_turntable():
    scene, places = beads()
    fields = pv.render_frames(scene.volume, look=pv.Look(RAMP, None), turntable=17, size=(16, 16), method="direct")
    assert 0.8 < max(reach(field.rig, places) for field in fields) < 1


def test_a_display_leaves_room_for_a_bead_in_its_outermost_views():
    data = np.zeros((300, 120, 60), np.uint8)
    data[20:280, 55:65, 20:40] = 255
    data[290, 110, 30] = 255
    field = pv.render(data, look=pv.Look(RAMP, None), display="portrait", size=(45, 60), method="direct")
    assert 0.9 < reach(field.rig, [(290, 110, 30)]) < 1


def test_what_is_clipped_or_cropped_away_is_not_framed():
    scene, places = beads(count=40)
    for cut in {"clip_planes": [pv.ClipPlane((170, 0, 0), (-1, 0, 0.3))]}, {"crop": ((60, 0, 50), (220, 199, 190))}:
        part = replace(scene, **cut)
        kept = (np.column_stack([places, np.ones(40)]) @ part.half_spaces.T >= 0).all(axis=1)
        rig = pv.Rig.grid(pv.frame(pv.Renderer(part)))
        assert 0.85 < reach(rig, places[kept]) < 0.96 and reach(rig, places[~kept]) > 1


def test_a_crop_between_the_visible_things_is_refused():
    data = np.zeros((40, 40, 40), np.uint8)
    data[[2, 37], [2, 37], [2, 37]] = 255
    with pytest.raises(NothingVisible, match="crop"):
        pv.frame(pv.Renderer(pv.Scene(pv.Volume(data), RAMP, crop=((10, 10, 10), (30, 30, 30)))))


def test_faint_specks_in_the_air_do_not_shrink_the_subject_but_haze_is_kept():
    clean = np.zeros((96,) * 3, np.uint8)
    clean[32:64, 32:64, 32:64] = 255
    specks = np.maximum(clean, 21 * (np.random.default_rng(0).random(clean.shape) < 0.002).astype(np.uint8))
    plain, noisy, hazy = (
        pv.frame(pv.Renderer(pv.Scene(pv.Volume(data), RAMP))) for data in (clean, specks, np.maximum(clean, 21))
    )
    assert noisy.distance == pytest.approx(plain.distance, rel=0.1)
    assert reach(pv.Rig(hazy), product((0, 95), (48,), (0, 95))) < 1


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_camera_does_not_depend_on_how_the_axes_are_stored(order):
    scene, _ = beads(shape=(171, 133, 150))
    flip = np.diag([-1.0, 1, -1, 1])
    flip[:3, 3] = 170, 0, 149
    data = np.ascontiguousarray(scene.volume.data[::-1, :, ::-1].transpose(order))
    stored = replace(scene, volume=pv.Volume(data, flip[:, [*order, 3]]))
    first, second = (pv.frame(pv.Renderer(each), azimuth=20, elevation=10) for each in (scene, stored))
    assert math.dist(first.position, second.position) < 0.01 and math.dist(first.target, second.target) < 0.01


def test_a_scene_too_faint_to_outline_is_framed_by_its_box():
    faint = pv.TransferFunction([[0, 1, 1, 1, 1e-6]])
    volume = pv.Volume(np.arange(8000.0).reshape(20, 20, 20))
    assert 0.9 < reach(pv.Rig.grid(pv.frame(pv.Renderer(pv.Scene(volume, faint)))), volume.corners) < 0.96


@given(st.integers(0, 10**6), st.sampled_from([0.002, 0.05, 0.9]), st.booleans(), st.booleans(), st.booleans())
def test_the_outline_agrees_with_dense_samples_along_every_edge(seed, filled, holes, inverted, clipped):
    rng = np.random.default_rng(seed)
    shape = rng.integers(6, 24, 3)
    data = rng.uniform(0, 1, shape) * (rng.random(shape) < filled)
    data[tuple(shape // 2)] = 1
    affine = np.eye(4)
    affine[:3] += rng.uniform(-0.3, 0.3, (3, 4))
    # Two bands, which most edges cross without ending in either.
    rows = [(0.3, 0), (0.3, 1), (0.4, 1), (0.4, 0), (0.7, 0), (0.7, 1), (0.8, 1), (0.8, 0)]
    bands = pv.TransferFunction([(value, 1, 1, 1, opacity) for value, opacity in rows])
    if holes:
        data[:2] = np.nan
        data[2] = 0
    volume = pv.Volume(data, affine, inverted=inverted and not holes)
    planes = [pv.ClipPlane(volume.to_world(shape // 2), rng.normal(size=3))] if clipped else []
    scene = pv.Scene(volume, bands, clip_planes=planes)

    samples = []
    for step, share in product(np.eye(3, dtype=int), np.linspace(0, 1, 41)):
        values = (1 - share) * data[tuple(map(slice, shape - step))] + share * data[tuple(slice(n, None) for n in step)]
        samples.append(volume.to_world(np.argwhere(bands(values)[..., 3] > 0.5) + share * step))
    samples = np.concatenate(samples)
    samples = samples[(samples @ scene.half_spaces[:, :3].T + scene.half_spaces[:, 3] >= 0).all(axis=1)]

    directions = rng.normal(size=(6, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    found = Outline(*pv.Renderer(scene).prepared.parts, scene.half_spaces, 0.5, 1).farthest(directions)
    excess = (found * directions).sum(axis=1) - (samples @ directions.T).max(axis=0)
    assert excess.min() > -1e-4 and excess.max() < (0.5 if clipped else 0.05)
