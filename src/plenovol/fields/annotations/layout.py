"""How large the annotations are, and where each goes: a caption at the foot, and the others in the corners."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.errors import InputError
from plenovol.fields.annotations.caption import caption
from plenovol.fields.annotations.colour_bar import colour_bars
from plenovol.fields.annotations.legend import legend
from plenovol.fields.annotations.options import AnnotationOptions
from plenovol.fields.annotations.orientation import orientation_marker
from plenovol.fields.annotations.scale_bar import scale_bar
from plenovol.fields.annotations.sketch import Sketch
from plenovol.fields.annotations.typeface import Typeface

_EMS_ACROSS = 28  # the picture's shorter side
_EMS_ACROSS_A_DISPLAY = 22  # whose lenses blur fine print
_COMFORTABLE_EM, _SMALLEST_EM = 11, 8  # pixels
_MARGIN, _GAP = 0.8, 0.4  # ems


class Placed(NamedTuple):
    """A sketch, with its top left corner in ems from that of the camera's own view."""

    sketch: Sketch
    left: float
    top: float

    def meets(self, other: "Placed") -> bool:
        first, second = sorted((self, other), key=lambda placed: placed.left)
        upper, lower = sorted((self, other), key=lambda placed: placed.top)
        return (
            second.left < first.left + first.sketch.width + _GAP / 2
            and lower.top < upper.top + upper.sketch.height + _GAP / 2
        )


def focal_plane_shifts(rig: Rig) -> NDArray[np.float64]:
    """The pixels [row, column, xy] by which each view of `rig` moves the target's plane: none unless it is parallel."""
    offsets = np.stack(np.meshgrid(rig.right, rig.down), axis=-1)
    return -offsets * rig.parallax(rig.camera.distance) * rig.camera.focal_length


def lay_out(
    scene: Scene, rig: Rig, options: AnnotationOptions, typeface: Typeface
) -> tuple[list[Placed], tuple[float, float]]:
    """What `options` ask for about `scene`, set in `typeface`, and the pixels of `rig` in an em, across and down.

    Everything shrinks until it fits in every view, unless it could then not be read.
    """
    # An em is first measured in focal lengths, in which even a quilt's squeezed pixels give true shapes.
    focal_length = np.array(rig.camera.focal_length)
    shifts = focal_plane_shifts(rig).reshape(-1, 2)
    low, high = np.maximum(-shifts.min(axis=0), 0), rig.camera.size - np.maximum(shifts.max(axis=0), 0)
    pixel = 1 / focal_length.min()
    usual = (rig.camera.size / focal_length).min() / (_EMS_ACROSS_A_DISPLAY if rig.quilt else _EMS_ACROSS)
    em = max(max(usual, _COMFORTABLE_EM * pixel) * (options.text_size or 1), _SMALLEST_EM * pixel)
    while True:
        across, down = (em * focal_length).tolist()
        corner, size = low / (across, down) + _MARGIN, (high - low) / (across, down) - 2 * _MARGIN
        if size.min() > 1 and (placed := _fitted(scene, rig, options, typeface, em, *size.tolist())) is not None:
            return [Placed(sketch, x + corner[0], y + corner[1]) for sketch, x, y in placed], (across, down)
        if em <= _SMALLEST_EM * pixel:
            shared = " that all the parallel views share" if shifts.any() else ""
            width, height = np.maximum(high - low, 0)
            raise InputError(
                f"the annotations do not fit in the {width:.0f}x{height:.0f} pixels{shared}: "
                "raise --size, shorten the caption or leave some out"
            )
        em = max(0.85 * em, _SMALLEST_EM * pixel)


def _fitted(
    scene: Scene, rig: Rig, options: AnnotationOptions, typeface: Typeface, em: float, width: float, height: float
) -> list[Placed] | None:
    """The annotations on a page of `width` by `height` ems, or None if they would overlap or overflow."""
    placed, floor = [], height
    if options.caption and (sketch := caption(options.caption, typeface, width)).marks:
        if sketch.height > height / 2:
            return None
        placed.append(Placed(sketch, (width - sketch.width) / 2, height - sketch.height))
        floor -= sketch.height + _GAP
    if options.scale_bar:
        sketch = scale_bar(scene.volume, typeface, em * rig.camera.distance, 0.3 * width)
        placed.append(Placed(sketch, 0, floor - sketch.height))
    if options.orientation_marker:
        sketch = orientation_marker(scene.volume, rig.camera)
        placed.append(Placed(sketch, width - sketch.width, floor - sketch.height))
    if options.wants_color_bar:
        sketch = colour_bars(scene, options.color_bar_for, typeface)
        placed.append(Placed(sketch, width - sketch.width, 0))
    if options.legend:
        placed.append(Placed(legend(scene, typeface, 0.45 * width, 0.6 * floor), 0, 0))
    placed = [each for each in placed if each.sketch.marks]
    overflows = any(min(x, y) < 0 or x + s.width > width + 1e-6 or y + s.height > height + 1e-6 for s, x, y in placed)
    return None if overflows or any(one.meets(other) for one, other in combinations(placed, 2)) else placed
