"""The names and colours of a scene's labels, overlays and channels."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import Segmentation
from plenovol.core.scene import Scene
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.fields.annotations.sketch import LINE_HEIGHT, Box, Mark, Rgb, Sketch, Text, rgb
from plenovol.fields.annotations.sources import Source, has_channels, sources_of
from plenovol.fields.annotations.typeface import Typeface

_TEXT, _SWATCH, _INDENT = 0.75, 0.7, 1.05  # ems
_ROW = _TEXT * LINE_HEIGHT
_STRIPES = 4  # of a swatch that stands for many colours

_VOXEL_COUNTS: WeakKeyDictionary[Volume, tuple[NDArray[np.float64], NDArray[np.float64]]] = WeakKeyDictionary()


class _Entry(NamedTuple):
    name: str
    colours: list[Rgb]


def legend(scene: Scene, typeface: Typeface, width: float, height: float) -> Sketch:
    """A row in `typeface` for each thing that `scene` shows, leaving out small labels to fit `width` and `height`."""
    if scene.labels is None and not scene.overlays:
        raise InputError("a legend lists labels, overlays or channels, and there are none: remove it")
    sources = sources_of(scene)[0 if has_channels(scene) else 1 :]
    entries = [_Entry(source.name or source.role, _swatch(source)) for source in sources if source.opacity]
    if scene.labels is not None:
        entries += _label_entries(scene.labels, max(int(height / _ROW) - len(entries), 2))

    names = [typeface.checked(entry.name, "a name in the legend") for entry in entries]
    names = [typeface.shortened(name, (width - _INDENT) / _TEXT) for name in names]
    marks: list[Mark] = []
    for row, (name, entry) in enumerate(zip(names, entries, strict=True)):
        middle, stripe = (row + 0.5) * _ROW, _SWATCH / len(entry.colours)
        top, bottom = middle - _SWATCH / 2, middle + _SWATCH / 2
        marks += (Box(at * stripe, top, (at + 1) * stripe, bottom, colour) for at, colour in enumerate(entry.colours))
        marks.append(Text(name, _INDENT, middle, _TEXT))
    return Sketch(_INDENT + _TEXT * max(map(typeface.width, names), default=0), len(names) * _ROW, tuple(marks))


def _swatch(source: Source) -> list[Rgb]:
    """Colours from along its ramp, where it is seen; the more opaque, the likelier."""
    ramp = source.ramp(64)
    absorbed = np.cumsum(ramp[:, 3])
    picks = np.searchsorted(absorbed, absorbed[-1] * (np.arange(_STRIPES) + 0.5) / _STRIPES)
    return [rgb(colour) for colour in ramp[picks, :3]]


def _label_entries(labels: Segmentation, rows: int) -> list[_Entry]:
    """If the shown labels need more than `rows`, the largest that have names are listed, and the rest are counted."""
    sizes = np.zeros(len(labels))
    for numbers, counts in map(_voxel_counts, labels.layers):
        sizes[labels.numbers.searchsorted(numbers)] += counts
    shown = listed = np.flatnonzero((labels.opacities > 0) & (sizes > 0))
    if len(shown) > rows:
        named = shown[np.isin(labels.numbers[shown], [number for number, name in labels.names.items() if name])]
        listed = np.sort(named[np.argsort(-sizes[named], kind="stable")[: rows - 1]])
    chosen = sorted(
        (labels[index] for index in listed.tolist()), key=lambda label: (not label.name, label.name.casefold())
    )
    entries = [_Entry(label.name or f"label {label.number}", [rgb(label.color)]) for label in chosen]
    if len(others := np.setdiff1d(shown, listed, assume_unique=True)):
        colours = [rgb(colour) for colour in labels.colors[others[:_STRIPES]]]
        entries.append(_Entry(f"{len(others):,} {'more' if entries else 'labels'}", colours))
    return entries


def _voxel_counts(layer: Volume) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The label numbers in `layer`, and how many voxels each has. Labels come in long runs, which are counted whole."""
    if layer not in _VOXEL_COUNTS:
        numbers, lengths = [], []
        for sheet in np.moveaxis(layer.data, int(np.abs(layer.data.strides).argmax()), 0):
            voxels = sheet.ravel("K")
            starts = np.append(0, np.flatnonzero(voxels[1:] != voxels[:-1]) + 1)
            found, runs = np.unique(voxels[starts], return_inverse=True)
            numbers.append(found)
            lengths.append(np.bincount(runs, np.diff(starts, append=len(voxels))))
        found, runs = np.unique(np.concatenate(numbers), return_inverse=True)
        is_label = np.isfinite(found) & (found != 0)
        _VOXEL_COUNTS[layer] = found[is_label], np.bincount(runs, np.concatenate(lengths))[is_label]
    return _VOXEL_COUNTS[layer]
