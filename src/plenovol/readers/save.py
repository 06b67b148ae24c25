"""Write a volume or a segmentation as NIfTI or NRRD, so that it reads back the same."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import nibabel
import numpy as np
from isal import igzip

from plenovol.core.labels import Segmentation, numbers_in
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.readers.geometry import RAS_FROM_LPS, offset_in
from plenovol.readers.label_values import label_numbers
from plenovol.readers.nifti_hints import COLOUR_AND_ALPHA_INTENT, LABEL_INTENT
from plenovol.readers.nrrd import most_header_bytes, type_name
from plenovol.readers.own_header import OWN_KEY, own_header
from plenovol.support.atomic import replacing
from plenovol.support.paths import user_path

_LONGEST_NIFTI_1_AXIS = 32767
_COMMENT_EXTENSION, _CARET_EXTENSION = 6, 30
_RGBA = np.dtype([(name, "u1") for name in "RGBA"])
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f]")  # neither a line of a header nor XML can hold them


def save_volume(source: Volume | Segmentation, path: str | Path) -> Path:
    """Write `source` whole or not at all, in the format that the name asks for."""
    path = user_path(path)
    name = path.name.lower()
    if not name.endswith((".nii", ".nii.gz", ".nrrd")):
        raise InputError(f"cannot write {path}: a volume's name must end in .nii, .nii.gz or .nrrd")
    labels = source if isinstance(source, Segmentation) else None
    if isinstance(source, Volume) and (source.hints.label_names or source.hints.label_colors):
        labels = Segmentation(source, source.hints.label_names, source.hints.label_colors)
    volume, channels = _contents(source)
    if len(channels) > 1 and labels is not None and not name.endswith(".nrrd"):
        raise InputError(f"cannot write {path}: NIfTI cannot hold labels that overlap, so end the name in .seg.nrrd")
    with replacing(path) as scratch, scratch.open("wb") as file:
        if name.endswith(".nrrd"):
            _write_nrrd(file, path, volume, channels, labels)
        elif name.endswith(".gz"):
            with _compressed(file) as stream:
                _write_nifti(stream, volume, channels, labels)
        else:
            _write_nifti(file, volume, channels, labels)
    return path


def _contents(source: Volume | Segmentation) -> tuple[Volume, list[np.ndarray]]:
    """A volume that describes `source`, and its values: alone, after red, green and blue, or layer by layer."""
    if isinstance(source, Volume):
        return source, [*([] if source.colors is None else np.moveaxis(source.colors, -1, 0)), source.data]
    first = source.layers[0]
    for layer in source.layers:
        offset = offset_in(first.world_from_voxel, layer.world_from_voxel, layer.data.shape)
        if offset is None or offset.any() or layer.data.shape != first.data.shape:
            raise InputError("the segmentation's layers lie on different grids: save each of its .layers by itself")
    layers = [label_numbers(layer.data, declared=True) for layer in source.layers]
    return replace(first, colors=None, hints=replace(first.hints, kind="labels")), layers


def _stored_type(channels: Sequence[np.ndarray]) -> np.dtype:
    dtype = np.result_type(*channels)
    return np.dtype({"e": "<f4", "g": "<f8"}.get(dtype.char, dtype.newbyteorder("<")))


@contextmanager
def _compressed(file: IO[bytes]) -> Iterator[Any]:
    with igzip.IGzipFile("", "wb", fileobj=file, mtime=0) as stream:
        yield stream


def _write_interleaved(file: IO[bytes], channels: Sequence[np.ndarray], dtype: np.dtype) -> None:
    for k in range(channels[0].shape[2]):
        file.write(np.stack([channel[:, :, k].T for channel in channels], axis=-1, dtype=dtype).tobytes())


def _write_nifti(file: IO[bytes], volume: Volume, channels: list[np.ndarray], labels: Segmentation | None) -> None:
    shape, dtype = volume.data.shape, _stored_type(channels)
    kind = nibabel.Nifti1Header if max(shape) <= _LONGEST_NIFTI_1_AXIS else nibabel.Nifti2Header
    header: Any = kind(endianness="<")
    is_rgba = len(channels) > 1 and dtype == np.uint8
    header.set_data_dtype(_RGBA if is_rgba else dtype)
    header.set_data_shape(shape if is_rgba or len(channels) == 1 else (*shape, 1, len(channels)))
    if len(channels) > 1 and not is_rgba:
        header["intent_code"] = COLOUR_AND_ALPHA_INTENT
    elif volume.hints.kind == "labels":
        header["intent_code"] = LABEL_INTENT
    header.set_xyzt_units("mm")
    header.set_qform(volume.world_from_voxel, "scanner")
    header.set_sform(volume.world_from_voxel, "scanner")
    directions = volume.world_from_voxel[:3, :3] / volume.spacing
    if not np.allclose(directions.T @ directions, np.eye(3), atol=1e-4):  # a qform cannot hold shear
        header["qform_code"] = 0
    header["cal_min"], header["cal_max"] = volume.hints.shown_range or (0, 0)
    if labels is not None:  # first, where TotalSegmentator's reader looks for it
        header.extensions.append(nibabel.nifti1.Nifti1Extension(_CARET_EXTENSION, _caret_table(labels)))
    header.extensions.append(nibabel.nifti1.Nifti1Extension(_COMMENT_EXTENSION, own_header(volume).encode()))
    header.write_to(file)
    for group in [channels] if is_rgba else [[channel] for channel in channels]:
        _write_interleaved(file, group, dtype)


def _caret_table(labels: Segmentation) -> bytes:
    root = ElementTree.Element("CaretExtension")
    information = ElementTree.SubElement(root, "VolumeInformation", Index="0")
    table = ElementTree.SubElement(information, "LabelTable")
    for number, name, color, _ in labels:
        colors = dict(zip(("Red", "Green", "Blue"), map(repr, color), strict=True))
        label = ElementTree.SubElement(table, "Label", {"Key": str(number), **colors, "Alpha": "1"})
        label.text = _CONTROL_CHARACTERS.sub(" ", name)
    ElementTree.SubElement(information, "VolumeType").text = "Label"
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True)


def _write_nrrd(
    file: IO[bytes], path: Path, volume: Volume, channels: list[np.ndarray], labels: Segmentation | None
) -> None:
    dtype, several = _stored_type(channels), len(channels) > 1
    *steps, origin = (
        f"({','.join(map(repr, each))})" for each in (RAS_FROM_LPS @ volume.world_from_voxel)[:3].T.tolist()
    )
    fields = {
        "type": type_name(dtype),
        "dimension": 3 + several,
        "space": "left-posterior-superior",
        "sizes": " ".join(map(str, [len(channels)] * several + list(volume.data.shape))),
        "space directions": " ".join(["none"] * several + steps),
        "kinds": ("RGBA-color " if labels is None else "list ") * several + "domain domain domain",
        "endian": "little",
        "encoding": "gzip",
        "space origin": origin,
    }
    keys = {OWN_KEY: own_header(volume), **({} if labels is None else dict(_slicer_keys(labels, channels)))}
    lines = ["NRRD0004", *(f"{name}: {value}" for name, value in fields.items())]
    lines += [key + ":=" + _CONTROL_CHARACTERS.sub(" ", value).replace("\\", "\\\\") for key, value in keys.items()]
    header = "\n".join([*lines, "", ""]).encode(errors="replace")
    if len(header) >= most_header_bytes(path):
        raise InputError(f"cannot write {path}: its table of labels is too long; a .seg.nrrd file holds the most")
    file.write(header)
    with _compressed(file) as stream:
        _write_interleaved(stream, channels, dtype)


def _slicer_keys(labels: Segmentation, layers: list[np.ndarray]) -> Iterator[tuple[str, str]]:
    """A segment for each label in each layer. Empty labels count as the first layer's."""
    present = [numbers_in(layer) for layer in layers]
    present[0] = np.union1d(present[0], np.setdiff1d(labels.numbers, np.concatenate(present)))
    members = [(at, layer) for layer, numbers in enumerate(present) for at in labels.numbers.searchsorted(numbers)]
    extent = " ".join(f"0 {size - 1}" for size in layers[0].shape)
    for index, (at, layer) in enumerate(sorted(members)):
        number, name, color, _ = labels[at]
        segment = {"ID": f"Segment_{index + 1}", "Name": name, "Color": " ".join(map(repr, color))}
        segment |= {"LabelValue": str(number), "Layer": str(layer), "Extent": extent}
        yield from ((f"Segment{index}_{key}", value) for key, value in segment.items())
    yield "Segmentation_MasterRepresentation", "Binary labelmap"
    yield "Segmentation_ContainedRepresentationNames", "Binary labelmap|"
    yield "Segmentation_ReferenceImageExtentOffset", "0 0 0"
