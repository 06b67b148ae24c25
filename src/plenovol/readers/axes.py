"""What a source's axes are: as the user names them, or as their lengths leave no doubt."""

from dataclasses import replace
from typing import Any

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.geometry import stack_affine
from plenovol.readers.image import Image, Layout

# An axis no longer than this is taken for channels rather than for space, if another axis can take its place.
MOST_GUESSED_CHANNELS = 4


def checked_axes(axes: Any) -> str:
    """`axes` in lower case, with a TIFF's "s" for samples turned into "c"."""
    letters = axes.strip().lower().replace("s", "c") if isinstance(axes, str) else ""
    if set(letters) - set("xyztc") or any(letters.count(axis) != 1 for axis in "xyz"):
        raise InputError(
            f"axes must name x, y and z once each, and any others c (channel) or t (time), slowest first, "
            f"such as zcyx; not {axes!r}"
        )
    return letters


def renamed(layout: Layout, axes: str) -> Layout:
    """`layout` with the user's `axes`, which may leave out all the axes of length one."""
    letters = checked_axes(axes).upper()[::-1]
    if len(letters) == len(layout.shape):
        return Layout(letters, layout.shape)
    if len(letters) != sum(size > 1 for size in layout.shape):
        raise InputError(f"axes {axes} has {len(letters)} letters, but its shape is {_shape(layout)}, slowest first")
    remaining = iter(letters)
    return Layout("".join(next(remaining) if size > 1 else "T" for size in layout.shape), layout.shape)


def inferred(layout: Layout) -> tuple[Layout, list[str]]:
    """Names the axes called Q if only one choice of them makes a volume, with a note unless it is obvious.

    They become whichever of X, Y and Z are missing, in that order. Of the rest, the fastest holds channels.
    """
    missing = [axis for axis in "XYZ" if axis not in layout.axes]
    unnamed = [at for at, axis in enumerate(layout.axes) if axis == "Q" and layout.shape[at] > 1]
    long = [at for at in unnamed if layout.shape[at] > MOST_GUESSED_CHANNELS]
    spatial = unnamed if len(unnamed) <= len(missing) else long if missing else []
    if len(unnamed) > len(missing) != len(spatial):
        return layout, []
    names = dict(zip(spatial, missing, strict=False))
    if missing and layout.length("C") * layout.length("S") == 1 and (rest := [at for at in unnamed if at not in names]):
        names[rest[0]] = "C"
    named = Layout("".join(names.get(at, axis.replace("Q", "T")) for at, axis in enumerate(layout.axes)), layout.shape)
    return named, [guess_note(named)] if len(unnamed) > len(missing) > 0 else []


def guess_note(layout: Layout) -> str:
    guess = f"{_shape(layout)} as {_letters(layout)}"
    return f"read its axes {guess}, since only that makes a volume; if that is wrong, name them with --axes"


def with_axes(image: Image, axes: str | None, may_be_flat: bool = False) -> Image:
    """`image` as a volume, with the user's `axes` if any. Refuses one whose axes are in doubt, or that is flat.

    With `may_be_flat`, a single slice passes if its header places it in space.
    """
    if axes is not None and not image.layers:
        layout = renamed(image.layout, axes)
        _check_places(image, layout)
        if any((old == "C") != (new == "C") for old, new in _long_axes(image.layout, layout)):
            image = replace(image, components=None, hints=image.hints if len(image.hints) == 1 else (Hints(),))
        image = replace(image, layout=layout)
        if image.placement == "nothing":
            image = replace(image, world_from_voxel=stack_affine([1, 1, 1]), placement="pictures")
    layout = image.layout
    if "Q" in layout.axes:
        reason = image.unnamed_axes or f"it does not say what its axes ({_shape(layout)}) are"
        raise InputError(f"{reason}: name them, slowest first, with --axes, such as {_examples(layout)}")
    is_placed_slice = may_be_flat and set("XYZ") <= set(layout.axes) and not image.unknown_spacing
    if min(layout.volume_shape) < 2 and not is_placed_slice:
        size = " x ".join(str(length) for length in layout.volume_shape if length > 1) or "1"
        others = f"; if one of its axes ({_shape(layout)}, slowest first) holds slices, name them with --axes"
        hint = others if sum(length > 1 for length in layout.shape) > 2 and axes is None else ""
        raise InputError(f"it is a 2D image ({size}), not a volume{hint}")
    return image


def _long_axes(stored: Layout, named: Layout) -> list[tuple[str, str]]:
    return [(old, new) for old, new, size in zip(stored.axes, named.axes, stored.shape, strict=True) if size > 1]


def _check_places(image: Image, layout: Layout) -> None:
    """Swapping axes that a header has placed in space would mirror or stretch the volume."""
    stored = image.layout
    placed = image.placement == "header" and image.unknown_spacing != "ijk" and min(stored.volume_shape) > 1
    if placed and any(stored.axes.index(axis) != layout.axes.index(axis) for axis in "XYZ"):
        raise InputError(
            f"its header says that its axes ({_shape(stored)}, slowest first) are {_letters(stored)}: "
            "axes can exchange only c and t there"
        )


def _examples(layout: Layout) -> str:
    count = sum(size > 1 for size in layout.shape)
    return {4: "tzyx, czyx or zcyx", 5: "tzcyx or tczyx"}.get(count, "zyx")


def _shape(layout: Layout) -> str:
    return " x ".join(str(size) for size in layout.shape[::-1] if size > 1) or "1"


def _letters(layout: Layout) -> str:
    kept = [axis for axis, size in zip(layout.axes, layout.shape, strict=True) if size > 1]
    return "".join(reversed(kept)).replace("S", "C").lower()
