"""The output formats. Each names its function, which is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

STILLS = (".png", ".jpg", ".jpeg")
TIFFS = (".tif", ".tiff")
PICTURES = (*STILLS, *TIFFS)
LOOPS = (".gif", ".webp")
VIDEOS = (".mp4", ".mov")
MOVIES = LOOPS + VIDEOS
FOLDER = ("",)
NUMBERS = (".pfm", *TIFFS, ".npy")
WITHOUT_ALPHA = (".jpg", ".jpeg", ".gif", ".mp4")  # a GIF's pixels are only clear or solid


@dataclass(frozen=True)
class Format:
    """`function` is "module.name" under plenovol.fields. It takes, as keywords, those of `options` that were given.

    By `kind`, it is called as:
    - "file": (field, path), on a scratch path that replaces the output once it returns;
    - "folder": (field, path), on the output itself, which it must make whole or not at all;
    - "picture": (field), and returns uint8 [y, x, rgb] for any of PICTURES or .webp or, in an animation, MOVIES;
    - "pictures": (field), and returns a list of them for any of MOVIES.

    `check` names a function of the `Output` that refuses, before the long work, what cannot be written.
    `depth` says that it needs a depth map. `least` is the share of the views' bytes that it is sure to take.
    `view_depths` says that it needs a depth map for every view, and `eyes` that it shows only a stereo pair.
    `alpha` is what becomes of transparency: it is "kept" unless the suffix is WITHOUT_ALPHA,
    "dropped" with a note, "refused", or "unused" because the format holds no colours.
    """

    summary: str
    suffixes: tuple[str, ...]
    function: str
    kind: Literal["file", "folder", "picture", "pictures"] = "file"
    options: tuple[str, ...] = ()
    check: str | None = None
    depth: bool = False
    least: float = 0.0
    view_depths: bool = False
    eyes: bool = False
    alpha: Literal["kept", "dropped", "refused", "unused"] = "kept"


def _stereo(summary: str, function: str, **traits: Any) -> Format:
    traits |= {"options": ("separation",), "check": "displays.stereo.check_output", "eyes": True}
    return Format(summary, PICTURES + MOVIES, f"displays.stereo.{function}", "picture", **traits)


# Where no format is named, a suffix means the first entry that has it and that suits the light field.
FORMATS = {
    "array": Format(
        "a NumPy array [row, column, y, x, rgb]", (".npy",), "formats.numpy_files.write_array", least=1, alpha="dropped"
    ),
    "sweep": Format("a loop through the views", MOVIES, "displays.sweep.sweep", "pictures"),
    "native": Format(
        "the interleaved image for one display's panel",
        (".png",),
        "displays.native.native_image",
        "picture",
        options=("calibration",),
        check="displays.native.check_output",
        alpha="refused",
    ),
    "quilt": Format("a Looking Glass quilt", STILLS + MOVIES, "formats.tiled.quilt", "picture", alpha="refused"),
    "mosaic": Format("all views, as the grid has them", PICTURES + MOVIES, "formats.tiled.mosaic", "picture"),
    "stereo": _stereo("left and right eye, side by side", "side_by_side"),
    "stereo-half": _stereo("the same, each squeezed to half its width, for 3D televisions", "half_side_by_side"),
    "anaglyph": _stereo("for red and cyan glasses", "anaglyph", alpha="refused"),
    "rgbd": Format(
        "colour and depth, side by side", STILLS + VIDEOS, "displays.rgbd.rgbd", "picture", depth=True, alpha="refused"
    ),
    "page": Format(
        "a web page with parallax and refocus",
        (".html", ".htm"),
        "formats.page.write_page",
        check="formats.page.check_output",
        alpha="dropped",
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
        alpha="dropped",
        depth=True,
    ),
    "nerf": Format(
        "a folder of views with NeRF's transforms.json",
        FOLDER,
        "formats.posed.write_nerf",
        "folder",
        check="formats.posed.check_nerf",
    ),
    "colmap": Format(
        "a folder of views with COLMAP's cameras as text",
        FOLDER,
        "formats.posed.write_colmap",
        "folder",
        check="formats.posed.check_colmap",
    ),
    "lenslet": Format("a plenoptic camera's picture", (".png",), "formats.tiled.lenslet", "picture"),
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
        alpha="unused",
        depth=True,
    ),
    "disparity": Format(
        "pixels per view, as floats or in colour",
        NUMBERS + STILLS,
        "formats.maps.write_disparity",
        alpha="unused",
        check="formats.maps.check_disparity",
        depth=True,
    ),
    "view-depths": Format(
        "every view's depth in mm, as a NumPy array [row, column, y, x]",
        (".npy",),
        "formats.posed.write_view_depths",
        view_depths=True,
        least=4 / 3,
        alpha="unused",
    ),
}


def imported(function: str) -> Callable[..., Any]:
    """Import a `function` named as in `Format`: "module.name" under plenovol.fields."""
    module, _, name = function.rpartition(".")
    return getattr(import_module(f"plenovol.fields.{module}"), name)
