"""Inviwo's .itf transfer functions."""

import logging
from functools import partial
from xml.etree import ElementTree

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.adjust import recolor
from plenovol.looks.curves import Curve, curve, merge
from plenovol.looks.default import default_look
from plenovol.looks.formats.entry import Entry
from plenovol.looks.inviwo_units import relative_transfer, unit_distance

log = logging.getLogger(__name__)


def read_itf(content: bytes) -> list[Entry]:
    """The one look in the `content` of an .itf file."""
    return [("", partial(_look, ElementTree.fromstring(content)))]


def _look(root: ElementTree.Element, volume: Volume) -> Look:
    def setting(tag: str, default: float) -> float:
        node = root.find(f".//{{*}}{tag}")
        return default if node is None else float(node.attrib["content"])

    nodes = root.findall(".//{*}Point") or root.findall(".//{*}dataPoints/{*}point")
    if not nodes:
        raise InputError("it has no <Point> elements, so it is no Inviwo transfer function")
    points = curve("the points", [number for node in nodes for number in _point(node)], 5)
    points[:, 1:] = points[:, 1:].clip(0, 1)  # Inviwo's editor can save colours below zero.
    if (points[:, 4] == 1).all():
        log.warning("The transfer function is opaque everywhere: using only its colours.")
        return recolor(default_look(volume), points[:, :4])
    if setting("type", 0):
        return Look(TransferFunction(points, unit_distance(volume)))
    return Look(relative_transfer(_masked(points, setting("maskMin", 0), setting("maskMax", 1)), volume))


def _point(node: ElementTree.Element) -> list[float]:
    position, color = node.find("{*}pos"), node.find("{*}rgba")
    if position is None or color is None:
        raise InputError("each point needs a <pos> and an <rgba>")
    # Older files give a position as x and y, the value and the opacity.
    value = position.get("x") or position.attrib["content"]
    return [float(value), *(float(color.attrib[channel]) for channel in "xyzw")]


def _masked(points: Curve, low: float, high: float) -> Curve:
    """Clear the opacity outside the mask."""
    if low > high:
        raise InputError("maskMin is above maskMax")
    if low <= 0 and high >= 1:
        return points
    rows = merge(points, np.array([[low, low <= 0], [low, 1], [high, 1], [high, high >= 1]]))
    return np.column_stack([rows[:, :4], rows[:, 4] * rows[:, 5]])
