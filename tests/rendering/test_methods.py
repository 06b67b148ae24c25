"""The fast methods against `direct`."""

import functools
import itertools
import math
import threading
from dataclasses import replace

import naive
import numpy as np
import pytest
from rendering.props import (
    METHODS,
    RAINBOW,
    bead,
    centred,
    cloud_scene,
    clouds,
    decibels,
    front_camera,
    oblique_camera,
    vessels,
    view_errors,
)

import plenovol as pv
from plenovol.errors import Cancelled

SURFACE = pv.TransferFunction([[0.55, 0.9, 0.5, 0.3, 0], [0.6, 1, 0.9, 0.8, 0.9]])
THREADS = pv.TransferFunction([[0.1, 0.8, 0.1, 0.1, 0], [0.4, 1, 0.9, 0.7, 0.9]])
HARD = [
    "noise",
    "vessels",
    "minified",
    "magnified",
    "glossy",
    "haze",
    "wide",
    "maximum",
    "specks",
    "small",
    "inside",
]


def hard_case(name):
    def grid(distance, **options):
        return pv.Rig.grid(oblique_camera(distance, (96, 96)), **options)

    def fan(distance):
        return pv.Rig(oblique_camera(distance, (96, 128), 14), distance * np.tan(np.radians(np.linspace(-20, 20, 48))))

    match name:
        case "noise":
            return pv.Scene(centred(clouds((48,) * 3, 0.5)), SURFACE), grid(110)
        case "vessels":
            return pv.Scene(centred(vessels()), THREADS), grid(130)
        case "minified":
            return pv.Scene(centred(clouds((128,) * 3, 1)), SURFACE), grid(400)
        case "magnified":
            return cloud_scene(), pv.Rig.grid(oblique_camera(size=(601, 403)), 3, 4)
        case "glossy":
            return pv.Scene(centred(clouds((32,) * 3, 3)), SURFACE, pv.Lighting(0.1, 0.4, 1, 80)), grid(75, baseline=2)
        case "haze":
            return pv.Scene(centred(clouds((24,) * 3)), RAINBOW, None, (1, 1, 1)), grid(60, parallel=True)
        case "wide":
            return pv.Scene(centred(vessels(40, 8)), THREADS), fan(190)
        case "maximum":
            return pv.Scene(centred(vessels(40, 8)), THREADS, projection="maximum"), grid(90)
        case "specks":
            specks = np.random.default_rng(2).random((100,) * 3) < 1e-4
            return pv.Scene(centred(specks), THREADS, None), pv.Rig.grid(oblique_camera(250, (256, 256)))
        case "small":
            return pv.Scene(centred(bead((9, 61, 9), (0, 26, 0), 3)), SURFACE), grid(130, baseline=8)
        case "inside":
            return pv.Scene(centred(vessels()), THREADS), grid(20)


@pytest.fixture(scope="module", params=HARD)
def hard(request, make_renderer):
    scene, rig = hard_case(request.param)
    renderer = make_renderer(scene)
    return functools.partial(renderer.render, rig), renderer.render(rig, "direct").views


def assert_honest(field, truth):
    """Above 55 dB the error is a few roundings, which sparse rays cannot count and nobody can see."""
    errors = view_errors(field.views, truth, field.rig)
    actual = decibels(errors.mean())
    if field.rig.shape[0] == 1:  # a row's estimate is the mean of its views' decibels, as far as its probes can tell
        actual = np.clip(field.estimated_psnr, actual, max(actual, np.mean([decibels(e) for e in errors.ravel()])))
    assert min(field.estimated_psnr, 55) == pytest.approx(min(actual, 55), abs=1.5 if actual < 50 else 3)


@pytest.mark.parametrize("quality", [35, 42, 50])
def test_auto_meets_the_quality_and_knows_its_error(hard, quality):
    render, truth = hard
    field = render(quality=quality)
    errors = view_errors(field.views, truth, field.rig)
    assert decibels(errors.mean()) >= quality
    assert decibels(errors.max()) >= quality - 6
    assert_honest(field, truth)


@pytest.mark.parametrize("method", ["layers", "draft", "warp"])
def test_the_other_methods_know_their_error(hard, method):
    render, truth = hard
    assert_honest(render(**METHODS[method]), truth)


def test_the_default_warp_beats_the_papers(draw):
    scene, rig = hard_case("vessels")
    rig = pv.Rig.grid(rig.camera, 3, 3, 4)
    best, papers = (draw(scene, rig, "warp", warp=warp) for warp in (pv.Warp(), pv.Warp.paper()))
    truth = draw(scene, rig)
    assert naive.psnr(best, truth) > naive.psnr(papers, truth) + 1
    assert np.array_equal(best[1, 1], truth[1, 1]) and np.array_equal(papers[1, 1], truth[1, 1])


@pytest.mark.parametrize("baseline", [None, 8])
def test_auto_keeps_a_speck_that_the_cameras_own_view_cannot_see(draw, baseline):
    """It is too small to move the PSNR: hidden behind a block, or just outside the frame."""
    data = np.zeros((61, 61, 21))
    data[28:33, 56:59, 8:13] = 1
    data[30, 1, 10] = data[6, 58, 10] = 1
    transfer = pv.TransferFunction([[0.2, 1, 0, 0, 0], [0.3, 1, 0, 0, 1]])
    rig = pv.Rig.grid(front_camera(110, (96, 96)), baseline=baseline)
    auto, truth = (draw(pv.Scene(centred(data), transfer, None), rig, method)[..., 0] for method in ("auto", "direct"))
    assert auto[truth > 200].min() > 50


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_repeats_give_the_same_pixels(make_renderer, method):
    scene, rig = hard_case("vessels")
    rig = pv.Rig.grid(replace(rig.camera, size=(195, 131)), 7, 8)
    one, two = (make_renderer(scene, threads=threads) for threads in (1, 2))
    first, *others = (renderer.render(rig, **METHODS[method]) for renderer in (one, two, two))
    for other in others:
        assert np.array_equal(first.views, other.views) and first.estimated_psnr == other.estimated_psnr


@pytest.mark.parametrize(
    ("size", "shape", "baseline"),
    [
        *[(size, (8, 8), None) for size in [(1, 1), (3, 5), (130, 67), (700, 2), (1, 300), (259, 133)]],
        *[((21, 18), shape, None) for shape in [(1, 1), (1, 7), (7, 1), (2, 2), (17, 17)]],
        *[((37, 30), (6, 6), baseline) for baseline in (0, 1e-9, 12, 200)],
    ],
)
@pytest.mark.parametrize("parallel", [False, True])
def test_odd_sizes(make_renderer, size, shape, baseline, parallel):
    renderer = make_renderer(cloud_scene(background=(0.2, 0.1, 0)))
    camera = replace(oblique_camera(size=size), aspect=1)
    rig = pv.Rig.grid(camera, *shape, baseline, parallel=parallel)
    fields = {name: renderer.render(rig, **options) for name, options in METHODS.items()}
    truth = fields["direct"].views
    for name, field in fields.items():
        assert field.views.shape == (*shape, *size[::-1], 3) and not math.isnan(field.estimated_psnr), name
    assert naive.psnr(fields["auto"].views, truth) >= 40
    # Parallel views shift by fractions of a pixel, which here may be as wide as the volume.
    assert naive.psnr(fields["layers"].views, truth) >= (20 if parallel else 30)
    assert np.array_equal(fields["warp"].views[rig.reference], truth[rig.reference])
    if baseline == 0:
        assert all((field.views == field.views[0, 0]).all() for field in fields.values())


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


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_scene_reuses_what_it_can_and_equals_a_fresh_one(make_renderer, change):
    (changes, kept), rig = CHANGES[change], pv.Rig.grid(oblique_camera(), 5, 5)
    renderer = make_renderer(scene := cloud_scene())
    prepared, before = renderer.prepared, renderer.render(rig).views
    renderer.scene = changed = replace(scene, **changes)
    assert all(getattr(renderer.prepared, part) is getattr(prepared, part) for part in kept)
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


@pytest.mark.parametrize("method", ["auto", "direct", "warp"])
def test_a_cancelled_render_stops_and_leaves_the_renderer_usable(make_renderer, method):
    class AfterAWhile(threading.Event):
        looks = itertools.count()

        def is_set(self):
            return next(self.looks) > 3

    renderer, rig = make_renderer(cloud_scene()), pv.Rig.grid(oblique_camera(size=(128, 128)))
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


def test_auto_draws_no_slabs_where_rays_are_cheap_and_edges_hard(make_renderer):
    scene = pv.Scene(centred(np.ones((16,) * 3, np.uint8)), pv.TransferFunction([[0, 1, 1, 1, 1]]), None)
    field = make_renderer(scene).render(pv.Rig.grid(oblique_camera(60, (256, 256))))
    assert field.estimated_psnr == math.inf and "layers" not in field.times
