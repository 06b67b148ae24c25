"""The output formats. Each names its function, which is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

STILLS = (".png", ".jpg", ".jpeg")
LOOPS = (".gif", ".webp")
VIDEOS = (".mp4", ".mov")
MOVIES = LOOPS + VIDEOS
FOLDER = ("",)
NUMBERS = (".pfm", ".tif", ".tiff", ".npy")


@dataclass(frozen=True)
class Format:
    """`function` is "module.name" under plenovol.fields. It takes, as keywords, those of `options` that were given.

    By `kind`, it is called as:
    - "file": (field, path), on a scratch path that replaces the output once it returns;
    - "folder": (field, path), on the output itself, which it must make whole or not at all;
    - "picture": (field), and returns uint8 [y, x, rgb] for any of STILLS or, in an animation, MOVIES;
    - "pictures": (field), and returns a list of them for any of MOVIES.

    `check` names a function of the `Output` that refuses, before the long work, what cannot be written.
    `depth` says that it needs a depth map. `least` is the share of the views' bytes that it is sure to take.
    """

    summary: str
    suffixes: tuple[str, ...]
    function: str
    kind: Literal["file", "folder", "picture", "pictures"] = "file"
    options: tuple[str, ...] = ()
    check: str | None = None
    depth: bool = False
    least: float = 0.0


# Where no format is named, a suffix means the first entry that has it and that suits the light field.
FORMATS = {
    "array": Format("a NumPy array [row, column, y, x, rgb]", (".npy",), "formats.numpy_files.write_array", least=1),
    "sweep": Format("a loop through the views", MOVIES, "displays.sweep.sweep", "pictures"),
    "native": Format(
        "the interleaved image for one display's panel",
        (".png",),
        "displays.native.native_image",
        "picture",
        options=("calibration",),
        check="displays.native.check_output",
    ),
    "quilt": Format("a Looking Glass quilt", STILLS + MOVIES, "formats.tiled.quilt", "picture"),
    "mosaic": Format("all views, as the grid has them", STILLS + MOVIES, "formats.tiled.mosaic", "picture"),
    "stereo": Format(
        "left and right eye, side by side",
        STILLS + MOVIES,
        "displays.stereo.side_by_side",
        "picture",
        options=("separation",),
        check="displays.stereo.check_output",
    ),
    "anaglyph": Format(
        "for red and cyan glasses",
        STILLS + MOVIES,
        "displays.stereo.anaglyph",
        "picture",
        options=("separation",),
        check="displays.stereo.check_output",
    ),
    "rgbd": Format("colour and depth, side by side", STILLS + VIDEOS, "displays.rgbd.rgbd", "picture", depth=True),
    "page": Format(
        "a web page with parallax and refocus",
        (".html", ".htm"),
        "formats.page.write_page",
        check="formats.page.check_output",
    ),
    "field": Format("views, cameras and depth in one file", (".npz",), "formats.numpy_files.write_archive", least=1),
    "views": Format(
        "a folder with a PNG per view",
        FOLDER,
        "formats.folder.write_views",
        "folder",
        check="formats.folder.check_views",
    ),
    "hci": Format(
        "a folder in the HCI benchmark's layout",
        FOLDER,
        "formats.hci.write_hci",
        "folder",
        check="formats.hci.check_hci",
        depth=True,
    ),
    "lenslet": Format("a plenoptic camera's picture", (".png",), "formats.tiled.write_lenslet"),
    "basiclfsr": Format(
        "HDF5 as BasicLFSR loads it",
        (".h5", ".hdf5", ".mat"),
        "formats.hdf5.write_basiclfsr",
        check="formats.hdf5.check_output",
        least=4,
    ),
    "depth": Format(
        "mm from the camera, as floats or in colour",
        NUMBERS + STILLS,
        "formats.maps.write_depth",
        depth=True,
    ),
    "disparity": Format(
        "pixels per view, as floats or in colour",
        NUMBERS + STILLS,
        "formats.maps.write_disparity",
        check="formats.maps.check_disparity",
        depth=True,
    ),
}


def imported(function: str) -> Callable[..., Any]:
    """Import a `function` named as in `Format`: "module.name" under plenovol.fields."""
    module, _, name = function.rpartition(".")
    return getattr(import_module(f"plenovol.fields.{module}"), name)
