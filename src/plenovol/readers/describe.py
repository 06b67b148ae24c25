"""A volume in words, for `plenovol info`. Nothing in it identifies a patient."""

import math
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.volume import Volume
from plenovol.readers import dicom
from plenovol.readers.load import open_image, read_volume
from plenovol.support.paths import user_path

_BINS = 16
_BAR_WIDTH = 40
_MOST_SAMPLES = 1 << 23


def describe(path: str | Path, *, shape: Any = None, dtype: Any = None, **options: Any) -> Iterator[str]:
    """Lines of text. The keywords are those of `load_volume`."""
    path, chosen = user_path(path), options.get("series")
    image = open_image(path, series=chosen, shape=shape, dtype=dtype)
    if image is None:
        series = dicom.list_series(path)
        yield from map(str, series)
        volumes = sum(each.is_volume for each in series)
        if volumes > 1 and chosen is None:
            yield f"{volumes} series are volumes: describe one with --series"
            return
        yield ""
    volume = read_volume(path, image, **options)
    frames = dicom.count_frames(path, chosen) if image is None else image.layout.length("T")
    channels = 1 if image is None else image.layout.length("C")
    size = np.linalg.norm(volume.world_from_voxel[:3, :3] * volume.data.shape, axis=0)
    facts = {
        "modality": volume.modality,
        "shape": f"{' x '.join(map(str, volume.data.shape))} voxels of {volume.data.dtype}",
        "frames": frames > 1 and f"{frames} (showing frame {options.get('frame', 0)})",
        "channels": channels > 1 and f"{channels} (showing channel {options.get('channel', 0)})",
        "spacing": " x ".join(f"{length:.5g}" for length in volume.spacing) + " mm",
        "size": " x ".join(f"{length:.4g}" for length in size) + " mm",
        "orientation": orientation(volume),
        "origin": ", ".join(f"{value + 0:.6g}" for value in volume.to_world((0, 0, 0))) + " mm (RAS)",
        "bounds": "{:.6g} {:.6g} {:.6g} {:.6g} {:.6g} {:.6g} mm (RAS, as --crop takes them)".format(
            *volume.corners.min(axis=0), *volume.corners.max(axis=0)
        ),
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


def _empty_voxels(volume: Volume) -> int:
    return volume.data.size - int(np.isfinite(volume.data).sum()) if volume.data.dtype.kind == "f" else 0
