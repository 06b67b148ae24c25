"""Times of renders, each from a camera that has just moved."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.jobs.orbit import turned
from plenovol.rendering.renderer import Renderer

Result = TypeVar("Result")

_TURN = 0.002 / math.tau  # that the camera moves between repeats


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[float, Result]:
    """Seconds that a call takes, and what it returns."""
    start = perf_counter()
    result = work(*arguments, **options)
    return perf_counter() - start, result


def warm_up(renderer: Renderer, rig: Rig, **options: Any) -> None:
    """Load the code that a render with these `options` runs, by making a small one."""
    scale = min(1, 64 / max(rig.camera.size))
    width, height = (max(round(scale * side), 4) for side in rig.camera.size)
    renderer.render(replace(rig, camera=replace(turned(rig.camera, -_TURN), size=(width, height))), **options)


def time_render(renderer: Renderer, rig: Rig, repeats: int, enough: float, **options: Any) -> tuple[float, LightField]:
    """The median seconds of `repeats` renders, or of fewer once they add up to `enough`, and the field of `rig`."""
    warm_up(renderer, rig, **options)
    seconds, field = timed(renderer.render, rig, **options)
    times = [seconds]
    while len(times) < repeats and sum(times) < enough:
        moved = replace(rig, camera=turned(rig.camera, len(times) * _TURN))
        times.append(timed(renderer.render, moved, **options)[0])
    return median(times), field


def some_views(rig: Rig, count: int) -> tuple[Rig, list[int]]:
    """A rig of at most `count` of the views, evenly spread, and their flat indices in `rig`."""
    rows, columns = rig.shape
    few_rows = int(np.clip(math.sqrt(count * rows / columns), 1, min(rows, count)))
    down, right = (
        ((np.arange(few) + 0.5) * length / few).astype(int)
        for few, length in ((few_rows, rows), (min(count // few_rows, columns), columns))
    )
    few_views = Rig(rig.camera, tuple(np.take(rig.right, right)), tuple(np.take(rig.down, down)), rig.parallel)
    return few_views, (down[:, None] * columns + right).ravel().tolist()
