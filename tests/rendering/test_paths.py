"""Each of the ways that `auto` can take, forced at a small size and watched at the back end."""

import logging
import math

import numpy as np
import pytest
from rendering.props import (
    RAINBOW,
    SURFACE,
    THREADS,
    Truth,
    centred,
    cloud_scene,
    clouds,
    favour_slabs,
    oblique_camera,
    vessels,
)

import plenovol as pv
from plenovol.kernels.inputs import ONE_RAY
from plenovol.rendering.methods import auto
from plenovol.rendering.methods.decide import Action, option_for
from plenovol.rendering.methods.estimate import Probes
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.plans import March, Plan


class Watched:
    """A render, with what was drawn in each round and the rays that the back end was asked to cast."""

    def __init__(self, monkeypatch, renderer, rig, method="auto", **options):
        self.plans, self.tiles, self.before, self.overlays, self.enlarged = [], [], [], 0, 0
        self.cast_share = self.key_share = 0  # rays for each pixel of the light field
        backend, pixels = renderer.backend, math.prod((*rig.shape, *rig.camera.size))

        def draw(canvas, plan, tiles, **_):
            self.plans.append(plan)
            self.tiles.append(set(tiles))
            self.before.append(backend.download(canvas.views).copy())

        def cast(setup, views, tiles, sampling=ONE_RAY, overlay_planes=None):
            length = 1 if overlay_planes is None else overlay_planes / setup.planes
            self.overlays += overlay_planes is not None
            self.cast_share += (
                sum(t.width * t.height for t in tiles) * len(setup.eyes) * sampling.rays * length / pixels
            )

        def layers(views, jobs):
            rays = self.plans[-1].rays * max(self.plans[-1].scale, 1) ** 2
            self.key_share += sum(tile.width * tile.height for _, tile in jobs) * rays / pixels

        def enlarge(small, views):
            self.enlarged += 1

        with monkeypatch.context() as patch:
            for owner, spy in (Canvas, draw), (backend, cast), (backend, layers), (backend, enlarge):
                patch.setattr(owner, spy.__name__, in_turn(spy, getattr(owner, spy.__name__)))
            self.field = renderer.render(rig, method, **options)
        self.psnr = Truth(renderer, rig, 800).psnr(self.field)


def in_turn(spy, function):
    def both(*arguments, **options):
        spy(*arguments, **options)
        return function(*arguments, **options)

    return both


@pytest.fixture
def watch(monkeypatch, make_renderer):
    return lambda scene, rig, **options: Watched(monkeypatch, favour_slabs(make_renderer(scene)), rig, **options)


@pytest.fixture
def start_with(monkeypatch):
    """Makes a plan the first, whatever the forecasts say."""

    def impose(plan):
        def first_action(situation):
            return Action(option_for(situation, plan), tuple(range(len(situation.outline.tiles))))

        monkeypatch.setattr(auto, "first_action", first_action)

    return impose


COARSE = Plan(1, March.QUICK, (1, 1), 1.75)


def test_slabs_from_one_key_view_are_accepted_first_time(make_renderer, monkeypatch, caplog):
    """With the back end's own costs."""
    with caplog.at_level(logging.DEBUG, auto.__name__):
        run = Watched(monkeypatch, make_renderer(cloud_scene()), pv.Rig.grid(oblique_camera(size=(192, 192))))
    (plan,) = run.plans
    assert plan.keys == (1, 1) and run.cast_share == 0 and run.key_share <= 4 / 64 and run.psnr >= 42
    assert str(plan) in caplog.text and "is allowed" in caplog.text


def test_only_the_tiles_that_fall_short_are_redrawn_and_from_slabs(watch, start_with):
    """The first plan is made too coarse. One corner of the picture holds the detail that shows it."""
    data = np.full((48, 24, 48), 0.45)
    data[26:, :, 26:] = clouds((22, 24, 22), 1.5)
    rig = pv.Rig.grid(pv.Camera((0, 110, 0), (0, 0, 0), fov=22, size=(128, 128)), baseline=2)
    scene = pv.Scene(centred(data), RAINBOW, None)
    start_with(COARSE)
    quality = watch(scene, rig, method="layers").psnr + 2
    run = watch(scene, rig, quality=quality)
    redrawn = set().union(*run.tiles[1:])
    assert 0 < len(redrawn) <= len(run.tiles[0]) / 2 and run.psnr >= quality - 0.3
    assert all(plan.keys for plan in run.plans) and run.cast_share == 0 and run.key_share < 0.25
    for tile in run.tiles[0]:
        window = np.s_[:, :, tile.top : tile.top + tile.height, tile.left : tile.left + tile.width]
        assert np.array_equal(run.field.views[window], run.before[1][window]) == (tile not in redrawn)


@pytest.mark.parametrize("shortfall", [3, 10])
def test_a_first_plan_that_falls_short_is_reported_by_layers_and_mended_by_auto(watch, start_with, shortfall):
    start_with(COARSE._replace(spacing=5))
    scene, rig = pv.Scene(centred(vessels(30, 6)), THREADS), pv.Rig.grid(oblique_camera(70, (64, 64)), baseline=1.5)
    unchecked = watch(scene, rig, method="layers", quality=60)
    assert len(unchecked.plans) == 1 and unchecked.field.estimated_psnr == pytest.approx(unchecked.psnr, abs=2)
    checked = watch(scene, rig, quality=unchecked.psnr + shortfall)
    assert len(checked.plans) > 1 and checked.psnr >= unchecked.psnr + shortfall - 0.3
    assert checked.cast_share == 0


def test_a_wide_row_takes_several_key_views(watch):
    rig = pv.Rig(oblique_camera(size=(64, 64)), 60 * np.tan(np.radians(np.linspace(-35, 35, 60))))
    run = watch(cloud_scene(lighting=None), rig, quality=36)
    assert all(1 < plan.keys[0] <= 16 and plan.keys[1] == 1 for plan in run.plans)
    assert run.cast_share < 0.05 and run.key_share < 0.5 and run.psnr >= 35.7


def test_a_magnified_picture_is_drawn_smaller_and_enlarged(watch):
    run = watch(cloud_scene(), pv.Rig.grid(oblique_camera(size=(203, 157), fov=8), 4, 4), quality=36)
    (plan,) = run.plans
    assert plan.scale < 1 and run.enlarged == 1 and run.psnr >= 36
    assert run.cast_share == 0 and run.key_share < 1 / 32


def test_what_is_near_the_camera_is_cast_over_slabs(watch):
    scene = pv.Scene(centred(clouds((30, 90, 30), 3)), pv.TransferFunction(RAINBOW.points, 8), None)
    run = watch(scene, pv.Rig.grid(pv.Camera((1, 40, 2), (0, -10, 0), size=(64, 64))), quality=40)
    assert all(plan.keys for plan in run.plans) and run.overlays == len(run.plans)
    assert 0 < run.cast_share < 0.5 and run.psnr >= 39.7


def test_slabs_are_supersampled_to_get_closer_than_direct(watch):
    scene, rig = pv.Scene(centred(clouds((32,) * 3, 1.5)), SURFACE, None), pv.Rig.grid(oblique_camera(110, (48, 48)))
    quality = watch(scene, rig, method="direct").psnr + 4
    run = watch(scene, rig, quality=quality)
    assert all(plan.keys for plan in run.plans) and run.psnr >= quality - 0.3
    assert max(plan.rays * plan.scale**2 for plan in run.plans) > 1 and run.cast_share == 0


@pytest.mark.parametrize("scale", [2, 3])
def test_slabs_drawn_larger_and_averaged_down_are_closer(watch, start_with, scale):
    scene, rig = pv.Scene(centred(clouds(), (1.5,) * 3), SURFACE, None), pv.Rig.grid(oblique_camera(90, (45, 38)), 4, 4)
    start_with(COARSE._replace(spacing=0.875))
    plain = watch(scene, rig, method="layers")
    start_with(COARSE._replace(spacing=0.875, scale=scale))
    larger = watch(scene, rig, method="layers")
    assert larger.psnr > plain.psnr + 3 and larger.cast_share == 0


def test_rays_are_cast_where_slabs_are_dear(make_renderer, monkeypatch):
    renderer, rig = make_renderer(cloud_scene()), pv.Rig.grid(oblique_camera(size=(48, 48)), 3, 3)
    renderer.backend.costs = renderer.backend.costs._replace(jobs=1, blended_packets=1)
    direct, usual, finer = (
        Watched(monkeypatch, renderer, rig, **options) for options in ({"method": "direct"}, {}, {"quality": 48})
    )
    assert direct.cast_share == 1 and direct.psnr < 48
    assert usual.key_share == 0 and 1 <= usual.cast_share <= 2 and usual.psnr >= min(42, direct.psnr) - 0.3
    assert finer.key_share == 0 and 1 < finer.cast_share <= 16 and finer.psnr >= 47.7


def test_true_pixels_are_the_last_resort(watch, draw):
    rig = pv.Rig.grid(oblique_camera(size=(24, 24)), 2, 2)
    run = watch(cloud_scene(), rig, quality=70)
    assert not run.plans and run.cast_share >= 16 and run.field.estimated_psnr == math.inf
    assert np.array_equal(run.field.views, draw(cloud_scene(), rig, "reference"))


@pytest.mark.parametrize("quality", [None, 46])
def test_the_promise_holds_where_no_repair_is_found(watch, start_with, monkeypatch, quality):
    scene, rig = pv.Scene(centred(clouds(smoothness=1)), SURFACE), pv.Rig.grid(oblique_camera(size=(40, 40)), 4, 4, 4)
    start_with(COARSE._replace(spacing=5))
    monkeypatch.setattr(auto, "next_action", lambda *_: None)
    run = watch(scene, rig, quality=quality)
    assert run.plans[0].keys and run.cast_share + run.key_share >= (16 if quality else 1)
    assert run.psnr >= (quality or watch(scene, rig, method="direct").psnr) - 0.01


def noisy_fog():
    """Its gradients turn within every voxel, so that all but the finest steps shade it wrongly, and alike."""
    fog = pv.TransferFunction([[0, 1, 1, 1, 0.3], [1, 1, 1, 1, 0.3]])
    scene = pv.Scene(centred(clouds((24,) * 3, 0.5)), fog)
    return scene, pv.Rig.grid(oblique_camera(size=(48, 48), fov=4), 2, 2)


def test_an_error_of_the_steps_is_measured_and_mended_by_finer_ones(watch, start_with):
    start_with(COARSE._replace(spacing=0.44))
    unchecked = watch(*noisy_fog(), method="layers")
    run = watch(*noisy_fog(), quality=unchecked.psnr + 6)
    assert run.plans[1].march is March.FINE and run.psnr >= unchecked.psnr + 5.7
    assert run.field.estimated_psnr == pytest.approx(run.psnr, abs=1)


def test_probes_count_the_error_of_directs_steps_when_asked(make_renderer):
    scene, rig = noisy_fog()
    renderer = make_renderer(scene)
    views = renderer.backend.upload(renderer.render(rig, "direct").views)
    probes = Probes(renderer.backend, renderer.prepared, rig, views, 2000)
    before = probes.estimate()
    assert probes.audit() and not probes.audit()
    probes.cast_direct()
    after = probes.estimate()
    assert before.direct_error < before.error / 2 and after.error > before.error
    assert after.direct_error == pytest.approx(after.error, rel=0.2)
