"""The scores of every view, and their summary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.evaluation.metrics import IDENTICAL, pool_psnr
from plenovol.support import checks

JSON_VERSION = 1
PERFECT = {"psnr": IDENTICAL, "ssim": 1.0, "flip": 0.0, "lpips": 0.0}
TITLES = {"psnr": "PSNR dB", "ssim": "SSIM", "flip": "FLIP", "lpips": "LPIPS"}

View = tuple[int, int]  # row and column


def score_text(metric: str, value: float) -> str:
    """`value`, to the decimals that are usual for `metric`."""
    return f"{value:.2f}" if metric == "psnr" else f"{value:.4f}"


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """`scores[metric]` is [row, column]. The means are over the views that `counted` marks."""

    convention: str
    description: str
    scores: Mapping[str, NDArray[np.float64]]
    counted: NDArray[np.bool_]

    @property
    def pooled_psnr(self) -> float:
        """The PSNR of the mean square error over the counted views. A render's `estimated_psnr` is of this kind."""
        checks.choice("metric", "psnr", self.scores)
        return pool_psnr(self.scores["psnr"][self.counted])

    def mean(self, metric: str) -> float:
        """The mean of the counted views' scores under `metric`: "psnr", "ssim", "flip" or "lpips"."""
        checks.choice("metric", metric, self.scores)
        return float(self.scores[metric][self.counted].mean())

    def worst(self, metric: str) -> tuple[float, View]:
        """The worst counted score under `metric`, and its row and column."""
        checks.choice("metric", metric, self.scores)
        scores = self.scores[metric]
        badness = np.where(self.counted, -scores if PERFECT[metric] else scores, -np.inf)
        row, column = divmod(int(badness.argmax()), scores.shape[1])
        return float(scores[row, column]), (row, column)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "version": JSON_VERSION,
            "convention": self.convention,
            "description": self.description,
            "counted": self.counted.tolist(),
            "metrics": {
                metric: {
                    "mean": self.mean(metric),
                    "worst": self.worst(metric)[0],
                    "worst_view": list(self.worst(metric)[1]),
                    "views": scores.tolist(),
                }
                | ({"pooled": self.pooled_psnr} if metric == "psnr" else {})
                for metric, scores in self.scores.items()
            },
        }

    def __repr__(self) -> str:
        lines = [
            f"Convention {self.convention}: {self.description}",
            f"{'':8}{'mean':>9}{'worst':>9}  at (row, column)",
        ]
        for metric in self.scores:
            worst, view = self.worst(metric)
            mean = score_text(metric, self.mean(metric))
            lines.append(f"{TITLES[metric]:8}{mean:>9}{score_text(metric, worst):>9}  {view}")
        if "psnr" in self.scores:
            lines.append(f"Pooled PSNR, of the mean square error of these views: {self.pooled_psnr:.2f} dB")
        return "\n".join(lines)
