"""What the numbers in a depth map mean."""

import logging
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.support import checks

DepthKind = Literal["z-buffer", "eye", "disparity", "relative"]

_NOTHING = 1e9  # Blender and others mark empty space with 1e10, or the largest float
_log = logging.getLogger(__name__)


def depth_kind(
    values: NDArray[Any], name: str, kind: DepthKind | None, near: float | None, far: float | None
) -> DepthKind:
    """The given `kind` or else the only one that fits the map's `values`, its file's `name`, and `near` and `far`."""
    has_planes = near is not None or far is not None
    if kind is None:
        kind = "z-buffer" if has_planes else _evident_kind(values, name)
    checks.choice("kind of depth", kind, get_args(DepthKind))
    if kind == "z-buffer" and (near is None or far is None):
        raise InputError("a Z-buffer needs both of the camera's clipping distances: pass --near and --far")
    if kind != "z-buffer" and has_planes:
        raise InputError(f"--near and --far describe a Z-buffer, not {kind} depth")
    return kind


def _evident_kind(values: NDArray[Any], name: str) -> DepthKind:
    known = values[np.isfinite(values)]
    if values.dtype.kind != "f":
        doubt = f"it holds {8 * values.itemsize}-bit whole numbers"
    elif "disp" in name.lower():
        doubt = "its name suggests disparity"
    elif (known < 0).any():
        doubt = "it has negative values"
    elif known.size and known.max() <= 1:
        doubt = "its values lie between 0 and 1"
    else:
        _log.warning("took the depth map as eye depth, where larger is farther; --depth-kind says otherwise")
        return "eye"
    raise InputError(
        f"the depth map is ambiguous, as {doubt}: pass --near and --far for a Z-buffer, or --depth-kind eye "
        "(larger is farther), disparity (pixels per view) or relative (brighter is nearer)"
    )


def from_z_buffer(values: NDArray[Any], near: float, far: float) -> NDArray[np.float64]:
    """Eye depth from Z-buffer `values` between the planes `near` and `far`; infinite where nothing was drawn."""
    from plenovol.rendering.methods.warp import eye_depth

    z = values / (np.iinfo(values.dtype).max if values.dtype.kind == "u" else np.float64(1))
    if ((z < 0) | (z > 1 + 1e-6)).any():
        raise InputError("a Z-buffer runs from 0 to 1, and this does not: for distances pass --depth-kind eye alone")
    if np.mean(z == 0) > 0.01 and not (z >= 1).any():
        raise InputError("the Z-buffer looks reversed, with 0 where nothing was drawn: pass 1 minus its values")
    return np.where(z < 1, eye_depth(np.where(z < 1, z, 0), near, far), np.inf)


def from_eye(values: NDArray[Any]) -> NDArray[np.float64]:
    """Eye depth, infinite where `values` has none. OpenGL's eye coordinates, which are all negative, are accepted."""
    known = (np.abs(values, dtype=float) < _NOTHING) & (values != 0)
    if (values[known] < 0).any() and (values[known] > 0).any():
        raise InputError(
            "eye depth cannot be both positive and negative: if it is disparity, pass --depth-kind disparity"
        )
    return np.where(known, np.abs(values, dtype=float), np.inf)


def from_disparity(values: NDArray[Any], scale: float | None) -> NDArray[np.float64]:
    """`values` times `scale`, in pixels per view. NaN is unknown, which maps of whole numbers mark with 0."""
    if values.dtype.kind != "f" and scale is None:
        raise InputError("disparity in whole numbers needs --depth-scale, the pixels per unit (KITTI's is 0.00390625)")
    known = np.isfinite(values) if values.dtype.kind == "f" else values != 0
    return np.where(known, values, np.nan).astype(float) * (1 if scale is None else scale)
