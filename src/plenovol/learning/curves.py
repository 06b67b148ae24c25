"""A run's losses, as a table and a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

from plenovol.support.atomic import replacing


def write_curves(rows: list[dict[str, float]], model: Path) -> None:
    """Write `rows`, one for each validation, beside `model` as MODEL.curves.csv and MODEL.curves.png."""
    columns = list(dict.fromkeys(name for row in reversed(rows) for name in row))
    with replacing(model.with_suffix(".curves.csv")) as scratch, scratch.open("w", newline="") as file:
        table = csv.DictWriter(file, columns)
        table.writeheader()
        table.writerows(rows)

    losses = [name.removeprefix("validation_") for name in columns if name.startswith("validation_")]
    figure = Figure((4 * len(losses), 3), layout="constrained")
    for axes, loss in zip(figure.subplots(1, len(losses), squeeze=False)[0], losses, strict=True):
        for split in ("training", "validation"):
            points = [(row["step"], row[name]) for row in rows if (name := f"{split}_{loss}") in row]
            axes.plot([step for step, _ in points], [value for _, value in points], ".-", label=split)
        positive = all(row[f"validation_{loss}"] > 0 for row in rows)
        axes.set(xlabel="step", title=loss, yscale="log" if positive else "linear")
        axes.legend()
    with replacing(model.with_suffix(".curves.png")) as scratch:
        figure.savefig(scratch, dpi=100)
