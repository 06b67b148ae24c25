"""Keyframes: from a job or from the settings of a moment to a page, and back to a recipe."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from plenovol.core.camera import Camera
from plenovol.jobs.animation_options import NONE, Keyframe
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import ALL_LABELS
from plenovol.looks.adjust import window_of
from plenovol.viewer.settings import Moment, Pose, Settings


def moments_of(keyframes: Sequence[Keyframe], pose_for: Callable[[Camera], Pose]) -> tuple[Moment, ...]:
    def moment(key: Keyframe) -> Moment:
        rest = {name: value for name, value in key.given().items() if name not in ("time", "camera")}
        return Moment(time=key.time, camera=pose_for(key.camera) if key.camera else None, rest=to_jsonable_python(rest))

    return tuple(map(moment, keyframes))


def moment_now(settings: Settings, recipe: Recipe, time: float) -> Moment:
    """All of the `recipe` of these `settings` that a keyframe can hold."""
    rest: dict[str, Any] = {"focus": settings.focus, "clip": settings.clip}
    rest |= {"crop": settings.crop or NONE, "cutaway": settings.cutaway or NONE}
    if not recipe.as_labels and recipe.look:
        start, end = window_of(recipe.look)
        rest |= {"window": abs(end - start), "level": (start + end) / 2} if start != end else {}
        rest |= {"opacity": 1 if recipe.opacity is None else recipe.opacity}
    for name, styles in ("overlay_opacity", recipe.overlay), ("channel_opacity", recipe.channel_looks):
        rest |= {name: [style.opacity for style in styles]} if styles else {}
    if recipe.as_labels or recipe.labels:
        rest["label_opacity"] = {ALL_LABELS: 1, **dict(recipe.label_opacity or {})}  # type: ignore[arg-type]
    return Moment(time=time, camera=settings.camera, rest=to_jsonable_python(rest))


def keyframes_for(moments: Sequence[Moment], camera_for: Callable[[Pose], Camera]) -> list[dict[str, Any]] | None:
    """None unless they make an animation."""
    keyframes = [
        each.rest | {"time": each.time} | ({"camera": camera_for(each.camera)} if each.camera else {})
        for each in moments
    ]
    return keyframes if any(each.time for each in moments) else None
