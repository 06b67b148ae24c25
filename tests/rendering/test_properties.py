"""Random volumes, transfer functions, cameras and rigs. PLENOVOL_SEEDS=500 makes a longer run."""

import os

import naive
import numpy as np
import pytest
from rendering.props import METHODS, Truth, centred, clouds, default_quality, favour_slabs

import plenovol as pv

SEEDS = range(int(os.environ.get("PLENOVOL_SEEDS", 30)))


def random_scene(rng):
    data = 200 * clouds(rng.integers(2, 30, 3), rng.uniform(0.8, 2), rng.integers(1000))
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] @ (np.eye(3) + np.triu(rng.uniform(-0.4, 0.4, (3, 3)), 1))
    volume = centred(
        data.astype(rng.choice(["u1", "i4", "f4", "f8"]), order=rng.choice(["C", "F"])),
        axes * rng.uniform(0.5, 2, 3),
        inverted=rng.random() < 0.2,
    )
    points = rng.random((rng.integers(2, 7), 5))
    points[:, 0] = 20 + 160 * (np.arange(len(points)) + 0.7 * points[:, 0]) / len(points)
    points[:, 4] = points[:, 4] ** 3 * (rng.random(len(points)) < 0.6)
    points[rng.integers(len(points)), 4] = rng.uniform(0.05, 0.9)
    lighting = pv.Lighting(*rng.uniform(0, 0.7, 3), rng.uniform(1, 30), rng.normal(size=3))
    return pv.Scene(
        volume,
        pv.TransferFunction(points, rng.uniform(0.5, 4)),
        lighting if rng.random() < 0.6 else None,
        rng.random(3),
        [pv.ClipPlane(-0.3 * normal, normal) for normal in rng.normal(size=(rng.integers(3), 3))],
        projection="maximum" if rng.random() < 0.15 else "composite",
    )


def random_rig(rng, scene):
    radius = np.linalg.norm(scene.volume.corners, axis=1).max()
    distance, target = radius * np.exp(rng.uniform(-1.5, 3)), rng.normal(size=3) * radius / 6
    fov = min(np.degrees(2 * np.arctan(radius / distance)) * rng.uniform(0.3, 1.3), 110)
    position = target + distance * naive.unit(rng.normal(size=3))
    camera = pv.Camera(position, target, rng.normal(size=3), fov, rng.integers(20, 50, 2))
    baseline = distance * np.exp(rng.uniform(-6, -3))
    return pv.Rig.grid(camera, *rng.integers(1, 9, 2), baseline, parallel=rng.random() < 0.3)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_method_keeps_its_promise_on_a_random_job(make_renderer, seed):
    rng = np.random.default_rng(seed)
    renderer = make_renderer(scene := random_scene(rng))
    if seed % 3:  # or jobs this small would nearly all be ray cast
        favour_slabs(renderer)
    rig = random_rig(rng, scene)
    fields = {name: renderer.render(rig, **options) for name, options in METHODS.items()}
    truth, direct = Truth(renderer, rig, 1000), fields["direct"]
    assert naive.psnr(direct.views[0, 0], naive.cast(scene, rig, samples=150)) > 33
    promised = default_quality(rig, truth, direct)
    assert truth.psnr(fields["auto"]) > promised - 0.5
    assert truth.psnr(fields["layers"]) > promised - 8
    assert truth.psnr(fields["draft"]) > 17
    assert np.array_equal(fields["warp"].views[rig.reference], direct.views[rig.reference])
    for name, field in fields.items():
        truth.assert_estimated(field, 3 if name == "draft" else 2)

    quality = rng.uniform(30, 50)
    field = renderer.render(rig, quality=quality)
    assert truth.psnr(field) > quality - 0.5
    truth.assert_estimated(field, 2)
