"""A folder with one picture per slice."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers import tiff
from plenovol.readers.geometry import stack_affine
from plenovol.readers.image import Components, Image, Layout, Voxels
from plenovol.readers.pages import page_reader
from plenovol.readers.slice_names import TIFF_ENDINGS, arrange, families_in
from plenovol.support.reading import reading
from plenovol.support.resources import core_count, require_memory

_FORMATS = ("PNG", "JPEG", "BMP", "PPM")
_MOST_PREVIEW_SHARE = 0.25  # of the number of slices
_FEW_PREVIEWS = 4


def open_folder(folder: Path, axes_given: bool = False, labels: bool = False) -> Image:
    """With `labels`, a missing slice repeats its nearest neighbour."""
    stack = arrange(_without_previews(families_in(folder)))
    first = stack.paths[0]
    assert first is not None
    world_from_voxel, unknown = stack_affine([1, 1, 1]), "ijk"
    if first.suffix.lower() in TIFF_ENDINGS:
        with _named(first), tiff.opened(first) as file:
            if file.is_ome and (series := tiff.stacks_in(file)[0]).is_multifile and "Z" in series.axes:
                return tiff.open_tiff(first, None, axes_given)
            world_from_voxel, unknown = tiff.stack_geometry(file, file.pages.first)
    model, model_palette = _read_slice(first)
    height, width, samples = model.shape
    colors: dict[int, Any] = {}  # of the labels in palette pictures, filled as they are read

    def read_file(path: Path) -> Voxels:
        pixels, palette = _read_slice(path)
        if (pixels.shape, pixels.dtype) != (model.shape, model.dtype):
            raise InputError(f"{path.name} differs from {first.name} in size or type")
        if any(model_palette.get(index, colour) != colour for index, colour in palette.items()):
            raise InputError(
                f"{path.name} and {first.name} have different palettes, so their indices cannot be compared: "
                "save the slices as grey or RGB"
            )
        colors.update({index: tuple(np.divide(colour, 255)) for index, colour in palette.items() if labels})
        return pixels

    def read_page(number: int) -> Voxels:
        if (path := stack.paths[number]) is not None:
            return read_file(path)
        before = next(at for at in range(number, -1, -1) if stack.paths[at])
        after = next(at for at in range(number, len(stack.paths)) if stack.paths[at])
        weight = (number - before) / (after - before)
        if model_palette or labels:  # a blend of two indices is neither of them
            return read_page(before if weight <= 0.5 else after)
        blend = (1 - weight) * read_page(before) + weight * read_page(after)
        return blend if model.dtype.kind == "f" else np.rint(blend)

    layout = Layout("CXY" + stack.axes, (samples, width, height, *stack.shape))
    count = 1 if samples == 2 and first.suffix.lower() == ".png" else layout.length("C")  # grey with alpha
    return Image(
        layout,
        page_reader(read_page, layout.shape, 3, model.dtype),
        model.dtype,
        world_from_voxel,
        unknown,
        "pictures",
        components=Components("colour", samples) if samples in (3, 4) else Components("stains", count),
        hints=[Hints("fluorescence" if count > 1 else None, label_colors=colors)],
        files=[path for path in stack.paths if path],
        unnamed_axes=f"names such as {first.name} number several stacks. Give each its own folder, or keep all",
    )


def _without_previews(families: list[list[Path]]) -> list[Path]:
    """The slices, without the few other pictures that scanners save beside them or number with them."""
    slices, *others = sorted(families, key=len, reverse=True)
    most, size = _MOST_PREVIEW_SHARE * len(slices), _size(slices[len(slices) // 2])
    for family in others:
        few = len(family) <= most and (len(family) <= _FEW_PREVIEWS or _size(family[0]) != size)
        if len(family) > 1 and not few:
            names = f"{slices[0].name} and {family[0].name}"
            raise InputError(f"it holds several stacks, such as {names}: give each its own folder")
    previews = [path for family in others for path in family]
    slices = list(slices)
    for end in (0, -1):
        for _ in range(min(_FEW_PREVIEWS, int(most / 2))):
            if _size(slices[end]) != size:
                previews.append(slices.pop(end))
    if previews:
        message = "left out %d pictures, such as %s, that are not named or sized like the slices"
        logging.getLogger(__name__).warning(message, len(previews), previews[0].name)
    return slices


@contextmanager
def _named(path: Path) -> Iterator[None]:
    """Whatever goes wrong, the user needs the name of the file."""
    with reading(path.name, private=True):
        try:
            yield
        except PIL.Image.DecompressionBombError:
            raise InputError("it has too many pixels for its format: save the slices as TIFF") from None


def _size(path: Path) -> tuple[int, int]:
    with _named(path):
        if path.suffix.lower() in TIFF_ENDINGS:
            with tiff.opened(path) as file:
                return file.pages.first.imagewidth, file.pages.first.imagelength
        with PIL.Image.open(path, formats=_FORMATS) as picture:
            return picture.size


def _read_slice(path: Path) -> tuple[Voxels, dict[int, Any]]:
    """Pixels [y, x, sample] and, if they are indices, the colour of each that occurs."""
    with _named(path):
        pixels, palette = (_read_tiff(path), {}) if path.suffix.lower() in TIFF_ENDINGS else _read_picture(path)
    return np.atleast_3d(pixels), palette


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


def _read_picture(path: Path) -> tuple[Voxels, dict[int, Any]]:
    with PIL.Image.open(path, formats=_FORMATS) as picture:
        require_memory(8 * picture.width * picture.height * core_count(), "the size in its header")
        if picture.mode != "P":
            return np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture), {}
        palette = np.reshape(picture.getpalette() or [], (-1, 3))
        if (palette == palette[:, :1]).all():  # grey, which optimisers store as a palette of the greys in use
            return np.asarray(picture.convert("L")), {}
        used = np.flatnonzero(picture.histogram()[: len(palette)]).tolist()
        return np.asarray(picture), {index: tuple(palette[index]) for index in used}
