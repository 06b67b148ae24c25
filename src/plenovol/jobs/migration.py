"""What a recipe of version 1 needs, to draw as it did."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from plenovol.errors import InputError
from plenovol.jobs.options import LOOK
from plenovol.support.paths import user_path

_log = logging.getLogger(__name__)


def from_version_1(document: dict[str, Any], path: Path) -> None:
    """Change the `document` of the recipe at `path` into today's terms."""
    if document.get("device") == "cuda":
        _log.warning(
            '%s asks for the CUDA back end, which is gone, so the device is "auto": delete its device line', path
        )
        document["device"] = "auto"
    document.setdefault("keep_table", True)
    document.setdefault("occlusion", 0)
    if "channel_looks" not in document:
        document.setdefault("channel", 0)

    volume, frame = document.get("volume"), document.get("frame", 0)
    if isinstance(volume, str) and type(frame) is int and not document.keys() & {"show", "labels", "as_labels"}:
        with suppress(InputError, OSError, ValueError):  # left for the job to report
            _segments_as_labels(document, user_path(volume, path.parent), frame, path)


def _segments_as_labels(document: dict[str, Any], volume: Path, frame: int, recipe: Path) -> None:
    """A segmentation's layers were read as frames, and its stored values were drawn through a look."""
    layers = _layers_in(volume) if volume.is_file() else []
    if not 0 <= frame < len(layers):
        return
    every_layer = document.pop("time_series", None)
    for name in ("frame", *LOOK):
        document.pop(name, None)
    if isinstance(chosen_with := document.get("chosen_with"), dict):
        document["chosen_with"] = {name: value for name, value in chosen_with.items() if name not in LOOK}
    document["as_labels"] = True
    if not every_layer:
        document["show"] = layers[frame]
    _log.warning("%s is of a segmentation, whose layers are no longer frames: its segments are drawn as labels", recipe)


def _layers_in(volume: Path) -> list[list[int]]:
    """The labels in each layer of a DICOM SEG, or of a .seg.nrrd that has several. Otherwise none."""
    from plenovol.readers import dicom
    from plenovol.readers.labels import load_labels

    if volume.suffix.lower() not in (".nrrd", ".nhdr"):
        is_segmentation = dicom.is_dicom(volume) and dicom.is_segmentation(volume)
        return [[number] for number in load_labels(volume).numbers.tolist()] if is_segmentation else []

    import nrrd

    try:
        header = nrrd.read_header(str(volume))
    except (nrrd.NRRDError, StopIteration):
        return []
    keys = [key for key in header if key.startswith("Segment") and key.endswith("_Name")]
    if not keys or header.get("dimension") != 4 or "time" in header.get("kinds", ()):
        return []
    layer_of = {header[key]: int(header.get(key.replace("_Name", "_Layer"), at)) for at, key in enumerate(keys)}
    layers: list[list[int]] = [[] for _ in range(len(keys))]
    for number, name in load_labels(volume).names.items():
        layer = layer_of.get(name.encode("ascii", "ignore").decode().strip(), 0)  # all that pynrrd keeps of a name
        layers[min(layer, len(keys) - 1)].append(number)
    return list(filter(None, layers))
