"""A folder with one picture per slice."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from plenovol.errors import InputError
from plenovol.readers import tiff
from plenovol.readers.flat import allocate
from plenovol.readers.geometry import stack_affine
from plenovol.readers.image import Image, Layout, Voxels
from plenovol.readers.slice_names import TIFF_ENDINGS, arrange
from plenovol.support.progress import progress
from plenovol.support.resources import core_count, in_parallel, require_memory


def open_folder(folder: Path) -> Image:
    stacks, places = arrange(folder)
    first = stacks[0][0][0]
    world_from_voxel, unknown = stack_affine([1, 1, 1]), "ijk"
    if first.suffix.lower() in TIFF_ENDINGS:
        with tiff.opened(first) as file:
            if file.is_ome and (stack := tiff.stacks_in(file)[0]).is_multifile and "Z" in stack.axes:
                return tiff.open_tiff(first)
            world_from_voxel, unknown = tiff.stack_geometry(file, file.pages.first)
    model = _read_slice(first)
    height, width, samples = model.shape
    layout = Layout("XYZTCC", (width, height, places[-1] + 1, len(stacks), samples, len(stacks[0])))

    def read(frame: int, channel: int) -> Voxels:
        stack, sample = divmod(channel, samples)
        voxels = allocate((layout.length("Z"), height, width), model.dtype)

        def fill(place: int, path: Path, advance: Callable[[], None]) -> None:
            pixels = _read_slice(path)
            if (pixels.shape, pixels.dtype) != (model.shape, model.dtype):
                raise InputError(f"{path.name} differs from {first.name} in size or type")
            voxels[place] = pixels[..., sample]
            advance()

        with progress("Reading slices", len(places)) as advance:
            in_parallel(lambda item: fill(*item, advance), zip(places, stacks[frame][stack], strict=True))
        _interpolate_missing(voxels, places)
        return voxels.T

    files = [path for frame in stacks for stack in frame for path in stack]
    return Image(layout, read, world_from_voxel, unknown, files=files)


def _read_slice(path: Path) -> Voxels:
    """Pixels [y, x, sample]."""
    try:
        pixels = _read_tiff(path) if path.suffix.lower() in TIFF_ENDINGS else _read_picture(path)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except Exception:  # whatever the library made of it, the user needs the file's name
        raise InputError(f"{path.name} is cut off, damaged or too large") from None
    return np.atleast_3d(pixels)


def _read_tiff(path: Path) -> Voxels:
    with tiff.opened(path) as file:
        page: Any = file.pages.first
        if len(file.pages) > 1 and file.pages[1].shape == page.shape:
            raise InputError("it has several pages, so it is not one slice: give the file, not its folder")
        if not tiff.is_whole(page):
            raise InputError("it is cut off")
        require_memory(page.nbytes * core_count(), "the size in its header")
        pixels = page.asarray(maxworkers=1)
        return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels


def _read_picture(path: Path) -> Voxels:
    with PIL.Image.open(path, formats=("PNG", "JPEG", "BMP", "PPM")) as picture:
        require_memory(8 * picture.width * picture.height * core_count(), "the size in its header")
        return np.asarray(picture.convert("RGB") if picture.mode in ("P", "CMYK") else picture)


def _interpolate_missing(voxels: Voxels, places: list[int]) -> None:
    for before, after in pairwise(places):
        for place in range(before + 1, after):
            weight = (place - before) / (after - before)
            blend = (1 - weight) * voxels[before] + weight * voxels[after]
            voxels[place] = blend if voxels.dtype.kind == "f" else np.rint(blend)
