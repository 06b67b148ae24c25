"""Pictures, alone or in a sequence, in the container that a file's suffix names."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.views import square_size
from plenovol.fields.output import Output
from plenovol.fields.registry import LOOPS, TIFFS, VIDEOS
from plenovol.support.resources import require_memory

Picture = NDArray[np.uint8]
Movie = AbstractContextManager[Callable[[Picture], None]]

_LONGEST_SIDE = {".jpg": 65500, ".jpeg": 65500, ".gif": 65535, ".webp": 16383} | dict.fromkeys(VIDEOS, 8192)
_MOST_LOOP_FPS = 50  # browsers slow down a faster GIF


def write_still(picture: Picture, path: Path) -> None:
    """Write `picture`, RGB or straight RGBA, to `path`: as PNG, TIFF or WebP if so named, and otherwise as JPEG."""
    suffix = path.suffix.lower()
    if suffix in TIFFS:
        from tifffile import imwrite

        extras = ["unassalpha"] * (picture.shape[2] - 3)
        imwrite(path, picture, photometric="rgb", extrasamples=extras, compression="lzw", predictor=True, metadata=None)
    elif suffix == ".webp":
        Image.fromarray(picture).save(path, "WEBP", lossless=True, quality=20, method=1)
    elif suffix == ".png":
        from plenovol.fields.media.png import write_png

        write_png(picture, path)
    else:
        from imagecodecs import jpeg8_encode

        # Subsampled colour would bleed between a quilt's tiles, and blur thin vessels.
        path.write_bytes(jpeg8_encode(picture, level=95, subsampling="444", optimize=False))


def open_movie(path: Path, fps: float, codec: str | None = None, *, side_by_side: bool = False) -> Movie:
    """A context that yields a function to add one frame to `path`. The file is complete when the context ends.

    `fps` is frames a second. `codec` is a video's: "h264", "hevc", or None to choose by size.
    Frames of straight RGBA keep their alpha in a .webp or .mov. `side_by_side` marks a video's frames as stereo pairs.
    """
    if path.suffix.lower() in LOOPS:
        from plenovol.fields.media.loops import open_loop

        return open_loop(path, fps)
    from plenovol.fields.media.video import open_video

    return open_video(path, fps, codec, side_by_side)


def check_output(output: Output) -> None:
    """Refuse an `output` that its container could not hold, or whose frames would not fit in memory."""
    width, height = _picture_size(output)
    if max(width, height) > (longest := _LONGEST_SIDE.get(output.suffix, 2**31 - 1)):
        raise output.refuse(
            f"it would be {width}x{height} pixels, and a {output.suffix} holds {longest} a side: lower --size"
        )
    frames_in_memory = 1
    if output.suffix in LOOPS and output.is_movie:
        if (output.options.fps or 0) > _MOST_LOOP_FPS:
            raise output.refuse(f"a {output.suffix} plays at up to {_MOST_LOOP_FPS} fps: write an .mp4")
        frames_in_memory = output.contents.frames or 2 * sum(output.contents.shape[:2])
    elif output.suffix in VIDEOS:
        from plenovol.fields.media.video import check_encoder

        check_encoder("prores" if output.keeps_alpha else output.options.codec, width, height)
    require_memory((16 if output.keeps_alpha else 8) * width * height * frames_in_memory, f"writing {output.path}")


def _picture_size(output: Output) -> tuple[int, int]:
    contents, name = output.contents, output.options.format
    rows, columns, height, width = contents.shape
    if name == "quilt" and contents.quilt:
        return contents.quilt.size
    if name in ("mosaic", "lenslet"):
        return columns * width, rows * height
    if contents.rig:
        width, height = square_size(contents.rig.camera)
    return width * (2 if name in ("stereo", "rgbd") else 1), height
