"""TIFF stacks, with the axes and spacing that ImageJ and OME-TIFF record."""

import logging
import math
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.axes import MOST_GUESSED_CHANNELS, guess_note, inferred
from plenovol.readers.flat import CUT_OFF, Part, flat_reader
from plenovol.readers.geometry import known_spacing, millimetres, stack_affine
from plenovol.readers.image import Components, Fetch, Image, Layout, Voxels
from plenovol.readers.pages import page_reader
from plenovol.readers.stains import imagej_channels, lsm_channels, ome_channels, stain_hints
from plenovol.support import checks
from plenovol.support.reading import reading

_DAMAGE = re.compile(r"corrupted (file|tag list)|invalid (page )?offset|missing \d|failed to re|series raised")
_MOST_PRINTER_DPI = 600
_MOST_LIKELY_CHANNELS = 7  # as many as ImageJ shows together
_MOST_PLANES = 1_000_000


@contextmanager
def opened(path: Path) -> Iterator[tifffile.TiffFile]:
    with _damage_refused(), tifffile.TiffFile(path) as file:
        yield file


@contextmanager
def _damage_refused() -> Iterator[None]:
    """tifffile logs damage and carries on with what is left; here that is an error."""
    messages: list[str] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(keep)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(keep)
        if any(map(_DAMAGE.search, messages)):
            raise InputError("it is cut off or damaged: some of its pages are missing")


def open_tiff(path: Path, series: int | None = None, axes_given: bool = False) -> Image:
    with ExitStack() as closing, _damage_refused():
        file = closing.enter_context(tifffile.TiffFile(path))
        number, stack = _chosen_stack(file, series)
        layout = Layout(re.sub("[^XYZCSQ]", "T", stack.axes[::-1].replace("I", "Q")), tuple(stack.shape[::-1]))
        notes: list[str] = []
        if not axes_given:
            layout, notes = _corrected(file, number or 0, layout)
        world_from_voxel, unknown = stack_geometry(file, stack.keyframe, number or 0)
        imagej = file.imagej_metadata or {}
        others = [each.get("FileName") for image in _ome_images(file) for each in image.iterfind(".//{*}UUID")]
        if stack.dataoffset is None:
            fetch = _page_reader(stack, layout.shape)
            weakref.finalize(fetch, closing.pop_all().close)  # finding the pages again for each piece is slow
        else:  # uncompressed and in one piece; ImageJ then may not even list the pages
            dtype = stack.dtype.newbyteorder(file.byteorder)
            fetch = flat_reader([Part(path, start=stack.dataoffset)], layout.shape, dtype)
        layout = Layout(layout.axes.replace("S", "C"), layout.shape)
        components = _components(file, stack.keyframe, layout)
        return Image(
            layout,
            fetch,
            stack.dtype,
            world_from_voxel,
            unknown,
            "pictures",
            scaling=(imagej.get("c1", 1), imagej.get("c0", 0)) if imagej.get("cf") == 0 else (1, 0),
            components=components,
            hints=_hints(file, stack.keyframe, number or 0, components.count)
            if components.kind == "stains"
            else [Hints()],
            files=[path.parent / name for name in others if name],
            notes=notes,
        )


def is_plain_stack(path: Path) -> bool:
    """Whether the file is a volume by itself, rather than a slice or a part of an OME-TIFF."""
    with reading(path.name, private=True), opened(path) as file:
        stack = stacks_in(file)[0]
        return not stack.is_multifile and stack.size > stack.keyframe.size * MOST_GUESSED_CHANNELS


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


def _components(file: Any, page: Any, layout: Layout) -> Components:
    """tifffile also marks as RGB any array [..., 3, y, x] that it is given."""
    marked = page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR) and page.samplesperpixel >= 3
    if marked and not (file.is_shaped and page.axes.startswith("S")) and layout.length("C") >= 3:
        return Components("colour", min(page.samplesperpixel, 4))
    has_alpha = page.samplesperpixel == 2 and any(page.extrasamples)
    return Components("stains", 1 if has_alpha else layout.length("C"))


def _hints(file: Any, page: Any, number: int, count: int) -> list[Hints]:
    if images := _ome_images(file):
        return stain_hints(ome_channels(images[min(number, len(images) - 1)]), count)
    if file.is_lsm:
        return stain_hints(lsm_channels(file.lsm_metadata), count)
    return stain_hints(imagej_channels(file.imagej_metadata or {}, page.colormap, count), count)


def _corrected(file: Any, number: int, layout: Layout) -> tuple[Layout, list[str]]:
    """Names the axes that the file leaves unnamed, and renames those that its writer named only by their position.

    Given a bare stack, tifffile and ImageJ call its slices channels or frames. The sign is a volume that is flat or
    very thin, beside a long axis of which the file says nothing else.
    """
    thin = [axis for axis in "XYZ" if layout.length(axis) <= MOST_GUESSED_CHANNELS]
    flat, (real_channels, real_times) = layout.length("Z") == 1, _described_axes(file, number)
    most_believed = {"Q": MOST_GUESSED_CHANNELS}
    if not real_channels:  # a stack of three slices may well have five channels
        most_believed["C"] = _MOST_LIKELY_CHANNELS if thin == ["Z"] and not flat else MOST_GUESSED_CHANNELS
    if flat and not real_times:
        most_believed["T"] = MOST_GUESSED_CHANNELS
    spare = [at for at, axis in enumerate(layout.axes) if layout.shape[at] > most_believed.get(axis, math.inf)]
    if not thin or len(spare) != len(thin):
        return inferred(layout)
    kept = [axis == "S" or (axis in "CT" and at not in spare and not flat) for at, axis in enumerate(layout.axes)]
    letters = "".join(axis if keep else "Q" for axis, keep in zip(layout.axes, kept, strict=True))
    guess, _ = inferred(Layout(letters, layout.shape))
    plain, notes = inferred(layout)
    if "Q" in guess.axes or guess == plain:
        return plain, notes
    return guess, [guess_note(guess)]


def _described_axes(file: Any, number: int) -> tuple[bool, bool]:
    """Whether the file says more of its channels than their number, and whether it does so of its frames."""
    if images := _ome_images(file):
        pixels = images[min(number, len(images) - 1)]
        named = any(
            {"Name", "Color", "EmissionWavelength"} & set(each.attrib) for each in pixels.iterfind("{*}Channel")
        )
        return named, "TimeIncrement" in pixels.attrib or pixels.find("{*}Plane[@DeltaT]") is not None
    if (imagej := file.imagej_metadata) is not None:
        return "LUTs" in imagej or imagej.get("mode") in ("composite", "color"), bool(
            {"finterval", "fps"} & set(imagej)
        )
    return True, True


def _page_reader(stack: Any, shape: tuple[int, ...]) -> Fetch:
    page_axes = next(count for count in range(len(shape) + 1) if math.prod(shape[:count]) >= stack.keyframe.size)
    lock = threading.RLock()  # the pages share a file

    def read_page(number: int) -> Voxels:
        with lock, _damage_refused():
            page = stack[number]
            if page is None or not is_whole(page):
                raise InputError(CUT_OFF)
            if page.parent.filehandle.closed:  # one of the other files of an OME-TIFF
                return _from_closed_file(page)
        return page.asarray(lock=lock, maxworkers=1)

    return page_reader(read_page, shape, page_axes, stack.dtype)


def _from_closed_file(page: Any) -> Voxels:
    page.parent.filehandle.open()
    try:
        return page.asarray(maxworkers=1)
    finally:
        page.parent.filehandle.close()


def is_whole(page: Any) -> bool:
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    return max(ends, default=0) <= page.parent.filehandle.size
