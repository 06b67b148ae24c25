"""Light fields with no background.

A ray's colour is `C + T * background`. A transparent light field holds C, its picture over black, and alpha = 1 - T.
"""

from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.scene import Lighting, Overlay, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.rendering.renderer import Renderer

Part = TypeVar("Part", Scene, Overlay)

_BLACK, _WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


def render_transparent(renderer: Renderer, rig: Rig, **options: Any) -> LightField:
    """A light field with `alpha`, whatever the scene's background. It takes about twice as long as one without.

    Args:
        renderer: Its scene is drawn, and is left as it is.
        rig: The cameras.
        **options: The keywords of `Renderer.render`.
    """
    scene = renderer.scene
    field = _drawing(renderer, replace(scene, background=_BLACK)).render(rig, **options)
    # The difference between renders over black and over white would hold the errors of both, even where the subject
    # is opaque. A black subject over white is T itself, and is never clamped.
    options = {name: value for name, value in options.items() if name not in ("depth", "view_depths")}
    shadow = _drawing(renderer, _silhouette(scene)).render(rig, **options)
    alpha = 255 - shadow.views[..., 1]
    # Straight alpha cannot hold more light than it covers, so a highlight on something faint covers a little more.
    for channel in range(3):
        np.maximum(alpha, field.views[..., channel], out=alpha)
    return replace(field, alpha=alpha, times={**field.times, "alpha": sum(shadow.times.values())})


def _drawing(renderer: Renderer, scene: Scene) -> Renderer:
    """A renderer of `scene` that shares all it can with `renderer`."""
    twin = copy(renderer)
    twin.scene = scene
    return twin


def _silhouette(scene: Scene) -> Scene:
    """`scene` in black, over white. Turning off the light does most of that, and needs no new tables."""
    scene = replace(
        scene,
        background=_WHITE,
        lighting=Lighting(ambient=0, diffuse=0, specular=0),
        overlays=[replace(overlay, lit=True) for overlay in scene.overlays],
        cut_face=scene.cut_face and _blackened(scene.cut_face),
        labels=None if scene.labels is None else _black_labels(scene.labels),
    )
    if scene.projection == "composite":
        return scene
    return replace(_without_colour(scene), overlays=[_without_colour(overlay) for overlay in scene.overlays])


def _without_colour(part: Part) -> Part:
    volume = part.volume if part.volume.colors is None else replace(part.volume, colors=None)
    return replace(part, volume=volume, transfer=_blackened(part.transfer))


def _black_labels(labels: Segmentation) -> Segmentation:
    """Where a cut passes through a label, it is unlit. `changed` would take seconds over 100,000 colours."""
    black = copy(labels)
    vars(black).update(colors=np.zeros_like(labels.colors))
    return black


def _blackened(transfer: TransferFunction) -> TransferFunction:
    return replace(transfer, points=transfer.points * (1, 0, 0, 0, 1))
