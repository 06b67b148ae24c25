"""OME-Zarr 0.4 and 0.5, and plain Zarr arrays, from a local folder or zip. zarr reads the arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.volume import Hints
from plenovol.errors import InputError, missing_extra
from plenovol.readers.dimensions import Dimension, open_named_array
from plenovol.readers.image import Image, Index, Pyramid, Voxels
from plenovol.readers.selection import Selection
from plenovol.readers.stains import omero_channels, stain_hints
from plenovol.support import checks
from plenovol.support.resources import require_memory

_OLD_AXES = "tczyx"  # before version 0.3, every image had these
_SHARE_OF_MEMORY = 0.8  # that a level may take if it is chosen for the user
_NAME_PROPERTIES = ("name", "label", "class", "description")  # the standard leaves these to the writer
_TOWARDS = {
    "left-to-right": (1, 0, 0),
    "right-to-left": (-1, 0, 0),
    "posterior-to-anterior": (0, 1, 0),
    "anterior-to-posterior": (0, -1, 0),
    "inferior-to-superior": (0, 0, 1),
    "superior-to-inferior": (0, 0, -1),
}


def open_zarr(
    source: Any, series: int | None, axes: str | None, resolution: int | None, automatic: bool, labels: bool = False
) -> Image:
    """`source` is a path or a zarr object. With `automatic` and no `resolution`, the finest level that fits is read.

    With `labels`, the labels within an image are read in its place.
    """
    try:
        import zarr
    except ImportError:
        raise missing_extra("Zarr", "zarr") from None

    node = _opened(source) if isinstance(source, Path) else source
    if isinstance(node, zarr.Array) and resolution is None and (level := _as_level(node)):
        node, resolution = level
    if isinstance(node, zarr.Array):
        if series is not None or resolution is not None:
            raise InputError("it is one Zarr array: --series and --resolution apply to the OME-Zarr image around it")
        names: Any = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        return _open_array(node, [Dimension(str(name)) for name in names or [""] * node.ndim], axes)

    group, notes = (node, []) if _metadata(node).get("labels") else _chosen_image(node, series)
    if (labels or "labels" in _metadata(group)) and (found := _label_image(group)):
        group, notes = found[0], notes + found[1]
    multiscale = _metadata(group)["multiscales"][0]
    if "coordinateSystems" in multiscale:
        raise InputError("it is OME-Zarr 0.6 or later: write it as 0.5, with `ngff-zarr --ome-zarr-version 0.5`")
    if not multiscale.get("datasets"):
        raise InputError("its metadata list no arrays")
    levels = [_open_level(group, multiscale, dataset, axes) for dataset in multiscale["datasets"]]
    shapes = [level.layout.volume_shape for level in levels]
    if resolution is not None:
        checks.choice("resolution", str(resolution), [str(number) for number in range(len(levels))])
    number = int(resolution or 0) if resolution is not None or not automatic else _finest_that_fits(levels)
    if number and resolution is None:
        notes.append(
            f"read resolution {number} ({' x '.join(map(str, shapes[number]))} voxels), the finest that fits in "
            "memory; for more detail, read a part with --region"
        )
    spacings = [np.linalg.norm(levels[at].world_from_voxel[:3, :3], axis=0) for at in (0, number)]
    return replace(
        levels[number],
        hints=_hints(_metadata(group), levels[number].layout.length("C")),
        notes=[*notes, *levels[number].notes],
        pyramid=Pyramid(shapes, number, spacings[1] / spacings[0]),
    )


def _label_image(group: Any) -> tuple[Any, list[str]] | None:
    """The first label image within an image or within its group of labels, and a note if there are more."""
    labels = group if "labels" in _metadata(group) else group.get("labels")
    names = [] if labels is None else _metadata(labels).get("labels", [])
    if not names:
        return None
    if (image := labels.get(names[0])) is None or not _metadata(image).get("multiscales"):
        raise InputError("one of the label images that its metadata list is missing")
    note = f"read the first of its {len(names)} label images, {names[0]!r:.60}: for another, give its folder in labels/"
    return image, [note] * (len(names) > 1)


def _hints(metadata: Mapping[str, Any], channel_count: int) -> list[Hints]:
    if "image-label" not in metadata:
        return stain_hints(omero_channels(metadata), channel_count)
    table, names, colors = metadata["image-label"] or {}, {}, {}
    try:
        for entry in table.get("properties") or []:
            if name := next((entry[key] for key in _NAME_PROPERTIES if entry.get(key)), None):
                names[int(entry["label-value"])] = str(name)
        for entry in table.get("colors") or []:
            if entry.get("rgba"):
                colors[int(entry["label-value"])] = checks.colour("colour", np.divide(entry["rgba"][:3], 255))
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError("the table of labels in its metadata is damaged") from None
    return [Hints("labels", label_names=names, label_colors=colors)]


def _opened(path: Path) -> Any:
    import zarr

    # A store of our own making, since zarr would take a path with "://" or "::" for an address.
    store = zarr.storage.LocalStore(path, read_only=True) if path.is_dir() else zarr.storage.ZipStore(path)
    return zarr.open(store, mode="r")


def _as_level(array: Any) -> tuple[Any, int] | None:
    """The local OME-Zarr image that lists `array`, and its resolution there. Only the image knows axes and spacing."""
    if not isinstance(root := getattr(array.store, "root", None), Path):
        return None
    folder = (root / array.path).resolve()
    for parent in folder.parents[:2]:  # a level is "s0" or "scale0/image"
        if (parent / "zarr.json").is_file() or (parent / ".zgroup").is_file():
            group = _opened(parent)
            for multiscale in _metadata(group).get("multiscales", [])[:1]:
                levels = [parent / dataset["path"] for dataset in multiscale.get("datasets", [])]
                if folder in levels:
                    return group, levels.index(folder)
    return None


def _metadata(node: Any) -> Mapping[str, Any]:
    """Version 0.5 keeps it all under one key."""
    return node.attrs.get("ome", node.attrs)


def _chosen_image(root: Any, series: int | None) -> tuple[Any, list[str]]:
    """The root or, as bioformats2raw lays them out, one of the images numbered from 0 within it."""
    if _metadata(root).get("multiscales"):
        if series not in (None, 0):
            raise InputError(f"there is no series {series}: it holds one image")
        return root, []
    if "plate" in _metadata(root):
        raise InputError("it is a plate of many images: give the folder of one well, such as plate.zarr/A/1")
    images: list[Any] = []
    while (image := root.get(str(len(images)))) is not None and _metadata(image).get("multiscales"):
        images.append(image)
    if not images:
        raise InputError("it is a Zarr group with no OME-Zarr image: give the folder of an image or array within it")
    if series is not None:
        checks.choice("series", str(series), [str(number) for number in range(len(images))])
    several = series is None and len(images) > 1
    return images[int(series or 0)], [f"read image 0 of {len(images)}: choose another with --series"] * several


def _open_level(group: Any, multiscale: Mapping[str, Any], dataset: Mapping[str, Any], axes: str | None) -> Image:
    if (array := group.get(dataset["path"])) is None:
        raise InputError("one of the arrays that its metadata list is missing")
    stated = multiscale.get("axes") or _OLD_AXES[-array.ndim :]
    if len(stated) != array.ndim:
        raise InputError(f"its metadata name {len(stated)} axes, but its array has {array.ndim}")
    transforms = [*dataset.get("coordinateTransformations", []), *multiscale.get("coordinateTransformations", [])]
    scale, start = _scale_and_translation(transforms, array.ndim)
    dimensions = [_dimension(*each) for each in zip(stated, scale.tolist(), start.tolist(), strict=True)]
    image = _open_array(array, dimensions, axes)
    if (scale == 1).all() and not any(each.unit for each in dimensions):  # what writers put when they do not know
        return replace(image, unknown_spacing="ijk")
    return image


def _scale_and_translation(transforms: Sequence[Mapping[str, Any]], count: int) -> tuple[Any, Any]:
    scale, start = np.ones(count), np.zeros(count)
    for transform in transforms:
        if (kind := transform.get("type")) == "identity":
            continue
        if kind not in ("scale", "translation"):
            raise InputError("its coordinate transformations must be scales and translations")
        values = checks.finite_array(f"each {kind} in its metadata", transform.get(kind), (count,), f"{count} numbers")
        scale, start = (scale * values, start * values) if kind == "scale" else (scale, start + values)
    return scale, start


def _dimension(axis: str | Mapping[str, Any], step: float, start: float) -> Dimension:
    if isinstance(axis, str):
        return Dimension(axis, step, start)
    name = {"time": "t", "channel": "c"}.get(axis.get("type") or "", axis["name"])
    direction = _TOWARDS.get((axis.get("orientation") or {}).get("value", ""))
    return Dimension(name, step, start, axis.get("unit") or "", direction)


def _open_array(array: Any, dimensions: Sequence[Dimension], axes: str | None) -> Image:
    image = open_named_array(array, dimensions, axes)

    def fetch(index: Index) -> Voxels:
        require_memory(2 * math.prod(array.chunks) * array.dtype.itemsize, "one of its chunks")
        try:
            return image.fetch(index)
        except RuntimeError as error:  # how numcodecs reports bytes that it cannot decode
            raise InputError("one of its chunks is cut off or damaged") from error

    return replace(image, fetch=fetch)


def _finest_that_fits(levels: Sequence[Image]) -> int:
    """Or the finest of all, whose refusal then says how far to reduce it."""
    whole = Selection(for_rendering=True)
    for number, level in enumerate(levels):
        shape = level.layout.volume_shape
        if min(shape) > 1 and whole.fits(shape, level.dtype_of(0).itemsize, _SHARE_OF_MEMORY):
            return number
    return 0
