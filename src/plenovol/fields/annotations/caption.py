"""A caption: the user's text, centred and wrapped."""

from plenovol.fields.annotations.sketch import LINE_HEIGHT, Sketch, Text
from plenovol.fields.annotations.typeface import Typeface


def caption(text: str, typeface: Typeface, width: float) -> Sketch:
    """`text` in `typeface`, in lines no more than `width` ems long."""
    paragraphs = [typeface.checked(line, "the caption") for line in text.strip().splitlines()]
    lines = [line for paragraph in paragraphs for line in typeface.wrapped(paragraph, width)]
    width = max(map(typeface.width, lines), default=0)
    marks = (Text(line, width / 2, (row + 0.5) * LINE_HEIGHT, anchor="m") for row, line in enumerate(lines))
    return Sketch(width, len(lines) * LINE_HEIGHT, tuple(marks))
