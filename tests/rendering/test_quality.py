"""The promises of `auto`, and every method's estimate, against true pixels on hard scenes."""

import functools

import numpy as np
import pytest
from rendering.props import (
    METHODS,
    RAINBOW,
    SURFACE,
    THREADS,
    Truth,
    bead,
    centred,
    cloud_scene,
    clouds,
    default_quality,
    favour_slabs,
    oblique_camera,
    vessels,
)

import plenovol as pv

HARD = "noise vessels minified magnified glossy haze wide maximum specks small inside single".split()  # noqa: SIM905
SAMPLING = 0.3  # dB by which a sample of true pixels may mislead


def hard_case(name):
    def grid(distance, side=64, **options):
        return pv.Rig.grid(oblique_camera(distance, (side, side)), **options)

    def fan(distance):
        return pv.Rig(oblique_camera(distance, (64, 88), 14), distance * np.tan(np.radians(np.linspace(-20, 20, 48))))

    match name:
        case "noise":
            return pv.Scene(centred(clouds((20,) * 3, 0.5)), SURFACE), grid(47, 40, rows=6, columns=6)
        case "vessels":
            return pv.Scene(centred(vessels(44, 10)), THREADS), grid(90)
        case "minified":
            return pv.Scene(centred(clouds((36,) * 3, 1)), SURFACE), grid(110, 28, rows=6, columns=6)
        case "magnified":
            return cloud_scene(), pv.Rig.grid(oblique_camera(size=(201, 143)), 3, 4)
        case "glossy":
            return pv.Scene(centred(clouds((32,) * 3, 3)), SURFACE, pv.Lighting(0.1, 0.4, 1, 80)), grid(75, baseline=2)
        case "haze":
            return pv.Scene(centred(clouds((24,) * 3)), RAINBOW, None, (1, 1, 1)), grid(60, parallel=True)
        case "wide":
            return pv.Scene(centred(vessels(30, 6)), THREADS), fan(140)
        case "maximum":
            return pv.Scene(centred(vessels(40, 8)), THREADS, projection="maximum"), grid(90)
        case "specks":
            specks = np.random.default_rng(2).random((50,) * 3) < 3e-4
            return pv.Scene(centred(specks), THREADS, None), grid(125, 128)
        case "small":
            return pv.Scene(centred(bead((9, 61, 9), (0, 26, 0), 3)), SURFACE), grid(130, 96, baseline=8)
        case "inside":
            return pv.Scene(centred(vessels(44, 10)), THREADS), grid(14)
        case "single":
            return pv.Scene(centred(vessels(44, 10)), THREADS), pv.Rig(oblique_camera(90, (128, 128)))


@pytest.fixture(scope="module", params=HARD)
def hard(request, make_renderer):
    scene, rig = hard_case(request.param)
    renderer = favour_slabs(make_renderer(scene))
    truth = Truth(renderer, rig, 20_000 if request.param in ("specks", "small") else 1000)
    return functools.cache(functools.partial(renderer.render, rig)), truth


def test_auto_meets_the_default_quality_or_is_as_close_as_direct(hard):
    render, truth = hard
    field = render(method="auto")
    assert truth.psnr(field) >= default_quality(field.rig, truth, render(method="direct")) - SAMPLING


@pytest.mark.parametrize("beyond_direct", [-4, 4])
def test_auto_meets_a_quality_that_is_asked_for(hard, beyond_direct):
    render, truth = hard
    quality = min(round(truth.psnr(render(method="direct"))), 46) + beyond_direct
    field = render(quality=quality)
    assert truth.psnr(field) >= quality - SAMPLING and field.estimated_psnr >= quality
    truth.assert_estimated(field, 2)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_knows_its_error(hard, method):
    render, truth = hard
    truth.assert_estimated(render(**METHODS[method]), 3 if method == "draft" else 2)
