"""A light field, and the record of how it was made."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.support import checks
from plenovol.support.checks import Vector
from plenovol.support.resources import require_memory

MAX_BYTES = 16e9

GroundTruth = Literal["true", "direct"]


def check_size(rows: int, columns: int, width: int, height: int) -> None:
    size, purpose = (
        3 * rows * columns * width * height,
        f"a light field of {rows}x{columns} views of {width}x{height}",
    )
    if size > MAX_BYTES:
        raise InputError(f"{purpose} would be {size / 1e9:,.0f} GB; the limit is {MAX_BYTES / 1e9:g} GB")
    require_memory(size, purpose)


def empty_views(rows: int, columns: int, width: int, height: int) -> NDArray[np.uint8]:
    """Room for a light field's pixels, or a quick refusal."""
    check_size(rows, columns, width, height)
    return np.empty((rows, columns, height, width, 3), np.uint8)


@dataclass(frozen=True, eq=False, repr=False)
class LightField:
    """`views` is uint8 [row, column, y, x, rgb], with view (0, 0) at the top left.

    `times` gives seconds per stage. `estimated_psnr` is in dB, pooled over all views, or None where there was no
    volume to check against. `psnr_against` says what it compares with: true pixels or, in data sets and version 1
    files, the method `direct`. `depth` is the camera's own eye depth [y, x] in mm, infinite where it saw nothing,
    if the method found one. `alpha` is uint8 [row, column, y, x] if there is no background: `views` are then the
    picture over black, which is premultiplied colour. `view_depths` is every view's eye depth [row, column, y, x].
    `anatomical` is false where the rig's axes are not a patient's. `look` says which look was chosen, and why.
    """

    views: NDArray[np.uint8]
    rig: Rig | None = None
    method: str | None = None
    times: Mapping[str, float] = field(default_factory=dict)
    estimated_psnr: float | None = None
    depth: NDArray[np.float32] | None = None
    psnr_against: GroundTruth = field(default="true", kw_only=True)
    alpha: NDArray[np.uint8] | None = field(default=None, kw_only=True)
    view_depths: NDArray[np.float32] | None = field(default=None, kw_only=True)
    anatomical: bool = field(default=True, kw_only=True)
    look: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        views = np.asarray(self.views)
        if views.dtype != np.uint8 or views.ndim != 5 or views.shape[-1] != 3 or views.size == 0:
            raise InputError(f"views must be uint8 [row, column, y, x, 3], not {views.dtype} {views.shape}")
        if self.rig is not None and views.shape[:4] != (*self.rig.shape, *self.rig.camera.size[::-1]):
            raise InputError(f"views of shape {views.shape} do not match the rig")
        if self.depth is not None and np.shape(self.depth) != views.shape[2:4]:
            raise InputError(f"a depth map of shape {np.shape(self.depth)} does not match the views")
        if self.view_depths is not None and np.shape(self.view_depths) != views.shape[:4]:
            raise InputError(f"depth maps of shape {np.shape(self.view_depths)} do not match the views")
        alpha = None if self.alpha is None else np.asarray(self.alpha)
        if alpha is not None and (alpha.dtype, alpha.shape) != (np.uint8, views.shape[:4]):
            raise InputError(f"alpha must be uint8 of shape {views.shape[:4]}, not {alpha.dtype} {alpha.shape}")
        vars(self).update(views=views, alpha=alpha)

    def over(self, background: Vector | str) -> Self:
        """The opaque light field that this makes in front of a colour.

        Args:
            background: Red, green and blue from 0 to 1, a colour's name, or #rrggbb.
        """
        colour = checks.colour("background", background)
        if self.alpha is None:
            return self
        showing = np.rint(np.outer(np.arange(255, -1, -1), colour)).astype(np.uint8)  # by alpha
        views = np.empty_like(self.views)
        for view in np.ndindex(views.shape[:2]):
            behind = showing.take(self.alpha[view], axis=0)
            views[view] = np.minimum(self.views[view], 255 - behind) + behind
        return replace(self, views=views, alpha=None)

    @property
    def centre(self) -> tuple[int, int]:
        """Row and column of the camera's own view, or else of the middle one."""
        rows, columns = self.views.shape[:2]
        return (self.rig and self.rig.reference) or (rows // 2, columns // 2)

    @property
    def disparity(self) -> NDArray[np.float32]:
        """Pixels [y, x] that the camera's view moves left per column; NaN where it saw nothing."""
        if self.depth is None or self.rig is None:
            raise InputError("this light field has no depth map: render it with depth=True, and keep it as .npz")
        return self.rig.disparity(np.where(np.isfinite(self.depth), self.depth, np.nan)).astype(np.float32)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from plenovol.core.notebook import display_bundle  # It imports Pillow.

        return {**display_bundle(self.views, self.rig, self.centre, self.summary()), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"LightField({self.summary()})"

    def summary(self) -> str:
        """One line: size, method, stage times, estimated PSNR and look."""
        rows, columns, height, width, _ = self.views.shape
        text = f"{rows}x{columns} views of {width}x{height}"
        if self.method:
            text += f" by {self.method}"
        if self.times:
            stages = ", ".join(f"{stage} {seconds:.3f}" for stage, seconds in self.times.items())
            text += f" in {sum(self.times.values()):.3f} s ({stages})"
        truth = "the true picture" if self.psnr_against == "true" else "the direct render"
        if self.estimated_psnr == math.inf:
            text += f"; equal to {truth}"
        elif self.estimated_psnr is not None:
            text += f"; about {self.estimated_psnr:.1f} dB PSNR from {truth}"
        return f"{text}; look: {self.look}" if self.look else text
