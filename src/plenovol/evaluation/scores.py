"""Every view of one light field, scored against another's under a named convention."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField, empty_views
from plenovol.errors import InputError
from plenovol.evaluation import metrics as measures
from plenovol.fields.load import load_light_field
from plenovol.support import checks
from plenovol.support.false_colour import coloured
from plenovol.support.progress import progress
from plenovol.support.resources import in_parallel

JSON_VERSION = 1
FULL_DIFFERENCE = 64  # grey levels at the top of a difference picture's colours
PERFECT = {"psnr": measures.IDENTICAL, "ssim": 1.0, "flip": 0.0, "lpips": 0.0}

View = tuple[int, int]


@dataclass(frozen=True)
class Convention:
    description: str
    inputs: Literal["left out", "counted as perfect", "scored"]
    luma: bool = False
    sample_covariance: bool = False


CONVENTIONS = {
    "novel": Convention("RGB, peak 255", "left out"),
    "all": Convention("RGB, peak 255", "scored"),
    "paper": Convention("as in Martin et al. 2019; RGB, peak 255", "counted as perfect"),
    "basiclfsr": Convention("BasicLFSR's view synthesis; PSNR and SSIM on luma", "left out", luma=True),
    "basiclfsr-sr": Convention("BasicLFSR's super-resolution; PSNR and SSIM on luma", "scored", True, True),
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """`scores[metric]` is [row, column]. The means are over the views that `counted` marks."""

    convention: str
    description: str
    scores: Mapping[str, NDArray[np.float64]]
    counted: NDArray[np.bool_]

    def mean(self, metric: str) -> float:
        checks.choice("metric", metric, self.scores)
        return float(self.scores[metric][self.counted].mean())

    def worst(self, metric: str) -> tuple[float, View]:
        """The score, and its row and column."""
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
                for metric, scores in self.scores.items()
            },
        }

    def __repr__(self) -> str:
        from plenovol.evaluation.report import summary

        return summary(self)


def evaluate(
    field: Any,
    truth: Any,
    *,
    convention: str = "novel",
    metrics: Sequence[str] = ("psnr", "ssim", "flip"),
    lpips: str | Path | Sequence[str | Path] | None = None,
    inputs: Iterable[View] | None = None,
) -> Evaluation:
    """Score `field` against `truth`: each a LightField, an array of views or a path.

    `lpips` names the files with its weights, and adds it to `metrics`. `inputs` are the rows and columns
    of the views that a synthesis started from; by default, the reference view.
    """
    checks.choice("convention", convention, CONVENTIONS)
    rule = CONVENTIONS[convention]
    scorers = _scorers(rule, [metrics] if isinstance(metrics, str) else metrics, lpips)
    field, truth = load_light_field(field), load_light_field(truth)
    measures.check_comparable(field.views, truth.views)
    grid = field.views.shape[:2]
    given = _input_views(field, truth, inputs) if rule.inputs != "scored" else []

    def score(view: tuple[int, ...]) -> list[float]:
        if view in given and rule.inputs == "counted as perfect":
            values = [PERFECT[name] for name in scorers]
        else:
            values = [scorer(field.views[view], truth.views[view]) for scorer in scorers.values()]
        advance()
        return values

    counted = np.ones(grid, bool)
    for view in given:
        counted[view] = rule.inputs != "left out"
    if not counted.any():
        raise InputError("every view is an input, so none is left to score")
    with progress("Scoring views", counted.size) as advance:
        scores = np.transpose(in_parallel(score, np.ndindex(grid))).reshape(-1, *grid)
    named = f"input view{'s' * (len(given) > 1)} {', '.join(map(str, given))} {rule.inputs}"
    description = f"{rule.description}; {named if given else 'every view scored'}"
    if "lpips" in scorers:
        description += f"; LPIPS on {getattr(scorers['lpips'], 'network', '')}"
    return Evaluation(convention, description, dict(zip(scorers, scores, strict=True)), counted)


def differences(field: Any, truth: Any) -> LightField:
    """Each pixel's largest error over R, G and B, from black at 0 to pale yellow at 64 levels or more."""
    field, truth = load_light_field(field), load_light_field(truth)
    measures.check_comparable(field.views, truth.views)
    rows, columns, height, width, _ = field.views.shape
    views = empty_views(rows, columns, width, height)
    palette = coloured(np.arange(256)[None], "magma", (0, FULL_DIFFERENCE))[0]
    palette[0] = 0

    def draw(view: tuple[int, ...]) -> None:
        red, green, blue = np.abs(np.subtract(field.views[view], truth.views[view], dtype=np.int16)).transpose(2, 0, 1)
        palette.take(np.maximum(np.maximum(red, green), blue), axis=0, out=views[view], mode="clip")

    in_parallel(draw, np.ndindex(rows, columns))
    return LightField(views, field.rig or truth.rig)


def _scorers(rule: Convention, names: Sequence[str], weights: Any) -> dict[str, Callable[[Any, Any], float]]:
    channels = measures.luma if rule.luma else np.asarray
    scorers: dict[str, Callable[[Any, Any], float]] = {
        "psnr": lambda image, truth: measures.psnr(channels(image), channels(truth)),
        "ssim": lambda image, truth: measures.ssim(channels(image), channels(truth), rule.sample_covariance),
        "flip": measures.flip,
    }
    if weights:
        from plenovol.evaluation.lpips import Lpips

        scorers["lpips"] = Lpips([weights] if isinstance(weights, str | Path) else weights)
        names = [*names, "lpips"]
    elif "lpips" in names:
        raise InputError("LPIPS needs its weights, which are never downloaded: name their files with --lpips")
    if not names:
        raise InputError("name at least one metric")
    for name in names:
        checks.choice("metric", name, PERFECT)
    return {name: scorers[name] for name in names}


def _input_views(field: LightField, truth: LightField, inputs: Iterable[View] | None) -> list[View]:
    rows, columns = field.views.shape[:2]
    if inputs is None:
        rig = field.rig or truth.rig
        reference = rig.reference if rig else field.centre
        return [reference] if reference and rows * columns > 1 else []
    views = []
    for view in inputs:
        is_pair = np.shape(view) == (2,) and all(isinstance(index, Integral) for index in view)
        if not is_pair or not (0 <= view[0] < rows and 0 <= view[1] < columns):
            raise InputError(f"input view {view} is not a row and column of the {rows}x{columns} grid")
        views.append((int(view[0]), int(view[1])))
    return views
