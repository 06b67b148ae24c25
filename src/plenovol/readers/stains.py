"""The names, colours and display ranges that microscopy formats give their channels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from plenovol.core.volume import Hints
from plenovol.support.checks import Vector

_WHITE = (1.0, 1.0, 1.0)
_MOST_BEND = 0.1  # of a look-up table that still counts as a ramp
_UNUSABLE = (ValueError, TypeError, KeyError, IndexError, AttributeError)  # an image can do without its hints


def stain_hints(stated: Iterator[Hints], count: int) -> list[Hints]:
    """Hints for `count` channels. Several channels, or one with a colour, are fluorescence."""
    hints: list[Hints] = []
    with suppress(*_UNUSABLE):
        hints = list(stated)
    if len(hints) != count:
        hints = [Hints()]
    if all(each.color in (None, _WHITE) for each in hints):  # what writers put when no colours were chosen
        hints = [replace(each, color=None) for each in hints]
    return [replace(each, kind="fluorescence") if count > 1 or each.color else each for each in hints]


def imagej_channels(metadata: Mapping[str, Any], colour_map: Any, count: int) -> Iterator[Hints]:
    """A single channel keeps its look-up table in the TIFF's own `colour_map`."""
    tables = np.reshape(metadata.get("LUTs", [] if colour_map is None else colour_map >> 8), (-1, 3, 256))
    ends = metadata.get("Ranges", [metadata[end] for end in ("min", "max") if end in metadata and count == 1])
    if metadata.get("cf") == 0:
        ends = np.multiply(ends, metadata.get("c1", 1)) + metadata.get("c0", 0)
    for channel in range(count):
        color = _ramp_top(tables[channel] / 255) if channel < len(tables) else None
        yield Hints(color=color, shown_range=_range(ends[2 * channel : 2 * channel + 2]))


def ome_channels(pixels: ElementTree.Element) -> Iterator[Hints]:
    for channel in pixels.iterfind("{*}Channel"):
        color = _colour((int(channel.attrib["Color"]) % 2**32).to_bytes(4)) if "Color" in channel.attrib else None
        is_fluorescent = {"Fluor", "EmissionWavelength"} & channel.attrib.keys()
        name = channel.get("Name") or channel.get("Fluor", "")
        yield Hints("fluorescence" if is_fluorescent else None, name, color=color)


def lsm_channels(metadata: Mapping[str, Any]) -> Iterator[Hints]:
    channels = metadata["ChannelColors"]
    for name, color in zip(channels["ColorNames"], channels["Colors"], strict=True):
        yield Hints(name=name, color=_colour(color))


def omero_channels(metadata: Mapping[str, Any]) -> Iterator[Hints]:
    """From the attributes of an OME-Zarr image."""
    for channel in metadata["omero"]["channels"]:
        window, color = channel.get("window") or {}, bytes.fromhex((channel.get("color") or "").removeprefix("#"))
        ends = [window[end] for end in ("start", "end") if end in window]
        yield Hints(name=str(channel.get("label") or ""), color=_colour(color), shown_range=_range(ends))


def _colour(channels: Sequence[int]) -> Vector | None:
    """From bytes. Black would show nothing."""
    return (channels[0] / 255, channels[1] / 255, channels[2] / 255) if any(channels[:3]) else None


def _range(ends: Sequence[float]) -> tuple[float, float] | None:
    return (float(ends[0]), float(ends[1])) if len(ends) == 2 and 0 < ends[1] - ends[0] < np.inf else None


def _ramp_top(table: np.ndarray) -> Vector | None:
    """The last colour of a table [rgb, entry] that runs straight to it, from black or, inverted, from white."""
    straight = np.linspace(table[:, 0], table[:, -1], table.shape[1], axis=1)
    return _colour(np.rint(255 * table[:, -1]).tolist()) if np.abs(table - straight).max() < _MOST_BEND else None
