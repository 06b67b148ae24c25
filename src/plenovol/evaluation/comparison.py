"""The scores of several methods on the same light fields, as a table, CSV and JSON."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plenovol.evaluation.metrics import pool_psnr
from plenovol.evaluation.result import TITLES, Evaluation, score_text

JSON_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def standard_error(values: ArrayLike) -> float | None:
    """That of the mean of `values`, or None if there is only one."""
    values = np.asarray(values, float)
    return float(values.std(ddof=1) / np.sqrt(values.size)) if values.size > 1 else None


@dataclass
class Entry:
    """One method or model, and what it was `given`: "picture", "depth" or "scene".

    `scores[metric]` has each light field's mean over its views, `pooled` its pooled PSNR, and `seconds` its time.
    """

    name: str
    given: str
    scores: dict[str, list[float]] = field(default_factory=dict)
    pooled: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def add(self, evaluation: Evaluation, seconds: float) -> None:
        """Count one more light field, with its `evaluation` and the `seconds` that it took to make."""
        for metric in evaluation.scores:
            self.scores.setdefault(metric, []).append(evaluation.mean(metric))
        if "psnr" in evaluation.scores:
            self.pooled.append(evaluation.pooled_psnr)
        self.seconds.append(seconds)


@dataclass(frozen=True, repr=False)
class Comparison:
    """`entries` are in the order asked for, and gains are over the first. `description` says what was scored."""

    split: str
    convention: str
    description: str
    entries: Sequence[Entry]

    def rows(self) -> list[dict[str, Any]]:
        """A summary of each entry. A key that ends in _error is a standard error over the light fields."""
        rows = []
        for entry in self.entries:
            row: dict[str, Any] = {"method": entry.name, "given": entry.given, "light_fields": len(entry.seconds)}
            samples: dict[str, Any] = dict(entry.scores)
            if entry.pooled:
                samples["gain"] = np.subtract(entry.scores["psnr"], self.entries[0].scores["psnr"])
            for name, values in samples.items():
                row |= {name: float(np.mean(values)), f"{name}_error": standard_error(values)}
            if entry.pooled:
                row["pooled_psnr"] = pool_psnr(entry.pooled)
            rows.append(row | {"seconds": float(np.median(entry.seconds))})
        return rows

    def as_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON: the `rows`, with each light field's own scores and time under "each"."""
        methods = [
            row | {"each": entry.scores | {"seconds": entry.seconds}}
            for row, entry in zip(self.rows(), self.entries, strict=True)
        ]
        about = {"split": self.split, "convention": self.convention, "description": self.description}
        return {"version": JSON_VERSION, **about, "methods": methods}

    def as_csv(self) -> str:
        """The `rows`, under a line of their keys."""
        rows, text = self.rows(), io.StringIO()
        table = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        table.writeheader()
        for row in rows:  # a spreadsheet would run a model's name as a formula
            table.writerow(row | {"method": "'" * row["method"].startswith(_FORMULA_STARTS) + row["method"]})
        return text.getvalue()

    def __repr__(self) -> str:
        rows, first = self.rows(), self.entries[0]
        titles = {metric: TITLES[metric] for metric in first.scores} | ({"gain": "Gain dB"} if first.pooled else {})
        lines = [["Method", "Given", *titles.values(), "Seconds"]]
        for row in rows:
            cells = (_with_error(name, row[name], row[f"{name}_error"]) for name in titles)
            lines.append([row["method"], row["given"], *cells, f"{row['seconds']:.3f}"])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = (
            "  ".join(
                cell.ljust(width) if place < 2 else cell.rjust(width)
                for place, (cell, width) in enumerate(zip(line, widths, strict=True))
            )
            for line in lines
        )
        count = len(first.seconds)
        return "\n".join(
            [
                *table,
                "",
                f"Means over {count} {self.split} light field{'s, with standard errors' * (count > 1)}; median times."
                + f" Gains are over {first.name}." * bool(first.pooled),
                f"Convention {self.convention}: {self.description}",
            ]
        )


def _with_error(name: str, mean: float, error: float | None) -> str:
    metric = "psnr" if name == "gain" else name
    text = f"{mean:+.2f}" if name == "gain" else score_text(metric, mean)
    return text if error is None else f"{text} +- {score_text(metric, error)}"
