import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import plenovol as pv
from plenovol.evaluation.scores import differences

ERRORS = np.array([[1, 2, 3], [4, 5, 9]], np.uint8)
DECIBELS = 20 * np.log10(255 / ERRORS)


@pytest.fixture
def pair(plane):
    truth = plane(1, 2, 3) // 2
    return truth + ERRORS[:, :, None, None, None], truth


def test_the_conventions_differ_in_the_reference_view(pair):
    novel, every, paper = (pv.evaluate(*pair, convention=name) for name in ("novel", "all", "paper"))
    others = np.delete(DECIBELS, 4)
    assert np.allclose(novel.scores["psnr"], DECIBELS)
    assert novel.mean("psnr") == pytest.approx(others.mean())
    assert every.mean("psnr") == pytest.approx(DECIBELS.mean())
    assert paper.mean("psnr") == pytest.approx((others.sum() + 100) / 6)
    assert paper.mean("ssim") == pytest.approx((5 * novel.mean("ssim") + 1) / 6)
    assert [novel.worst(metric)[1] for metric in ("psnr", "ssim", "flip")] == [(1, 2)] * 3
    assert "(1, 1) left out" in repr(novel) and "Martin" in repr(paper)


def test_the_rig_or_the_caller_names_the_inputs(pair):
    camera = pv.Camera((0, 9, 0), (0, 0, 0), size=(80, 64))
    for right, left_out in [((0, 1, 2), [[0, 0]]), ((-1, 1, 2), [])]:
        field = pv.LightField(pair[0], pv.Rig(camera, right, (0, 1)))
        assert np.argwhere(~pv.evaluate(field, pair[1], metrics=["psnr"]).counted).tolist() == left_out
    corners = pv.evaluate(*pair, metrics=["psnr"], inputs=[(0, 0), (0, 2), (1, 0), (1, 2)])
    assert corners.mean("psnr") == pytest.approx(DECIBELS[:, 1].mean())


@pytest.mark.parametrize(("convention", "sample"), [("basiclfsr", False), ("basiclfsr-sr", True)])
def test_basiclfsr_scores_luma(plane, convention, sample):
    views, truth = plane(1, 2, 2), plane(0, 2, 2)
    result = pv.evaluate(views, truth, convention=convention, metrics=["psnr", "ssim"])
    lumas = [rgb2ycbcr(each[0, 1])[..., 0] / 255 for each in (truth, views)]
    ssim = structural_similarity(*lumas, data_range=1, gaussian_weights=True, use_sample_covariance=sample)
    assert result.scores["psnr"][0, 1] == pytest.approx(peak_signal_noise_ratio(*lumas), abs=1e-4)
    assert result.scores["ssim"][0, 1] == pytest.approx(ssim, abs=1e-5)
    assert result.counted.all() == sample


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metrics": ["lpips"]}, "never downloaded"),
        ({"metrics": ["mse"]}, "choose from"),
        ({"inputs": [(2, 0)]}, "2x3 grid"),
    ],
)
def test_bad_options(pair, options, cause):
    with pytest.raises(pv.InputError, match=cause):
        pv.evaluate(*pair, **options)


def test_difference_pictures_show_where_and_how_much(pair):
    truth = pair[1]
    views = truth.copy()
    views[0, 1, 5, 7, 2] += 10
    views[1, 0, 6, 8, 0] += 60
    brightness = differences(views, truth).views.sum(axis=-1)
    assert np.argwhere(brightness).tolist() == [[0, 1, 5, 7], [1, 0, 6, 8]]
    assert brightness[1, 0, 6, 8] > 3 * brightness[0, 1, 5, 7]


def test_the_command(command, pair):
    np.save("a.npy", pair[0])
    pv.save(pv.LightField(pair[1]), "b")
    status, printed = command("evaluate a.npy b --json s.json --heat-map heat.png --differences errors")
    assert status == 0 and "Convention novel" in printed and f"[{DECIBELS[1, 1]:.2f}]" in printed
    scores = json.loads(Path("s.json").read_text())
    assert np.allclose(scores["metrics"]["psnr"]["views"], DECIBELS) and scores["version"] == 1
    assert Image.open("heat.png").width > 600 and pv.load_light_field("errors").views.shape == pair[0].shape
    printed = command("evaluate a.npy a.npy --convention paper --json - --heat-map same.svg")[1]
    assert {name: each["mean"] for name, each in json.loads(printed)["metrics"].items()} == {
        "psnr": 100,
        "ssim": 1,
        "flip": 0,
    }
    np.save("c.npy", pair[0][:1])
    assert "1x3 views of 80x64 and 2x3 views of 80x64" in command("evaluate c.npy b")[1]
    assert "overwrite the input" in command("evaluate a.npy b --differences b")[1]


def test_pooled_psnr_is_that_of_the_mean_square_error(pair):
    views, truth = pair
    views[0, 0] = truth[0, 0]
    every, novel = (pv.evaluate(views, truth, convention=name, metrics="psnr") for name in ("all", "novel"))
    assert every.pooled_psnr == pytest.approx(peak_signal_noise_ratio(truth, views))
    assert novel.pooled_psnr == pytest.approx(10 * np.log10(255**2 / np.mean([0, 4, 9, 16, 81])))
    assert f"{every.pooled_psnr:.2f} dB" in repr(every)
    assert every.as_dict()["metrics"]["psnr"]["pooled"] == every.pooled_psnr
    same = pv.evaluate(truth, pv.LightField(truth, method="direct"), metrics="psnr")
    assert same.pooled_psnr == 100 and "truth by direct" in same.description


def test_light_fields_of_different_shapes_are_refused():
    with pytest.raises(pv.InputError, match="2x2 views of 16x12 and 2x3 views"):
        pv.evaluate(*(np.zeros((2, columns, 12, 16, 3), np.uint8) for columns in (2, 3)))
