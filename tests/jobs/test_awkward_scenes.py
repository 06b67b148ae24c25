"""Layers that are blank, signed, sharp or thin."""

import numpy as np

import plenovol as pv
from plenovol.jobs.places import corner_box

X, Y, Z = np.mgrid[-1:1:24j, -1:1:24j, -1:1:24j]
RADIUS = np.sqrt(X**2 + Y**2 + Z**2)
SMALL = {"size": 32, "grid": 1, "method": "direct"}


def pictures(volume, **options):
    return [each.views[0, 0].astype(int) for each in pv.render_frames(volume, time_series=True, **SMALL, **options)]


def test_a_moving_mask_may_start_empty():
    before, after = pictures(np.exp(-4 * RADIUS**2), mask=np.stack([RADIUS < 0, RADIUS < 0.5], axis=-1))
    assert before.max() == 0 < after.max()


def test_signed_lobes_that_move_keep_both_signs():
    def lobes(height):
        return X * np.exp(-12 * (X**2 + Y**2 + (Z - height) ** 2))

    for picture in pictures(np.stack([lobes(-0.5), lobes(0.5)], axis=-1)):
        warmth = picture[..., 0] - picture[..., 2]
        assert min(warmth.max(), -warmth.min()) > 60


def test_a_uniform_scan_is_drawn_around_its_overlay():
    picture = pv.render(np.ones(X.shape), overlay=[RADIUS < 0.4], **SMALL).views[0, 0].astype(int)
    assert picture[16, 16, 0] > picture[16, 16, 2] + 50
    assert picture[16, 8].min() > 30


def test_a_corner_is_cut_from_the_middle_of_a_body_whose_look_draws_only_skin_and_bone():
    scan = pv.Volume(np.where(RADIUS < 0.9, np.where(Y > 0.7, 800, 40), -1000))
    glass = pv.TransferFunction([[value, 1, 1, 1, value in (-450, 350)] for value in (-650, -450, -250, 150, 350)])
    low, _ = corner_box("anterior", pv.Scene(scan, glass))
    assert abs(low[1] - 11.5) < 1


def test_a_stack_given_as_a_bare_array_is_seen_face_on():
    picture = pv.render(np.exp(-4 * RADIUS[::4] ** 2), **SMALL).views[0, 0].any(axis=-1)
    assert picture.any(axis=0).sum() > 0.8 * picture.any(axis=1).sum()
