"""Paint annotations into every view of a light field, as if they stood on its plane of focus."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.errors import InputError
from plenovol.fields.annotations.layout import focal_plane_shifts, lay_out
from plenovol.fields.annotations.options import AnnotationOptions
from plenovol.fields.annotations.sketch import BLEED, Style, contrasting, rasterised, rgb
from plenovol.fields.annotations.typeface import Typeface, typeface
from plenovol.kernels.compile import kernel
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
        sprite = _Sprite(rasterised(sketch, style, pixels_per_em))
        corner = np.rint((np.array([left, top]) - BLEED) * pixels_per_em).astype(int)
        for view in np.ndindex(rig.shape):
            (x, across), (y, down) = (divmod(place, 1) for place in (corner + shifts[view]).tolist())
            paint = sprite.moved(across, down)
            _blend(views[view], sprite.rows, sprite.columns, int(y), int(x), paint, 0)
            if alpha is not None:
                _blend(alpha[view][..., None], sprite.rows, sprite.columns, int(y), int(x), paint, 3)
            if view_depths is not None:
                view_depths[view][sprite.covered(paint, int(x), int(y))] = rig.camera.distance
        if depth is not None:
            depth[sprite.covered(sprite.moved(0, 0), *corner)] = rig.camera.distance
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


class _Sprite:
    """The `rows` and `columns` that premultiplied `pixels` can touch when they are moved by less than one pixel."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        words = np.pad(pixels.view(np.uint32)[..., 0], 1)
        neighbours = words[1:, 1:], words[1:, :-1], words[:-1, 1:], words[:-1, :-1]
        touched = np.bitwise_or.reduce(neighbours) != 0
        self.rows, self.columns = (np.ascontiguousarray(indices) for indices in np.nonzero(touched))
        self._neighbours = np.array([each[touched] for each in neighbours]).view(np.uint8)

    def moved(self, across: float, down: float) -> NDArray[np.uint8]:
        """RGBA [pixel, 4] at those places, after a move of a fraction of a pixel `across` and `down`."""
        if not across and not down:
            return self._neighbours[0].reshape(-1, 4)
        weights = np.outer((1 - down, down), (1 - across, across)).astype(np.float32).ravel()
        return np.rint(np.einsum("n,np->p", weights, self._neighbours)).astype(np.uint8).reshape(-1, 4)

    def covered(self, paint: NDArray[np.uint8], left: int, top: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows and columns of a view that `paint`, with its corner at `left` and `top`, mostly hides."""
        solid = paint[:, 3] >= 128
        return self.rows[solid] + top, self.columns[solid] + left


@kernel
def _blend(view: Any, rows: Any, columns: Any, top: int, left: int, paint: Any, first_channel: int) -> None:
    height, width, channels = view.shape
    for index in range(len(rows)):
        y, x, kept = top + rows[index], left + columns[index], 255 - np.uint32(paint[index, 3])
        if 0 <= y < height and 0 <= x < width:
            for channel in range(channels):
                view[y, x, channel] = paint[index, first_channel + channel] + (view[y, x, channel] * kept + 127) // 255
