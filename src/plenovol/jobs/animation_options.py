"""The options that make many light fields of one job. See options.py."""
# ruff: noqa: RUF009 - `option` makes a dataclass field

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from plenovol.support.options import FLAG, OptionSet, option

if TYPE_CHECKING:
    from plenovol.core.camera import Camera
    from plenovol.core.scene import ClipPlane
    from plenovol.support.checks import Vector

NONE = "none"  # in a keyframe, it takes a cut away
ORBIT = ("azimuth", "elevation", "zoom", "target")  # the keys that an exact camera replaces
ROCK_ANGLE = 15.0


@dataclass(frozen=True, kw_only=True)
class Keyframe(OptionSet):
    """The picture at one `time`, in seconds. What it leaves out stays as the keyframe before, or the job, has it."""

    time: float
    azimuth: float | None = option("degrees to the right of the view; 360 is a whole turn")
    elevation: float | None = option("degrees upwards")
    zoom: float | None = option("1 frames all that is visible in any frame")
    target: Vector | str | None = option("what the camera looks at and orbits: a point in RAS mm, or a label")
    camera: Camera | None = option("an exact camera, in place of the keys above, which is reached the short way round")
    focus: float | None = option("mm from the target to the plane of zero parallax")
    clip: tuple[ClipPlane, ...] | None = option("clip planes, matched in order; a new one slides in from outside")
    crop: tuple[Vector, Vector] | Literal["none"] | None = option("the box to keep")
    cutaway: tuple[Vector, Vector] | str | None = option(f'the box or the corner to remove, or "{NONE}"')
    window: float | None = option("the width of the scan's window")
    level: float | None = option("its centre")
    opacity: float | None = option("of the scan")
    overlay_opacity: float | tuple[float, ...] | None = option("of all overlays, or of each in turn")
    channel_opacity: float | tuple[float, ...] | None = option("of all channels, or of each in turn")
    label_opacity: float | Mapping[Any, float] | None = option("of all labels, or of some by name or number")
    caption: str | None = option('shown from this time on; "" ends it')


@dataclass(frozen=True, kw_only=True)
class AnimationOptions:
    """Many light fields in place of one."""

    turntable: int | None = option("one whole turn about the camera's up, in this many frames", "FRAMES")
    rock: int | None = option("a swing to each side and back, in this many frames", "FRAMES", excludes=("turntable",))
    rock_angle: float | None = option("how far it swings each way", "DEGREES", f"{ROCK_ANGLE:g}")
    keyframes: Sequence[Keyframe | Any] | None = option("pictures to pass through smoothly, at fps frames a second")
    time_series: bool | None = option("every frame of 4D data", FLAG, excludes=("frame",))
    at: float | None = option("draw only the still at this time of the animation", "SECONDS", reframes=False)
