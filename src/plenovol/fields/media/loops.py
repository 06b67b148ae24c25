"""Looping GIF and WebP. Both hold their frames until the end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_PALETTE_SAMPLES = 30_000


@contextmanager
def open_loop(path: Path, fps: float) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Yield a function that adds a frame to the .gif or .webp at `path`, which plays at `fps`."""
    frames: list[NDArray[np.uint8]] = []
    yield frames.append
    settings: dict[str, Any]
    if path.suffix.lower() == ".gif":
        palette = _shared_palette(frames)
        # Dithering would crawl from frame to frame.
        images = [Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
        tick, settings = 10, {"optimize": False, "palette": palette.getpalette()}
    else:
        images = [Image.fromarray(frame) for frame in frames]
        tick, settings = 1, {"quality": 90, "method": 0, "kmax": 1}
    # Rounding each timestamp, not each delay, keeps rounding errors from adding up.
    timestamps = [tick * round(1000 * frame / fps / tick) for frame in range(len(frames) + 1)]
    delays = [end - start for start, end in pairwise(timestamps)]
    images[0].save(path, save_all=True, append_images=images[1:], duration=delays, loop=0, **settings)


def _shared_palette(frames: list[NDArray[np.uint8]]) -> Image.Image:
    """One palette for all frames, so that colours do not flicker. The background has an exact entry."""
    stride = max(len(frames) * frames[0].size // 3 // (8 * _PALETTE_SAMPLES), 1) | 1
    pixels = np.concatenate([frame.reshape(-1, 3)[number % stride :: stride] for number, frame in enumerate(frames)])
    words = pixels @ np.array([1 << 16, 1 << 8, 1])
    _, first, counts = np.unique(words, return_index=True, return_counts=True)
    background = pixels[first[counts.argmax()]]
    # Pillow matches colours only to within four levels, so an entry near the background could replace it.
    others = pixels[np.abs(pixels - background.astype(int)).max(axis=1) > 6]
    colours = background.tolist()
    if len(others):
        sample = np.ascontiguousarray(others[None, :: len(others) // _PALETTE_SAMPLES + 1])
        colours += Image.fromarray(sample).quantize(255, Image.Quantize.MAXCOVERAGE).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours)
    return palette
