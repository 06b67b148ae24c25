import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from plenovol.evaluation.metrics import flip, luma, psnr, ssim


@pytest.fixture
def pictures():
    random = np.random.default_rng(0)
    truth = random.integers(0, 200, (30, 40, 3), np.uint8)
    return truth + random.integers(0, 50, truth.shape, np.uint8), truth


def test_psnr_of_known_errors():
    black = np.zeros((4, 4, 3), np.uint8)
    half = black.copy()
    half[:2] = 255
    assert psnr(black, black) == 100
    assert psnr(black, half) == psnr(half, black) == pytest.approx(10 * np.log10(2))
    assert psnr(black, half, half.any(axis=-1)) == 0


def test_ssim_equals_wangs_formula(pictures):
    def mean(values):
        return gaussian_filter(values, (1.5, 1.5, 0), radius=5)[5:-5, 5:-5]

    x, y = (picture / 255 for picture in pictures)
    product, squares = mean(x) * mean(y), mean(x) ** 2 + mean(y) ** 2
    light = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (mean(x * y) - product) + 0.03**2) / (mean(x * x + y * y) - squares + 0.03**2)
    assert ssim(*pictures) == pytest.approx((light * structure).mean(), abs=1e-5)


def test_luma_has_the_studio_range():
    assert luma(np.array([[[0, 0, 0], [255, 255, 255]]], np.uint8)).ravel() == pytest.approx([16, 235])


def test_flip_equals_nvidias_reading_of_the_same_files(pictures, tmp_path):
    from flip_evaluator import evaluate

    paths = [str(tmp_path / name) for name in ("image.png", "truth.png")]
    for picture, path in zip(pictures, paths, strict=True):
        Image.fromarray(picture).save(path)
    assert flip(*pictures) == pytest.approx(evaluate(*paths[::-1], "LDR", parameters={})[1], abs=1e-6)
    assert flip(pictures[0], pictures[0]) == 0


def test_flip_of_a_small_change_equals_the_librarys_on_the_whole_picture():
    from flip_evaluator import evaluate

    from plenovol.evaluation.metrics import flip

    truth = np.random.default_rng(3).integers(0, 256, (120, 150, 3), dtype=np.uint8)
    image = truth.copy()
    image[50:60, 5:70] //= 2
    whole = evaluate(truth / np.float32(255), image / np.float32(255), "LDR", applyMagma=False, parameters={})[1]
    assert flip(image, truth) == pytest.approx(whole, rel=1e-4)
