"""Every option of a job, declared once: here, in scene_options.py or in animation_options.py.

A field of a group is a keyword of `render` and `Recipe`, a key of a recipe file, an option of the commands and a
row of the manual (run tools/reference.py). The command's help reads this module, so it must load without NumPy.
"""
# ruff: noqa: RUF009 - `option` makes a dataclass field

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from plenovol.core.settings import Border, Device, Heuristic, Interpolation, Mapping, Method, Warp
from plenovol.fields.annotations.options import AnnotationOptions
from plenovol.fields.options import OutputOptions
from plenovol.jobs.animation_options import AnimationOptions
from plenovol.jobs.scene_options import CutOptions, LayerOptions, LookOptions, SourceOptions
from plenovol.support.options import FLAG, Option, Receiver, declared, one_of, option

if TYPE_CHECKING:
    from plenovol.core.camera import Camera
    from plenovol.core.display import Display

_FRAMES: dict[str, Any] = {"keyword_of": ("frame",)}
_SHAPES_GRID: dict[str, Any] = {"keyword_of": ("Rig.grid",), "only_for": "grid"}
_RENDERS: dict[str, Any] = {"keyword_of": ("Renderer.render",), "reframes": False}
_SETS_HARDWARE: dict[str, Any] = {"keyword_of": ("Renderer",), "reframes": False}


@dataclass(frozen=True, kw_only=True)
class CameraOptions:
    """Where the middle camera stands, and what it sees."""

    view: str | None = option(
        "anterior, posterior, left, right, superior or inferior",
        "SIDE",
        "anterior, or the face of a thin slab",
        **_FRAMES,
    )
    azimuth: float | None = option("orbit to the camera's right", "DEGREES", "0", **_FRAMES)
    elevation: float | None = option("orbit upwards", "DEGREES", "0", **_FRAMES)
    zoom: float | None = option("1 frames all that is visible", "FACTOR", "1", **_FRAMES)
    fov: float | None = option("vertical field of view", "DEGREES", "30; 14 for a display", **_FRAMES)
    camera: Camera | None = option("the exact camera, in place of the options above")
    focus: float | None = option(
        "move the plane of zero parallax away (+) or nearer (-)", "MM", "0", reframes=False, live=True, neutral=0.0
    )
    size: int | tuple[int, int] | None = option("width and height of one view", "WxH", "512x512, or the display's")


@dataclass(frozen=True, kw_only=True)
class RigOptions:
    """The views around that camera: a grid, or a display's row."""

    grid: int | tuple[int, int] | None = option(
        "rows and columns of views", "ROWSxCOLUMNS", "8x8; 1x1 in an animation", only_for="grid"
    )
    baseline: float | None = option(
        "the distance between views", "MM", "half a degree, seen from the focus", **_SHAPES_GRID
    )
    parallel: bool | None = option(
        "parallel axes, with no plane of zero parallax", FLAG, excludes=("focus",), **_SHAPES_GRID
    )
    display: str | Display | None = option(
        "portrait, go, 16-landscape, 16-portrait, 27-..., 32-..., 65, 16-gen2, 32-gen2, 8.9, 15.6, 8k, "
        "or a layout such as 5x9a1.6: columns, rows and aspect",
        "NAME",
        "the calibration's",
        only_for="display",
        resets=("size", "cone"),
    )
    cone: float | None = option("the angle that the views span", "DEGREES", "the display's", only_for="display")
    depthiness: float | None = option(
        "0 is flat, 1 is true to shape", "FACTOR", "1, or less if very deep", only_for="display", live=True
    )


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """How the views are drawn."""

    method: Method | None = option(
        "reference is exact and slow; auto is the quickest way to the quality asked for",
        one_of(Method),
        "auto, or the one that a model or warp is for",
        live=True,
        neutral="auto",
        **_RENDERS,
    )
    quality: float | Literal["draft"] | None = option(
        "PSNR against true pixels, or draft", "DB", "42; 40 for one row", **_RENDERS
    )
    warp: Warp | None = option("how depth is found and pixels are moved", live=True, neutral={}, **_RENDERS)
    model: str | Path | None = option("a model from plenovol train", "FILE", "the shipped one", **_RENDERS)
    depth: bool | None = option("keep a depth map", FLAG, "where an output needs one", reframes=False)
    view_depths: bool | None = option(
        "keep a depth map for every view, which takes as long as the method direct",
        FLAG,
        "where an output needs them",
        reframes=False,
    )
    device: Device | None = option("what renders", one_of(Device), "auto", **_SETS_HARDWARE)
    threads: int | None = option("CPU threads that render", "N", "all cores", **_SETS_HARDWARE)


GROUPS: dict[str, type] = {
    "source": SourceOptions,
    "look": LookOptions,
    "layer": LayerOptions,
    "cut": CutOptions,
    "camera": CameraOptions,
    "rig": RigOptions,
    "animation": AnimationOptions,
    "annotation": AnnotationOptions,
    "method": MethodOptions,
    "output": OutputOptions,
}
OPTIONS = {name: entry for group in GROUPS.values() for name, entry in declared(group).items()}

# The fields of `Warp`, which the commands take one by one.
WARP_OPTIONS = {
    "heuristic": Option("how a ray's depth is found", one_of(Heuristic), Warp.heuristic),
    "low": Option("the heuristic's low threshold", "OPACITY", "the paper's"),
    "high": Option("the heuristic's high or only threshold", "OPACITY", "the paper's"),
    "iso": Option("IsoDepth's value", "VALUE", "80/255 of the way up the volume's range"),
    "mapping": Option("how pixels are moved", one_of(Mapping), Warp.mapping),
    "spread": Option("pixels with no depth take their nearest neighbour's", default="true"),
    "far": Option("or else they lie this many mm away", default="the volume's far corner"),
    "interpolation": Option("between pixels", one_of(Interpolation), Warp.interpolation),
    "border": Option("what lies beyond the picture's edge", one_of(Border), Warp.border),
}


def names_where(holds: Callable[[Option], object]) -> tuple[str, ...]:
    return tuple(name for name, entry in OPTIONS.items() if holds(entry))


def keywords_of(receiver: Receiver) -> tuple[str, ...]:
    return names_where(lambda entry: receiver in entry.keyword_of)


# The options that `look`, `camera` and `cut_face` give the result of exactly.
LOOK, FRAMING, FACE = keywords_of("choose_look"), keywords_of("frame"), ("grey_cuts", "cut_window", "cut_level")
GRID = names_where(lambda entry: entry.only_for == "grid")
DISPLAY = names_where(lambda entry: entry.only_for == "display")


@cache
def types_in(group: type) -> dict[str, Any]:
    """The annotation of each field of a dataclass of options. This loads NumPy."""
    from plenovol.core import camera, display, scene

    return get_type_hints(group, localns=vars(camera) | vars(display) | vars(scene))


@cache
def option_types() -> dict[str, Any]:
    """The annotation of each of OPTIONS and WARP_OPTIONS. This loads NumPy."""
    return {name: kind for group in (Warp, *GROUPS.values()) for name, kind in types_in(group).items()}
