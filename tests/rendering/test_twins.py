"""The fast kernels against the slow, obvious ones in `naive`."""

from dataclasses import replace

import naive
import numpy as np
import pytest
from rendering.props import RAINBOW, centred, cloud_scene, clouds, front_camera, oblique_camera, vessels

import plenovol as pv
from plenovol.rendering.methods.warp import eye_depth, warp_by_disparity

AFFINES = {
    "plain": np.eye(3),
    "anisotropic": np.diag([0.5, 0.8, 2.0]),
    "mirrored": np.diag([-1.0, 1, 1]),
    "sheared": [[1, 0.5, 0], [0, 1, 0.4], [0, 0, 1]],
    "all at once": [[0.2, -0.7, 0.9], [-0.6, 0.1, 0.5], [0.3, 0.5, 1.2]],
}
LIGHTS = {
    "unlit": None,
    "headlight": pv.Lighting(),
    "glossy from the side": pv.Lighting(0.1, 0.6, 0.8, 40, (1, 0.5, 1)),
}
RIG = pv.Rig.grid(oblique_camera(size=(27, 22)), 2, 3, 6)


def agreement(draw, scene, rig=RIG, method="direct"):
    """In dB, in the top-left view."""
    return naive.psnr(draw(scene, rig, method)[0, 0], naive.cast(scene, rig, samples=120))


@pytest.mark.parametrize("affine", AFFINES)
@pytest.mark.parametrize("light", LIGHTS)
def test_ray_casting(draw, affine, light):
    scene = pv.Scene(centred(clouds(), AFFINES[affine]), RAINBOW, LIGHTS[light], background=(0.1, 0, 0.3))
    assert agreement(draw, scene) > 48


@pytest.mark.parametrize(
    "rig",
    [
        replace(RIG, parallel=True),
        replace(RIG, camera=replace(RIG.camera, aspect=0.6, up=(1, 0, 0.3))),
        pv.Rig(oblique_camera(15, (24, 24), 130), (-9,), (4,)),
        pv.Rig(oblique_camera(30000, (24, 24), 0.05), (-900,), (400,)),
    ],
    ids=["parallel", "rolled, with tall pixels", "wide angle", "telescope"],
)
def test_cameras(draw, rig):
    assert agreement(draw, cloud_scene(), rig) > 50


CUTS = {
    "planes": {"clip_planes": [pv.ClipPlane((1, 2, 0), (-1, -1, 0.3)), pv.ClipPlane((0, 0, -4), (0, 0.2, 1))]},
    "crop": {"crop": ((-6.3, -20, -2.5), (3.1, 4.4, 7))},
}


@pytest.mark.parametrize("projection", ["composite", "maximum"])
@pytest.mark.parametrize("cut", CUTS)
def test_clipping(draw, cut, projection):
    assert agreement(draw, cloud_scene(projection=projection, background=(1, 1, 1), **CUTS[cut])) > 50


@pytest.mark.parametrize("projection", ["composite", "maximum"])
@pytest.mark.parametrize(("method", "least"), [("direct", 46), ("layers", 36), ("auto", 40)])
def test_a_camera_inside_the_volume(draw, method, least, projection):
    rig = pv.Rig.grid(pv.Camera((1, 4, 2), (0, -6, 0), fov=60, size=(32, 32)), 6, 6)
    assert agreement(draw, cloud_scene(projection=projection), rig, method) > least


@pytest.mark.parametrize("affine", ["plain", "all at once"])
@pytest.mark.parametrize("light", ["unlit", "headlight"])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_gradient_opacity(draw, affine, light, dtype):
    points = RAINBOW.points * (1000, 1, 1, 1, 0.5)
    transfer = pv.TransferFunction(points, gradient_opacity=[[30, 0], [90, 1], [120, 0.5]])
    scene = pv.Scene(centred((1000 * clouds()).astype(dtype), AFFINES[affine]), transfer, LIGHTS[light])
    assert agreement(draw, scene) > 45


def test_gradient_opacity_does_not_depend_on_the_step(draw):
    """One ramp, stored at two resolutions, whose gradient leaves a tenth of a strong opacity."""
    transfer = pv.TransferFunction([[0, 1, 1, 1, 0.9]], gradient_opacity=[[0, 0.1], [9, 0.1]])
    ramps = [centred(np.indices((n + 1,) * 3)[0] * 8 / n, (8 / n,) * 3) for n in (4, 32)]
    coarse, fine = (draw(pv.Scene(ramp, transfer, None), front_camera(size=(1, 1))).max() for ramp in ramps)
    assert coarse == pytest.approx(fine, abs=3)


@pytest.mark.parametrize("affine", ["plain", "all at once"])
@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_maximum_intensity(draw, affine, inverted, dtype):
    data, points = 250 * clouds(), RAINBOW.points * (250, 1, 1, 1, 1.6)
    if inverted:
        data, points[:, 0] = 250 - data, 250 - points[:, 0]
    volume = centred(data.astype(dtype), AFFINES[affine], inverted=inverted)
    scene = pv.Scene(volume, pv.TransferFunction(points), background=(0, 0.1, 0.2), projection="maximum")
    assert agreement(draw, scene) > 46


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_inversion_does_not_change_a_composited_picture(draw, dtype):
    data = (1000 * clouds() - 300).astype(dtype)
    transfer = pv.TransferFunction(RAINBOW.points * (1000, 1, 1, 1, 1) - (300, 0, 0, 0, 0))
    plain, inverted = (draw(pv.Scene(centred(data, inverted=flag), transfer), RIG) for flag in (False, True))
    assert naive.psnr(plain, inverted) > 52


def test_skipping_empty_space_misses_no_lone_voxel(draw):
    data = (np.random.default_rng(1).random((41, 38, 43)) < 0.0006).astype(np.uint8)
    scene = pv.Scene(centred(data), pv.TransferFunction([[0, 1, 1, 1, 0], [1, 1, 1, 1, 0.8]]), None)
    rig = pv.Rig(oblique_camera(110, (64, 64)))
    truth = naive.cast(scene, rig, samples=250)
    assert truth.max() > 100 and np.abs(draw(scene, rig) - truth).max() < 22


STEEP = pv.TransferFunction([[0.5, 1, 0.4, 0.3, 0], [0.53, 1, 0.9, 0.8, 0.9]])
BAND = pv.TransferFunction([[0.48, 0, 1, 0, 0], [0.5, 1, 1, 0, 0.8], [0.52, 1, 0, 0, 0]])


@pytest.mark.parametrize("transfer", [RAINBOW, STEEP, BAND], ids=["gentle", "steep", "band"])
@pytest.mark.parametrize("light", ["unlit", "headlight"])
@pytest.mark.parametrize("data", [clouds(smoothness=0.6), clouds(), vessels(24, 6)], ids=["noise", "smooth", "thin"])
def test_direct_is_as_close_to_a_finer_step_as_two_plain_samples_per_voxel(draw, data, transfer, light):
    scene, rig = (
        pv.Scene(centred(data), transfer, LIGHTS[light]),
        pv.Rig(oblique_camera(size=(24, 24), fov=22)),
    )
    fine, plain = (naive.cast_plainly(scene, rig, 0, 0, step) for step in (1 / 8, 1 / 2))
    assert naive.psnr(draw(scene, rig), fine) >= min(naive.psnr(plain.round(), fine) - 0.5, 50)


@pytest.fixture
def warp_views(make_renderer):
    """A noisy picture with a noisy disparity, and a function that warps it to 2 x 3 views."""
    rng, backend = np.random.default_rng(0), make_renderer(cloud_scene()).backend
    image, disparity = rng.integers(0, 256, (21, 37, 3), np.uint8), rng.uniform(-3, 3, (21, 37))

    def warped(warp, disparity=disparity):
        views = np.empty((2, 3, *image.shape), np.uint8)
        warp_by_disparity(backend, image, disparity, [-2, 0, 1], [0, 3], warp, views)
        return {
            (across, down): views[row, column]
            for row, down in enumerate([0, 3])
            for column, across in enumerate([-2, 0, 1])
        }

    return image, disparity, warped


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize("border", ["stretch", "black"])
def test_the_papers_backward_warp(warp_views, interpolation, border):
    image, disparity, warped = warp_views
    for lever, view in warped(replace(pv.Warp.paper(), interpolation=interpolation, border=border)).items():
        assert np.abs(view - naive.warp_backward(image, disparity, *lever, interpolation, border)).max() < 0.51


def test_the_papers_forward_warp(warp_views):
    image, disparity, warped = warp_views
    for lever, view in warped(pv.Warp(mapping="forward")).items():
        assert np.array_equal(view, naive.warp_forward(image, disparity, *lever))


@pytest.mark.parametrize("unknown", [np.nan, np.inf])
def test_one_known_disparity_spreads_over_the_picture(warp_views, unknown):
    image, disparity, warped = warp_views
    sparse = np.full_like(disparity, unknown)
    sparse[5, 7] = 1.25
    for lever, view in warped(pv.Warp(), sparse).items():
        expected = naive.warp_backward(image, np.full_like(disparity, 1.25), *lever, "bilinear", "stretch")
        assert np.abs(view - expected).max() < 0.51


def test_the_projected_warp_puts_a_near_square_over_the_far_wall(warp_views):
    image, disparity, warped = warp_views
    disparity = np.zeros_like(disparity)
    disparity[8:14, 10:20] = 2
    for (across, down), view in warped(pv.Warp(), disparity).items():
        moved = np.roll(view, (2 * down, 2 * across), axis=(0, 1))
        assert np.array_equal(moved[8:14, 10:20], image[8:14, 10:20])
        assert np.array_equal(view[:, 26:], image[:, 26:])


def test_equation_1_undoes_opengls_projection():
    depths = np.geomspace(6, 1000, 30)
    assert eye_depth(naive.z_buffer(depths, 6, 1000), 6, 1000) == pytest.approx(depths)


def test_equations_2_and_3_with_the_papers_rig():
    """Baseline 0.5, 512 pixels and 60 degrees give 221.7 / Z pixels, less that of the focus if off axis."""
    camera, depths = front_camera(107.5, (512, 512), 60), np.array([6, 35, 107.5, 1000])
    parallel, off_axis = (pv.Rig.grid(camera, baseline=0.5, parallel=flag) for flag in (True, False))
    assert parallel.disparity(depths) == pytest.approx(221.7 / depths, abs=0.001)
    assert off_axis.disparity(depths) == pytest.approx(221.7 / depths - 221.7 / 107.5, abs=0.001)
