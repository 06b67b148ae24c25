"""The options that style a channel, an overlay or labels, applied."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from plenovol.core.labels import Segmentation
from plenovol.core.scene import Lighting, Look, Overlay, Projection, Scene
from plenovol.errors import InputError
from plenovol.jobs.scene_options import ALL_LABELS, LayerLook
from plenovol.looks import adjust
from plenovol.looks.colormaps import colormap_colors
from plenovol.looks.nesting import see_through_wrappers

ADJUSTMENTS = ("window", "level", "colormap")
LAYER_CHOICES = ("preset", "transfer", *ADJUSTMENTS)


def channel_styles(given: Sequence[LayerLook] | None, count: int) -> list[LayerLook]:
    """One for each of `count` channels, though `channel_looks` may stop short."""
    if given and len(given) > count:
        raise InputError(f"channel_looks has {len(given)} looks, but the volume has {count} channel(s)")
    return [style or LayerLook() for _, style in zip_longest(range(count), given or ())]


def adjusted(look: Look, window: float | None = None, level: float | None = None, colormap: str | None = None) -> Look:
    """`look` with another window, or other colours over it."""
    if window is not None or level is not None:
        look = adjust.rewindow(look, *adjust.checked_window(window, level))
    return look if colormap is None else adjust.recolor(look, colormap_colors(colormap))


def look_of(overlay: Overlay, scene: Scene) -> Look:
    """The exact look that gives this `overlay` of `scene` again."""
    return Look(overlay.transfer, Lighting() if overlay.lit else None, scene.projection)


def suited(style: LayerLook, projection: Projection) -> LayerLook:
    """A look that we chose is chosen again if the projection, or an option that chose it, has changed."""
    stands = style.look and style.look.projection == projection and not style.given(*LAYER_CHOICES)
    if stands or style.chosen_with is None:
        return style
    choices: dict[str, Any] = {"look": None, **choices_of(style)}
    return replace(style, **choices)


def choices_of(style: LayerLook) -> dict[str, Any]:
    """The options that chose its look before, as its own change them."""
    before = dict(style.chosen_with or {})
    if style.preset or style.transfer:
        before = {name: value for name, value in before.items() if name in ADJUSTMENTS}
    return before | style.given(*LAYER_CHOICES)


def opacity_of(style: LayerLook) -> float:
    return 1.0 if style.opacity is None else style.opacity


def styled(
    labels: Segmentation,
    colors: Mapping[str, Any] | None = None,
    label_opacity: Mapping[str, float] | None = None,
    **shown: Any,
) -> Segmentation:
    """`shown` are show and hide. Unless `label_opacity` covers all labels, one that wraps others is faded."""
    colours: dict[Any, Any] = dict(colors or {})
    opacities: dict[Any, float] = dict(label_opacity or {})
    if ALL_LABELS in colours:
        colours = dict.fromkeys(labels.numbers.tolist(), colours.pop(ALL_LABELS)) | colours
    labels = labels.changed(**shown) if shown else labels
    if (others := opacities.pop(ALL_LABELS, None)) is None:
        labels = see_through_wrappers(labels)
    elif others < 1:
        opacities = dict(zip(labels.numbers.tolist(), (labels.opacities * others).tolist(), strict=True)) | opacities
    return labels.changed(colors=colours, opacities=opacities, **shown) if colours or opacities else labels
