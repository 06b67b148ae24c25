"""The parts of `learned` that are not learned: depth moments, their quadrature, and drawing layers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendering.props import centred, cloud_scene, front_camera, oblique_camera

import plenovol as pv
from plenovol.kernels.cpu.quadrature import HIDDEN
from plenovol.kernels.moments import CHANNELS, FIRST_DEPTH, MEAN_DEPTH, MOMENTS, OPACITY, POWERS, brightness
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.cpu_layers import LayerStack
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.methods.learned import ReferenceView

WHOLE = slice(None), slice(None)


def moments_of(scene, camera):
    return CpuBackend().depth_moments(set_up_rays(PreparedScene(scene), pv.Rig(camera)))


def test_a_survey_has_the_picture_and_depth_that_warp_starts_from():
    scene, camera = cloud_scene(background=(0.2, 0.4, 0.6)), oblique_camera(size=(37, 30))
    image, moments = moments_of(scene, camera)
    field = pv.Renderer(scene, device="cpu").render(pv.Rig(camera), "warp")
    assert np.array_equal(image, field.views[0, 0])
    assert np.allclose(moments[MEAN_DEPTH], field.depth)
    over = moments[:3] + (1 - moments[OPACITY]) * np.reshape(scene.background, (3, 1, 1))
    assert np.abs(255 * over.clip(0, 1).transpose(1, 2, 0) - image).max() < 0.51


def test_the_moments_of_a_uniform_fog_are_those_of_beer_and_lambert():
    fog = pv.TransferFunction([[0, 1, 0.5, 0.25, 0.05]])
    scene = pv.Scene(centred(np.zeros((41, 41, 41))), fog, None)
    moments = moments_of(scene, front_camera())[1][:, 16, 16]
    depths = np.arange(80.005, 120, 0.01)
    weights = -np.log(0.95) * 0.95 ** (depths - 80) * 0.01
    nearness = moments[FIRST_DEPTH] / depths - 1
    assert moments[FIRST_DEPTH] == pytest.approx(80, abs=0.5)
    assert moments[MOMENTS:POWERS] == pytest.approx(np.multiply([1, 0.5, 0.25, 1], weights @ nearness), rel=0.01)
    powers = [brightness(1, 0.5, 0.25, 1) * weights @ nearness**power for power in range(2, 6)]
    assert moments[POWERS:] == pytest.approx(powers, rel=0.02)


def guess_for(shifts, weights):
    """[layer, channel] for white surfaces, with shifts in pixels behind the first."""
    nearness, weights = np.divide(shifts, 100), np.array(weights)
    moments = np.zeros((CHANNELS, 4, 4), np.float32)
    moments.T[:] = [
        *[weights.sum()] * 4, 1, 1, *[weights @ nearness] * 4,
        *(brightness(1, 1, 1, 1) * weights @ nearness**power for power in range(2, 6)),
    ]  # fmt: skip
    return ReferenceView(None, moments, (0, 0, 0)).network_inputs(WHOLE, 100, 1)["guess"][:15, 0, 0].reshape(3, 5)


@given(st.floats(2, 8), st.floats(2, 8), st.lists(st.floats(0.05, 0.33), min_size=3, max_size=3))
def test_three_thin_surfaces_come_back_as_they_are(gap, second_gap, weights):
    shifts = [0, -gap, -gap - second_gap]
    layers = guess_for(shifts, weights)
    assert layers[:, 4] == pytest.approx(shifts, abs=0.15)
    assert layers[:, 3] == pytest.approx(weights, abs=0.02)


@given(st.lists(st.tuples(st.floats(-90, 0), st.floats(0, 0.2)), min_size=1, max_size=5))
def test_any_ray_gives_ordered_layers_that_add_up_to_it(samples):
    shifts, weights = zip(*samples, strict=True)
    layers = guess_for(shifts, weights)
    assert np.isfinite(layers).all()
    assert (np.diff(layers[:, 4]) <= 1e-3).all()
    assert layers[:, :4].sum(axis=0) == pytest.approx([sum(weights)] * 4, abs=1e-5)


def drawn(layers, across, down, size, background=(0, 0, 0)):
    views = np.full((len(down), len(across), *size[::-1], 3), 51, np.uint8)
    LayerStack(layers.astype(np.float32), across, down, 2).draw(views, background)
    return views


def test_unshifted_layers_add_up_whatever_their_order():
    rng = np.random.default_rng(0)
    layers = rng.random((4, 5, 48, 304)) / 4
    layers[:, 4] = rng.uniform(-9, 9, layers[:, 4].shape)
    total = layers.sum(axis=0)[:, :45, :299]
    for background, behind in (((0, 0, 0), 0), ((1, 1, 1), 1), (None, 0.2)):
        view = drawn(layers, [0, 1], [0], (299, 45), background)[0, 0]
        expected = 255 * (total[:3] + behind * (1 - total[3])).clip(0, 1)
        assert np.abs(view - expected.transpose(1, 2, 0)).max() < 0.6


@pytest.mark.parametrize("offset", [1, 20, 400])
def test_a_card_slides_over_a_translucent_wall_whose_edges_stretch(offset):
    width, height = 1600, 16
    wall, card = np.zeros((2, 4, height, width))
    wall[:] = np.random.default_rng(0).random((4, height, width)) / 2
    card[:, 4:9, 700:900] = np.reshape([0.5, 0.1, 0, 0.6], (4, 1, 1))
    shifts = np.ones((1, height, width))
    layers = np.array([np.vstack([card, 2 * shifts]), np.vstack([wall * (1 - card[3]), -shifts])])

    def moved(picture, x, y):
        rows, columns = np.arange(height) + y, np.arange(width) + x
        return picture.take(rows, 1, mode="clip").take(columns, 2, mode="clip")

    across, down = [-offset, 0, offset], [0, 1]
    views = drawn(layers, across, down, (width, height))
    for row, column in np.ndindex(2, 3):
        front, back = moved(card, 2 * across[column], 2 * down[row]), moved(wall, -across[column], -down[row])
        expected = 255 * (front[:3] + (1 - front[3]) * back[:3]).transpose(1, 2, 0)
        assert np.abs(views[row, column] - expected).max() < 1


@pytest.mark.parametrize("wall", [1, 0])
def test_behind_the_rim_of_a_card_is_what_surrounds_it(wall):
    image, depth = np.full((32, 36, 3), (0, 0, 255), np.uint8), np.full((32, 36), 2.0)
    card = np.s_[8:24, :20]
    image[card], depth[card] = (255, 0, 0), 1
    reference = ReferenceView.of_depth(image, depth, 1)
    reference.moments[:4, depth == 2] *= wall
    hidden = reference.network_inputs(WHOLE, 20, 1)["guess"][HIDDEN:]
    red, _, blue, opacity, shift = hidden[:, 16, 19]
    if wall:
        assert (red, blue, opacity, shift) == pytest.approx((0, 1, 1, -10), abs=0.15)
    else:
        assert opacity < 0.05
    # The far end of the row above is no neighbour.
    assert reference.network_inputs((slice(12, 20), slice(None)), 20, 1)["guess"][HIDDEN:, 4, 0] == pytest.approx(
        [1, 0, 0, 1, -1]
    )
