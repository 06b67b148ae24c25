"""How a further volume looks inside a scan."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plenovol.core.scene import Look, Overlay, Projection
from plenovol.core.volume import Volume
from plenovol.looks import adjust, signed, styles, uptake
from plenovol.looks.channels import stain
from plenovol.looks.choose import choose_look
from plenovol.looks.colormaps import colormap_colors, is_diverging
from plenovol.looks.curves import Curve, evaluate
from plenovol.looks.default import Diagnosis, diagnose
from plenovol.looks.labels import holds_labels
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.uniform import block_look, uniform_value
from plenovol.support.checks import Vector

# One for each overlay in turn. They stand out from a grey scan, and colour-blind readers can tell them apart.
_TINTS: list[Vector] = [(1.0, 0.62, 0.1), (0.3, 0.72, 1.0), (0.95, 0.45, 0.8), (0.1, 0.8, 0.55), (1.0, 0.95, 0.35)]
_WARM_OR_COOL = 2  # so many of those could be taken for part of a PET or of a signed map
# Rows of a share of the highest dose, red, green, blue and relative density.
_DOSE = [
    [0.20, 0.15, 0.30, 1.00, 0],
    [0.35, 0.10, 0.70, 1.00, 0.14],
    [0.55, 0.25, 0.90, 0.40, 0.2],
    [0.75, 1.00, 0.85, 0.15, 0.35],
    [0.92, 1.00, 0.20, 0.10, 1],
]

_log = logging.getLogger(__name__)


def first_tint(overlays: Sequence[Volume], base: Volume) -> int:
    """The `index` for the first of the `overlays` on `base`, so that no tint is like a PET or signed map among them."""
    diagnoses = (diagnose(volume) for volume in overlays if uniform_value(volume) is None)
    clashes = len(overlays) > 1 and any(each.preset == "signed" or _shows_uptake(each, base) for each in diagnoses)
    return _WARM_OR_COOL if clashes else 0


def choose_overlay(
    volume: Volume,
    base: Volume,
    *,
    index: int = 0,
    projection: Projection | None = None,
    preset: str | None = None,
    transfer: Path | None = None,
    colormap: str | None = None,
    window: float | None = None,
    level: float | None = None,
    opacity: float | None = None,
) -> Overlay:
    """Choose how a volume looks inside a scan.

    Args:
        volume: The overlay.
        base: The scan. An overlay with much larger voxels is taken for a PET, and one on a micrograph for a stain.
        index: Which tint it takes if it has no colours of its own. Count on from `first_tint`.
        projection: That of the scene.
        preset: The name of one of our looks or, with `transfer`, of an entry in that file.
        transfer: A transfer function file.
        colormap: A matplotlib colour map, or a colour. A signed map shows one sign, unless the colour map diverges.
        window: The width of the range of values over which it turns from clear to solid.
        level: The centre of that range. A signed map shows the range on both sides of zero.
        opacity: A factor from 0 to 1 on its opacity.
    """
    tint = _TINTS[index % len(_TINTS)]
    window, level = adjust.checked_window(window, level)
    if preset is not None or transfer is not None:
        look = choose_look(
            volume,
            preset=preset,
            transfer=transfer,
            window=window,
            level=level,
            colormap=colormap,
            projection=projection,
        )
    elif (value := uniform_value(volume)) is not None:
        if not value:
            _log.warning("an overlay is empty: every voxel is 0 or has no value")
        look = block_look(volume, tint, projection, window, level, colormap)
    else:
        diagnosis = diagnose(volume)
        if diagnosis.preset == "mask" and len(np.unique(diagnosis.stats.sorted_values)) > 2 and holds_labels(volume):
            _log.warning("an overlay holds labels, which get one colour: --labels gives each its own")
        if diagnosis.preset == "signed":
            look = _signed(diagnosis.stats, window, level, colormap, projection)
        else:
            look = _one_sided(diagnosis, base, tint, projection)
            if window is not None or level is not None:
                look = _windowed(look, diagnosis.stats, window, level)
            look = look if colormap is None else _recolored(look, colormap_colors(colormap))
    return Overlay(
        volume, look.transfer, 1 if opacity is None else opacity, look.lighting is not None, volume.hints.name
    )


def _one_sided(diagnosis: Diagnosis, base: Volume, tint: Vector, projection: Projection | None) -> Look:
    preset, _, stats = diagnosis
    volume = stats.volume
    if volume.colors is not None:
        look = styles.own_colors(stats)
    elif volume.modality == "RTDOSE" or volume.hints.unit.casefold() in ("gy", "cgy"):
        look = styles.fitted(_DOSE, stats, (stats.background.level, stats.peak), optical_depth=1.8, lighting=None)
    elif preset == "mask":
        look = styles.solid(stats, tint)
    elif preset == "microscopy" or base.hints.kind == "fluorescence":
        return stain(stats, volume.hints.color or (tint if tint != _TINTS[0] else (1, 0, 1)), projection)
    elif _shows_uptake(diagnosis, base):
        return uptake.in_a_scan(stats, projection)
    else:  # A second scan: its brighter half, clear enough for the first to show.
        sparse = preset in ("mr-angiography", "density")
        start = stats.floor if sparse else min(stats.median, (stats.floor + stats.top) / 2)
        start = stats.times_median(1.15) if stats.has_inclusions else start
        shape = [[0, *tint, 0], [0.5, *tint, 0.3], [1, *np.add(tint, 0.6) / 1.6, 1]]
        look = styles.fitted(shape, stats, (start, stats.top), optical_depth=6 if sparse else 1.5)
    return adjust.as_maximum(look) if projection == "maximum" else look


def _shows_uptake(diagnosis: Diagnosis, base: Volume) -> bool:
    """A PET, or a map of some function, has larger voxels than the scan that it is laid over."""
    preset, volume = diagnosis.preset, diagnosis.stats.volume
    is_coarser = bool(volume.spacing.min() > 1.5 * base.spacing.min())
    return preset in ("pet", "glow") or (volume.modality is None and preset not in ("ct", "mask") and is_coarser)


def _signed(
    stats: VolumeStatistics,
    window: float | None,
    level: float | None,
    colormap: str | None,
    projection: Projection | None,
) -> Look:
    middle, threshold, *reaches = stats.lobes
    width = max(reaches) - threshold if window is None else window
    centre = (max(reaches) + threshold) / 2 if level is None else abs(stats.sign * level - middle)
    span = max(centre - width / 2, 0), centre + width / 2
    look = (signed.maximum if projection == "maximum" else signed.lobes)(stats, span)
    if colormap is not None and is_diverging(colormap):
        look, colormap = adjust.recolor(look, colormap_colors(colormap)), None
    if colormap is None:
        return look
    points = look.transfer.points
    below = points[:, 0] < stats.sign * middle
    side = below if level is not None and level < stats.sign * middle and projection != "maximum" else ~below
    return _recolored(adjust.with_points(look, points[side]) if side.any() else look, colormap_colors(colormap))


def _windowed(look: Look, stats: VolumeStatistics, window: float | None, level: float | None) -> Look:
    """Fit the opacity anew, or a low window would hide the scan and a high one would leave next to nothing."""
    moved = adjust.rewindow(look, window, level)
    if look.projection == "maximum":
        return moved
    start, end = sorted(stats.sign * np.array(adjust.window_of(moved)))
    along = np.array([0, 0.1, 0.5, 1])
    colors = moved.transfer(stats.sign * (start + along * (end - start)))[:, :3]
    shape = np.column_stack([along, colors, [0, 0.06, 0.4, 1]])
    return styles.fitted(shape, stats, (start, end), optical_depth=5, lighting=look.lighting)


def _recolored(look: Look, colors: Curve) -> Look:
    """An overlay is seen mostly at the start of its window, so a colour map's dark end is left out."""
    if look.projection != "maximum" and colors[0, 1:].max() < 0.4:
        colors = np.vstack([[0.4, *evaluate(colors, [0.4])[0]], colors[colors[:, 0] > 0.4]])
    return adjust.recolor(look, colors)
