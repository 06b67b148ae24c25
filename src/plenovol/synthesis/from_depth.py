"""A light field from one picture and its depth."""

import os
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from plenovol.core.camera import Camera
from plenovol.core.display import Display, find_display
from plenovol.core.lightfield import LightField, empty_views
from plenovol.core.rig import Rig
from plenovol.core.settings import Warp
from plenovol.errors import InputError
from plenovol.fields.analysis.maps import depth_at
from plenovol.fields.formats.maps import one_channel, read_map
from plenovol.fields.media.decode import as_rgb, read_picture
from plenovol.support import checks
from plenovol.support.paths import user_path
from plenovol.support.reading import reading
from plenovol.synthesis import depth_kinds
from plenovol.synthesis.depth_kinds import DepthKind
from plenovol.synthesis.fit import fit_to_tile, warpable_depthiness

_NOMINAL_FOCUS = 1000.0  # mm, for maps that give no distances
_RELATIVE_SPAN = 0.2  # the inverse depths that a relative map spans, as a share of the focus's
_NEAREST = 1e-3  # least depth, as a share of the focus; nearer points are outside every other view anyway


class Synthesis:
    """A picture and its depth, read and checked, with the rig that they will be warped to.

    Args:
        image: A path, or an array [y, x, rgb] with the top row first.
        depth: A path, or an array [y, x] of the same size.
        depth_kind: What the numbers mean. It may be left out where only one kind fits.
        near: A Z-buffer's near clipping distance.
        far: Its far clipping distance.
        depth_scale: A factor on eye depth or disparity.
        focus: The depth or disparity that does not move: by default, the middle depth, or disparity 0.
        fov: The picture's vertical field of view, in degrees.
        grid: Rows and columns of views: by default, 8 x 8.
        baseline: The distance between views, in the depth's units: by default, half a degree seen from the focus.
        display: A display whose views are made instead of a grid.
        depthiness: A factor on the cameras' offsets. By default it is 1, or less where one picture cannot fill the
            display's cone.
        warp: Settings of the method "warp".
        method: "warp", or "learned", which is the default if there is a model.
        model: The network for "learned": by default, the shipped one.
    """

    def __init__(
        self,
        image: Any,
        depth: Any,
        *,
        depth_kind: DepthKind | None = None,
        near: float | None = None,
        far: float | None = None,
        depth_scale: float | None = None,
        focus: float | None = None,
        fov: float = 30.0,
        grid: tuple[int, int] | None = None,
        baseline: float | None = None,
        display: str | Display | None = None,
        depthiness: float | None = None,
        warp: Warp | None = None,
        method: Literal["warp", "learned"] | None = None,
        model: str | Path | None = None,
    ) -> None:
        self.method, self.model = method or ("warp" if model is None else "learned"), model
        checks.choice("method", self.method, ("warp", "learned"))
        if self.method == "learned" and warp is not None:
            raise InputError("the method is learned, so warp settings cannot apply")
        if self.method == "warp" and model is not None:
            raise InputError("the method is warp, so a model cannot apply")
        picture, values = _read(image, depth)
        name = Path(depth).name if _is_path(depth) else ""
        kind = depth_kinds.depth_kind(values, name, depth_kind, near, far)
        if display is not None and (grid is not None or baseline is not None):
            raise InputError("a display sets the views, so grid and baseline cannot apply: use depthiness")
        if grid is not None and np.shape(grid) != (2,):
            raise InputError(f"grid must be (rows, columns), not {grid!r}")
        if depth_scale is not None and kind not in ("eye", "disparity"):
            raise InputError(f"--depth-scale applies to eye depth and disparity, not to {kind} depth")
        if baseline is not None and kind == "disparity":
            raise InputError("disparity already fixes the baseline: change it with --depth-scale")
        scale = None if depth_scale is None else checks.number("the depth scale", depth_scale, -1e9, 1e9)

        height, width, _ = picture.shape
        if kind == "disparity":
            values = depth_kinds.from_disparity(values, scale) - checks.number("focus", focus or 0)
            distance = _NOMINAL_FOCUS
        else:
            if kind == "relative":
                values, focus = _from_relative(values, focus), _NOMINAL_FOCUS
            elif near is not None and far is not None:
                values = depth_kinds.from_z_buffer(values, near, far)
            else:
                values = depth_kinds.from_eye(values) * checks.positive(
                    "the depth scale", 1 if scale is None else scale
                )
            distance = _middle_depth(values) if focus is None else checks.positive("focus", focus)
        if not np.isfinite(values).any():
            raise InputError("the depth map is empty: no pixel has a depth")
        camera = Camera((0, 0, 0), (0, distance, 0), fov=fov, size=(width, height))

        if display is None:
            if kind == "disparity":
                baseline = baseline_for(camera, values)
            rig = Rig.grid(camera, *grid or (8, 8), baseline)
            stretch = 1.0
        else:
            quilt = find_display(display)
            picture, values, fov, stretch = fit_to_tile(picture, values, fov, quilt)
            rig = Rig.display(replace(camera, fov=fov), quilt)
        if kind == "disparity":
            values = _depth_for(rig, values * stretch)

        self.image = picture
        self.depth = np.maximum(np.where(np.isnan(values), np.inf, values), _NEAREST * distance).astype(np.float32)
        if depthiness is None:
            depthiness = warpable_depthiness(rig, self.depth) if rig.quilt and kind != "disparity" else 1
        depthiness = checks.number("depthiness", depthiness, 0, 4)
        right, down = (tuple(np.multiply(offsets, depthiness)) for offsets in (rig.right, rig.down))
        self.rig = replace(rig, right=right, down=down)
        self.warp = warp or Warp()
        if self.warp.far is None:
            self.warp = replace(self.warp, far=far)

    def render(self) -> LightField:
        """Make the views."""
        from plenovol.rendering.backends.cpu import CpuBackend
        from plenovol.rendering.methods.warp import warp_to_rig

        if self.method == "learned":
            from plenovol.rendering.methods.learned import learn_from_depth, open_model
            from plenovol.rendering.methods.stopwatch import Stopwatch

            model, watch = open_model(self.model, self.rig), Stopwatch()
            views = learn_from_depth(CpuBackend(), model, self.image, self.depth, self.warp.far, self.rig, watch)
            return LightField(views, self.rig, "learned", watch.times, depth=self.depth)
        start = perf_counter()
        views = empty_views(*self.rig.shape, *self.rig.camera.size)
        warp_to_rig(CpuBackend(), self.image, self.depth, self.rig, self.warp, views)
        return LightField(views, self.rig, "warp", {"warp": perf_counter() - start}, depth=self.depth)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def picture_from(image: Any) -> NDArray[np.uint8]:
    """8-bit RGB from `image`, a path or an array."""
    with reading(image if _is_path(image) else "the picture"):
        return read_picture(user_path(image)) if _is_path(image) else as_rgb(np.asarray(image))


def _read(image: Any, depth: Any) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    picture = picture_from(image)
    with reading(depth if _is_path(depth) else "the depth map"):
        values = read_map(user_path(depth)) if _is_path(depth) else one_channel(np.asarray(depth))
    if values.shape != picture.shape[:2]:
        fix = "it is transposed; pass it as [y, x]" if values.shape == picture.shape[1::-1] else "pass both at one size"
        sizes = ("{1}x{0}".format(*each.shape) for each in (picture, values))
        raise InputError("the picture is {} but the depth map is {}: {}".format(*sizes, fix))
    return np.ascontiguousarray(picture), values


def _middle_depth(depth: NDArray[np.float64]) -> float:
    """Halfway, in disparity, between the nearest and farthest content, so that neither moves much."""
    inverse_depth = 1 / depth[np.isfinite(depth)]
    return float(1 / np.percentile(inverse_depth, (1, 99)).mean()) if inverse_depth.size else _NOMINAL_FOCUS


def _from_relative(values: NDArray[Any], focus: float | None) -> NDArray[np.float64]:
    known = np.isfinite(values)
    low, high = (float(values[known].min()), float(values[known].max())) if known.any() else (0, 0)
    middle = (low + high) / 2 if focus is None else checks.number("focus", focus, low, high)
    inverse_depth = 1 + _RELATIVE_SPAN * (np.where(known, values.astype(float), middle) - middle) / ((high - low) or 1)
    return np.where(known, _NOMINAL_FOCUS / inverse_depth, np.inf)


def baseline_for(camera: Camera, disparity: NDArray[np.float64]) -> float:
    """A baseline in mm at which every value of `disparity` is that of a finite depth in front of `camera`.

    The views depend on the disparity alone, so any such baseline will do.
    """
    if (largest := float(np.nanmax(np.abs(disparity)))) > max(camera.size) / 2:
        raise InputError(f"a disparity of {largest:g} pixels per view is over half the picture: pass --depth-scale")
    return max(
        Rig.grid(camera).baseline,
        -1.5 * float(np.nanmin(disparity)) * camera.distance / camera.focal_length[0],
    )


def _depth_for(rig: Rig, disparity: NDArray[np.float64]) -> NDArray[np.float64]:
    if rig.baseline == 0:
        return np.where(np.isfinite(disparity), rig.camera.distance, np.inf)
    if np.nanmax(np.abs(disparity)) >= -rig.disparity(np.inf) and rig.quilt:
        raise InputError("the disparity is too large for this display: pass a smaller --depth-scale, or --focus")
    return depth_at(rig, disparity)
