"""An evaluation as text and as a heat map."""

from pathlib import Path

import numpy as np

from plenovol.errors import InputError
from plenovol.evaluation.scores import PERFECT, Evaluation
from plenovol.support.atomic import replacing

_TITLES = {"psnr": "PSNR dB", "ssim": "SSIM", "flip": "FLIP", "lpips": "LPIPS"}
HEAT_MAP_ENDINGS = (".png", ".svg", ".pdf")
_COLUMNS_PER_LINE = 12


def summary(evaluation: Evaluation) -> str:
    lines = [
        f"Convention {evaluation.convention}: {evaluation.description}",
        f"{'':8}{'mean':>9}{'worst':>9}  at (row, column)",
    ]
    for metric in evaluation.scores:
        worst, view = evaluation.worst(metric)
        lines.append(f"{_TITLES[metric]:8}{_text(metric, evaluation.mean(metric)):>9}{_text(metric, worst):>9}  {view}")
    return "\n".join(lines)


def table(evaluation: Evaluation) -> str:
    """Each metric over the grid of views, then the summary. Views that are left out are in brackets."""
    rows, columns = evaluation.counted.shape
    lines = []
    for metric, scores in evaluation.scores.items():
        for first in range(0, columns, _COLUMNS_PER_LINE):
            shown = range(first, min(first + _COLUMNS_PER_LINE, columns))
            lines.append(f"{_TITLES[metric]:8}" + "".join(f"{column:8} " for column in shown))
            for row in range(rows):
                cells = (
                    ("{} " if evaluation.counted[row, column] else "[{}]").format(_text(metric, scores[row, column]))
                    for column in shown
                )
                lines.append(f"{row:<8}" + "".join(f"{cell:>9}" for cell in cells))
        lines.append("")
    return "\n".join([*map(str.rstrip, lines), summary(evaluation)])


def save_heat_map(evaluation: Evaluation, path: str | Path) -> None:
    """A panel per metric, laid out like the cameras. Brighter is better; grey is perfect or left out."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    if (path := Path(path)).suffix.lower() not in HEAT_MAP_ENDINGS:
        raise InputError(f"cannot write {path}: a heat map's name must end in {', '.join(HEAT_MAP_ENDINGS)}")
    count, (rows, columns) = len(evaluation.scores), evaluation.counted.shape
    is_strip = columns > 3 * rows
    figure = Figure((10, 1.7 * count + 0.5) if is_strip else (max(4.6 * count, 8), 4.4), layout="constrained")
    figure.suptitle(f"Convention {evaluation.convention}: {evaluation.description}", fontsize=10, wrap=True)
    panels = figure.subplots(*(count, 1) if is_strip else (1, count), squeeze=False).ravel()
    for panel, (metric, scores) in zip(panels, evaluation.scores.items(), strict=True):
        # A perfect view would take up the whole colour scale.
        hidden = ~evaluation.counted | ((scores == PERFECT[metric]) & (scores != PERFECT[metric]).any())
        colours = colormaps["viridis" if PERFECT[metric] else "viridis_r"].with_extremes(bad="0.85")
        picture = panel.imshow(np.ma.array(scores, mask=hidden), cmap=colours, aspect="auto" if is_strip else "equal")
        figure.colorbar(picture, ax=panel, aspect=6 if is_strip else 20)
        panel.set(
            title=f"{_TITLES[metric]}, mean {_text(metric, evaluation.mean(metric))}",
            xlabel="column",
            ylabel="row",
        )
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    with replacing(path) as scratch:
        figure.savefig(scratch)


def _text(metric: str, value: float) -> str:
    return f"{value:.2f}" if metric == "psnr" else f"{value:.4f}"
