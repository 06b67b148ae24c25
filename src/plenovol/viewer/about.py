"""What a page is told when it opens."""

import hashlib
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.scene import Scene
from plenovol.core.settings import Heuristic, Method, Warp
from plenovol.core.volume import Volume, length_unit
from plenovol.fields.displays.calibration import load_calibration
from plenovol.fields.player.headers import Message
from plenovol.jobs.scene_options import SourceOptions
from plenovol.looks.cut_face import grey_face
from plenovol.looks.presets import PRESETS
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.styles import CT
from plenovol.looks.voxel_sample import VoxelSample
from plenovol.viewer.exports import EXPORTS
from plenovol.viewer.refusals import GRIDS, SIZES
from plenovol.viewer.settings import Settings
from plenovol.viewer.studio import Studio

_BINS = 128
_COLORMAPS = [
    "gray",
    "bone",
    "hot",
    "inferno",
    "magma",
    "viridis",
    "cividis",
    "turbo",
    "coolwarm",
    "green",
    "magenta",
    "cyan",
]


def opening(studio: Studio) -> Message:
    """The fields of `Opened` that are about one studio, and its payload."""
    scene, volume = studio.scene, studio.scene.volume
    unit, unit_mm = length_unit(volume.spacing, volume.anatomical)
    header: dict[str, Any] = {
        "scene": _digest(studio),
        "name": _name_of(studio.recipe.scan),
        "series": studio.recipe.series,
        "shape": volume.data.shape,
        "spacing": volume.spacing.tolist(),
        "anatomical": studio.anatomical,
        "unit": {"name": unit, "mm": unit_mm},
        "bounds": _bounds(scene),
        "frames": studio.frames,
        "scan_drawn": studio.channels > 0,
        "layers": _layer_facts(studio),
        "labels": None if scene.labels is None else _label_list(scene.labels),
        "cut_greys": _greys(volume),
        "may_have_table": studio.channels == 1 and volume.anatomical and volume.modality in ("CT", None),
        "presets": list(PRESETS),
        "colormaps": _COLORMAPS,
        "methods": get_args(Method),
        "heuristics": get_args(Heuristic),
        "warps": {"default": asdict(Warp()), "paper": asdict(Warp.paper())},
        "grids": GRIDS,
        "sizes": SIZES,
        "displays": list(studio.rigs.displays),
        "usual_display": studio.rigs.usual_display,
        "exports": EXPORTS,
        "initial": studio.initial,
    }
    if studio.rigs.calibration is None:
        return header, b""
    panel = load_calibration(studio.rigs.calibration)
    header["panel"] = {"width": panel.width, "height": panel.height}
    return header, b"".join(phases.tobytes() for phases in panel.phases())


def _name_of(source: SourceOptions) -> str:
    return source.volume.name if isinstance(source.volume, Path) else ""


def _digest(studio: Studio) -> str:
    """It changes with the volumes, and with the form of the settings."""
    files = [source.volume if isinstance(source.volume, Path) else None for source in studio.recipe.sources]
    shape = studio.scene.volume.data.shape, studio.frames, len(studio.initial.layers)
    return hashlib.sha256(repr((files, studio.recipe.series, shape, list(Settings.model_fields))).encode()).hexdigest()


def _bounds(scene: Scene) -> list[list[float]]:
    layers = () if scene.labels is None else scene.labels.layers
    corners = np.vstack([each.corners for each in (scene.volume, *layers, *(o.volume for o in scene.overlays))])
    return [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()]


def _layer_facts(studio: Studio) -> list[dict[str, Any]]:
    scene, channels = studio.scene, max(studio.channels, 1)
    volumes = [scene.volume, *(overlay.volume for overlay in scene.overlays)]
    names = [scene.volume.hints.name, *(overlay.name for overlay in scene.overlays)]
    plain = [f"Channel {number}" for number in range(1, channels + 1)] if channels > 1 else ["Scan"]
    plain += [_name_of(each) or f"Overlay {number}" for number, each in enumerate(studio.recipe.overlay or (), 1)]
    return [
        {"name": name or otherwise, "histogram": histogram(volume), "blank_presets": _blank_presets(volume)}
        for volume, name, otherwise in zip(volumes, names, plain, strict=True)
    ]


def _blank_presets(volume: Volume) -> list[str]:
    """Only those for CT have values of their own, which a volume may lack. The others are fitted to it."""
    stats, (low, high) = VolumeStatistics(volume), volume.value_range
    transfers = {name: PRESETS[name](stats).transfer for name in CT}
    return [name for name, each in transfers.items() if not each(each.points[:, 0].clip(low, high))[:, 3].any()]


def _label_list(labels: Segmentation) -> dict[str, Any]:
    numbers, colors = labels.numbers.tolist(), np.rint(255 * labels.colors).astype(np.uint8)
    names = [labels.names.get(number, "") for number in numbers]
    return {"numbers": numbers, "names": names, "colors": [f"#{rgb.tobytes().hex()}" for rgb in colors]}


def _greys(volume: Volume) -> dict[str, float]:
    """The window and level that a cut face has unless given."""
    values, grey = grey_face(volume).points[:, :2].T
    ramp = values[np.flatnonzero(np.diff(grey))[[0, -1]] + (0, 1)] if np.ptp(grey) else values[[0, -1]]
    return {"window": float(np.ptp(ramp)), "level": float(ramp.mean())}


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
