"""H.264, HEVC and, for transparency, ProRes 4444 video through PyAV, one frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError, missing_extra
from plenovol.support.resources import in_parallel

_ENCODERS = {"h264": "libx264", "hevc": "libx265", "prores": "prores_ks"}
_LONGEST_H264 = 4096  # pixels; hardware decoders take no more
_SHORTEST_SIDE = 16
_BT709 = 1
_QUANTISER_UNIT = 118  # FFmpeg's FF_QP2LAMBDA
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
def open_video(
    path: Path, fps: float, codec: str | None, side_by_side: bool
) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Yield a function that adds a frame to the video at `path`. The other parameters are those of `open_movie`."""
    import av

    def add(picture: NDArray[np.uint8]) -> None:
        height, width, channels = picture.shape
        if channels == 3 and (width % 2 or height % 2):  # 4:2:0 colour needs even sides
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        if not container.streams:
            encoder = check_encoder("prores" if channels == 4 else codec, width, height)
            _add_stream(container, encoder, fps, picture.shape, side_by_side)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgba" if channels == 4 else "rgb24")
        stored = container.streams.video[0].pix_fmt
        encode(frame.reformat(format=stored, dst_colorspace="ITU709", dst_color_range="MPEG"))

    def encode(frame: Any) -> None:
        # On another thread, so that Ctrl-C need not wait the seconds that a large frame takes.
        (packets,) = in_parallel(container.streams.video[0].encode, [frame])
        container.mux(packets)

    # An absolute path cannot be taken for a protocol's address.
    with av.open(str(path.absolute()), "w", options={"movflags": "+faststart"}) as container:
        yield add
        encode(None)


def _add_stream(container: Any, encoder: str, fps: float, shape: tuple[int, ...], side_by_side: bool) -> None:
    settings = {
        # Frame packing 3 tells televisions and video sites that the left eye is on the left.
        "libx264": _SETTINGS | ({"x264-params": "frame-packing=3"} if side_by_side else {}),
        "libx265": _SETTINGS | {"x265-params": "log-level=error"},
        # A fixed quantiser is several times quicker than a search for one.
        "prores_ks": {
            "profile": "4444",
            "alpha_bits": "8",
            "flags": "+qscale",
            "global_quality": str(4 * _QUANTISER_UNIT),
        },
    }
    stream = container.add_stream(encoder, Fraction(fps).limit_denominator(1001), settings[encoder])
    stream.height, stream.width, stream.pix_fmt = shape[0], shape[1], "yuva444p10le" if shape[2] == 4 else "yuv420p"
    context = stream.codec_context
    context.colorspace = context.color_primaries = context.color_trc = _BT709
    if encoder == "libx265":
        context.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
