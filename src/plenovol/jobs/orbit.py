"""The camera of an animation: turning, rocking, or orbiting from keyframe to keyframe."""

import math
from dataclasses import replace

import numpy as np

from plenovol.core.anatomical_views import orientation
from plenovol.core.camera import Camera
from plenovol.jobs.animation_options import ROCK_ANGLE
from plenovol.jobs.easing import eased
from plenovol.jobs.keyframes import waypoints
from plenovol.jobs.recipe import Recipe
from plenovol.support import checks

# A pose is a row of these, and then the target. Sizes are logarithms, so that a zoom has an even pace.
_AZIMUTH, _ELEVATION, _ROLL, _LOG_DISTANCE, _LOG_SLOPE = range(5)


def turned(camera: Camera, turns: float) -> Camera:
    """`camera`, orbited to its right by `turns` of 360 degrees about the line through its target along `up`."""
    axis = np.array(checks.direction("up", camera.up))
    arm = np.subtract(camera.position, camera.target)
    angle = 2 * math.pi * turns
    move = np.cross(axis, arm) * math.sin(angle) + (arm - axis * (arm @ axis)) * (math.cos(angle) - 1)
    return replace(camera, position=tuple(camera.position + move))


def turns_at(recipe: Recipe, number: float) -> float:
    """How far the turntable or the rocking has turned the camera at this frame."""
    if recipe.rock:
        angle = ROCK_ANGLE if recipe.rock_angle is None else recipe.rock_angle
        return angle / 360 * math.sin(2 * math.pi * number / recipe.rock)
    return number / recipe.turntable if recipe.turntable else 0.0


class Orbit:
    """The path of `camera`, which is the job's own, under a pinned `recipe`.

    Angles are interpolated rather than positions, so the camera goes round its target and never through it.
    """

    def __init__(self, recipe: Recipe, camera: Camera) -> None:
        self._recipe, self._camera = recipe, camera
        framed = dict(recipe.chosen_with or {})
        if "view" in framed:
            self._front, self._pole = np.array(orientation(framed["view"]))
        else:  # a camera given by hand is at azimuth 0, about the axis that is nearest to its up
            axis = np.abs(camera.axes[1]).argmax()
            self._pole = -np.sign(camera.axes[1, axis]) * np.eye(3)[axis]
            self._front = np.array(checks.direction("front", np.cross(camera.axes[0], self._pole)))

        keys = waypoints(recipe.keyframes or ())
        pose = self._pose(camera, near=np.array([framed.get("azimuth", 0), framed.get("elevation", 0)]))
        unzoomed = pose[_LOG_SLOPE] + math.log(framed.get("zoom", 1))
        self._times, self._poses = [key.time for key in keys], []
        for key in keys:
            pose = self._pose(key.camera, near=pose[:_ROLL]) if key.camera else pose.copy()
            for index, angle in ((_AZIMUTH, key.azimuth), (_ELEVATION, key.elevation)):
                pose[index] = pose[index] if angle is None else angle
            if key.zoom:
                pose[_LOG_SLOPE] = unzoomed - math.log(key.zoom)
            if key.target:
                pose[-3:] = key.target
            self._poses.append(pose)

    def angles_at(self, time: float) -> tuple[float, float]:
        """The azimuth and the elevation, in degrees."""
        azimuth, elevation = eased(self._times, self._poses, time)[:_ROLL].tolist()
        return azimuth + 360 * turns_at(self._recipe, time * self._recipe.frame_rate), elevation

    def camera_at(self, time: float) -> Camera:
        if not self._recipe.keyframes:
            return turned(self._camera, turns_at(self._recipe, time * self._recipe.frame_rate))
        pose, (azimuth, elevation) = eased(self._times, self._poses, time), self.angles_at(time)
        back, up = _turned(*self._level(azimuth, pose[_ROLL]), elevation)
        fov = 2 * math.degrees(math.atan(math.exp(pose[_LOG_SLOPE])))
        target = checks.vector("target", pose[-3:])
        position = target + math.exp(pose[_LOG_DISTANCE]) * back
        return replace(self._camera, position=position, target=target, up=tuple(up), fov=min(max(fov, 0.01), 160))

    def _level(self, azimuth: float, roll: float) -> tuple[np.ndarray, np.ndarray]:
        """The way back to a camera at no elevation, and its up."""
        back, right = _turned(self._front, np.cross(self._pole, self._front), azimuth)
        return back, _turned(right, self._pole, roll)[1]

    def _pose(self, camera: Camera, near: np.ndarray) -> np.ndarray:
        """With the azimuth and elevation within half a turn of `near`.

        The azimuth comes from the camera's right, which unlike its direction is still level right over the pole.
        """
        right, _, forward = camera.axes
        azimuth = math.degrees(math.atan2(-right @ self._front, right @ np.cross(self._pole, self._front)))
        roll = math.degrees(math.asin(np.clip(right @ self._pole, -1, 1)))
        back, up = self._level(azimuth, roll)
        angles = np.array([azimuth, math.degrees(math.atan2(-forward @ up, -forward @ back))])
        angles -= 360 * np.rint((angles - near) / 360)
        sizes = np.log([camera.distance, math.tan(math.radians(camera.fov / 2))])
        return np.array([*angles, roll, *sizes, *camera.target])


def _turned(first: np.ndarray, second: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """Two perpendicular axes, after the first has turned towards the second."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return first * cosine + second * sine, second * cosine - first * sine
