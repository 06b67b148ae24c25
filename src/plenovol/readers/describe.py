"""A volume in words, for `plenovol info`. Nothing in it identifies a patient."""

import math
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.volume import Volume
from plenovol.readers import dicom
from plenovol.readers.image import Pyramid
from plenovol.readers.load import open_volume
from plenovol.support.paths import user_path

_BINS = 16
_BAR_WIDTH = 40
_MOST_SAMPLES = 1 << 23


def describe(
    path: str | Path, *, frame: int | None = None, channel: int | None = None, spacing: Any = None, **options: Any
) -> Iterator[str]:
    """Lines of text. The keywords are those of `load_volume`."""
    opened = open_volume(path, **options)
    if (image := opened.image) is None:
        series = dicom.list_series(user_path(path))
        yield from map(str, series)
        volumes = sum(each.is_volume for each in series)
        if volumes > 1 and opened.series is None:
            yield f"{volumes} series are volumes: describe one with --series"
            return
        yield ""
    volume = opened.frame_reader(channel, spacing)(frame)
    frames, channels = opened.count_frames(), 1 if image is None else image.layout.length("C")
    axes = " (RAS)" if volume.anatomical else ""
    facts = {
        "modality": volume.modality,
        "shape": f"{_by(volume.data.shape)} voxels of {volume.data.dtype}",
        "frames": frames > 1 and f"{frames} (showing frame {frame or 0})",
        "channels": channels > 1 and f"{channels}" + ("" if channel is None else f" (showing channel {channel})"),
        "resolutions": image and image.pyramid and _levels(image.pyramid),
        "spacing": volume.in_words(volume.spacing, digits=5),
        "size": volume.in_words(volume.spacing * volume.data.shape),
        "orientation": volume.anatomical and orientation(volume),
        "origin": volume.in_words(volume.to_world((0, 0, 0)), digits=6, separator=", ") + axes,
        "bounds": " ".join(f"{end + 0:.6g}" for end in (*volume.corners.min(axis=0), *volume.corners.max(axis=0)))
        + (" mm (RAS, as --crop takes them)" if volume.anatomical else " mm (as --crop takes them)"),
        "range": "{:.6g} to {:.6g}".format(*volume.value_range) + " (low is bright)" * volume.inverted,
        "empty": (empty := _empty_voxels(volume)) and f"{empty:,} voxels are NaN or infinite",
    }
    yield from (f"{name:<12} {text}" for name, text in facts.items() if text)
    yield "histogram    (bars on a log scale)"
    yield from histogram(volume)


def orientation(volume: Volume) -> str:
    """The side of the patient that i, j and k run towards, such as "LPS", and how far from it they are."""
    directions = volume.world_from_voxel[:3, :3] / volume.spacing
    nearest = max(permutations(range(3)), key=lambda rows: np.abs(directions[rows, range(3)]).sum())
    cosines = directions[nearest, range(3)]
    text = "".join(("RAS" if cosine > 0 else "LPI")[row] for row, cosine in zip(nearest, cosines, strict=True))
    shear = math.degrees(math.asin(min(np.abs(directions.T @ directions - np.eye(3)).max(), 1)))
    tilt = math.degrees(math.acos(min(np.abs(cosines).min(), 1)))
    if tilt >= 0.1:
        text += f", oblique by {tilt:.1f} degrees"
    if shear >= 0.1:
        text += f", sheared by {shear:.1f} degrees"
    return text


def histogram(volume: Volume) -> Iterator[str]:
    """Large volumes are sampled at an even stride."""
    stride = math.ceil((volume.data.size / _MOST_SAMPLES) ** (1 / 3))
    values = volume.data[::stride, ::stride, ::stride].astype(np.float64).ravel(order="K")
    low, high = volume.value_range
    if low == high:
        edges = np.array([low, high])
    elif volume.data.dtype.kind in "iu":  # equally many whole numbers in each bin
        width = math.ceil((high - low + 1) / _BINS)
        edges = low + float(width) * np.arange(math.ceil((high - low + 1) / width) + 1)
    else:
        edges = 2 * np.linspace(low / 2, high / 2, _BINS + 1)  # halved, since the range itself may overflow
    counts, _ = np.histogram(values[np.isfinite(values)], edges)
    for edge, count in zip(edges, counts.tolist(), strict=False):
        bar = "#" * math.ceil(_BAR_WIDTH * math.log1p(count) / math.log1p(max(counts.max(), 1)))
        yield f"{edge:>12.6g} {bar:<{_BAR_WIDTH}} {count / values.size:7.2%}"


def _levels(pyramid: Pyramid) -> str:
    levels = enumerate(pyramid.shapes)
    return ", ".join(f"{level}: {_by(shape)}" + " (shown)" * (level == pyramid.level) for level, shape in levels)


def _by(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _empty_voxels(volume: Volume) -> int:
    return volume.data.size - int(np.isfinite(volume.data).sum()) if volume.data.dtype.kind == "f" else 0
