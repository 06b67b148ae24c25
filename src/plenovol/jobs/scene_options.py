"""The options that bear on the scene: what is read, how it looks, and what is cut away. See options.py."""
# ruff: noqa: RUF009 - `option` makes a dataclass field

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plenovol.support.options import FLAG, OptionSet, option

if TYPE_CHECKING:
    from plenovol.core.scene import ClipPlane, Look, Projection
    from plenovol.core.transfer import TransferFunction
    from plenovol.support.checks import Vector

Source = Any  # a path, an array, another library's image, a Volume or a Segmentation
ALL_LABELS = "*"
IndexRange = tuple[int, int]

_OPENS: dict[str, Any] = {"keyword_of": ("frame_reader", "count_frames")}
_READS: dict[str, Any] = {"keyword_of": ("frame_reader",)}
_CHOOSES_LOOK: dict[str, Any] = {"keyword_of": ("choose_look",)}
_SETS_SCENE: dict[str, Any] = {"keyword_of": ("Scene",)}
_COLORMAP = "a matplotlib colour map, or a colour to ramp up to from black"


@dataclass(frozen=True, kw_only=True)
class SourceOptions(OptionSet):
    """How the volume is read."""

    volume: Any = field(kw_only=False)
    series: int | None = option(
        "which DICOM series (see plenovol info) or TIFF image", "N", "chosen from the data", **_OPENS
    )
    frame: int | None = option("which time point of 4D data, from 0", "N", "0")
    channel: int | None = option("only this channel or component, from 0", "N", "all", **_READS)
    spacing: float | tuple[float, ...] | None = option(
        "voxel size: one length, or three such as 0.5 0.5 2", "MM...", "the file's", **_READS
    )
    shape: tuple[int, ...] | None = option("a raw file's voxels, fastest axis first: 256 256 128", "N...", **_OPENS)
    dtype: str | None = option("a raw file's type: uint8, int16, float32, ...; '>u2' is big-endian", "TYPE", **_OPENS)
    axes: str | None = option(
        "what the stored axes are, slowest first, such as zcyx", "LETTERS", "the file's", **_OPENS
    )
    reduce: int | None = option("read every axis reduced by this factor", "FACTOR", "1", **_OPENS)
    region: tuple[IndexRange, IndexRange, IndexRange] | None = option(
        "read only these voxels: on each axis, the first index and one past the last",
        "I0 I1, J0 J1, K0 K1",
        "all",
        **_OPENS,
    )
    resolution: int | None = option(
        "which level of an OME-Zarr pyramid; 0 is the finest",
        "LEVEL",
        "the finest that fits in memory; 0 with a region or reduce",
        **_OPENS,
    )


@dataclass(frozen=True, kw_only=True)
class LookOptions:
    """How values become colour and opacity. Of several channels, these style the first."""

    preset: str | None = option(
        "ct-bone, mr, pet, ... or, with a transfer file, an entry in it",
        "NAME",
        "chosen from the data",
        resets=("transfer",),
        **_CHOOSES_LOOK,
    )
    transfer: str | Path | None = option(
        "a transfer function from Slicer, ParaView, vtk.js, Inviwo, MRIcroGL or plenovol",
        "FILE",
        resets=("preset",),
        **_CHOOSES_LOOK,
    )
    window: float | None = option(
        "the width of the values over which the look turns from clear to solid", "WIDTH", "the look's", **_CHOOSES_LOOK
    )
    level: float | None = option("the centre of that window", "VALUE", "the look's", **_CHOOSES_LOOK)
    colormap: str | None = option(_COLORMAP, "NAME", "the look's", **_CHOOSES_LOOK)
    projection: Projection | None = option(
        "composite, or maximum for a maximum intensity projection", "KIND", "the look's", **_CHOOSES_LOOK
    )
    look: Look | None = option(
        "the exact look, in place of the options above; points are rows of value, red, green, blue and opacity, "
        "and lighting is false or a table of ambient, diffuse, specular, shininess, direction and occlusion"
    )
    unlit: bool | None = option("no lighting", FLAG, reframes=False)
    occlusion: float | None = option(
        "how much creases and hollows darken, 0 to 1", "SHARE", "the look's", reframes=False
    )
    opacity: float | None = option(
        "a factor from 0 to 1 on the scan's opacity", "SHARE", "1, or as little as lets labels and overlays show"
    )
    background: Vector | str | None = option(
        "a colour's name, #rrggbb, or red, green and blue from 0 to 1",
        "COLOUR",
        "black",
        reframes=False,
        live=True,
        neutral=(0.0, 0.0, 0.0),
        **_SETS_SCENE,
    )
    transparent: bool | None = option(
        "no background, for a .png, .webp, .tif or .mov", FLAG, excludes=("background",), reframes=False
    )


@dataclass(frozen=True, kw_only=True)
class LayerLook(OptionSet):
    """How one channel or overlay looks."""

    colormap: str | None = option(_COLORMAP, "NAME", "the look's")
    window: float | None = option("the width of the values from clear to solid", "WIDTH", "the look's")
    level: float | None = option("the centre of that window", "VALUE", "the look's")
    opacity: float | None = option("a factor from 0 to 1", "SHARE", "1")
    preset: str | None = option("one of our looks or, with a transfer file, an entry in it", "NAME", "from the data")
    transfer: str | Path | None = option("a transfer function file", "FILE")
    name: str | None = option("for the legend and the viewer", "TEXT", "the file's")
    look: Look | None = option("the exact look, in place of a preset or a file; its lighting is only on or off")
    chosen_with: Mapping[str, Any] | None = None  # the options that `look` was chosen with, if we chose it


@dataclass(frozen=True, kw_only=True)
class OverlayOptions(LayerLook, SourceOptions):
    """An overlay: how it is read, and how it looks."""


@dataclass(frozen=True, kw_only=True)
class LayerOptions:
    """Labels, overlays and channels: all that is drawn besides one grey volume."""

    labels: SourceOptions | Source | None = option(
        "a segmentation to draw in the scan: a label volume, .seg.nrrd, DICOM SEG or a folder of masks",
        "VOLUME",
        resets=("as_labels",),
    )
    as_labels: bool | None = option("draw the volume itself as labels", FLAG, "if it holds labels", negatable=True)
    show: Sequence[int | str] | None = option(
        "draw only these labels, by name or number", "LABEL...", "all", extended=True
    )
    hide: Sequence[int | str] | None = option("do not draw these labels", "LABEL...", extended=True)
    colors: Mapping[Any, Vector | str] | None = option(
        f"colours of labels, such as liver=#aa5533 7=green; {ALL_LABELS} is all others",
        "LABEL=COLOUR...",
        "the file's",
        extended=True,
        reframes=False,
    )
    label_opacity: float | Mapping[Any, float] | None = option(
        f"from 0 to 1: one for all labels, or such as liver=0.3; {ALL_LABELS} is all others",
        "LABEL=SHARE...",
        "1, or less if it wraps others",
        extended=True,
    )
    overlay: Sequence[OverlayOptions | Source] | None = option(
        "a further volume, with any keys of its table after colons: pet.nii:colormap=hot:opacity=0.5",
        "VOLUME",
        repeated=True,
    )
    channel_looks: Sequence[LayerLook | Any] | None = option(
        "a colour map or a table for each channel in turn: magenta green:opacity=0.5",
        "LOOK...",
        "the file's colours",
        extended=True,
        excludes=("channel",),
    )


@dataclass(frozen=True, kw_only=True)
class CutOptions:
    """What is cut away, and how the cuts look."""

    clip: tuple[ClipPlane, ...] | None = option(
        "keep the side of a plane that its normal points to: a point, in RAS mm, and the normal",
        "X Y Z, NX NY NZ",
        repeated=True,
        live=True,
        neutral=(),
    )
    crop: tuple[Vector, Vector] | None = option(
        "keep a box: its lowest and its highest corner, in RAS mm", "X0 Y0 Z0, X1 Y1 Z1", live=True, **_SETS_SCENE
    )
    cutaway: tuple[Vector, Vector] | str | None = option(
        "remove a corner, such as anterior-superior-left, or a box: X0 Y0 Z0 X1 Y1 Z1 in RAS mm; or none", "CORNER..."
    )
    mask: SourceOptions | Source | None = option("draw only where this volume is not zero", "VOLUME")
    keep_table: bool | None = option("keep a CT's table and head holder", FLAG, "left out", negatable=True)
    grey_cuts: bool | None = option(
        "show the scan's own grey values on the faces of cuts",
        FLAG,
        "with a cutaway and the default look",
        negatable=True,
        reframes=False,
    )
    cut_window: float | None = option(
        "the width of those values from black to white; implies grey_cuts", "WIDTH", "400 for a CT", reframes=False
    )
    cut_level: float | None = option("their centre", "VALUE", "40 for a CT", reframes=False)
    cut_face: TransferFunction | None = option(
        "the exact colours of the faces, in place of the three options above", reframes=False
    )
    spare_labels: bool | None = option("leave labels whole, to stand out of the cuts", FLAG, **_SETS_SCENE)
