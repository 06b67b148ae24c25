"""How far one light field is from another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.resources import in_parallel

IDENTICAL = 100.0  # dB given to a view with no error, as Martin et al. 2019 do

Image = NDArray[np.uint8]


def psnr(image: Image, truth: Image, mask: NDArray[np.bool_] | None = None) -> float:
    """Over RGB with peak 255, and over the pixels in `mask` if there is one."""
    difference = np.subtract(image, truth, dtype=np.float32)
    if mask is not None:
        difference = difference[mask]
    error = np.square(difference).mean(dtype=np.float64) if difference.size else 0
    return float(10 * np.log10(255**2 / error)) if error else IDENTICAL


def ssim(image: Image, truth: Image) -> float:
    """Gaussian window of sigma 1.5, population covariance, mean over R, G and B (Wang et al. 2004)."""
    from skimage.metrics import structural_similarity

    if min(image.shape[:2]) < 11:
        raise InputError("SSIM needs views of at least 11 x 11 pixels")
    pair = image.astype(np.float32), truth.astype(np.float32)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return float(structural_similarity(*pair, data_range=255, channel_axis=-1, **options))


@dataclass(frozen=True)
class Quality:
    """Means over views, and the worst view. The foreground is where either picture is not black."""

    psnr: float
    worst_psnr: float
    foreground_psnr: float
    ssim: float


def quality(views: Image, truth: Image, reference: tuple[int, int] | None = None) -> Quality:
    """Score `views` [row, column, y, x, rgb], leaving out the `reference` view."""
    if views.shape != truth.shape:
        raise InputError(f"the light fields differ in shape: {views.shape} and {truth.shape}")

    def score(view: tuple[int, ...]) -> tuple[float, float, float]:
        pair = views[view], truth[view]
        return psnr(*pair), psnr(*pair, (pair[0] | pair[1]).any(axis=-1)), ssim(*pair)

    novel = [view for view in np.ndindex(views.shape[:2]) if view != reference]
    scores = np.array(in_parallel(score, novel or [(0, 0)]))
    whole, foreground, structure = scores.mean(axis=0).tolist()
    return Quality(whole, float(scores[:, 0].min()), foreground, structure)
