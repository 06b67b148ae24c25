"""How far one picture, or one light field, is from another."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError, import_extra

IDENTICAL = 100.0  # dB given to a view with no error, as Martin et al. 2019 do
_FLIP_MARGIN = 24  # pixels: over twice the radius of its filters

Image = NDArray[Any]  # [y, x, channel], from 0 to 255


def luma(image: Image) -> Image:
    """The studio-range Y of ITU-R BT.601 for an RGB `image`, unrounded: MATLAB's `rgb2ycbcr`."""
    return image @ np.array([[65.481], [128.553], [24.966]], np.float32) / 255 + 16


def psnr(image: Image, truth: Image, mask: NDArray[np.bool_] | None = None) -> float:
    """The dB of `image` against `truth`, with peak 255, over all channels and the pixels in `mask` (or all)."""
    difference = np.subtract(image, truth, dtype=np.float32)
    if mask is not None:
        difference = difference[mask]
    error = np.square(difference).mean(dtype=np.float64) if difference.size else 0
    return float(10 * np.log10(255**2 / error)) if error else IDENTICAL


def pool_psnr(scores: ArrayLike) -> float:
    """The PSNR of the mean square error of equally large views, from their own `scores` in dB."""
    decibels = np.asarray(scores, float)
    error = np.where(decibels == IDENTICAL, 0, 10 ** (-decibels / 10)).mean()
    return float(-10 * np.log10(error)) if error else IDENTICAL


def ssim(image: Image, truth: Image, sample_covariance: bool = False) -> float:
    """The SSIM of `image` against `truth`: a Gaussian window of sigma 1.5, mean over channels (Wang et al. 2004).

    `sample_covariance` divides by n - 1 in place of n, as BasicLFSR's super-resolution does.
    """
    from skimage.metrics import structural_similarity

    if min(image.shape[:2]) < 11:
        raise InputError("SSIM needs views of at least 11 x 11 pixels")
    pair = image.astype(np.float32), truth.astype(np.float32)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": sample_covariance}
    return float(structural_similarity(*pair, data_range=255, channel_axis=-1, **options))


def flip(image: Image, truth: Image) -> float:
    """The mean LDR FLIP error of `image` against `truth`: 0 to 1, at 67 pixels per degree (Andersson et al. 2020)."""
    evaluate = import_extra("flip_evaluator", "FLIP", "flip").evaluate
    differs = (image != truth).any(axis=-1)
    if not differs.any():
        return 0.0
    # FLIP is slow, and zero away from any difference, so it runs only on the box around them.
    spans = np.flatnonzero(differs.any(axis=1)), np.flatnonzero(differs.any(axis=0))
    box = tuple(slice(max(span[0] - _FLIP_MARGIN, 0), span[-1] + 1 + _FLIP_MARGIN) for span in spans)
    pair = (np.ascontiguousarray(picture[box], np.float32) / 255 for picture in (truth, image))
    return float(evaluate(*pair, "LDR", applyMagma=False, parameters={})[1]) * differs[box].size / differs.size


def check_comparable(views: Image, truth: Image) -> None:
    """Refuse `views` and `truth` [row, column, y, x, rgb] that differ in shape."""
    if views.shape != truth.shape:
        first, second = ("{0}x{1} views of {3}x{2}".format(*each.shape) for each in (views, truth))
        raise InputError(f"the light fields differ in shape: {first} and {second}")
