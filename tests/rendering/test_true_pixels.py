"""`reference` against geometry and a naive twin, and `direct` against the converged ray."""

import math

import naive
import numpy as np
import pytest
from rendering.props import (
    RAINBOW,
    THREADS,
    centred,
    cloud_scene,
    clouds,
    coordinates,
    front_camera,
    oblique_camera,
    vessels,
)

import plenovol as pv

WHITE = pv.TransferFunction([[0, 1, 1, 1, 1]])
GLARE = pv.Lighting(0.6, 1.5, 1, 8)
CLOSE = pv.Rig.grid(oblique_camera(size=(11, 9), fov=12), 2, 3, 4)
WHOLE = pv.Rig.grid(oblique_camera(size=(11, 9)), 2, 3, 4)
CUTS = {"clip_planes": [pv.ClipPlane((1, 2, 0), (-1, -1, 0.3))], "crop": ((-6.3, -20, -2.5), (3.1, 4.4, 7))}
TWINS = {
    "unlit": lambda: (cloud_scene(lighting=None, background=(0.1, 0, 0.3)), CLOSE),
    "lit": lambda: (cloud_scene(), CLOSE),
    "glossy": lambda: (cloud_scene(lighting=pv.Lighting(0.1, 0.6, 0.8, 40, (1, 0.5, 1))), CLOSE),
    "maximum": lambda: (cloud_scene(projection="maximum"), CLOSE),
    "clipped": lambda: (cloud_scene(background=(1, 1, 1), **CUTS), CLOSE),
    "clipped maximum": lambda: (cloud_scene(projection="maximum", **CUTS), CLOSE),
    "minified": lambda: (pv.Scene(centred(clouds(smoothness=0.7)), RAINBOW, None), WHOLE),
    "brighter than white": lambda: (pv.Scene(centred(vessels(20, 6)), THREADS, GLARE), CLOSE),
}


@pytest.mark.parametrize("twin", TWINS)
def test_reference_is_the_mean_of_many_naive_rays(draw, twin):
    scene, rig = TWINS[twin]()
    truth = naive.cast(scene, rig, 1, 2, samples=140, side=7)
    assert naive.psnr(draw(scene, rig, "reference")[1, 2], truth) > 50
    assert naive.psnr(draw(scene, rig, "direct")[1, 2], truth) < 47, "one ray a pixel must not pass this test"


def sheet(left_edge, **options):
    """An opaque sheet in the plane of focus, whose edge is so many pixels from the left of `SHEET_CAMERA`'s picture."""
    ramp = centred(-coordinates((21, 3, 21))[..., 1], (1, 0.01, 1))
    return pv.Scene(ramp, WHITE, crop=((-9, -1, -9), (4 - left_edge, 1, 9)), **options)


SHEET_CAMERA = front_camera(1000, (8, 4), math.degrees(2 * math.atan(2 / 1000)))  # a pixel is a millimetre


@pytest.mark.parametrize("projection", ["composite", "maximum"])
@pytest.mark.parametrize("covered", [0.1, 0.25, 0.5, 0.8])
def test_a_partly_covered_pixel_has_that_share_of_the_colour(draw, covered, projection):
    picture = draw(sheet(4 - covered, lighting=None, projection=projection), SHEET_CAMERA, "reference")[0, 0]
    assert (picture[:, :3] == 0).all() and (picture[:, 4:] == 255).all()
    assert picture[:, 3] == pytest.approx(255 * covered, abs=3)


def test_a_pixel_is_clamped_after_its_rays_are_averaged(draw):
    picture = draw(sheet(3.5, lighting=pv.Lighting(0.8, 0.8, 0)), SHEET_CAMERA, "reference")[0, 0]
    assert picture[:, 3] == pytest.approx(255 * 1.6 / 2, abs=1) and (picture[:, 4:] == 255).all()


@pytest.mark.parametrize("voxels_per_pixel", [2, 4, 6])
def test_stripes_finer_than_a_pixel_come_out_grey(draw, voxels_per_pixel):
    stripes = centred(np.indices((81, 2, 41))[0] % 2, (1 / voxels_per_pixel, 1, 1 / voxels_per_pixel))
    scene = pv.Scene(stripes, pv.TransferFunction([[0, 0, 0, 0, 1], [1, 1, 1, 1, 1]]), None)
    assert draw(scene, SHEET_CAMERA, "reference") == pytest.approx(127.5, abs=2)


@pytest.mark.parametrize("twin", ["lit", "clipped maximum", "minified", "brighter than white"])
def test_true_squares_are_the_pixels_of_reference(make_renderer, twin):
    scene, rig = TWINS[twin]()
    renderer, places = make_renderer(scene), [(0, 0, 0), (5, 4, 4), (1, 4, 0), (3, 0, 4)]
    field = renderer.render(rig, "reference")
    squares = renderer.true_squares(rig, [view for view, _, _ in places], [corner for _, *corner in places])
    for square, (view, x, y) in zip(squares, places, strict=True):
        assert np.abs(square - field.views[divmod(view, 3)][y : y + 4, x : x + 4]).max() <= 0.501
    assert field.estimated_psnr == math.inf and (squares != squares.round()).any()


def test_true_squares_may_start_anywhere_and_may_be_single_rays(make_renderer):
    scene, rig = TWINS["lit"]()
    renderer = make_renderer(scene)
    square, centres = (renderer.true_squares(rig, [4], [(5, 3)], centres_only=flag)[0] for flag in (False, True))
    assert naive.psnr(square, renderer.render(rig, "reference").views[1, 1, 3:7, 5:9]) > 54
    assert naive.psnr(centres, naive.cast(scene, rig, 1, 1, samples=1000)[3:7, 5:9]) > 58


def shell(thickness):
    """A hollow ball. Its gradient turns right round in the middle of the wall, as in skin or thin bone."""
    return np.exp2(-(((np.linalg.norm(coordinates((24,) * 3), axis=-1) - 9) / thickness) ** 2))


RIDGES = {
    "a translucent shell": (shell(1), [[0.1, 1, 0.8, 0.6, 0], [1, 1, 0.8, 0.6, 0.6]]),
    "a thin, dense shell": (shell(0.7), [[0.2, 1, 1, 1, 0], [0.6, 1, 1, 1, 0.9]]),
    "skin, on a steep ramp": (shell(2), [[0.3, 1, 0.8, 0.6, 0], [0.36, 1, 0.9, 0.8, 1]]),
    "vessels": (vessels(24, 6), THREADS.points),
}


@pytest.mark.parametrize("ridge", RIDGES)
def test_lit_direct_is_the_converged_ray_on_ridges(draw, ridge):
    data, points = RIDGES[ridge]
    scene, rig = pv.Scene(centred(data), pv.TransferFunction(points)), pv.Rig(oblique_camera(size=(26, 26), fov=19))
    converged, textbook = (naive.cast_plainly(scene, rig, 0, 0, step) for step in (1 / 24, 1 / 2))
    assert naive.psnr(draw(scene, rig), converged) > 48 > naive.psnr(textbook, converged)
