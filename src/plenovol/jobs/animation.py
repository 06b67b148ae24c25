"""An animation as a still recipe for each moment. One look and one framing serve them all."""

from dataclasses import replace
from typing import Any

from plenovol.core.camera import Camera
from plenovol.errors import InputError
from plenovol.jobs.animation_options import AnimationOptions
from plenovol.jobs.assembly import Assembly
from plenovol.jobs.keyframes import Timeline
from plenovol.jobs.orbit import Orbit
from plenovol.jobs.recipe import Recipe
from plenovol.support.options import declared


class Animation:
    """`recipe` is pinned, though it may lack its camera yet, and `assembly` is its job's."""

    def __init__(self, recipe: Recipe, assembly: Assembly) -> None:
        self.recipe, self.timeline = recipe, Timeline(recipe, assembly)
        self._time_points = recipe.time_points
        self._still: dict[str, Any] = dict.fromkeys([*declared(AnimationOptions), "chosen_with"])

    def scene_at(self, time: float) -> Recipe:
        """With the job's own camera and, for a time series, all of its frames."""
        still: dict[str, Any] = {**self._still, "time_series": self.recipe.time_series}
        return replace(self.recipe, **still | self.timeline.options_at(time))

    def still(self, time: float, camera: Camera) -> Recipe:
        """The picture at `time`, in seconds, if `camera` is the job's."""
        recipe, frames = self.recipe, self.recipe.frames
        number = round(time * recipe.frame_rate)
        if not 0 <= number < frames:
            raise InputError(f"the animation lasts from 0 to {recipe.duration:g} s, so it has no still at {time:g} s")
        options = self._still | self.timeline.options_at(time)
        options["camera"] = Orbit(recipe, camera).camera_at(time)
        if recipe.time_series:
            options["frame"] = number * self._time_points // frames
        return replace(recipe, **options)
