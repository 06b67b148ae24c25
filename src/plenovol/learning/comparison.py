"""Several methods and models, scored on every light field in one split of a data set."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

import numpy as np

from plenovol.core.lightfield import LightField, empty_views
from plenovol.core.settings import Heuristic, Method, Warp
from plenovol.errors import InputError
from plenovol.evaluation.comparison import Comparison, Entry
from plenovol.evaluation.scores import Scorer
from plenovol.learning.datasets.design import Split
from plenovol.learning.datasets.sources import SCANS, Sources, find_sources, forget_subjects
from plenovol.learning.datasets.store import Dataset, Item, open_dataset
from plenovol.rendering.backends.backend import Pixels
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods import learned, paper_networks
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.methods.warp import warp_to_rig
from plenovol.rendering.models import DISPARITY_KIND, load_model
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks
from plenovol.support.progress import progress
from plenovol.synthesis import predict
from plenovol.synthesis.single_image import Prediction, model_path

_WARPS = {"warp": Warp(), "paper-warp": Warp.paper()}
_FROM_SCENE: tuple[Method, ...] = ("auto", "layers", "direct", "reference")
METHODS = ("copy", *_WARPS, "learned", *_FROM_SCENE)
DEFAULT_METHODS = ("copy", "warp", "learned")


@dataclass(frozen=True)
class _Given:
    """What a method may start from, read beforehand so that reading is not timed. `renderer` has the item's scene."""

    item: Item
    picture: Pixels
    depths: Mapping[Heuristic, Any]
    renderer: Renderer | None


@dataclass(frozen=True)
class _Contender:
    """A method or a model. `given` is the most that `draw` uses: a depth comes with its picture."""

    name: str
    given: Literal["picture", "depth", "scene"]
    draw: Callable[[_Given], Pixels | LightField]


def compare(
    data: str | Path,
    methods: Sequence[str] | None = None,
    *,
    models: Sequence[str | Path] = (),
    split: Split = "test",
    volumes: Iterable[Any] = (),
    reading: Mapping[str, Any] | None = None,
    metrics: Sequence[str] = ("psnr", "ssim"),
    **scoring: Any,
) -> Comparison:
    """Score methods and models on one split of a data set. Print the result for a table.

    Args:
        data: A folder from `make_dataset`.
        methods: Any of "copy" (the reference view in every place), "warp", "paper-warp", "learned", "auto", "layers",
            "direct" and "reference". By default copy, warp and learned.
        models: ONNX files, or "rendered".
        split: "test", "validation" or "train".
        volumes: The scans that the data set was made from, for the methods that draw its scenes again.
        reading: The options that those were read with.
        metrics: Any of "psnr", "ssim" and "flip".
        **scoring: `convention`, `lpips` and `inputs`, as for `evaluate`.
    """
    methods, models, volumes = map(_listed, (DEFAULT_METHODS if methods is None else methods, models, volumes))
    for method in methods:
        checks.choice("method", method, METHODS)
    if not (methods or models):
        raise InputError("name at least one method or model")
    score, dataset = Scorer(metrics=metrics, **scoring), open_dataset(data)
    if not (items := dataset.split(split)):
        raise InputError(f"the data set {data} has no light fields in its {split} split: choose another with --split")
    sources = find_sources(dataset, volumes, reading)
    has_scenes = all(sources.has(item.record.volume) for item in items)
    _check_truth_and_scenes(dataset, methods, has_scenes)
    contenders = [_method(name, has_scenes) for name in dict.fromkeys(methods)]
    contenders += [_model(name, model, items, has_scenes) for name, model in _named(models, methods).items()]

    entries = [Entry(each.name, each.given) for each in contenders]
    needs_scenes = any(each.given == "scene" for each in contenders)
    try:
        with progress("Scoring light fields", len(items) * len(contenders)) as advance:
            for item in items:
                truth, given = item.field(), _read(item, sources if needs_scenes else None, split)
                for contender, entry in zip(contenders, entries, strict=True):
                    if item is items[0]:
                        contender.draw(given)  # compiles kernels and warms caches, untimed
                    views, seconds = _timed(contender, given)
                    entry.add(evaluation := score(views, truth, quiet=True), seconds)
                    advance()
    finally:
        forget_subjects()
    quality = f" at {dataset.design.quality:g} dB" if dataset.design.quality else ""
    return Comparison(split, evaluation.convention, evaluation.description + quality, entries)


def _check_truth_and_scenes(dataset: Dataset, methods: Sequence[str], has_scenes: bool) -> None:
    for name in (name for name in methods if name in _FROM_SCENE):
        if not has_scenes:
            raise InputError(
                f"{name} draws the scenes again, and a data set does not hold its scans: "
                f"name each with --volume, or link it into {dataset.folder / SCANS}"
            )
        if name != "direct" and not dataset.design.quality:
            logging.getLogger(__name__).warning(
                "%s aims at true pixels, so the jagged edges of this set's direct views count against it: "
                "a set made with --quality has none",
                name,
            )


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _named(models: Sequence[str | Path], taken: Sequence[str]) -> dict[str, str | Path]:
    """Each of `models` by its file's name, or by its path where that is not unique."""
    names = [*taken, *(Path(model).name for model in models)]
    return {Path(model).name if names.count(Path(model).name) == 1 else f"{model} (model)": model for model in models}


def _read(item: Item, sources: Sources | None, split: Split) -> _Given:
    whole = item.patch()
    record = item.record
    renderer = Renderer(sources.subject(split, record.volume).scene_of(record), device="cpu") if sources else None
    depths = {warp.heuristic: whole.depth(warp.heuristic) for warp in _WARPS.values()}
    return _Given(item, whole.reference, depths, renderer)


def _timed(contender: _Contender, given: _Given) -> tuple[Pixels, float]:
    start = perf_counter()
    drawn = contender.draw(given)
    seconds = perf_counter() - start
    if not isinstance(drawn, LightField):
        return drawn, seconds
    # `auto` needs its check to meet its quality. For `learned` it is only a report.
    unneeded = drawn.times.get("compile", 0) + (drawn.times.get("check", 0) if drawn.method == "learned" else 0)
    return drawn.views, seconds - unneeded


def _method(name: str, has_scenes: bool) -> _Contender:
    if name == "copy":
        return _Contender(name, "picture", lambda given: np.tile(given.picture, (*given.item.rig.shape, 1, 1, 1)))
    if name in _WARPS:
        return _Contender(name, "depth", lambda given: _warped(given, _WARPS[name]))
    if name == "learned":
        return _model(name, learned.SHIPPED, [], has_scenes)
    return _from_scene(name, method=name)


def _from_scene(name: str, **options: Any) -> _Contender:
    def draw(given: _Given) -> LightField:
        assert given.renderer
        return given.renderer.render(given.item.rig, **options)

    return _Contender(name, "scene", draw)


def _warped(given: _Given, warp: Warp) -> Pixels:
    rig = given.item.rig
    views, warp = empty_views(*rig.shape, *rig.camera.size), replace(warp, far=given.item.record.far)
    warp_to_rig(CpuBackend(), given.picture, given.depths[warp.heuristic], rig, warp, views)
    return views


def _model(name: str, model: str | Path, items: Sequence[Item], has_scenes: bool) -> _Contender:
    """Refuses a `model` that cannot serve one of `items`."""
    path = model_path(model)
    opened = load_model(path, 1)
    for item in items:
        opened.require_rig(item.rig)
    if opened.info.kind in (predict.KIND, DISPARITY_KIND):
        return _Contender(
            name,
            "picture",
            lambda given: Prediction(given.picture, path, grid=given.item.rig.shape, extras=()).render(),
        )
    if opened.info.kind == learned.KIND:
        if has_scenes:
            return _from_scene(name, method="learned", model=path)
        logging.getLogger(__name__).warning(
            "%s is given one depth for each pixel: with the scans, named by --volume, it would be given more", name
        )
    warp = paper_networks.WARP if opened.info.kind == paper_networks.KIND else Warp()

    def draw(given: _Given) -> Pixels:
        rig, far, depth = given.item.rig, given.item.record.far, given.depths[warp.heuristic]
        return learned.learn_from_depth(
            CpuBackend(), learned.open_model(path, rig), given.picture, depth, far, rig, Stopwatch()
        )

    return _Contender(name, "depth", draw)
