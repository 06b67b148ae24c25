"""A volume in words, for `plenovol info`. Nothing in it identifies a patient."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume, length_unit
from plenovol.errors import InputError
from plenovol.readers import dicom
from plenovol.readers.image import Pyramid
from plenovol.readers.labels import declares_labels, load_labels
from plenovol.readers.load import open_volume
from plenovol.readers.notes import without_notes
from plenovol.support.checks import Vector
from plenovol.support.paths import user_path

_KINDS = {"statistic": "a statistical map", "fluorescence": "fluorescence", "density": "a density map"}
_MOST_LISTED = 500
_BINS = 16
_BAR_WIDTH = 40
_MOST_SAMPLES = 1 << 23


def describe(
    path: str | Path,
    *,
    holds_labels: Callable[[Volume], bool] = lambda volume: volume.hints.kind == "labels",
    frame: int | None = None,
    channel: int | None = None,
    spacing: Any = None,
    **options: Any,
) -> Iterator[str]:
    """Lines of text. `holds_labels` recognises labels by their voxels. Other keywords are `load_volume`'s."""
    opened = open_volume(path, **options)
    if (image := opened.image) is None:
        series = dicom.list_series(user_path(path))
        yield from map(str, series)
        volumes = sum(each.is_volume for each in series)
        if volumes > 1 and opened.series is None:
            yield f"{volumes} series are volumes: describe one with --series"
            return
        yield ""
    reading = {"frame": frame, "channel": channel, "spacing": spacing, **options}
    labels: Segmentation | None = None
    stains: tuple[Volume, ...] = ()
    if image.declares_labels if image else declares_labels(path):
        labels = load_labels(path, **reading)
        volume = labels.layers[0]
    else:
        volume, *_ = stains = opened.channel_reader(channel, spacing)(frame)
        with suppress(InputError), without_notes():  # such as for a constant volume
            if len(stains) == 1 and holds_labels(volume):
                labels = load_labels(volume)
    frames, channels = opened.count_frames(), 1 if image is None else image.layout.length("C")
    axes = " (RAS)" if volume.anatomical else ""
    facts = {
        "modality": volume.modality,
        "holds": _KINDS.get(volume.hints.kind or "") or (volume.colors is not None and "colours"),
        "shape": f"{_by(volume.data.shape)} voxels of {volume.data.dtype}",
        "frames": frames > 1 and f"{frames} (showing frame {frame or 0})",
        "channels": channels > 1 and f"{channels}" + ("" if channel is None else f" (showing channel {channel})"),
        "layers": labels is not None and len(labels.layers) > 1 and len(labels.layers),
        "resolutions": image and image.pyramid and _levels(image.pyramid),
        "spacing": volume.in_words(volume.spacing, digits=5),
        "size": volume.in_words(volume.spacing * volume.data.shape),
        "orientation": volume.anatomical and orientation(volume),
        "origin": volume.in_words(volume.to_world((0, 0, 0)), digits=6, separator=", ") + axes,
        "bounds": " ".join(f"{end + 0:.6g}" for end in (*volume.corners.min(axis=0), *volume.corners.max(axis=0)))
        + (" mm (RAS, as --crop takes them)" if volume.anatomical else " mm (as --crop takes them)"),
        "range": _range(volume.value_range, volume) + " (low is bright)" * volume.inverted,
        "window": len(stains) == 1 and volume.hints.shown_range and _range(volume.hints.shown_range, volume),
        "empty": (empty := _empty_voxels(volume)) and f"{empty:,} voxels are NaN or infinite",
    }
    yield from (f"{name:<12} {text}" for name, text in facts.items() if text)
    if labels is not None:
        yield from label_lines(labels)
        return
    if len(stains) > 1:
        yield from channel_lines(stains)
    yield f"histogram    ({'channel 0; ' * (len(stains) > 1)}bars on a log scale)"
    yield from histogram(volume)


def label_lines(labels: Segmentation) -> Iterator[str]:
    """A table of the labels that have voxels. Of very many, it has the largest."""
    counts = labels.voxel_counts()
    sizes = [abs(np.linalg.det(layer.world_from_voxel[:3, :3])) for layer in labels.layers] @ counts
    filled, first = np.flatnonzero(sizes), labels.layers[0]
    listed = np.sort(filled[np.argsort(-sizes[filled], kind="stable")[:_MOST_LISTED]])
    text = f"labels       {len(filled):,}"
    if len(listed) < len(filled):
        text += (
            f", numbered from {labels.numbers[filled[0]]} to {labels.numbers[filled[-1]]}; the {len(listed)} largest"
        )
    yield text + (f" (and {len(labels) - len(filled):,} that are empty)" if len(filled) < len(labels) else "")
    unit, length = length_unit(first.spacing, first.anatomical)
    unit, size = ("ml", 1000) if first.anatomical else (f"{unit}³", length**3)
    is_measured = first.hints.placed
    if len(listed):
        yield f"{'number':>12} colour  {'voxels':>11} {unit.rjust(10) + ' ' if is_measured else ''} name"
    for at in listed:
        number, name, color, _ = labels[at]
        measured = f"{float(f'{sizes[at] / size:.4g}'):>10,.10g} " if is_measured else ""
        yield f"{number:>12} {_hex(color)} {counts[:, at].sum():>11,} {measured} {_printable(name)}".rstrip()


def channel_lines(channels: Sequence[Volume]) -> Iterator[str]:
    yield f"{'channel':>12} colour  {'range':<20} {'window':<20} name"
    for number, channel in enumerate(channels):
        hints = channel.hints
        color, window = hints.color and _hex(hints.color), hints.shown_range and _range(hints.shown_range, channel)
        values = _range(channel.value_range, channel)
        yield f"{number:>12} {color or '-':<7} {values:<20} {window or '-':<20} {_printable(hints.name)}".rstrip()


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


def _range(ends: tuple[float, float], volume: Volume) -> str:
    return f"{ends[0]:.6g} to {ends[1]:.6g} {_printable(volume.hints.unit)}".rstrip()


def _hex(color: Vector) -> str:
    return "#" + bytes(round(255 * channel) for channel in color).hex()


def _printable(text: str) -> str:
    """A file's text, without the codes that would act on a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _levels(pyramid: Pyramid) -> str:
    levels = enumerate(pyramid.shapes)
    return ", ".join(f"{level}: {_by(shape)}" + " (shown)" * (level == pyramid.level) for level, shape in levels)


def _by(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _empty_voxels(volume: Volume) -> int:
    return volume.data.size - int(np.isfinite(volume.data).sum()) if volume.data.dtype.kind == "f" else 0
