"""A bar of a round length."""

import math

from plenovol.core.volume import Volume
from plenovol.fields.annotations.sketch import Box, Sketch, Text
from plenovol.fields.annotations.typeface import Typeface

_TEXT = 0.85  # ems


def round_down(length: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than `length`."""
    decade = 10.0 ** math.floor(math.log10(length))
    return max(factor * decade for factor in (0.5, 1, 2, 5) if factor * decade <= length)


def scale_bar(volume: Volume, typeface: Typeface, mm_per_em: float, longest: float) -> Sketch:
    """A bar of at most `longest` ems, each `mm_per_em` long, labelled in `typeface` in the unit that suits `volume`."""
    length = round_down(longest * mm_per_em)
    # Where a file gives no spacing, its voxels are taken as 1 mm.
    words = volume.in_words([length]) if volume.hints.placed else f"{length:g} voxel{'s' * (length != 1)}"
    words, bar = typeface.checked(words, "the scale bar"), length / mm_per_em
    marks = Text(words, 0, 0.5, _TEXT), Box(0, 1.15, bar, 1.45)
    return Sketch(max(bar, _TEXT * typeface.width(words)), 1.5, marks)
