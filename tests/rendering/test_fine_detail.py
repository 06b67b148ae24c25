"""Transfer functions with more detail than the pre-integration levels hold."""

import naive
import numpy as np
import pytest
from rendering.props import (
    RAINBOW,
    SURFACE,
    Truth,
    centred,
    clouds,
    coordinates,
    default_quality,
    favour_slabs,
    front_camera,
    oblique_camera,
)

import plenovol as pv
from plenovol.rendering.backends.prepare import PreparedScene

# Values change evenly along every ray, so that only their classification can err.
RAMP = centred(0.5 + coordinates((12, 12, 12)) @ [0.01, -0.07, 0.005])
CAMERA = oblique_camera(40, (6, 5), 15)


def stripes(count, opacity, start=0.0, end=1.0):
    """Red and blue by turns."""
    odd = np.arange(count) % 2
    return pv.TransferFunction(
        np.column_stack([np.linspace(start, end, count), odd, 0 * odd, 1 - odd, opacity + 0 * odd])
    )


def spikes(count, width, opacity):
    """Of random colours, at random values."""
    rng = np.random.default_rng(1)
    values, colours = rng.uniform(0.1, 0.9, count), rng.random((count, 3))
    rows = [
        np.column_stack([values + side * width / 2, colours, [opacity * (side == 0)] * count]) for side in (-1, 0, 1)
    ]
    return np.concatenate(rows)


@pytest.mark.parametrize(
    "transfer",
    [
        stripes(1000, 0.1),
        stripes(1000, 0.999),
        pv.TransferFunction(stripes(1000, 0.9).points, 0.02),
        stripes(60_000, 0.1),
        stripes(60_000, np.linspace(0, 0.9, 60_000) * (np.arange(60_000) % 2)),
        pv.TransferFunction(spikes(400, 1e-4, 0.9), 0.2),
        pv.TransferFunction(spikes(400, 5e-4, 0.9), 0.004),
    ],
    ids=["faint", "dense", "opaque", "60,000", "60,000 opacities", "faint spikes", "opaque spikes"],
)
def test_a_ramp_of_values_agrees_with_the_naive_twin(draw, transfer):
    scene = pv.Scene(RAMP, transfer, None)
    assert naive.psnr(draw(scene, CAMERA)[0, 0], naive.cast(scene, pv.Rig(CAMERA), samples=20_000)) > 44


@pytest.mark.parametrize("count", [1000, 60_000])
@pytest.mark.parametrize(("projection", "opacity"), [("composite", 1), ("composite", 0.1), ("maximum", 1)])
def test_every_flat_region_shows_its_own_entry(draw, count, projection, opacity):
    entries = np.random.default_rng(0).integers(0, count, (8, 8))
    entries[0, :2] = 0, count - 1
    data = np.kron(entries, np.ones((4, 4), int))[:, None].repeat(6, axis=1).astype(np.uint16)
    scene = pv.Scene(centred(data), stripes(count, opacity, 0, count - 1), None, projection=projection)
    camera = front_camera(3200, (8, 8), np.degrees(0.01))
    assert np.abs(draw(scene, camera)[0, 0] - naive.cast(scene, pv.Rig(camera))).max() < 4


def test_a_spike_thinner_than_a_fine_level_is_a_sheet_of_the_right_opacity(draw):
    """An opacity of up to 0.5 over 2e-6 of the values, which rise by 0.1 a mm."""
    spike = pv.TransferFunction([[0.400003, 1, 1, 1, 0], [0.400004, 1, 1, 1, 0.5], [0.400005, 1, 1, 1, 0]], 1e-5)
    scene = pv.Scene(centred(0.5 + 0.1 * coordinates((11, 11, 11))[..., 1]), spike, None)
    depth = 2e-6 / 0.1 / 1e-5 * (1 - np.log(2))
    assert draw(scene, front_camera(size=(4, 4), fov=1)) == pytest.approx(255 * (1 - np.exp(-depth)), abs=6)


def test_lit_clouds_agree_with_the_naive_twin_by_every_method(make_renderer):
    scene = pv.Scene(
        centred(clouds()), pv.TransferFunction(spikes(300, 4e-4, 0.6) * [0.5, 1, 1, 1, 1] + [0.5, 0, 0, 0, 0], 0.3)
    )
    renderer, rig = favour_slabs(make_renderer(scene)), pv.Rig.grid(oblique_camera(size=(32, 32)), 3, 3)
    small = pv.Rig(oblique_camera(size=(10, 8), fov=10))
    assert naive.psnr(renderer.render(small, "direct").views[0, 0], naive.cast(scene, small, samples=4000)) > 34
    truth = Truth(renderer, rig, 300)
    assert truth.psnr(renderer.render(rig)) >= default_quality(rig, truth, renderer.render(rig, "direct")) - 0.3


def test_an_inverted_volume_is_drawn_alike(draw):
    scenes = (pv.Scene(centred(RAMP.data, inverted=inverted), stripes(1000, 0.9), None) for inverted in (False, True))
    assert naive.psnr(*(draw(scene, CAMERA) for scene in scenes)) > 44


def test_holes_stay_empty(draw):
    data = RAMP.data.copy()
    data[:6] = np.nan
    picture = draw(pv.Scene(centred(data), stripes(1000, 0.5), None), front_camera(size=(8, 8), fov=5))[0, 0]
    assert picture[:, :3].sum(axis=-1).min() > 200 and picture[:, 5:].max() == 0


def colour_map(count):
    values = np.linspace(0, 1, count)
    colours = np.rint(255 * (0.5 + 0.5 * np.sin(np.outer(values, [5, 9, 14])))) / 255
    return np.column_stack([values, colours, values**2])


def bands(count):
    rng = np.random.default_rng(0)
    return np.column_stack(
        [np.arange(1, 2 * count + 1) // 2 / count, rng.random((count, 3)).repeat(2, axis=0), [0.5] * 2 * count]
    )


@pytest.mark.parametrize(
    "points",
    [
        RAINBOW.points,
        SURFACE.points,
        [[0.5, 1, 0, 0, 0], [0.500002, 0, 1, 1, 1]],
        colour_map(257),
        colour_map(4096),
        bands(100),
        [[0.5, 1, 0, 0, 0], [0.501, 1, 1, 1, 1], [0.502, 1, 1, 1, 0]],
    ],
    ids=["rainbow", "surface", "step", "257 colours", "4096 colours", "100 bands", "shell"],
)
def test_ordinary_functions_keep_the_quick_kernels(points):
    assert not PreparedScene(pv.Scene(centred(clouds()), pv.TransferFunction(points))).is_mixture
