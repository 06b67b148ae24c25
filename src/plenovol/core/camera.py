"""A pinhole camera."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError
from plenovol.support import checks
from plenovol.support.checks import Vector

MAX_SIDE = 16384


@dataclass(frozen=True)
class Camera:
    """A pinhole camera. Lengths are RAS mm.

    Args:
        position: Where it stands.
        target: The point that it looks at, which lies on the plane of focus.
        up: The direction that is up in the picture. It need not be square to the view.
        fov: The vertical field of view, in degrees.
        size: The width and height, in pixels.
        aspect: The picture's width over its height, for displays whose tiles have non-square pixels.
    """

    position: Vector
    target: Vector
    up: Vector = (0.0, 0.0, 1.0)
    fov: float = 30.0
    size: tuple[int, int] = (512, 512)
    aspect: float | None = None

    def __post_init__(self) -> None:
        if np.shape(self.size) != (2,):
            raise InputError(f"size must be (width, height), not {self.size!r}")
        width, height = self.size
        vars(self).update(
            position=checks.vector("position", self.position),
            target=checks.vector("target", self.target),
            up=checks.vector("up", self.up),
            fov=checks.number("fov", self.fov, 0.01, 160),
            size=(checks.count("width", width, MAX_SIDE), checks.count("height", height, MAX_SIDE)),
            aspect=None if self.aspect is None else checks.number("aspect", self.aspect, 0.01, 100),
        )
        if self.distance == 0:
            raise InputError("the view direction has zero length: the camera's position is its target")
        forward = np.subtract(self.target, self.position) / self.distance
        if np.linalg.norm(np.cross(forward, checks.direction("up", self.up))) < 1e-6:
            raise InputError("up is along the view direction: choose an up that points across it")

    @property
    def distance(self) -> float:
        """Millimetres from the position to the target."""
        return math.dist(self.position, self.target)

    @cached_property
    def axes(self) -> NDArray[np.float64]:
        """Rows right, down and forward: the rotation camera_from_world."""
        forward = np.subtract(self.target, self.position) / self.distance
        right = np.cross(forward, self.up)
        right /= np.linalg.norm(right)
        return np.array([right, np.cross(forward, right), forward])

    @property
    def focal_length(self) -> tuple[float, float]:
        """In pixels, horizontally and vertically."""
        width, height = self.size
        vertical = height / (2 * math.tan(math.radians(self.fov) / 2))
        return (vertical if self.aspect is None else vertical * width / (height * self.aspect)), vertical

    def to_eye(self, points: ArrayLike) -> NDArray[np.float64]:
        """World points [..., 3] as millimetres right of, below and in front of the camera."""
        return (np.asarray(points, float) - self.position) @ self.axes.T
