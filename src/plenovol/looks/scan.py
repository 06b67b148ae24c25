"""The default look of a scan that is masked, or has labels or overlays inside it."""

from dataclasses import replace

import numpy as np

from plenovol.core.scene import Look, Projection
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.looks import styles
from plenovol.looks.choose import choose_look
from plenovol.looks.default import Diagnosis, diagnose, look_for
from plenovol.looks.give_way import GHOST_DEPTH
from plenovol.looks.hounsfield import calibrate
from plenovol.looks.uniform import block_look, uniform_value

_GLASS, _BONE = (0.8, 0.86, 0.95), (1.0, 1.0, 0.98)
_LIGHT = replace(styles.LIGHT, ambient=0.42, diffuse=0.7, specular=0.12, occlusion=0.4)
# Rows of HU, colour and relative density: a film of skin, and bone.
_CT = [[-650, *_GLASS, 0], [-450, *_GLASS, 1], [-250, *_GLASS, 0], [150, *_BONE, 0], [350, *_BONE, 0.7]]


def scan_look(
    volume: Volume,
    projection: Projection | None = None,
    *,
    inside: bool = False,
    cut: bool = False,
    masked: bool = False,
) -> Look:
    """The look of a scan in a scene, when no other is asked for.

    Args:
        volume: The scan.
        projection: "composite" or "maximum". By default, the look's own.
        inside: Whether it holds labels or overlays. It is then grey glass, so that all colour is theirs.
        cut: Whether clip planes or a cutaway open it. It then stays solid.
        masked: Whether it has a mask. A head then shows its brain, as its skin is likely to be gone.
    """
    if (inside or masked) and uniform_value(volume) is not None:
        return replace(block_look(volume, _GLASS, projection), lighting=_LIGHT)
    if projection == "maximum":
        look = choose_look(volume, projection=projection)
        return replace(look, lighting=replace(_LIGHT, occlusion=0)) if inside else look  # Labels are still shaded.
    diagnosis = diagnose(volume)
    if masked and diagnosis.preset == "mr-skin":
        diagnosis = diagnosis._replace(preset="mr")
        if cut or not inside:
            return replace(styles.interior(diagnosis.stats, peel=False), reason="mr, as it is a body with a mask")
    if inside and not cut and diagnosis.preset in ("ct", "mr", "mr-skin", "glass", "surface", "mask"):
        return _ghost(diagnosis)
    look = look_for(diagnosis, composite=projection == "composite")
    if not inside:
        return look
    # Labels need light to have a shape, and full occlusion would leave one in the corner of a cut dark.
    lighting = look.lighting or replace(styles.SOFT_LIGHT, occlusion=0)
    return replace(look, lighting=replace(lighting, occlusion=min(lighting.occlusion, _LIGHT.occlusion)))


def _ghost(diagnosis: Diagnosis) -> Look:
    preset, _, stats = diagnosis
    if preset == "ct" and (calibration := calibrate(stats)):
        shape = styles.calibrated(_CT, stats, calibration)
    else:
        # Only the values at boundaries are drawn: the skin, the skull's two faces, the folds of a brain.
        start, peak, end = (0.5, 0.7, 0.88) if preset == "mr" else (0.3, 0.48, 0.66)
        levels = max(stats.times_median(start), stats.background.ceiling), *map(stats.times_median, (peak, end))
        shape = np.column_stack([np.maximum.accumulate(levels), [_GLASS] * 3, [0, 1, 0]])
    depth = stats.thickness(np.interp(stats.interpolated, shape[:, 0], shape[:, 4]).mean(axis=0))
    transfer = TransferFunction(shape * (stats.sign, 1, 1, 1, 0.2), 0.2 * depth / GHOST_DEPTH)
    return Look(transfer, _LIGHT, reason="grey glass, as there is more to see inside it")
