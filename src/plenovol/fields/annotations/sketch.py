"""Small drawings, laid out in ems with y downwards, and turned into pixels of any size and shape."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFilter

from plenovol.fields.annotations.typeface import Typeface

Rgb = tuple[int, int, int]

LINE_HEIGHT = 1.25  # ems of the text's own size
BLEED = 0.5  # ems round a sketch, for its halo and for accents
_HALO_RADIUS = 0.07  # ems
_OVERSAMPLING = 3
_SMOOTH_EM = 160  # pixels; above this, oversampling would cost much and show little


def rgb(colour: ArrayLike) -> Rgb:
    """A `colour` of three fractions, in 8 bits."""
    red, green, blue = np.rint(255 * np.asarray(colour)).astype(int).tolist()
    return red, green, blue


def contrasting(colour: Rgb) -> Rgb:
    """Black or white, whichever is easier to read on `colour`."""
    return (0, 0, 0) if np.dot(colour, (0.299, 0.587, 0.114)) > 128 else (255, 255, 255)


class Style(NamedTuple):
    typeface: Typeface
    ink: Rgb
    halo: Rgb  # surrounds every mark, so that it can be read over the picture


@dataclass(frozen=True)
class Text:
    """One line, with `y` at its middle and `x` at its left, middle or right as `anchor` is "l", "m" or "r"."""

    text: str
    x: float
    y: float
    size: float = 1.0
    anchor: str = "l"
    colour: Rgb | None = None


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float
    colour: Rgb | None = None


@dataclass(frozen=True)
class Line:
    start: tuple[float, float]
    end: tuple[float, float]
    width: float
    colour: Rgb


@dataclass(frozen=True)
class Disc:
    x: float
    y: float
    radius: float
    colour: Rgb


Mark = Text | Box | Line | Disc


class Sketch(NamedTuple):
    """`marks` are painted in order. Those with no colour take the style's ink."""

    width: float
    height: float
    marks: tuple[Mark, ...]


@lru_cache(8)  # most sketches are the same in every frame of an animation
def rasterised(sketch: Sketch, style: Style, pixels_per_em: tuple[float, float]) -> NDArray[np.uint8]:
    """Premultiplied RGBA [y, x] of `sketch` and its BLEED in `style`, with `pixels_per_em` across and down."""
    finest = max(pixels_per_em)
    em = max(finest, min(_OVERSAMPLING * finest, _SMOOTH_EM))
    width, height = np.ceil(np.add(sketch[:2], 2 * BLEED) * pixels_per_em).astype(int).tolist()
    right, bottom = width * em / pixels_per_em[0], height * em / pixels_per_em[1]
    canvas = Image.new("RGBA", (math.ceil(right), math.ceil(bottom)))
    _paint(ImageDraw.Draw(canvas), sketch, style, em)
    marks = canvas.convert("RGBa").resize((width, height), Image.Resampling.HAMMING, (0, 0, right, bottom))

    radii = np.maximum(_HALO_RADIUS * np.array(pixels_per_em), 0.6).tolist()
    spread = marks.getchannel("a").filter(ImageFilter.GaussianBlur(radii))
    pixels = np.asarray(marks, np.float32)
    halo = np.minimum(np.asarray(spread, np.float32) / 40, 1) * (1 - pixels[..., 3] / 255)
    return np.rint(pixels + halo[..., None] * np.array((*style.halo, 255), np.float32)).astype(np.uint8)


def _paint(draw: ImageDraw.ImageDraw, sketch: Sketch, style: Style, em: float) -> None:
    def at(*lengths: float) -> list[int]:
        return [round((length + BLEED) * em) for length in lengths]

    sizes = {mark.size for mark in sketch.marks if isinstance(mark, Text)}
    fonts = {size: style.typeface.sized(size * em) for size in sizes}
    for mark in sketch.marks:
        colour = mark.colour or style.ink
        match mark:
            case Text():
                x, y = at(mark.x, mark.y)
                draw.text((x, y), mark.text, colour, fonts[mark.size], f"{mark.anchor}m")
            case Box():
                left, top, right, bottom = at(mark.left, mark.top, mark.right, mark.bottom)
                draw.rectangle((left, top, max(right - 1, left), max(bottom - 1, top)), colour)
            case Line():
                draw.line(at(*mark.start, *mark.end), colour, round(mark.width * em))
            case Disc():
                draw.circle(at(mark.x, mark.y), mark.radius * em, colour)
