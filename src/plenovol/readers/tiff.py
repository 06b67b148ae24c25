"""TIFF stacks, with the axes and spacing that ImageJ and OME-TIFF record."""

import logging
import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import known_spacing, millimetres, stack_affine
from plenovol.readers.image import Image, Layout, Voxels, rescaled
from plenovol.support import checks
from plenovol.support.resources import require_memory

_DAMAGE = re.compile(r"corrupted (file|tag list)|invalid (page )?offset|missing \d|failed to re|series raised")
_MOST_PRINTER_DPI = 600
_MOST_PLANES = 1_000_000


@contextmanager
def opened(path: Path) -> Iterator[tifffile.TiffFile]:
    """tifffile logs damage and carries on with what is left; here that is an error."""
    messages: list[str] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(keep)
    try:
        with tifffile.TiffFile(path) as file:
            yield file
    finally:
        tifffile.logger().removeFilter(keep)
        if any(map(_DAMAGE.search, messages)):
            raise InputError("it is cut off or damaged: some of its pages are missing")


def open_tiff(path: Path, series: int | None = None) -> Image:
    with opened(path) as file:
        number, stack = _chosen_stack(file, series)
        layout = _layout(stack)
        page_axes = len(stack.keyframe.shape)
        if stack.dataoffset is None:
            stored = _page_reader(path, number, layout, page_axes, stack.dtype.itemsize)
        else:  # uncompressed and in one piece; ImageJ then may not even list the pages
            dtype = stack.dtype.newbyteorder(file.byteorder)
            stored = flat_reader([Part(path, start=stack.dataoffset)], layout, dtype)
        world_from_voxel, unknown = stack_geometry(file, stack.keyframe, number or 0)
        imagej = file.imagej_metadata or {}
    slope, intercept = (imagej.get("c1", 1), imagej.get("c0", 0)) if imagej.get("cf") == 0 else (1, 0)
    return Image(
        layout,
        lambda frame, channel: rescaled(stored(frame, channel), slope, intercept),
        world_from_voxel,
        unknown,
    )


def stack_geometry(file: Any, page: Any, number: int = 0) -> tuple[NDArray[np.float64], str]:
    """The affine of a stack of pages like `page`, and the axes whose spacing is assumed."""
    lengths: list[Any] = [None] * 3
    imagej = file.imagej_metadata or {}
    per_unit = page.get_resolution() if "XResolution" in page.tags else (0, 0)
    if images := _ome_images(file):
        pixels = images[min(number, len(images) - 1)]
        lengths = [
            float(pixels.get(name, 0)) * millimetres(pixels.get(f"{name}Unit", "micron"))
            for name in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
        ]
    elif file.is_lsm:
        lengths = [file.lsm_metadata[f"VoxelSize{axis}"] * millimetres("m") for axis in "XYZ"]
    elif "unit" in imagej or "spacing" in imagej:  # ImageJ leaves out a spacing of one unit
        sizes = [1 / (per_unit[0] or 1), 1 / (per_unit[1] or 1), abs(imagej.get("spacing", 1))]
        units = [str(imagej.get(name, imagej.get("unit", ""))) for name in ("unit", "yunit", "zunit")]
        lengths = [size * millimetres(unit) for size, unit in zip(sizes, units, strict=True)]
        lengths[2] = lengths[2] if "spacing" in imagej or imagej.get("slices", 1) > 1 else None
    elif all(per_unit):
        unit = {2: "inch", 3: "cm", 4: "mm", 5: "micron"}.get(page.resolutionunit)
        if unit and (unit != "inch" or max(per_unit) > _MOST_PRINTER_DPI):
            lengths[:2] = [millimetres(unit) / count for count in per_unit]
    spacing, unknown = known_spacing(lengths)
    return stack_affine(spacing, page.tags.valueof("Orientation", 1)), unknown


def stacks_in(file: Any) -> Any:
    """tifffile lists every plane that OME metadata claim, however many."""
    planes = 0
    for image in _ome_images(file):
        planes += math.prod(abs(int(image.get(f"Size{axis}", 1))) for axis in "ZCT")
        counts = [int(data.get("PlaneCount", data.get("NumPlanes", 0))) for data in image.iterfind("{*}TiffData")]
        if max(planes, sum(map(abs, counts))) > _MOST_PLANES:
            raise InputError(f"its header claims more than {_MOST_PLANES:,} planes")
    return file.series


def _ome_images(file: Any) -> list[ElementTree.Element]:
    return ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels") if file.is_ome else []


def _chosen_stack(file: Any, series: int | None) -> tuple[int | None, Any]:
    """A stack and its number. Pages saved one at a time are each a series, and together have no number."""
    stacks = stacks_in(file)
    if len(stacks) > 1 and series is None and not file.is_ome:
        first = stacks[0].keyframe
        if all((stack.shape, stack.dtype) == (first.shape, first.dtype) for stack in stacks):
            pages = [stack.keyframe for stack in stacks]
            return None, tifffile.TiffPageSeries(pages, (len(pages), *first.shape), axes="Z" + first.axes)
    if series is None:
        number = max(range(len(stacks)), key=lambda number: stacks[number].size)
        if len(stacks) > 1:
            message = "read image %d, the largest of images 0 to %d: choose another with --series"
            logging.getLogger(__name__).warning(message, number, len(stacks) - 1)
    else:
        checks.choice("series", str(series), [str(number) for number in range(len(stacks))])
        number = int(series)
    return number, stacks[number]


def _layout(stack: Any) -> Layout:
    """An axis that the file does not name holds the slices. Any further ones are frames."""
    axes = stack.axes[::-1].replace("S", "C")
    if "Z" not in axes:
        axes = re.sub("[IQ]", "Z", axes, count=1)
    if "Z" not in axes and len(stack) > 1:
        raise InputError("it is a 2D image, not a volume: its pages are channels or times, not slices")
    return Layout(re.sub("[^XYZC]", "T", axes), tuple(map(int, stack.shape[::-1])))


def _page_reader(path: Path, number: int | None, layout: Layout, page_axes: int, itemsize: int) -> Any:
    def read(frame: int, channel: int) -> Voxels:
        """Only the pages of this frame and channel are decoded."""
        index, page_shape = layout.index(frame, channel), layout.shape[:page_axes]
        slices = 1 if "Z" in layout.axes[:page_axes] else layout.length("Z")
        require_memory(math.prod(page_shape) * slices * itemsize, "the size in its header")
        outer = layout.shape[page_axes:]
        keys = np.arange(math.prod(outer)).reshape(outer, order="F")[index[page_axes:]].ravel().tolist()
        with opened(path) as file:
            pages: Any = file.pages if number is None else file.series[number]
            for page in (pages[key] for key in keys):
                if page is None or not is_whole(page):
                    raise InputError(CUT_OFF)
            voxels = file.asarray(key=keys, series=number)
        voxels = voxels.T.reshape(*page_shape, *([slices] if slices > 1 else []), order="F")
        return np.asfortranarray(voxels[index[:page_axes]])

    return read


def is_whole(page: Any) -> bool:
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    return max(ends, default=0) <= page.parent.filehandle.size
