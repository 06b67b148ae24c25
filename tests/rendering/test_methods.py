"""What the methods and the renderer promise, besides quality."""

import itertools
import math
import threading
from dataclasses import replace

import naive
import numpy as np
import pytest
from rendering.props import (
    METHODS,
    SURFACE,
    THREADS,
    Truth,
    bead,
    centred,
    cloud_scene,
    default_quality,
    front_camera,
    large,
    oblique_camera,
    vessels,
)

import plenovol as pv
from plenovol.errors import Cancelled

pytestmark = pytest.mark.on_both_devices


def vessel_job():
    return pv.Scene(centred(vessels()), THREADS), pv.Rig.grid(oblique_camera(130, (96, 96)))


def test_the_default_warp_beats_the_papers(draw):
    scene, rig = vessel_job()
    rig = pv.Rig.grid(rig.camera, 3, 3, 4)
    best, papers = (draw(scene, rig, "warp", warp=warp) for warp in (pv.Warp(), pv.Warp.paper()))
    truth = draw(scene, rig)
    assert naive.psnr(best, truth) > naive.psnr(papers, truth) + 1
    assert np.array_equal(best[1, 1], truth[1, 1]) and np.array_equal(papers[1, 1], truth[1, 1])


@pytest.mark.large
@pytest.mark.parametrize("baseline", [None, 8])
def test_auto_keeps_a_speck_that_the_cameras_own_view_cannot_see(draw, baseline):
    """It is too small to move the PSNR: hidden behind a block, or just outside the frame."""
    data = np.zeros((61, 61, 21))
    data[28:33, 56:59, 8:13] = 1
    data[30, 1, 10] = data[6, 58, 10] = 1
    transfer = pv.TransferFunction([[0.2, 1, 0, 0, 0], [0.3, 1, 0, 0, 1]])
    rig = pv.Rig.grid(front_camera(110, (96, 96)), baseline=baseline)
    scene = pv.Scene(centred(data), transfer, None)
    auto, truth = (draw(scene, rig, method)[..., 0] for method in ("auto", "reference"))
    assert auto[truth > 200].min() > 100


@pytest.mark.large
@pytest.mark.parametrize("method", METHODS)
def test_threads_and_repeats_give_the_same_pixels(make_renderer, method):
    scene, rig = vessel_job()
    rig = pv.Rig.grid(replace(rig.camera, size=(195, 131)), 7, 8)
    one, two = (make_renderer(scene, threads=threads) for threads in (1, 2))
    first, *others = (renderer.render(rig, **METHODS[method]) for renderer in (one, two, two))
    for other in others:
        assert np.array_equal(first.views, other.views) and first.estimated_psnr == other.estimated_psnr


@pytest.mark.parametrize(
    ("size", "shape", "baseline"),
    [
        *[(size, (8, 8), None) for size in [(1, 1), (3, 5)]],
        *[large(size, (8, 8), None) for size in [(130, 67), (700, 2), (1, 300), (259, 133)]],
        *[((21, 18), shape, None) for shape in [(1, 1), (1, 7), (7, 1), (2, 2)]],
        large((21, 18), (17, 17), None),
        *[((37, 30), (6, 6), baseline) for baseline in (0, 200)],
        *[large((37, 30), (6, 6), baseline) for baseline in (1e-9, 12)],
    ],
)
@pytest.mark.parametrize("parallel", [False, large(True)])
def test_odd_sizes(make_renderer, size, shape, baseline, parallel):
    renderer = make_renderer(cloud_scene(background=(0.2, 0.1, 0)))
    camera = replace(oblique_camera(size=size), aspect=1)
    rig = pv.Rig.grid(camera, *shape, baseline, parallel=parallel)
    fields = {name: renderer.render(rig, **options) for name, options in METHODS.items()}
    truth = Truth(renderer, rig, 300)
    for name, field in fields.items():
        assert field.views.shape == (*shape, *size[::-1], 3) and not math.isnan(field.estimated_psnr), name
    promised = default_quality(rig, truth, fields["direct"])
    assert truth.psnr(fields["auto"]) >= promised - 0.5 and truth.psnr(fields["layers"]) >= promised - 6
    assert np.array_equal(fields["warp"].views[rig.reference], fields["direct"].views[rig.reference])
    if baseline == 0:
        assert all((field.views == field.views[0, 0]).all() for field in fields.values())


@pytest.mark.large
def test_a_field_says_how_it_was_made(make_renderer):
    rig = pv.Rig.grid(oblique_camera(size=(128, 128)))
    field = make_renderer(cloud_scene()).render(rig)
    assert (field.method, field.rig, field.views.dtype) == ("auto", rig, np.uint8)
    assert min(field.times.values()) >= 0 and f"{field.estimated_psnr:.1f} dB" in field.summary()


CHANGES = {
    "lighting": ({"lighting": None}, {"grid", "tables", "occupancy"}),
    "background": ({"background": (0, 1, 0)}, {"grid", "tables", "occupancy"}),
    "clip": ({"clip_planes": [pv.ClipPlane((0, 0, 0), (0, -1, 0))]}, {"grid", "tables", "occupancy"}),
    "crop": ({"crop": ((-5, -5, -5), (5, 5, 5))}, {"grid", "tables", "occupancy"}),
    "transfer": ({"transfer": SURFACE}, {"grid"}),
    "projection": ({"projection": "maximum"}, {"grid"}),
    "volume": ({"volume": centred(bead((9, 30, 14), (0, 5, 0), 4))}, set()),
}


@pytest.mark.parametrize("change", [name if name in ("transfer", "volume") else large(name) for name in CHANGES])
def test_a_changed_scene_reuses_what_it_can_and_equals_a_fresh_one(make_renderer, change):
    (changes, kept), rig = CHANGES[change], pv.Rig.grid(oblique_camera(), 5, 5)
    renderer = make_renderer(scene := cloud_scene())
    prepared, before = renderer.prepared, renderer.render(rig).views
    renderer.scene = changed = replace(scene, **changes)
    (old,), (new,) = prepared.parts, renderer.prepared.parts
    assert all(getattr(new.content, name) is getattr(old.content, name) for name in kept)
    for options in METHODS.values():
        assert np.array_equal(
            renderer.render(rig, **options).views, make_renderer(changed).render(rig, **options).views
        )
    renderer.scene = scene
    assert np.array_equal(renderer.render(rig).views, before)


def test_a_refused_scene_leaves_the_renderer_as_it_was(make_renderer):
    renderer, rig = make_renderer(scene := cloud_scene()), pv.Rig(oblique_camera())
    before = renderer.render(rig).views
    with pytest.raises(pv.InputError):
        renderer.scene = replace(scene, transfer=pv.TransferFunction([[0, 1, 1, 1, 0]]))
    assert renderer.scene is scene and np.array_equal(renderer.render(rig).views, before)


@pytest.mark.parametrize("size", [(64, 64), (96, 32), (32, 96)])
@pytest.mark.parametrize("radius", [1.5, 12])
@pytest.mark.parametrize("fov", [5, 30, 70])
def test_framing_centres_fills_and_focuses_on_what_is_visible(make_renderer, size, radius, fov):
    solid = pv.TransferFunction([[0.55, 1, 1, 1, 0], [0.55, 1, 1, 1, 1]])
    renderer = make_renderer(pv.Scene(centred(bead((80, 60, 70), (15, -9, 8), radius)), solid, None))
    camera = pv.frame(renderer, azimuth=30, elevation=20, size=size, fov=fov)
    y, x = np.nonzero(renderer.render(pv.Rig(camera)).views[0, 0].any(axis=-1))
    assert (x.mean(), y.mean()) == pytest.approx(np.subtract(size, 1) / 2, abs=2)
    assert min(x.min(), y.min()) > 0 and x.max() < size[0] - 1 and y.max() < size[1] - 1
    assert np.ptp(x) > 0.7 * min(size) and math.dist(camera.target, (15, -9, 8)) < radius


@pytest.mark.parametrize("method", ["auto", "direct", large("reference"), "warp"])
def test_a_cancelled_render_stops_and_leaves_the_renderer_usable(make_renderer, method):
    class AfterAWhile(threading.Event):
        looks = itertools.count()

        def is_set(self):
            return next(self.looks) > 3

    renderer, rig = make_renderer(cloud_scene()), pv.Rig.grid(oblique_camera(size=(64, 64)), 3, 4)
    expected = renderer.render(rig, method).views
    with pytest.raises(Cancelled):
        renderer.render(rig, method, cancel=AfterAWhile())
    assert np.array_equal(renderer.render(rig, method, cancel=threading.Event()).views, expected)


def test_slabs_of_maximum_intensity_show_no_value_that_is_not_there(make_renderer):
    data = np.full((20, 20, 20), 100, np.uint8)
    data[10, 10, 10], data[0, 0, 0] = 0, 255
    red_only_at_100 = pv.TransferFunction([[98, 0, 1, 0, 1], [99, 1, 0, 0, 1], [101, 1, 0, 0, 1], [102, 0, 1, 0, 1]])
    scene = pv.Scene(centred(data), red_only_at_100, crop=((-7,) * 3, (7,) * 3), projection="maximum")
    views = make_renderer(scene).render(pv.Rig.grid(oblique_camera(70, (64, 64))), "layers").views
    assert views[..., 0].any() and not views[..., 1].any()
