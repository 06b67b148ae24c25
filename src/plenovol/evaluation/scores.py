"""Every view of one light field, scored against another's under a named convention."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np

from plenovol.core.lightfield import LightField, empty_views
from plenovol.errors import InputError, missing_extra
from plenovol.evaluation import metrics as measures
from plenovol.evaluation.result import PERFECT, Evaluation, View
from plenovol.fields.load import load_light_field
from plenovol.support import checks
from plenovol.support.false_colour import coloured
from plenovol.support.progress import progress
from plenovol.support.resources import in_parallel

FULL_DIFFERENCE = 64  # grey levels at the top of a difference picture's colours

_log = logging.getLogger(__name__)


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


def evaluate(
    field: Any,
    truth: Any,
    *,
    convention: str = "novel",
    metrics: Sequence[str] | None = None,
    lpips: str | Path | Sequence[str | Path] | None = None,
    inputs: Iterable[View] | None = None,
) -> Evaluation:
    """Score every view of one light field against another.

    Args:
        field: A LightField, an array of views or a path.
        truth: The same, with the same shape: as a rule, a render by the method "reference" or "direct".
        convention: A key of `CONVENTIONS`, which says which views count, and on which channels.
        metrics: Any of "psnr", "ssim" and "flip". By default all, or the first two without the flip extra.
        lpips: The files with LPIPS's weights. Naming them adds that metric.
        inputs: The rows and columns of the views that a synthesis started from: by default, the reference view.
    """
    return Scorer(convention, metrics, lpips, inputs)(field, truth)


class Scorer:
    """`evaluate` for many light fields: its options are checked, and LPIPS is loaded, only once."""

    def __init__(
        self,
        convention: str = "novel",
        metrics: Sequence[str] | None = None,
        lpips: str | Path | Sequence[str | Path] | None = None,
        inputs: Iterable[View] | None = None,
    ) -> None:
        checks.choice("convention", convention, CONVENTIONS)
        self._convention, self._inputs = convention, None if inputs is None else list(inputs)
        self._scorers = _scorers(CONVENTIONS[convention], _metric_names(metrics), lpips)

    def __call__(self, field: Any, truth: Any, *, quiet: bool = False) -> Evaluation:
        """The scores of `field` against `truth`. If `quiet`, no progress is shown."""
        convention, rule, scorers = self._convention, CONVENTIONS[self._convention], self._scorers
        field, truth = load_light_field(field), load_light_field(truth)
        measures.check_comparable(field.views, truth.views)
        grid = field.views.shape[:2]
        given = _input_views(field, truth, self._inputs) if rule.inputs != "scored" else []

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
        with nullcontext(lambda: None) if quiet else progress("Scoring views", counted.size) as advance:
            scores = np.transpose(in_parallel(score, np.ndindex(grid))).reshape(-1, *grid)
        named = f"input view{'s' * (len(given) > 1)} {', '.join(map(str, given))} {rule.inputs}"
        description = f"{rule.description}; {named if given else 'every view scored'}"
        if truth.method:
            description += f"; truth by {truth.method}"
        if "lpips" in scorers:
            description += f"; LPIPS on {getattr(scorers['lpips'], 'network', '')}"
        return Evaluation(convention, description, dict(zip(scorers, scores, strict=True)), counted)


def differences(field: Any, truth: Any) -> LightField:
    """Each pixel's largest error over R, G and B, from black at 0 to pale yellow at 64 levels or more.

    `field` and `truth` are as for `evaluate`.
    """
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


def _metric_names(metrics: Sequence[str] | None) -> Sequence[str]:
    if metrics is not None:
        return [metrics] if isinstance(metrics, str) else metrics
    if find_spec("flip_evaluator"):
        return "psnr", "ssim", "flip"
    _log.warning("%s", missing_extra("FLIP is left out: it", "flip"))
    return "psnr", "ssim"


def _scorers(convention: Convention, names: Sequence[str], weights: Any) -> dict[str, Callable[[Any, Any], float]]:
    channels = measures.luma if convention.luma else np.asarray
    scorers: dict[str, Callable[[Any, Any], float]] = {
        "psnr": lambda image, truth: measures.psnr(channels(image), channels(truth)),
        "ssim": lambda image, truth: measures.ssim(channels(image), channels(truth), convention.sample_covariance),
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
