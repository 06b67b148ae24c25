"""From a recipe to its scene. Each part that has not changed stays the same object, which the renderer reuses."""

from dataclasses import dataclass, replace
from pathlib import Path

from plenovol.core.labels import Segmentation
from plenovol.core.scene import Look, Overlay, Projection, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.jobs.memo import Memo
from plenovol.jobs.options import FACE, LOOK
from plenovol.jobs.places import corner_box
from plenovol.jobs.reading import LABEL_STYLES, Reader, Volumes
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import LayerLook
from plenovol.jobs.styling import (
    ADJUSTMENTS,
    LAYER_CHOICES,
    adjusted,
    channel_styles,
    choices_of,
    opacity_of,
    styled,
    suited,
)
from plenovol.looks.adjust import on_light_background
from plenovol.looks.channels import channel_looks
from plenovol.looks.choose import choose_look
from plenovol.looks.cut_face import grey_face
from plenovol.looks.give_way import FACE_OVER_OVERLAYS, scan_opacity
from plenovol.looks.overlays import choose_overlay, first_tint
from plenovol.looks.scan import scan_look
from plenovol.looks.styles import LIGHT
from plenovol.support import checks

_CLEAR = TransferFunction([[0, 0, 0, 0, 0]])


@dataclass(frozen=True)
class Assembly:
    """A scene, and what was chosen on the way to it.

    Attributes:
        scene: Its overlays are the further channels, and then the recipe's own.
        look: The scan's, with the reason for it.
        channels: How many channels the scan has; 0 if it is drawn as labels.
        opacity: The recipe's, or the one at which the scan gives way.
    """

    scene: Scene
    look: Look
    channels: int
    opacity: float

    def summary(self, recipe: Recipe) -> str:
        """Which look the scan has, and why."""
        if self.look.reason or not self.channels:
            return self.look.reason or "labels, as asked"
        named = recipe.preset or (recipe.transfer and Path(recipe.transfer).name)
        return f"{named}, as asked" if named else "the one given" if recipe.look else "a ramp over the window"

    @property
    def overlays(self) -> tuple[Overlay, ...]:
        """Those that are not channels."""
        return tuple(self.scene.overlays[max(self.channels - 1, 0) :])


class Assembler:
    """Makes the scenes of one recipe after another. `keep_as_read` is as for `Reader`."""

    def __init__(self, keep_as_read: bool = False) -> None:
        self._reader, self._memo = Reader(keep_as_read), Memo()

    def assemble(self, recipe: Recipe) -> Assembly:
        volumes = self._reader.read(recipe)
        labels = volumes.labels
        if labels is not None:
            labels = self._memo.call("labels", styled, labels, **recipe.given(*LABEL_STYLES))
        styles = channel_styles(recipe.channel_looks, len(volumes.channels))
        look = self._scan_look(recipe, volumes, styles)
        if look.reason and min(checks.colour("background", recipe.background or "black")) > 0.5:
            look = self._memo.call("on light", on_light_background, look)
        scene = self._scan_scene(recipe, volumes, look, labels)

        opacity = recipe.opacity
        if opacity is None:
            gives_way = volumes.channels and (scene.overlays or labels is not None)
            opacity = self._memo.call("opacity", scan_opacity, scene) if gives_way else 1.0
        channels = (
            self._channel(number, volumes.channels, style, look.projection, opacity)
            for number, style in enumerate(styles[1:], 1)
        )
        name = styles[0].name if styles else None
        scene = replace(
            scene,
            volume=self._memo.call("named", _named, scene.volume, name) if name else scene.volume,
            opacity=opacity * opacity_of(styles[0]) if styles else 0,
            overlays=(*channels, *scene.overlays),
        )
        return Assembly(self._memo.steady("scene", scene), look, len(volumes.channels), opacity)

    def _scan_scene(self, recipe: Recipe, volumes: Volumes, look: Look, labels: Segmentation | None) -> Scene:
        """All but the further channels and the scan's opacity."""
        base = volumes.channels[0] if volumes.channels or labels is None else labels.layers[0]
        lighting = None if recipe.unlit else look.lighting
        if lighting and recipe.occlusion is not None:
            lighting = replace(lighting, occlusion=recipe.occlusion)
        tint = self._memo.call("first tint", first_tint, volumes.overlays, base)
        overlays = [
            self._overlay(number, tint + number, volume, base, style, look.projection)
            for number, (volume, style) in enumerate(zip(volumes.overlays, recipe.overlay or (), strict=True))
        ]
        scene = Scene(
            base,
            self._memo.steady("transfer", look.transfer),
            lighting,
            clip_planes=recipe.clip or (),
            projection=look.projection,
            opacity=1 if volumes.channels else 0,
            overlays=overlays,
            labels=labels,
            mask=volumes.mask,
            cut_face=self._memo.steady("cut face", self._cut_face(recipe, volumes)),
            **recipe.keywords("Scene"),
        )
        cutaway = recipe.cutaway
        if isinstance(cutaway, str):
            cutaway = self._memo.call("cutaway", corner_box, cutaway, scene)
        return replace(scene, cutaway=cutaway)

    def _scan_look(self, recipe: Recipe, volumes: Volumes, styles: list[LayerLook]) -> Look:
        if not volumes.channels:
            if unused := recipe.given(*LAYER_CHOICES):
                raise InputError(f"the volume is drawn as labels, so {min(unused)} cannot apply: add --no-as-labels")
            if recipe.opacity not in (None, 0, 1):
                raise InputError("the volume is drawn as labels, so opacity cannot apply: use label_opacity")
            reason = "" if recipe.as_labels else "labels, as it is a segmentation"
            return recipe.look or Look(_CLEAR, LIGHT, recipe.projection or "composite", reason)
        scan, projection, style = volumes.channels[0], recipe.projection, styles[0]
        exact = recipe.look or style.look
        choices = (style.given(*LAYER_CHOICES) if exact else choices_of(style)) | recipe.given(*LOOK)
        is_named = choices.keys() & {"preset", "transfer"}
        if exact and not is_named:
            look = replace(exact, projection=projection or exact.projection)
        elif len(styles) > 1 and not is_named:
            look = self._memo.call("channels", channel_looks, volumes.channels, projection=projection)[0]
        elif choices.keys() <= {"projection"}:
            inside = bool(volumes.overlays) or volumes.labels is not None
            is_fused = volumes.overlays and (recipe.cut_face or _has_grey_cuts(recipe, volumes.channels))
            cut, masked = inside and bool(recipe.clip or recipe.cutaway) and not is_fused, volumes.mask is not None
            return self._memo.call("default", scan_look, scan, projection, inside=inside, cut=cut, masked=masked)
        else:
            return self._memo.call("look", choose_look, scan, **choices)
        adjustments = {name: choices[name] for name in ADJUSTMENTS if name in choices}
        return self._memo.call("adjusted", adjusted, look, **adjustments)

    def _channel(
        self, number: int, channels: tuple[Volume, ...], style: LayerLook, projection: Projection, opacity: float
    ) -> Overlay:
        slot, volume, style = ("channel", number), channels[number], suited(style, projection)
        if style.preset or style.transfer:
            look = self._memo.call(slot, choose_look, volume, projection=projection, **style.given(*LAYER_CHOICES))
        else:
            look = style.look or self._memo.call("others", channel_looks, channels, projection=projection)[number]
            look = self._memo.call(slot, adjusted, look, **style.given(*ADJUSTMENTS))
        transfer = self._memo.steady(("transfer", slot), look.transfer)
        name = style.name or volume.hints.name
        return Overlay(volume, transfer, opacity * opacity_of(style), look.lighting is not None, name)

    def _overlay(
        self, number: int, tint: int, volume: Volume, base: Volume, style: LayerLook, projection: Projection
    ) -> Overlay:
        slot, style = ("overlay", number), suited(style, projection)
        if style.look:
            look = self._memo.call(slot, adjusted, style.look, **style.given(*ADJUSTMENTS))
            overlay = Overlay(volume, look.transfer, 1, look.lighting is not None, volume.hints.name)
        else:
            choices = style.given(*LAYER_CHOICES)
            overlay = self._memo.call(slot, choose_overlay, volume, base, index=tint, projection=projection, **choices)
        transfer = self._memo.steady(("transfer", slot), overlay.transfer)
        return replace(overlay, transfer=transfer, **style.given("opacity", "name"))

    def _cut_face(self, recipe: Recipe, volumes: Volumes) -> TransferFunction | None:
        if not volumes.channels or recipe.cut_face:
            return recipe.cut_face if volumes.channels else None
        if not _has_grey_cuts(recipe, volumes.channels):
            return None
        face = self._memo.call("grey face", grey_face, volumes.channels[0], recipe.cut_window, recipe.cut_level)
        return face.faded(FACE_OVER_OVERLAYS) if volumes.overlays else face


def _has_grey_cuts(recipe: Recipe, channels: tuple[Volume, ...]) -> bool:
    """By default, the cutaway of a scan that has its default look has them."""
    if recipe.grey_cuts is not None:
        return recipe.grey_cuts
    is_plain = len(channels) == 1 and channels[0].colors is None and not channels[0].hints.kind
    opened = recipe.cutaway or any(key.cutaway for key in recipe.keyframes or ())
    return bool(recipe.given(*FACE) or (opened and is_plain and not recipe.given("look", *LOOK)))


def _named(volume: Volume, name: str) -> Volume:
    return replace(volume, hints=replace(volume.hints, name=name))
