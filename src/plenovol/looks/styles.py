"""Our own looks. Those for CT are set in Hounsfield units; the rest fit themselves to the data.

Opacity is always relative to the size of the content, so a cell looks as solid as a head.
Each function takes the `stats` of the volume to fit.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from plenovol.core.labels import colour_of
from plenovol.core.scene import Lighting, Look
from plenovol.core.transfer import TransferFunction
from plenovol.looks.curves import Curve, Span, stretch
from plenovol.looks.hounsfield import Calibration, tissue_noise
from plenovol.looks.labels import has_flat_patches
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.voxel_sample import quantile
from plenovol.support.checks import Vector

# From above the viewer's left shoulder, which shows shape better than a headlight does.
LIGHT = Lighting(ambient=0.36, diffuse=0.72, specular=0.15, shininess=24, direction=(0.3, 0.4, 1), occlusion=0.8)
# For noisy or faint content, which strong shading would make speckled and dark.
SOFT_LIGHT = replace(LIGHT, ambient=0.55, diffuse=0.6, specular=0.08, occlusion=0.4)
# For translucent content, much of whose light comes from its shaded inside.
_BRIGHT_LIGHT = replace(LIGHT, ambient=0.46, specular=0.12, occlusion=0.7)
_FLAT_LIGHT = replace(LIGHT, ambient=0.95, diffuse=0.15, specular=0, occlusion=0.1)

# Rows of HU, red, green, blue and the opacity of 1/300 of the scan's width: about 1 mm in an adult.
CT = {
    "ct": [
        [-600, 0.60, 0.70, 0.85, 0],
        [-400, 0.85, 0.75, 0.72, 0.05],
        [-200, 0.90, 0.65, 0.55, 0],
        [-20, 0.75, 0.25, 0.20, 0],
        [50, 0.85, 0.30, 0.24, 0.005],
        [120, 0.88, 0.32, 0.22, 0.009],
        [180, 0.92, 0.52, 0.34, 0.08],
        [290, 0.93, 0.80, 0.62, 0.35],
        [600, 0.96, 0.93, 0.86, 0.80],
    ],
    "ct-bone": [
        [150, 0.75, 0.55, 0.38, 0],
        [280, 0.90, 0.80, 0.64, 0.35],
        [700, 0.96, 0.94, 0.88, 0.90],
    ],
    "ct-soft-tissue": [
        [-10, 0.55, 0.15, 0.12, 0],
        [50, 0.82, 0.33, 0.26, 0.05],
        [110, 0.95, 0.58, 0.42, 0.25],
        [300, 0.96, 0.92, 0.82, 0.75],
    ],
    "ct-lung": [
        [-920, 0.25, 0.45, 0.80, 0],
        [-840, 0.45, 0.70, 1.00, 0.012],
        [-680, 0.85, 0.88, 1.00, 0.06],
        [-500, 1.00, 0.72, 0.66, 0.10],
        [-400, 1.00, 0.60, 0.50, 0],
    ],
    "ct-angiography": [
        [130, 0.55, 0.05, 0.04, 0],
        [200, 0.85, 0.16, 0.10, 0.25],
        [350, 0.95, 0.55, 0.35, 0.60],
        [550, 0.96, 0.92, 0.84, 0.85],
    ],
}

# Rows of position in a span of values, red, green, blue and relative density.
_SURFACE = [
    [0.00, 0.62, 0.44, 0.34, 0],
    [0.08, 0.82, 0.63, 0.48, 0.12],
    [0.35, 0.95, 0.83, 0.68, 0.40],
    [1.00, 0.98, 0.96, 0.91, 1],
]
# The colours beyond 1 show only where the body is cut.
_SKIN = [
    [0.0, 0.80, 0.62, 0.52, 0],
    [1.0, 0.93, 0.78, 0.68, 1],
    [2.0, 0.86, 0.66, 0.58, 1],
    [4.0, 1.00, 0.96, 0.88, 1],
]
_DENSITY = [
    [0.20, 0.20, 0.40, 0.90, 0],
    [0.30, 0.30, 0.55, 1.00, 0.04],
    [0.42, 0.40, 0.68, 1.00, 0.06],
    [0.56, 0.72, 0.88, 1.00, 1],
    [1.00, 1.00, 1.00, 1.00, 1],
]
_CONTOUR = [
    [0.70, 0.30, 0.55, 1.00, 0],
    [0.96, 0.40, 0.68, 1.00, 0.004],
    [1.06, 0.72, 0.88, 1.00, 1],
    [1.40, 1.00, 1.00, 1.00, 1],
]
_TOMOGRAM = [
    [0.0, 0.55, 0.70, 0.90, 0],
    [0.4, 0.85, 0.92, 1.00, 0.3],
    [1.0, 1.00, 1.00, 1.00, 1],
]
_VESSELS = [
    [0.00, 0.60, 0.06, 0.05, 0],
    [0.15, 0.88, 0.27, 0.18, 0.18],
    [0.45, 1.00, 0.62, 0.42, 0.60],
    [1.00, 1.00, 0.95, 0.85, 1],
]
_GLOW = [
    [0.00, 0.15, 0.15, 0.65, 0],
    [0.10, 0.50, 0.20, 0.70, 0.04],
    [0.28, 0.95, 0.30, 0.20, 0.16],
    [0.60, 1.00, 0.72, 0.12, 0.50],
    [1.00, 1.00, 1.00, 0.80, 1],
]
_INTERIOR = [
    [0.00, 0.50, 0.17, 0.15, 0],
    [0.30, 0.90, 0.55, 0.45, 0.45],
    [0.70, 1.00, 0.92, 0.80, 1],
    [1.20, 1.00, 0.97, 0.90, 1],
]


def ct(name: str, stats: VolumeStatistics, calibration: Calibration | None) -> Look:
    """The look `name` of `CT`. With no `calibration`, the volume's values are taken as HU."""
    points = calibrated(CT[name], stats, calibration) * (stats.sign, 1, 1, 1, 1) if calibration else CT[name]
    extents = stats.volume.spacing * stats.volume.data.shape
    # A thin slab counts as narrower, or it would be too faint.
    width = min(np.median(extents), np.cbrt(extents.prod()), 3 * extents.min())
    if extents.min() < np.median(extents) / 10:  # A few slices are seen face on, where light would only graze edges.
        return Look(TransferFunction(points, width / 800), _FLAT_LIGHT)
    return Look(TransferFunction(points, width / 300), SOFT_LIGHT if name == "ct-lung" else _BRIGHT_LIGHT)


def calibrated(rows: ArrayLike, stats: VolumeStatistics, calibration: Calibration) -> Curve:
    """`rows` that start with HU, moved to the sample's values."""
    points = np.array(rows, float)
    # Bone must begin above the noise of a low-dose scan, or the whole body turns to speckled bone.
    points[points[:, 0] >= 100, 0] += max(0, 3.5 * tissue_noise(stats, calibration) - 95)
    points[:, 0] = calibration.values(points[:, 0])
    return points


def surface(stats: VolumeStatistics, span: Span | None = None) -> Look:
    """An opaque surface that fades in over `span`: by default, the range of the content."""
    return fitted(_SURFACE, stats, span or (stats.floor, stats.top), optical_depth=14)


def vessels(stats: VolumeStatistics) -> Look:
    """Thin, bright structures, without the tissue that they run through."""
    floor = stats.times_median(1.35) if stats.has_inclusions else stats.floor
    return fitted(_VESSELS, stats, (floor, stats.top), optical_depth=8)


def glow(stats: VolumeStatistics) -> Look:
    """Smooth fields, whose faint parts belong in the picture."""
    return fitted(_GLOW, stats, (stats.faint_floor, stats.top), optical_depth=3, lighting=SOFT_LIGHT)


def skin(stats: VolumeStatistics) -> Look:
    """The outside of a body, such as the face in an MR of the head."""
    start = max(stats.times_median(0.25), min(stats.background.ceiling, stats.times_median(0.6)))
    return fitted(_SKIN, stats, (start, start + stats.times_median(0.3) - stats.background.level), optical_depth=120)


def solid(stats: VolumeStatistics, color: Vector | None = None) -> Look:
    """A mask's surface, halfway between outside and inside. Without a `color`, it has that of the first label."""
    level = stats.background.level
    inside = stats.content_quantile(0) if has_flat_patches(stats) else stats.top
    rgb = np.array(color or colour_of([1])[0])
    return fitted(np.column_stack([[0.3, 0.7], [rgb, rgb], [0, 1]]), stats, (level, inside), optical_depth=60)


def own_colors(stats: VolumeStatistics) -> Look:
    """For voxels that have colours, so that only the opacity matters."""
    shape = np.array([[0, 1, 1, 1, 0], [0.4, 1, 1, 1, 0.6], [1, 1, 1, 1, 1]])
    return fitted(shape, stats, (stats.floor, stats.top), optical_depth=8, lighting=SOFT_LIGHT)


def density(stats: VolumeStatistics) -> Look:
    """A contour around the densest part, as maps of molecules are shown."""
    middle, high = stats.spread.middle, quantile(stats.sorted_values, 0.999)
    if high <= middle:
        middle, high = stats.floor, stats.top
    if (stats.sorted_values > (middle + high) / 2).mean() <= 0.1:
        return fitted(
            _DENSITY, stats, (middle, middle + 0.7 * (high - middle)), optical_depth=16, lighting=_BRIGHT_LIGHT
        )
    if stats.volume.hints.kind != "density":  # It may be a scan that is cropped to its inside, so little may go.
        span = middle, middle + 1.13 * (high - middle)
        return fitted(_DENSITY, stats, span, optical_depth=3, lighting=_BRIGHT_LIGHT)
    # The map is cut out of something larger, and a membrane or a neighbour may stand in front of its densest part.
    contour = min(quantile(stats.sorted_values, 0.97), middle + 0.85 * (high - middle))
    return fitted(_CONTOUR, stats, (middle, contour), optical_depth=12, lighting=_BRIGHT_LIGHT)


def tomogram(stats: VolumeStatistics) -> Look:
    """Unlit and translucent, so that noise averages out along each ray while structures add up."""
    middle, sigma = stats.spread
    start = min(middle + sigma, (middle + stats.sorted_values[-1]) / 2)
    return fitted(_TOMOGRAM, stats, (start, start + 2.2 * sigma), optical_depth=1.6, lighting=None)


def glass(stats: VolumeStatistics) -> Look:
    """One common material, seen through, around denser things."""
    floor, bulk, top = stats.floor, stats.median, stats.top
    start = min(stats.times_median(1.25), (bulk + top) / 2)
    shape = [
        [floor, 0.30, 0.48, 0.80, 0],
        [(floor + bulk) / 2, 0.55, 0.72, 0.95, 1],
        [bulk, 0.72, 0.80, 0.92, 0.2],
        [start, 0.90, 0.55, 0.40, 0.2],
        [start + 0.3 * (top - start), 1.00, 0.48, 0.20, 10],
        [top, 1.00, 0.88, 0.55, 30],
    ]
    return fitted(shape, stats, (0, 1), optical_depth=1, up_to=start, lighting=_BRIGHT_LIGHT)


def interior(stats: VolumeStatistics, peel: bool = True) -> Look:
    """The tissue deep inside, such as the brain in an MR of the head, seen through what covers it if `peel`."""
    level = stats.background.level
    dim, usual, bright = (quantile(stats.core_values, fraction) - level for fraction in (0.13, 0.5, 0.9))
    bright = max(min(bright, 1.2 * usual), (stats.floor + stats.median) / 2 - level)
    span = max(level + np.clip(dim, 0.53 * bright, 0.65 * bright), stats.floor), level + bright
    # Scalp has the brain's values only in thin layers with steep gradients, and its fat is brighter still.
    gradient = float(np.median(stats.gradients[stats.visible]))
    peel = peel and stats.has_bright_shell and stats.has_scalp and gradient > 0
    return fitted(
        [*_INTERIOR, [1.5, 1.00, 0.92, 0.70, 0.08 if peel else 1.5]],
        stats,
        span,
        optical_depth=13 if peel else 30,
        gradient_opacity=[[gradient, 1], [2.2 * gradient, 0.1]] if peel else None,
        lighting=_BRIGHT_LIGHT,
    )


def maximum(stats: VolumeStatistics) -> Look:
    """A grey ramp for maximum intensity projection, over the values that such a picture holds."""
    lines = np.concatenate([np.fmax.reduce(stats.values, axis).ravel() for axis in range(3)])
    dim, usual, high, highest = np.quantile(lines[lines > stats.faint_floor], [0.1, 0.5, 0.97, 0.995])
    level = stats.background.level
    # Neither a metal implant nor one hot organ may leave the rest dark.
    bright = min(highest, high + 0.5 * (high - dim), level + 6 * (usual - level))
    dark = max(dim - 0.25 * (bright - dim), stats.faint_floor) if dim < bright else stats.floor
    ramp = [[stats.sign * dark, 1, 1, 1, 0], [stats.sign * bright, 1, 1, 1, 1]]
    return Look(TransferFunction(ramp), None, "maximum")


def fitted(
    shape: ArrayLike,
    stats: VolumeStatistics,
    span: Span,
    *,
    optical_depth: float,
    up_to: float = np.inf,
    gradient_opacity: ArrayLike | None = None,
    lighting: Lighting | None = LIGHT,
) -> Look:
    """Stretch the rows of `shape` over `span`, and scale their density to the content.

    A typical ray has this `optical_depth`, counting values above `up_to` as `up_to`.
    """
    rows = stretch(np.array(shape, float), span, (0, 1))
    density = np.interp(np.minimum(stats.values, up_to), rows[:, 0], rows[:, 4])
    if gradient_opacity is not None:
        density *= np.interp(stats.gradients, *np.transpose(gradient_opacity))
    scale = 0.2 / rows[:, 4].max()  # Opacities this small are nearly proportional to density.
    points = (rows * (stats.sign, 1, 1, 1, scale))[:: stats.sign]
    unit_distance = scale * stats.thickness(density) / optical_depth
    return Look(TransferFunction(points, unit_distance, gradient_opacity), lighting)
