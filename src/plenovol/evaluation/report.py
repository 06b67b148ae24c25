"""An evaluation as text and as a heat map."""

from pathlib import Path

import numpy as np

from plenovol.errors import InputError
from plenovol.evaluation.result import PERFECT, TITLES, Evaluation, score_text
from plenovol.support.atomic import replacing

HEAT_MAP_ENDINGS = (".png", ".svg", ".pdf")
_COLUMNS_PER_LINE = 12


def table(evaluation: Evaluation) -> str:
    """Each metric of `evaluation` over the grid of views, then its summary. Views left out are in brackets."""
    rows, columns = evaluation.counted.shape
    lines = []
    for metric, scores in evaluation.scores.items():
        for first in range(0, columns, _COLUMNS_PER_LINE):
            shown = range(first, min(first + _COLUMNS_PER_LINE, columns))
            lines.append(f"{TITLES[metric]:8}" + "".join(f"{column:8} " for column in shown))
            for row in range(rows):
                cells = (
                    ("{} " if evaluation.counted[row, column] else "[{}]").format(
                        score_text(metric, scores[row, column])
                    )
                    for column in shown
                )
                lines.append(f"{row:<8}" + "".join(f"{cell:>9}" for cell in cells))
        lines.append("")
    return "\n".join([*map(str.rstrip, lines), repr(evaluation)])


def save_heat_map(evaluation: Evaluation, path: str | Path) -> None:
    """Draw a panel for each metric of `evaluation`, laid out like the cameras, to `path` (.png, .svg or .pdf).

    Brighter is better; grey is perfect or left out.
    """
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
            title=f"{TITLES[metric]}, mean {score_text(metric, evaluation.mean(metric))}",
            xlabel="column",
            ylabel="row",
        )
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    with replacing(path) as scratch:
        figure.savefig(scratch)
