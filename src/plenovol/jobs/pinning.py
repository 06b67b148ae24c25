"""A recipe with all that its job chose written out, so that it outlasts our defaults."""

from dataclasses import replace
from typing import Any

from plenovol.core.anatomical_views import default_view
from plenovol.core.camera import Camera
from plenovol.core.scene import Look, Scene
from plenovol.jobs.animation_options import NONE, Keyframe
from plenovol.jobs.assembly import Assembly
from plenovol.jobs.changes import BY_DEFAULT
from plenovol.jobs.options import FACE, FRAMING, LOOK
from plenovol.jobs.places import corner_box, label_centre
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import ALL_LABELS, LayerLook
from plenovol.jobs.styling import LAYER_CHOICES, channel_styles, choices_of, look_of


def pinned(recipe: Recipe, assembly: Assembly, camera: Camera | None) -> Recipe:
    """`assembly` and `camera` are those of the job of `recipe`. With no camera, the rest is pinned."""
    scene = assembly.scene
    chosen = dict(recipe.chosen_with or {})
    if not recipe.camera:
        chosen["view"] = default_view(scene.volume)  # marks a camera that we framed
    chosen |= recipe.given(*LOOK, *FRAMING, *FACE)
    by_default = {*chosen.pop(BY_DEFAULT, ()), *["look"] * (not recipe.look)}
    changes: dict[str, Any] = {
        **dict.fromkeys((*LOOK, *FRAMING, *FACE)),
        "look": Look(scene.transfer, scene.lighting, scene.projection),
        "camera": camera or recipe.camera,
        "cutaway": scene.cutaway,
        "cut_face": scene.cut_face,
    }
    if recipe.keyframes:
        changes["keyframes"] = [_in_millimetres(key, scene) for key in recipe.keyframes]
    if not assembly.channels:
        changes["as_labels"] = True
    elif recipe.opacity is None and (recipe.labels or recipe.overlay):
        changes["opacity"] = assembly.opacity
        by_default.add("opacity")
    fades: Any = recipe.label_opacity or {}
    if (labels := scene.labels) is not None and ALL_LABELS not in fades:
        faded = (labels.opacities > 0) & (labels.opacities < 1)
        faded[[index for key in fades for index in labels.find(key)]] = False
        wrappers = dict(zip(labels.numbers[faded].tolist(), labels.opacities[faded].tolist(), strict=True))
        changes["label_opacity"] = {ALL_LABELS: 1, **wrappers, **fades}
        by_default |= set() if fades else {"label_opacity"}
    if recipe.overlay:
        changes["overlay"] = [
            replace(_with_look(style, look_of(overlay, scene)), opacity=overlay.opacity)
            for style, overlay in zip(recipe.overlay, assembly.overlays, strict=True)
        ]
    if assembly.channels > 1 or recipe.channel_looks:
        first, *others = channel_styles(recipe.channel_looks, assembly.channels)
        changes["channel_looks"] = [
            _with_look(first, None),  # its look is the scan's
            *(_with_look(style, look_of(each, scene)) for style, each in zip(others, scene.overlays, strict=False)),
        ]
    chosen |= {BY_DEFAULT: sorted(by_default)} if by_default else {}
    return replace(recipe, **changes, chosen_with=chosen or None)


def _in_millimetres(key: Keyframe, scene: Scene) -> Keyframe:
    if isinstance(key.cutaway, str) and key.cutaway != NONE:
        key = replace(key, cutaway=corner_box(key.cutaway, scene))
    return replace(key, target=label_centre(key.target, scene)) if isinstance(key.target, str) else key


def _with_look(style: LayerLook, look: Look | None) -> LayerLook:
    by_hand = style.look and style.chosen_with is None
    changes: dict[str, Any] = dict.fromkeys(LAYER_CHOICES)
    return replace(style, **changes, look=look, chosen_with=None if by_hand else choices_of(style))
