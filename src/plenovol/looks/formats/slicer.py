"""3D Slicer's volume properties: .vp, .vp.json and presets.xml."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any
from xml.etree import ElementTree

import numpy as np

from plenovol.core.scene import Lighting, Look
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.curves import Curve, bend, curve, merge
from plenovol.looks.formats.entry import Entry

_LIGHTING = {"ambient": 0.1, "diffuse": 0.7, "specular": 0.2, "specularPower": 10.0}
_VP_LINES = (
    *("interpolation", "shade", "diffuse", "ambient", "specular", "specularPower"),
    *("scalarOpacity", "gradientOpacity", "colorTransfer"),
)


def read_vp(content: bytes) -> list[Entry]:
    """The one look in the `content` of a .vp file."""
    lines = [line for line in content.decode("utf-8-sig").splitlines() if line.strip()]
    if len(lines) != len(_VP_LINES):
        raise InputError(f"a Slicer .vp file has {len(_VP_LINES)} lines, and this has {len(lines)}")
    return [("", partial(_from_text, dict(zip(_VP_LINES, lines, strict=True))))]


def read_xml(content: bytes) -> list[Entry]:
    """The presets in the `content` of a presets.xml."""
    nodes = ElementTree.fromstring(content).iterfind(".//{*}VolumeProperty")
    return [(node.get("name", ""), partial(_from_text, node.attrib)) for node in nodes]


def read_json(document: dict[str, Any]) -> list[Entry]:
    """The looks in the parsed `document` of a .vp.json file."""
    version = re.search(r"schema-v(\d+)\.", document.get("@schema", ""))
    if version and int(version[1]) > 1:
        raise InputError(f"this is version {version[1]} of Slicer's format; plenovol reads version 1")
    return [("", partial(_from_component, entry["components"][0])) for entry in document["volumeProperties"]]


def _from_text(fields: Mapping[str, str], volume: Volume) -> Look:
    def counted(name: str, columns: int) -> Curve:
        count, *numbers = map(float, fields[name].split() or ["0"])
        if count != len(numbers):
            raise InputError(f"{name} announces {count:g} numbers, but {len(numbers)} follow")
        return curve(name, numbers, columns)

    has_gradient = fields.get("gradientOpacity", "").split() not in ([], ["0"])
    transfer = TransferFunction(
        merge(counted("colorTransfer", 4), counted("scalarOpacity", 2)),
        gradient_opacity=_per_mm(counted("gradientOpacity", 2), volume) if has_gradient else None,
    )
    return Look(transfer, _lighting(fields) if float(fields.get("shade", 1)) else None)


def _from_component(component: dict[str, Any], volume: Volume) -> Look:
    def bent(name: str, key: str, channels: int) -> Curve:
        numbers = [
            number
            for point in component[name]["points"]
            for number in (
                *(point["x"], *np.ravel(point[key])),
                *(point.get("midpoint", 0.5), point.get("sharpness", 0)),
            )
        ]
        return bend(curve(name, numbers, channels + 3))

    has_gradient = component.get("gradientOpacity", {}).get("points") and not _flag(
        component, "disableGradientOpacity", False
    )
    transfer = TransferFunction(
        merge(bent("rgbTransferFunction", "color", 3), bent("scalarOpacity", "y", 1)),
        float(component.get("scalarOpacityUnitDistance", 1)),
        _per_mm(bent("gradientOpacity", "y", 1), volume) if has_gradient else None,
    )
    lit = _flag(component, "shade", True)
    return Look(transfer, _lighting(component.get("lighting", {})) if lit else None)


def _flag(component: dict[str, Any], name: str, default: bool) -> bool:
    if (flag := component.get(name, default)) not in (True, False):
        raise InputError(f"{name} must be true or false")
    return flag


def _per_mm(gradient_opacity: Curve, volume: Volume) -> Curve | None:
    """VTK measures a gradient over the mean voxel spacing. Most presets hold a curve that does nothing."""
    if (gradient_opacity[:, 1] == 1).all():
        return None
    return gradient_opacity / (volume.spacing.mean(), 1)


def _lighting(fields: Mapping[str, Any]) -> Lighting:
    ambient, diffuse, specular, power = (float(fields.get(*field)) for field in _LIGHTING.items())
    return Lighting(ambient, diffuse, specular, power)
