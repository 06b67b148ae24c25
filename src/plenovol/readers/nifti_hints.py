"""What a NIfTI file says about its values: in its header, its extensions, its name and its BIDS sidecar."""

import json
import logging
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from plenovol.core.volume import MODALITIES, Hints
from plenovol.errors import InputError
from plenovol.readers.image import Components, Image
from plenovol.readers.own_header import OWN_KEY, with_own_header
from plenovol.readers.units import unit_of
from plenovol.support.checks import Vector

LABEL_INTENT, COLOUR_INTENT, COLOUR_AND_ALPHA_INTENT = 1002, 2003, 2004
_NAMED_LABEL_INTENT, _VECTOR_INTENT, _SYMMETRIC_INTENT = 1003, 1007, 1005
_FIELD_INTENTS = (1004, _SYMMETRIC_INTENT, 1006, 1010, 2006)  # matrices, displacements and quaternions
_LOWER_TRIANGLE = (1, 2, 1, 2, 2, 1)
# Intents 2 to 24 are statistics. A p value is left out, since its low values are the significant ones.
_STATISTICS = dict.fromkeys({*range(2, 25)} - {22}, "") | {2: "r", 3: "t", 4: "F", 5: "z", 6: "chi-square"}
_SPM_STATISTIC = re.compile(r"^SPM\{([TFZ])", re.IGNORECASE)
_FSL_STATISTIC = re.compile(r"(?:^|_)z?([tfz])stat\d+\.", re.IGNORECASE)
_AFNI_EXTENSION = 4
_MOST_SIDECAR_BYTES = 1 << 20

Extension = tuple[int, bytes]  # its code and content


def extensions_in(block: bytes, order: str) -> Iterator[Extension]:
    """`block` is what lies between a header and its voxels. Anything that is not a whole extension ends them."""
    at = 4 if block[:1] != b"\0" else len(block)
    while at + 8 <= len(block):
        size, code = struct.unpack_from(order + "ii", block, at)
        if not 8 <= size <= len(block) - at:
            return
        yield code, block[at + 8 : at + size]
        at += size


def described(image: Image, header: Any, extensions: Sequence[Extension], path: Path | None) -> Image:
    """`image` with its hints, modality and components."""
    intent, description = int(header["intent_code"]), header["descrip"].item().decode("latin-1")
    low, high = float(header["cal_min"]), float(header["cal_max"])
    sidecar = _sidecar(path) if path else {}
    hints = Hints(unit=unit_of(sidecar.get("Units")), shown_range=(low, high) if 0 < high - low < np.inf else None)
    contents = [content.strip(b"\0 \n") for _, content in extensions]
    named = _SPM_STATISTIC.search(description) or _FSL_STATISTIC.search(path.name if path else "")
    if table := next((content for content in contents if b"<LabelTable" in content), None):
        names, colors = _label_table(table)
        hints = replace(hints, kind="labels" if names else None, label_names=names, label_colors=colors)
    if intent in (LABEL_INTENT, _NAMED_LABEL_INTENT):
        hints = replace(hints, kind="labels")
    elif intent in _STATISTICS or named:
        letter = named[1].lower().replace("f", "F") if named else ""
        hints = replace(hints, kind="statistic", unit=_STATISTICS.get(intent) or letter)
    modality = (
        "MR" if description.startswith("TE=") else str(sidecar.get("Modality")).strip().upper().replace("PET", "PT")
    )
    is_afni = any(code == _AFNI_EXTENSION for code, _ in extensions)
    image = replace(
        image,
        hints=[hints],
        modality=modality if modality in MODALITIES else None,
        components=_components(image, intent, is_afni),
    )
    own = f'{{"{OWN_KEY}":'.encode()
    return with_own_header(image, next((content for content in contents if content.startswith(own)), None))


def _components(image: Image, intent: int, is_afni: bool) -> Components:
    count = image.layout.length("C")
    if image.layout.axes[0] == "C":
        return Components("colour", image.layout.shape[0])
    if intent in (COLOUR_INTENT, COLOUR_AND_ALPHA_INTENT) and count in (3, 4):
        return Components("colour", count)
    if intent in _FIELD_INTENTS:
        return Components("vector", count, _LOWER_TRIANGLE if intent == _SYMMETRIC_INTENT else ())
    if intent == _VECTOR_INTENT:  # ITK's for any image with components
        return Components.of_tuples(count, image.dtype_of(0))
    # A statistic's fifth axis holds its parameters, and AFNI's holds unrelated maps.
    return Components("stains", 1 if is_afni or intent in _STATISTICS else count)


def _label_table(content: bytes) -> tuple[dict[int, str], dict[int, Vector]]:
    """The table of Connectome Workbench, which TotalSegmentator also writes."""
    names, colors = {}, {}
    try:
        table = ElementTree.fromstring(content).find(".//LabelTable")
        for label in [] if table is None else table.iterfind("Label"):
            names[number := int(label.attrib["Key"])] = (label.text or "").strip()
            if {"Red", "Green", "Blue"} <= label.attrib.keys():
                red, green, blue = (min(max(float(label.attrib[name]), 0.0), 1.0) for name in ("Red", "Green", "Blue"))
                colors[number] = red, green, blue
    except (ElementTree.ParseError, KeyError, ValueError):
        raise InputError("the table of labels in its header is damaged") from None
    return names, colors


def _sidecar(path: Path) -> dict[str, Any]:
    """The JSON file that dcm2niix writes beside a volume. The volume can do without it."""
    sidecar = path.with_name(re.sub(r"(?i)\.(nii|hdr|img)(\.\w+)?$", ".json", path.name))
    if not sidecar.is_file() or sidecar.stat().st_size > _MOST_SIDECAR_BYTES:
        return {}
    try:
        return facts if isinstance(facts := json.loads(sidecar.read_bytes()), dict) else {}
    except (OSError, ValueError, RecursionError):
        logging.getLogger(__name__).warning("ignored the .json file beside it, which cannot be read as JSON")
        return {}
