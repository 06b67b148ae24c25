"""The scan, its channels and its overlays: from a job to a page's layers, and back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from plenovol.core.scene import Look
from plenovol.errors import InputError
from plenovol.jobs.changes import BY_DEFAULT
from plenovol.jobs.job import Job
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import LayerLook
from plenovol.jobs.styling import look_of
from plenovol.looks.adjust import window_of
from plenovol.looks.formats.native import LookTable
from plenovol.viewer.settings import AUTOMATIC, CUSTOM, Layer


def looks_in(job: Job) -> list[Look]:
    scene = job.scene
    return [Look(scene.transfer, scene.lighting, scene.projection), *(look_of(each, scene) for each in scene.overlays)]


def layers_of(job: Job) -> tuple[Layer, ...]:
    pinned, scene = job.pinned(), job.scene
    chosen = pinned.chosen_with or {}
    by_hand = "look" not in chosen.get(BY_DEFAULT, ()) and "preset" not in chosen
    choices = [None if by_hand else chosen, *(style.chosen_with for style in _further_styles(pinned))]
    opacities = [scene.opacity, *(overlay.opacity for overlay in scene.overlays)]
    return tuple(_layer(*parts) for parts in zip(looks_in(job), opacities, choices, strict=True))


def _further_styles(recipe: Recipe) -> list[LayerLook]:
    return [*(recipe.channel_looks or ())[1:], *(recipe.overlay or ())]


def _layer(look: Look, opacity: float, choices: Mapping[str, Any] | None) -> Layer:
    named = choices is not None and "transfer" not in choices
    choices = choices or {}
    return Layer(
        look=LookTable.from_look(look),
        shown=opacity > 0,
        opacity=opacity or 1,
        window=window_of(look),
        preset=choices.get("preset", AUTOMATIC) if named else CUSTOM,
        colormap=choices.get("colormap"),
        windowed=bool(choices.keys() & {"window", "level"}),
        projection=choices.get("projection"),
        other_projection=None,
    )


def adjustments_of(layer: Layer) -> dict[str, Any]:
    """The window, level and colour map that the user chose, as options."""
    start, end = layer.window
    window = {"window": abs(end - start), "level": (start + end) / 2} if layer.windowed and start != end else {}
    return window | ({"colormap": layer.colormap} if layer.colormap else {})


def _preset_of(layer: Layer) -> dict[str, Any]:
    return {} if layer.preset in (AUTOMATIC, CUSTOM) else {"preset": layer.preset}


def layer_options(layers: Sequence[Layer], opened: Recipe, afresh: Collection[int] = ()) -> dict[str, Any]:
    """The fields that give these `layers` to the pinned recipe `opened`.

    The layers whose numbers are in `afresh` have no exact look, so that a job chooses one from their preset.
    """
    scan, styles = layers[0], _further_styles(opened)
    if len(layers) != 1 + len(styles):
        raise InputError(f"these settings are for a scene of {len(layers)} layers: press Reset all")

    def look(number: int) -> dict[str, Any]:
        layer = layers[number]
        if number in afresh:
            return {"look": None, "chosen_with": None, **_preset_of(layer)}
        chosen = None if layer.preset == CUSTOM else _preset_of(layer) | adjustments_of(layer)
        return {"look": layer.look.to_look(), "chosen_with": chosen}

    styles = [
        replace(style, **look(number), opacity=_opacity(layers[number])) for number, style in enumerate(styles, 1)
    ]
    channels = len(opened.channel_looks or [None])
    options: dict[str, Any] = look(0) | {"overlay": styles[channels - 1 :] or None, "channel_looks": None}
    if 0 in afresh:
        options["projection"] = scan.projection
    elif scan.preset != CUSTOM:
        options["chosen_with"] |= {BY_DEFAULT: ["look"]} | ({"projection": scan.projection} if scan.projection else {})
    if channels > 1:
        first = replace((opened.channel_looks or ())[0], opacity=_opacity(scan))
        return options | {"opacity": 1, "channel_looks": [first, *styles[: channels - 1]]}
    may_give_way = opened.labels or opened.overlay
    return options | {
        "opacity": None if opened.as_labels or (_opacity(scan) == 1 and not may_give_way) else _opacity(scan)
    }


def _opacity(layer: Layer) -> float:
    return layer.opacity if layer.shown else 0
