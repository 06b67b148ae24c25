"""The look for a volume when none is asked for."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.volume import Volume
from plenovol.looks import styles, uptake
from plenovol.looks.hounsfield import calibrate, tissue_noise
from plenovol.looks.labels import has_flat_patches, is_numbered
from plenovol.looks.presets import PRESETS
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.voxel_sample import quantile


class Diagnosis(NamedTuple):
    """The preset that suits a volume, why, and the statistics to fit it to."""

    preset: str
    why: str
    stats: VolumeStatistics


def default_look(volume: Volume) -> Look:
    """The look that suits `volume`, by what its file says or else by its voxels."""
    return look_for(diagnose(volume))


def look_for(diagnosis: Diagnosis, composite: bool = False) -> Look:
    """The look for a `diagnosis`. A PET is a maximum intensity projection, unless it must be `composite`."""
    preset, why, stats = diagnosis
    if stats.volume.colors is not None:
        look = styles.own_colors(stats)
    elif preset == "ct":
        look = styles.ct("ct", stats, calibrate(stats))
    elif preset == "pet" and not composite:
        look, preset = uptake.maximum(stats), "pet in maximum projection"
    else:
        look = PRESETS[preset](stats)
    return replace(look, reason=f"{preset}, as {why}")


def diagnose(volume: Volume) -> Diagnosis:
    """What `volume` is. The guess is the same in any units or axis order."""
    stats = VolumeStatistics(volume)
    if volume.modality in ("PT", "NM") or re.search("bq|suv", volume.hints.unit, re.IGNORECASE):
        return Diagnosis("pet", "the file says that it is a PET or SPECT", stats)
    if volume.modality == "RTDOSE":
        return Diagnosis("glow", "the file says that it is a dose", stats)
    if volume.hints.kind == "statistic":
        return Diagnosis("signed", "the file says that it is a statistical map", stats)
    if volume.colors is not None:
        return Diagnosis("its own colours", "the voxels have them", _bright_side_up(stats))
    if volume.hints.kind == "labels":
        return Diagnosis("mask", "the file says that it holds labels", stats)
    if volume.hints.kind is None and volume.modality in (None, "CT", "OT") and _is_ct(stats):
        return Diagnosis("ct", "it has the values of air and soft tissue", stats)
    if volume.modality == "CT" and stats.sorted_values[0] < -500 and 250 < stats.top < 3500:
        return Diagnosis("ct", "the file says that it is a CT", stats)

    if volume.hints.kind != "fluorescence" and not (volume.anatomical and _is_signed(stats)):
        if _is_drowned_in_noise(stats):
            return Diagnosis("tomogram", "noise fills it", _structures_up(stats))
        if volume.hints.kind is None and _fills_its_box(stats):
            return Diagnosis("density", "it has no empty background", stats)
    if volume.hints.kind == "density":  # In a denoised tomogram, matter is dark.
        dark = stats.lobes.below > 1.5 * stats.lobes.above
        return Diagnosis("density", "the file says that it is a density map", _turned(stats) if dark else stats)
    if volume.hints.kind == "fluorescence" or volume.hints.color:
        return Diagnosis("microscopy", "the file says that it is a micrograph", _bright_side_up(stats))
    if _is_signed(stats):
        return Diagnosis("signed", "it has values on both sides of its surroundings", stats)
    stats = _bright_side_up(stats)
    return Diagnosis(*_by_shape(stats), stats)


def _by_shape(stats: VolumeStatistics) -> tuple[str, str]:
    volume, width = stats.volume, stats.top - stats.floor
    mostly_faint = stats.median < stats.floor + 0.4 * width
    roughness = stats.second_differences.max(axis=0)[stats.visible].mean() / width
    filled = stats.compactness > 0.33 and quantile(stats.core_values, 0.1) > stats.floor

    is_flat = has_flat_patches(stats)
    if volume.modality in (None, "OT") and not (is_flat and is_numbered(stats)) and _has_hot_spots(stats):
        return "pet", "it has hot spots in a faint body"
    if stats.is_soft_mask or is_flat:
        return "mask", "it has only an inside and an outside"
    if mostly_faint and roughness < 0.03:
        return "glow", "it is smooth and mostly faint"
    if filled and stats.has_scalp and (stats.has_bright_shell or not stats.has_inclusions):
        return "mr-skin", "it is a body with outer layers"
    if stats.has_inclusions:
        return "glass", "one material surrounds brighter things"
    if mostly_faint and roughness < 0.1 and not (filled and volume.modality == "MR"):
        return "glow", "it is smooth and mostly faint"
    if mostly_faint and not volume.anatomical:
        return "microscopy", "it has faint structures and no patient"
    if filled:
        return "mr", "it is one solid organ"
    if mostly_faint and stats.compactness < 0.2:
        return "mr-angiography", "its structures are sparse and bright"
    return "surface", "it is an object in an empty background"


def _is_ct(stats: VolumeStatistics) -> bool:
    """Outside HU, flat materials say too little: any object of two densities would pass."""
    calibration = calibrate(stats)
    if calibration is None:
        return False
    if calibration.is_hounsfield:
        return True
    return tissue_noise(stats, calibration) > 0 and not stats.is_soft_mask


def _has_hot_spots(stats: VolumeStatistics) -> bool:
    """As in a PET: a thick body, and in it something brighter. With a PET's large voxels, less evidence is needed."""
    level, spacing = stats.background.level, stats.volume.spacing
    is_coarse = bool(stats.volume.anatomical and 1.95 < spacing.min() < 10)
    if not stats.has_body or (heat := (stats.peak - level) / stats.tissue) < (2.7 if is_coarse else 5):
        return False
    is_trunk = is_coarse and (spacing * stats.volume.data.shape).max() > 320
    # A flame or an orbital fades away. A patient ends at the skin or, if that is blurred too, is known by size.
    with_fringe, body = ((stats.values > level + share * stats.tissue).sum() for share in (0.2013, 0.4513))
    if with_fringe > 1.33 * body and not is_trunk:
        return False
    if heat < 5 and not is_trunk and stats.relative_depth.flat[np.nanargmax(stats.values)] < 0.35:
        return False  # In an MR, the fat of the scalp is that bright.
    # Vessels in an angiogram are sharper than a PET's spots.
    sharpness = np.median(stats.second_differences.max(axis=0)[stats.values >= stats.top]) / (stats.top - level)
    has_only_a_focus = is_coarse and heat > 4 and stats.top < level + 2 * stats.tissue
    return bool(sharpness < 0.4 or has_only_a_focus or (is_trunk and heat > 5))


def _fills_its_box(stats: VolumeStatistics) -> bool:
    """Whether the faces of the volume are like its inside, and no quiet background lies far below the content."""
    level, ceiling = stats.background
    middle, sigma = stats.spread
    low, usual, high = (quantile(stats.border_values, fraction) for fraction in (0.16, 0.5, 0.84))
    alike = abs(usual - middle) < 0.5 * sigma and high - low > sigma
    if not alike or ceiling - level < 0.35 * (quantile(stats.sorted_values, 0.999) - level):
        return False
    # A few bright beads leave the noise a background. In a tomogram they are gold markers.
    return stats.volume.hints.kind == "density" or stats.peak < middle + 10 * sigma


def _is_drowned_in_noise(stats: VolumeStatistics) -> bool:
    middle, sigma = stats.spread
    padded = stats.is_padded and quantile(stats.sorted_values, 0.999) < middle + 7 * sigma
    return (padded or _fills_its_box(stats)) and stats.noise(stats.unpadded) > 0.4 * sigma


def _turned(stats: VolumeStatistics) -> VolumeStatistics:
    return VolumeStatistics(stats.volume, -stats.sign)


def _structures_up(stats: VolumeStatistics) -> VolumeStatistics:
    """Noise is symmetric, so structures lie on the side of the longer tail."""
    smooth = np.nansum(stats.neighbours - stats.spread.middle, axis=(0, 1))[stats.unpadded]
    skew = ((smooth - smooth.mean()) ** 3).sum()
    return stats if skew >= 0 else _turned(stats)


def _bright_side_up(stats: VolumeStatistics) -> VolumeStatistics:
    """Turn over dark things on a bright field: bright-field micrographs, or a level set that is negative inside."""
    low, high = stats.sorted_values[0], quantile(stats.sorted_values, 0.999)
    dark_on_bright = high - quantile(stats.border_values, 0.1) < 0.3 * (high - low)
    return _turned(stats) if dark_on_bright else stats


def _is_signed(stats: VolumeStatistics) -> bool:
    """Whether the content reaches well below its surroundings and well above, like an orbital or a t-map."""
    middle, _, below, above = stats.lobes
    balance = min(below, above) / max(below, above)
    if stats.volume.anatomical and middle == 0:  # It may be a statistical map.
        if stats.is_padded or np.isnan(stats.values).mean() > 0.1:  # Masked, with only noise for its weaker sign.
            return balance > 0.12
        if max(below, above) > 3.3 * stats.spread.sigma and below > 0.3 * above:
            return True
    border_range = quantile(stats.border_values, 0.95) - quantile(stats.border_values, 0.05)
    return balance > 0.3 and border_range < 0.4 * min(below, above)
