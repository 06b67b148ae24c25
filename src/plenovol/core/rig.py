"""The cameras of a light field."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.camera import Camera
from plenovol.core.display import Display, find_display
from plenovol.errors import InputError
from plenovol.support import checks

MAX_VIEWS_PER_AXIS = 1024
DEFAULT_VIEW_ANGLE = 0.5  # degrees between neighbouring views of a grid, seen from the target


@dataclass(frozen=True)
class Rig:
    """The cameras of a light field: copies of one camera, moved along its own axes.

    Args:
        camera: The central camera.
        right: The mm that each column of views is moved to the right.
        down: The mm that each row is moved down.
        parallel: Leave the views unsheared. Otherwise each is sheared so that the target's plane has no parallax.
        quilt: The display that the views are for, if any.
    """

    camera: Camera
    right: tuple[float, ...] = (0.0,)
    down: tuple[float, ...] = (0.0,)
    parallel: bool = False
    quilt: Display | None = None

    def __post_init__(self) -> None:
        for name in ("right", "down"):
            offsets = checks.finite_array(name, getattr(self, name), (None,), "a list of offsets in mm")
            if np.abs(offsets).max() > 10 * self.camera.distance:
                raise InputError("the rig is absurdly wide: over ten times the distance to its target")
            vars(self)[name] = tuple(offsets.tolist())
        if self.quilt and self.shape != (1, self.quilt.views):
            raise InputError(f"this display needs one row of {self.quilt.views} views")
        if self.quilt and self.quilt.tile != self.camera.size:  # as in a smaller preview of the same rig
            vars(self).update(quilt=self.quilt.with_tile(*self.camera.size))

    @classmethod
    def grid(
        cls,
        camera: Camera,
        rows: int = 8,
        columns: int = 8,
        baseline: float | None = None,
        *,
        parallel: bool = False,
    ) -> Self:
        """An even grid of views.

        Args:
            camera: The view at (rows // 2, columns // 2).
            rows: Views from top to bottom.
            columns: Views from left to right.
            baseline: Millimetres between neighbours. By default, half a degree as seen from the target.
            parallel: Leave the views unsheared, so that only points at infinity have no parallax.
        """
        if baseline is None:
            baseline = camera.distance * math.tan(math.radians(DEFAULT_VIEW_ANGLE))
        step = checks.number("baseline", baseline, 0)

        def offsets(name: str, views: int) -> tuple[float, ...]:
            views = checks.count(name, views, MAX_VIEWS_PER_AXIS)
            return tuple(step * (index - views // 2) for index in range(views))

        return cls(camera, offsets("columns", columns), offsets("rows", rows), parallel)

    @classmethod
    def display(cls, camera: Camera, display: str | Display, depthiness: float = 1.0) -> Self:
        """One row of views at even angles over a display's cone, leftmost first.

        Args:
            camera: The middle of the row. Its size and aspect are replaced by the display's.
            display: A `Display`, or the name of one.
            depthiness: A factor on the depth that the viewer sees: 1 is true to shape and 0 is flat.
        """
        quilt = find_display(display)
        radius = camera.distance * checks.number("depthiness", depthiness, 0, 4)
        angles = (np.arange(quilt.views) - (quilt.views - 1) / 2) * quilt.cone / max(quilt.views - 1, 1)
        camera = replace(camera, size=quilt.tile, aspect=quilt.aspect)
        return cls(camera, tuple(radius * np.tan(np.radians(angles))), quilt=quilt)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.down), len(self.right)

    @property
    def reference(self) -> tuple[int, int] | None:
        """Row and column of the view that is the camera itself, if there is one."""
        if 0 not in self.down or 0 not in self.right:
            return None
        return int(np.argmin(np.abs(self.down))), int(np.argmin(np.abs(self.right)))

    @property
    def baseline(self) -> float:
        """Mean millimetres between neighbouring columns, or rows if there is one column."""
        offsets = self.right if len(self.right) > 1 else self.down
        return (offsets[-1] - offsets[0]) / max(len(offsets) - 1, 1)

    @property
    def convergence(self) -> float:
        """One over the depth that has no parallax."""
        return 0.0 if self.parallel else 1 / self.camera.distance

    def parallax(self, depth: ArrayLike) -> NDArray[np.float64]:
        """The shift of a point at eye `depth`, in focal lengths for each mm that the camera moves the other way."""
        return 1 / np.asarray(depth, float) - self.convergence

    def disparity(self, depth: ArrayLike) -> NDArray[np.float64]:
        """Pixels that a point at eye `depth` moves left per column (Martin et al. 2019, equations 2, 3)."""
        return self.baseline * self.camera.focal_length[0] * self.parallax(depth)

    def project(self, point: ArrayLike, row: int, column: int) -> tuple[float, float]:
        """Pixel (x, y) of a world `point` in the view at `row`, `column`; (0, 0) is the top-left pixel's centre."""
        *across, depth = self.camera.to_eye(point)
        slope = np.divide(across, depth) - np.array([self.right[column], self.down[row]]) * self.parallax(depth)
        x, y = slope * self.camera.focal_length + (np.array(self.camera.size) - 1) / 2
        return float(x), float(y)
