"""Paint annotations into every view of a light field, as if they stood on its plane of focus."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.errors import InputError
from plenovol.fields.annotations.blend import paint_over
from plenovol.fields.annotations.layout import focal_plane_shifts, lay_out
from plenovol.fields.annotations.options import AnnotationOptions
from plenovol.fields.annotations.sketch import BLEED, Style, contrasting, rasterised, rgb
from plenovol.fields.annotations.typeface import Typeface, typeface
from plenovol.support import checks
from plenovol.support.paths import user_path


def check_annotations(scene: Scene, rig: Rig, options: AnnotationOptions) -> None:
    """Refuse, before `scene` is drawn from `rig`, the `options` that `annotate` would refuse."""
    if options.draws_anything:
        lay_out(scene, rig, options, _typeface(options))


def annotate(field: LightField, scene: Scene, options: AnnotationOptions, *, in_place: bool = False) -> LightField:
    """A light field with a caption, scale bar, colour bars, legend or orientation marker on its plane of focus.

    Args:
        field: The light field, with its rig. Its depth map and alpha gain the annotations too.
        scene: What it shows.
        options: What to draw.
        in_place: Paint over the pixels of `field`, which saves copying them.
    """
    if not options.draws_anything:
        return field
    if (rig := field.rig) is None:
        raise InputError("annotations need a light field that knows its cameras")
    style = _style(scene, options, is_transparent=field.alpha is not None)
    placed, pixels_per_em = lay_out(scene, rig, options, style.typeface)

    def writable(array: Any) -> Any:
        return array if array is None else np.require(array, requirements=["C", "W"]) if in_place else array.copy()

    views, alpha, depth, view_depths = map(writable, (field.views, field.alpha, field.depth, field.view_depths))
    shifts = focal_plane_shifts(rig)
    for sketch, left, top in placed:
        sprite, corner = (
            rasterised(sketch, style, pixels_per_em),
            np.rint((np.array([left, top]) - BLEED) * pixels_per_em),
        )
        paint_over(views, sprite[..., :3], sprite[..., 3], corner + shifts)
        if alpha is not None:
            paint_over(alpha[..., None], sprite[..., 3:], sprite[..., 3], corner + shifts)
        if depth is not None:
            _set_where_covered(depth[None, None], sprite, corner[None, None], rig.camera.distance)
        if view_depths is not None:
            _set_where_covered(view_depths, sprite, corner + shifts, rig.camera.distance)
    return replace(field, views=views, alpha=alpha, depth=depth, view_depths=view_depths)


def _typeface(options: AnnotationOptions) -> Typeface:
    return typeface(user_path(options.font) if options.font else None)


def _style(scene: Scene, options: AnnotationOptions, is_transparent: bool) -> Style:
    """The halo has the background's colour, so that it shows only over the subject, if the ink can be read on that."""
    background = (0, 0, 0) if is_transparent else rgb(scene.background)
    ink = (
        contrasting(background) if options.text_color is None else rgb(checks.colour("text_color", options.text_color))
    )
    halo = background if contrasting(background) != contrasting(ink) else contrasting(ink)
    return Style(_typeface(options), ink, halo)


def _set_where_covered(depths: NDArray[Any], sprite: NDArray[np.uint8], corners: NDArray[Any], depth: float) -> None:
    rows, columns = np.nonzero(sprite[..., 3] >= 128)
    for view in np.ndindex(depths.shape[:2]):
        left, top = np.rint(corners[view]).astype(int)
        depths[view][rows + top, columns + left] = depth
