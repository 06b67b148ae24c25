"""Figure 1 in the supplement of Srinivasan et al. 2017, with two more baselines: a copy, and a warp by depth."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from plenovol.core.settings import Warp
from plenovol.evaluation import metrics
from plenovol.learning.datasets.captured import find_scenes, read_scene
from plenovol.learning.datasets.make import make_dataset
from plenovol.learning.datasets.store import Item
from plenovol.learning.reproduction.markdown import findings, section, table
from plenovol.learning.reproduction.scoring import warped
from plenovol.learning.reproduction.study import Study
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.models import Model
from plenovol.synthesis.predict import predict

Pixels = NDArray[np.uint8]
Errors = dict[str, NDArray[np.float64]]  # by method: [light field, row, column, L1 or PSNR]

FINAL, LAMBERTIAN, REGRESSION, COPY = "final", "Lambertian", "direct regression", "copy of the input"
_WARPS = {"the paper's warp, given depth": paper_networks.WARP, "our warp, given depth": Warp()}


class _Budget(NamedTuple):
    dataset: Mapping[str, Any]
    training: Mapping[str, Any]
    steps_on_photographs: int


# Small views get a wider baseline, which keeps the disparity that large ones have.
_BUDGETS = {
    "tiny": _Budget(
        {"train": 2, "validation": 1, "test": 2, "size": (24, 24), "angle": (4, 4)},
        {"steps": 2, "batch": 1, "patch": 8, "width": 4, "depth": 1},
        2,
    ),
    "small": _Budget(
        {"train": 80, "validation": 6, "test": 12, "size": (128, 128), "angle": (1.5, 1.5), "zoom": (1, 1.5)},
        {"steps": 2500, "batch": 4, "patch": 32, "width": 32, "depth": 2},
        800,
    ),
    "medium": _Budget(
        {"train": 320, "validation": 16, "test": 32, "size": (128, 128), "angle": (1.5, 1.5), "zoom": (1, 1.5)},
        {"steps": 20_000, "batch": 4, "patch": 32, "width": 32, "depth": 2},
        4000,
    ),
    "paper": _Budget({"train": 3243, "validation": 16, "test": 100}, {"regime": "paper"}, 120_000),
}


def rendered(study: Study) -> str:
    """The networks on rendered light fields, as a section of the report of `study`."""
    budget, subjects = _BUDGETS[study.budget.name], (study.heads[0], study.heart)
    study.report("rendering light fields for the single-image networks, unless they exist")
    dataset = make_dataset(
        study.folder / "single-image-data", [subject.volume for subject in subjects],
        threads=study.threads, **budget.dataset,
    )  # fmt: skip
    models = _train(study, "rendered", dataset.folder, **budget.training)

    def measure(item: Item) -> dict[str, Any]:
        warps = {name: warped(study, item, warp) for name, warp in _WARPS.items()}
        return _measure(models, item.patch().views, warps)

    items = dataset.split("test")
    errors = _errors(study, {f"rendered-{item.path.stem}": partial(measure, item) for item in items})
    outermost = {method: _outermost(each)[..., 0].mean() for method, each in errors.items()}
    by_view = {method: each[..., 0].mean(axis=0) for method, each in errors.items()}
    claims = {f"the final field beats the {rival}": outermost[FINAL] < outermost[rival] for rival in (LAMBERTIAN, COPY)}
    claims |= {
        f"the {own} field beats {REGRESSION}": outermost[own] < outermost[REGRESSION] for own in (FINAL, LAMBERTIAN)
    }
    claims[f"the final field beats {REGRESSION} at every view"] = (by_view[FINAL] <= by_view[REGRESSION]).all()
    claims |= {
        f"{name}, beats the final field, as Martin et al. argue": outermost[name] < outermost[FINAL] for name in _WARPS
    }
    return section(
        "Srinivasan's Figure 1: rendered light fields from one picture",
        f"Budget: {_training(models[0])}, from {dataset.design.train} light fields of {dataset.design.size[0]} px of "
        f"{' and '.join(subject.name for subject in subjects)}; scored on {len(items)} held-out cameras.",
        _table({"held-out cameras": errors}),
        study.figure("single-image.png", _figure(errors), "L1 error on the outermost views, and by view position"),
        findings(claims),
    )


def photographs(study: Study) -> str:
    """The networks on photographed light fields, as a section of the report of `study`."""
    title, budget = "Srinivasan's Figure 1: photographs", _BUDGETS[study.budget.name]
    if not (study.data and (folder := study.data / "photos").is_dir()) or len(scenes := find_scenes(folder)) < 2:
        return section(title, "Not run: it needs two or more light fields in a folder `photos` under `--data`.")
    names = list(scenes)
    unseen = names[1 :: max(2, len(names) // 100)][:100]  # the authors test on a hundred
    options = {**budget.training, "steps": budget.steps_on_photographs, "hold_out": unseen}
    models = _train(study, "photographs", folder, **options)

    def measure(name: str) -> dict[str, Any]:
        return _measure(models, read_scene(scenes[name]))

    def errors(chosen: list[str]) -> Errors:
        return _errors(study, {f"photographs-{name}": partial(measure, name) for name in chosen})

    groups = {name: errors([name]) for name in unseen} if len(unseen) <= 4 else {"held-out scenes": errors(unseen)}
    claims = {
        f"the final field beats copying the input on {name}": _outermost(each[FINAL] - each[COPY])[..., 0].mean() < 0
        for name, each in groups.items()
    }
    seen = ", ".join(name for name in names if name not in unseen) if len(names) <= 8 else "the other scenes"
    return section(
        title,
        f"Budget: {_training(models[0])}, from {seen}. The scenes in the table were never seen. They have no depth.",
        _table(groups),
        study.figure("photographs.png", _figure(errors(unseen)), "L1 error on photographs"),
        findings(claims),
    )


def _train(study: Study, name: str, data: Path, **options: Any) -> list[Model]:
    networks = ("single-image", "single-image-regression")
    return [study.trained(f"{network}-{name}", network, data, **options) for network in networks]


def _training(model: Model) -> str:
    run = model.info.training
    return (
        f"width {run['width']}, {run['steps'] * run['batch']:,} patches of {run['patch']} px for each network "
        "(the authors' code: width 128, 120,000 of 192 px)"
    )


def _measure(models: list[Model], truth: Pixels, others: Mapping[str, Pixels] | None = None) -> dict[str, Any]:
    """For each method and view, the mean absolute error in grey levels, and the PSNR."""
    picture = truth[truth.shape[0] // 2, truth.shape[1] // 2]
    own, direct = (predict(model, picture, ("field", "lambertian")) for model in models)
    fields = {FINAL: own["field"], LAMBERTIAN: own["lambertian"], REGRESSION: direct["field"]}
    fields |= {COPY: np.broadcast_to(picture, truth.shape), **(others or {})}

    def score(view: Pixels, true: Pixels) -> tuple[float, float]:
        return float(np.abs(view.astype(np.int16) - true).mean()), metrics.psnr(view, true)

    return {
        method: [list(map(score, *rows)) for rows in zip(views, truth, strict=True)] for method, views in fields.items()
    }


def _errors(study: Study, measures: Mapping[str, Callable[[], Any]]) -> Errors:
    results = [study.remember(f"single-image-{name}", measure) for name, measure in measures.items()]
    return {method: np.array([result[method] for result in results]) for method in results[0]}


def _outermost(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """[light field, view, measure] for the views on the grid's edge."""
    edge = np.ones(errors.shape[1:3], bool)
    edge[1:-1, 1:-1] = False
    return errors[:, edge]


def _table(groups: Mapping[str, Errors]) -> str:
    def row(group: str, method: str, errors: Errors) -> list[str]:
        own, final = (_outermost(errors[name]).mean(axis=1) for name in (method, FINAL))
        wins = "" if method == FINAL else f"{(final[:, 0] < own[:, 0]).sum()} of {len(own)}"
        return [group, method, f"{own[:, 0].mean():.2f}", f"{own[:, 1].mean():.2f}", wins]

    headings = ["Scored on", "Method", "Outermost views: L1, grey levels", "PSNR, dB", "Fields where final has less L1"]
    return table(headings, [row(group, method, errors) for group, errors in groups.items() for method in errors])


def _figure(errors: Errors) -> Figure:
    figure = Figure((10, 3.8), layout="constrained")
    histogram, positions = figure.subplots(1, 2)
    outermost = {method: _outermost(each)[..., 0].ravel() for method, each in errors.items()}
    bins = np.histogram_bin_edges(np.concatenate(list(outermost.values())), 30).tolist()
    for method, each in errors.items():
        histogram.hist(outermost[method], bins, histtype="step", linewidth=1.5)
        by_view = each[..., 0].mean(axis=0)
        positions.plot(np.arange(by_view.shape[1]) - by_view.shape[1] // 2, by_view.mean(axis=0), "o-", label=method)
    histogram.set(xlabel="L1 error of an outermost view, grey levels", ylabel="views")
    positions.set(xlabel="view position u", ylabel="mean L1 error over v, grey levels", ylim=(0, None))
    figure.legend(loc="outside right upper", fontsize="small")
    return figure
