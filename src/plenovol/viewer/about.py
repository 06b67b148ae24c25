"""What a page is told when it opens."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from plenovol.core.settings import Heuristic, Method, Warp
from plenovol.core.volume import Volume, length_unit
from plenovol.fields.displays.calibration import load_calibration
from plenovol.fields.player.headers import Message
from plenovol.looks.presets import PRESETS
from plenovol.looks.voxel_sample import VoxelSample
from plenovol.viewer.saving import EXPORTS
from plenovol.viewer.studio import Studio

_BINS = 128


def opening(studio: Studio) -> Message:
    """The payload is the calibration's phases, if there is one: see `Calibration.phases`."""
    volume, source = studio.volume, studio.recipe.volume
    unit, unit_mm = length_unit(volume.spacing, volume.anatomical)
    header: dict[str, Any] = {
        "type": "opened",
        "name": source.name if isinstance(source, Path) else "",
        "shape": volume.data.shape,
        "spacing": volume.spacing.tolist(),
        "anatomical": volume.anatomical,
        "unit": {"name": unit, "mm": unit_mm},
        "bounds": [volume.corners.min(axis=0).tolist(), volume.corners.max(axis=0).tolist()],
        "histogram": histogram(volume),
        "frames": studio.frames,
        "presets": list(PRESETS),
        "methods": get_args(Method),
        "heuristics": get_args(Heuristic),
        "warps": {"default": asdict(Warp()), "paper": asdict(Warp.paper())},
        "displays": list(studio.displays),
        "exports": EXPORTS,
        "initial": studio.initial.model_dump(mode="json"),
        "settings": studio.latest.model_dump(mode="json"),
    }
    if studio.calibration is None:
        return header, b""
    panel = load_calibration(studio.calibration)
    header["panel"] = {"width": panel.width, "height": panel.height}
    return header, b"".join(phases.tobytes() for phases in panel.phases())


def histogram(volume: Volume) -> dict[str, Any]:
    """Of a sparse sample of the voxels."""
    values = VoxelSample(volume, 1).sorted_values
    levels = np.unique(values)
    # Each bin holds equally many of the levels that the values were rounded to, or the picture is a comb.
    step = float(np.median(np.diff(levels))) if len(levels) > 1 else 1.0
    low, span = levels[0] - step / 2, np.ptp(levels) + step
    width = step * math.ceil(span / step / _BINS)
    bins = math.ceil(span / width - 1e-9)
    counts, edges = np.histogram(values, bins, (low, low + bins * width))
    return {"low": float(edges[0]), "high": float(edges[-1]), "counts": counts.tolist()}
