"""H.264 and HEVC video through PyAV, one frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError, missing_extra
from plenovol.support.resources import in_parallel

_ENCODERS = {"h264": "libx264", "hevc": "libx265"}
_LONGEST_H264 = 4096  # pixels; hardware decoders take no more
_SHORTEST_SIDE = 16
_BT709 = 1
# With no look-ahead, an encoder holds few frames and has nothing to finish when it is interrupted.
_SETTINGS = {"crf": "18", "preset": "veryfast", "tune": "zerolatency"}


def check_encoder(codec: str | None, width: int, height: int) -> str:
    """The name of the installed encoder for `codec`, or with None, for the one that suits `width` and `height`."""
    try:
        import av
    except ImportError:
        raise missing_extra("video (but not .gif or .webp)", "video") from None
    codec = codec or ("h264" if max(width, height) <= _LONGEST_H264 else "hevc")
    if _ENCODERS[codec] not in av.codecs_available:
        raise InputError(f"this build of PyAV cannot write {codec}: install PyAV's own wheel with pip")
    if min(width, height) < _SHORTEST_SIDE:
        raise InputError(f"video needs at least {_SHORTEST_SIDE} pixels a side: raise --size")
    return _ENCODERS[codec]


@contextmanager
def open_video(path: Path, fps: float, codec: str | None) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Yield a function that adds a frame to the video at `path`. `fps` and `codec` are as for `open_movie`."""
    import av

    def add(picture: NDArray[np.uint8]) -> None:
        height, width, _ = picture.shape
        if width % 2 or height % 2:  # 4:2:0 colour needs even sides
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        if not container.streams:
            _add_stream(container, check_encoder(codec, width, height), fps, picture.shape)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
        encode(frame)

    def encode(frame: Any) -> None:
        # On another thread, so that Ctrl-C need not wait the seconds that a large frame takes.
        (packets,) = in_parallel(container.streams.video[0].encode, [frame])
        container.mux(packets)

    # An absolute path cannot be taken for a protocol's address.
    with av.open(str(path.absolute()), "w", options={"movflags": "+faststart"}) as container:
        yield add
        encode(None)


def _add_stream(container: Any, encoder: str, fps: float, shape: tuple[int, ...]) -> None:
    quiet = {"x265-params": "log-level=error"} if encoder == "libx265" else {}
    stream = container.add_stream(encoder, Fraction(fps).limit_denominator(1001), _SETTINGS | quiet)
    stream.height, stream.width, stream.pix_fmt = shape[0], shape[1], "yuv420p"
    context = stream.codec_context
    context.colorspace = context.color_primaries = context.color_trc = _BT709
    if encoder == "libx265":
        context.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
