"""Warp a data set's light fields as the paper does, and score them as it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import empty_views
from plenovol.core.settings import Warp
from plenovol.evaluation import metrics
from plenovol.learning.datasets.store import Item
from plenovol.learning.reproduction.markdown import change
from plenovol.learning.reproduction.study import Study
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.methods.warp import warp_by_disparity
from plenovol.support.progress import progress
from plenovol.support.resources import in_parallel

Pixels = NDArray[np.uint8]
REFERENCE = (4, 4)
OFFSETS = np.arange(8) - 4


@dataclass(frozen=True)
class Scores:
    """`values` is [light field, row, column, PSNR or SSIM]. A view with no error has 100 dB, and counts in means."""

    values: NDArray[np.float64]

    @property
    def fields(self) -> NDArray[np.float64]:
        return self.values.mean(axis=(1, 2))

    @property
    def mean(self) -> NDArray[np.float64]:
        return self.fields.mean(axis=0)

    @property
    def novel_fields(self) -> NDArray[np.float64]:
        return (64 * self.fields - self.values[:, *REFERENCE]) / 63

    @property
    def novel(self) -> NDArray[np.float64]:
        return self.novel_fields.mean(axis=0)

    def gain_over(self, other: "Scores") -> str:
        """The dB gained over `other` on novel views, with the standard error of the paired differences."""
        return change((self.novel_fields - other.novel_fields)[:, 0])


def warped(study: Study, item: Item, warp: Warp = paper_networks.WARP) -> Pixels:
    """The views that `warp` makes from the reference view of `item`, on the threads of `study`."""
    whole, views = item.patch(), empty_views(*item.rig.shape, *item.rig.camera.size)
    disparity = whole.disparity(warp.heuristic, far=not warp.spread)
    warp_by_disparity(study.backend, whole.reference, disparity, OFFSETS, OFFSETS, warp, views)
    return views


def warp_scores(study: Study, items: Sequence[Item], warp: Warp = paper_networks.WARP) -> Scores:
    """The scores of `warp` alone on `items`, kept in `study`."""
    return scores_of(study, f"{warp.heuristic}-{warp.mapping}", items, lambda item: warped(study, item, warp))


def network_scores(study: Study, items: Sequence[Item], network: str, regime: str) -> Scores:
    """The scores on `items` of the warp followed by `network`, which `study` trains under `regime`."""
    model = study.model(network, regime)

    def draw(item: Item) -> Pixels:
        disparity = item.patch().disparity(paper_networks.WARP.heuristic, far=True)
        return paper_networks.apply(model, warped(study, item), disparity, item.rig)

    return scores_of(study, f"{network}-{regime}", items, draw)


def score_view(view: Pixels, truth: Pixels) -> tuple[float, float]:
    """The PSNR and SSIM of `view` against `truth`."""
    return metrics.psnr(view, truth), metrics.ssim(view, truth)


def score_field(study: Study, views: Pixels, truth: Pixels) -> list[tuple[float, float]]:
    """The PSNR and SSIM of each of 8x8 `views` against `truth`, on the threads of `study`."""
    return in_parallel(lambda view: score_view(views[view], truth[view]), np.ndindex(8, 8), study.threads)


def scores_of(study: Study, method: str, items: Sequence[Item], draw: Callable[[Item], Pixels]) -> Scores:
    """The scores of the views that `draw` makes for each of `items`, kept in `study` under the name `method`."""

    def measure(item: Item) -> list[tuple[float, float]]:
        return score_field(study, draw(item), item.patch().views)

    values = []
    with progress(f"Scoring {method}", len(items)) as advance:
        for item in items:
            name = "-".join([*item.path.with_suffix("").parts[-2:], method])
            values.append(study.remember(name, partial(measure, item)))
            advance()
    return Scores(np.reshape(values, (-1, 8, 8, 2)))
