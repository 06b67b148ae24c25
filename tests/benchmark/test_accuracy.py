import numpy as np
import pytest

import plenovol as pv
from plenovol.benchmark.accuracy import Squares, TrueSample
from plenovol.benchmark.timing import some_views
from plenovol.evaluation.metrics import IDENTICAL, psnr
from plenovol.readers.phantom import heart


class KnownTruth:
    """Stands for a renderer whose true pixels are `views`, and whose converged rays are one level brighter."""

    def __init__(self, views):
        self.views = views.reshape(-1, *views.shape[2:]).astype(np.float32)

    def true_squares(self, rig, views, corners, centres_only=False):
        squares = [self.views[view, y : y + 4, x : x + 4] for view, (x, y) in zip(views, corners, strict=True)]
        return np.array(squares) + centres_only


def sampled(views, truth, **options):
    rows, columns, height, width, _ = views.shape
    squares = Squares(pv.Rig.grid(pv.Camera((0, 9, 0), (0, 0, 0), size=(width, height)), rows, columns))
    picture = squares.cut(views)
    return TrueSample(KnownTruth(truth), squares, {"it": picture}, ["it"], **options), picture


@pytest.fixture(scope="module")
def discs():
    """Jagged discs and the same averaged over each pixel: all of the error is in a hundredth of the pixels."""
    y, x = (np.mgrid[:603, :750] + 0.5) / 3
    fine = np.array([200.0 * (np.hypot(x - 120 - view, y - 100) < 12 + 6 * view) for view in range(6)])
    fine = fine.reshape(2, 3, 201, 3, 250, 3, 1).repeat(3, axis=-1)
    return fine[:, :, :, 1, :, 1].astype(np.uint8), fine.mean(axis=(3, 5))


def test_a_small_sample_finds_an_error_that_lies_on_edges(discs):
    sample, picture = sampled(*discs)
    decibels, standard_error = sample.psnr(picture)
    assert decibels == pytest.approx(psnr(*discs), abs=0.25) and standard_error <= 0.07
    assert len(sample) <= 4096


def test_an_error_where_the_picture_is_flat_is_counted_in_full(discs):
    views, truth = discs[0], discs[1].copy()
    truth[..., :50, :, :] += 20
    sample, picture = sampled(views, truth)
    assert sample.psnr(picture).decibels == pytest.approx(psnr(views, truth), abs=0.4)


def test_some_views_can_be_scored_alone(discs):
    sample, picture = sampled(*discs, precision=0, most=8192)
    for view in 0, 5:
        alone = (each.reshape(6, -1)[view] for each in discs)
        assert sample.psnr(picture, [view]).decibels == pytest.approx(psnr(*alone), abs=0.5)


def test_the_converged_rays_are_another_truth():
    black = np.zeros((1, 2, 8, 8, 3), np.uint8)
    sample, picture = sampled(black, black)
    assert sample.psnr(picture) == (IDENTICAL, 0)
    assert sample.psnr_from_converged_rays(picture).decibels == pytest.approx(20 * np.log10(255))


def test_the_sample_agrees_with_whole_views_by_reference():
    renderer = pv.Renderer(heart(48))
    rig = pv.Rig.grid(pv.frame(renderer, size=(44, 36)), 2, 3, baseline=30)
    direct, reference = (renderer.render(rig, method).views for method in ("direct", "reference"))
    squares = Squares(rig)
    picture = squares.cut(direct)
    sample = TrueSample(renderer, squares, {"direct": picture}, ["direct"])
    assert sample.psnr(picture).decibels == pytest.approx(psnr(direct, reference), abs=0.4)


@pytest.mark.parametrize(("shape", "count"), [((8, 8), 4), ((8, 8), 64), ((1, 48), 5), ((13, 13), 1), ((9, 1), 4)])
def test_some_views_are_distinct_views_of_the_rig(shape, count):
    rig = pv.Rig.grid(pv.Camera((0, 9, 0), (0, 0, 0)), *shape)
    few, indices = some_views(rig, count)
    assert len(set(indices)) == count
    eyes = [(down, right) for down in rig.down for right in rig.right]
    assert [(down, right) for down in few.down for right in few.right] == [eyes[index] for index in indices]
