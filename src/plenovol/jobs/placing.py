"""Where a job's camera stands, when its recipe does not say exactly."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from plenovol.core.anatomical_views import default_view, orientation
from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.errors import NothingVisible
from plenovol.jobs.animation import Animation
from plenovol.jobs.options import FRAMING
from plenovol.jobs.orbit import Orbit
from plenovol.jobs.recipe import Recipe
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer

_STEP = 15  # degrees between the directions that are framed; between them a point strays by under 1%, within the margin
_DEPTH_WEIGHT = 0.1  # of a picture's focus against its middle, in placing the centre of an orbit


def framing_options(recipe: Recipe, scene: Scene) -> dict[str, Any]:
    """The keywords of `frame`."""
    options = recipe.given(*FRAMING, "size")
    view = options.setdefault("view", default_view(scene.volume))
    if recipe.view is None and view != "anterior":
        logging.getLogger(__name__).warning(
            "the volume is a thin slab, so the view is %s: --view anterior shows its edge", view
        )
    if quilt := recipe.quilt:
        return {"fov": DISPLAY_FOV, **options, "size": quilt.tile, "aspect": quilt.aspect}
    return {"fov": Camera.fov, **options}


def frame_animation(
    renderer: Renderer, animation: Animation, scene_of: Callable[[Recipe], Scene], options: dict[str, Any]
) -> Camera:
    """As `frame` with these `options`, for a camera that holds all that is visible wherever the animation turns it."""
    start = frame(renderer, **options)
    sides = list(_sides(renderer, animation, scene_of, start, options)) or [start]
    axes, positions = np.array([side.axes for side in sides]), np.array([side.position for side in sides])
    # The centre is the point that is nearest to the middle of every picture.
    weights = np.array([1, 1, _DEPTH_WEIGHT])[:, None]
    aims = np.einsum("sij,sj->si", axes * weights, [side.target for side in sides])
    centre = np.linalg.lstsq((axes * weights).reshape(-1, 3), aims.ravel())[0]

    # Stand back until each side's own frustum, before any zoom, fits inside one that is aimed at the centre.
    unzoomed = replace(start, fov=options["fov"])
    slopes = np.divide(unzoomed.size, unzoomed.focal_length) / 2
    offsets = np.einsum("sij,sj->si", axes, centre - positions)
    distance = (offsets[:, 2] + (np.abs(offsets[:, :2]) / slopes).max(axis=1)).max()
    up = start.up if animation.recipe.keyframes else orientation(options["view"])[1]
    return replace(start, position=centre - distance * start.axes[2], target=centre, up=up)


def _sides(
    renderer: Renderer,
    animation: Animation,
    scene_of: Callable[[Recipe], Scene],
    start: Camera,
    options: dict[str, Any],
) -> Iterator[Camera]:
    """The scene of each keyframe, framed from each direction between the keyframes on either side of it."""
    recipe, keys, own = animation.recipe, animation.timeline.times, renderer.scene
    orbit = Orbit(recipe, start)
    moments = max(8 * len(keys) + 96, min(recipe.frames, 2000))
    times = np.linspace(0, recipe.frames / recipe.frame_rate, moments, endpoint=False)
    directions = {time: orbit.angles_at(time) for time in sorted({*times.tolist(), *keys})}
    seen: dict[Scene, set[Any]] = {}
    for before, key, after in zip([0, *keys], keys, [*keys[1:], np.inf], strict=False):
        with suppress(NothingVisible):
            if (scene := scene_of(animation.scene_at(key))) is not renderer.scene:
                renderer.scene = scene
            near = [angles for time, angles in directions.items() if before <= time <= after]
            for azimuth, elevation in _spaced(near, seen.setdefault(scene, set())):
                yield frame(renderer, **dict[str, Any](options, azimuth=azimuth, elevation=elevation))
    renderer.scene = own


def _spaced(directions: Sequence[tuple[float, float]], seen: set[Any]) -> Iterator[tuple[float, float]]:
    """One for each step of azimuth and elevation that has not been `seen`, and the furthest each way."""
    furthest = {pick(directions, key=itemgetter(axis)) for pick in (min, max) for axis in (0, 1)}
    for azimuth, elevation in dict.fromkeys(directions):
        step = round(azimuth / _STEP) % (360 // _STEP), round(elevation / _STEP)
        if step not in seen or (azimuth, elevation) in furthest:
            seen.add(step)
            yield azimuth, elevation


def with_room_to_slide(rig: Rig) -> Camera:
    """Parallel cameras carry their frames with them: stand back until the outermost still hold the subject."""
    camera = rig.camera
    slides = np.array([np.abs(rig.right).max(), np.abs(rig.down).max()])
    back = (2 * slides * camera.focal_length / camera.size).max()
    return replace(camera, position=camera.position - back * camera.axes[2])
