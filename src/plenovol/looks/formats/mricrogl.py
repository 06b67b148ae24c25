"""MRIcroGL's .clut colour tables."""

from configparser import ConfigParser
from functools import partial

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.curves import curve, stretch
from plenovol.looks.formats.entry import Entry
from plenovol.looks.statistics import VolumeStatistics


def read_clut(content: bytes) -> list[Entry]:
    """The one look in the `content` of a .clut file."""
    table = ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    table.read_file((line.strip() for line in content.decode("utf-8-sig").splitlines()), "the file")
    # A key is unique across the sections, which only name its type.
    fields = {key: value for section in table.values() for key, value in section.items()}
    return [("", partial(_look, {"min": "0", "max": "0"} | fields))]


def _look(fields: dict[str, str], volume: Volume) -> Look:
    def read(key: str) -> list[float]:
        try:
            return [float(number) for number in fields[key].split("|")]
        except ValueError:
            raise InputError(f"{key} must hold plain numbers, with a point for any decimals") from None

    numbers = []
    for node in range(int(read("numnodes")[0])):
        color = read(f"nodergba{node}")
        row = read(f"nodeintensity{node}") + color
        if len(row) != 5 or not 0 <= min(row) <= max(row) <= 255:
            raise InputError(f"node {node} needs an intensity and red|green|blue|alpha, each from 0 to 255")
        numbers += row
    span = read("min")[0], read("max")[0]
    if span[0] == span[1]:  # The table leaves the range to the data.
        span = VolumeStatistics(volume).content_span
    points = stretch(curve("the nodes", numbers, 5) / 255, span, (0, 1))
    return Look(TransferFunction(points, float(np.cbrt(volume.spacing.prod()))))  # Alpha is per voxel.
