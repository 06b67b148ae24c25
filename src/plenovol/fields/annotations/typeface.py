"""A font, and plain text measured and wrapped in it. Lengths are in ems."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

from plenovol.errors import InputError
from plenovol.support.reading import reading

_MEASURING_EM = 256  # pixels; so large that hinting does not change widths
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)


def default_font() -> Path:
    """DejaVu Sans, which matplotlib ships. Importing matplotlib to ask for its path would take 0.2 s."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


class Typeface:
    """The font in the file `path`."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_default = path, path == default_font()
        self._font = self.sized(_MEASURING_EM)

    def sized(self, pixels: float) -> ImageFont.FreeTypeFont:
        """The font with an em of this many `pixels`."""
        with self._path.open("rb") as file:  # given a name, Pillow would also search the system's fonts
            return ImageFont.truetype(file, pixels)

    def width(self, line: str) -> float:
        return self._font.getlength(line) / _MEASURING_EM

    def checked(self, text: str, what: str) -> str:
        """`text` as one line that the font can draw, or else a refusal that calls it `what`."""
        if self._is_default and text.isascii() and text.isprintable():  # which spares loading fontTools
            return text.strip()
        return "".join(self._drawable(letter, what) for letter in unicodedata.normalize("NFC", text)).strip()

    def _drawable(self, letter: str, what: str) -> str:
        code, category = ord(letter), unicodedata.category(letter)
        is_known = code in self._code_points
        if letter.isspace():
            return letter if is_known and category == "Zs" else " "
        if category == "Cf" or code in _VARIATION_SELECTORS:  # invisible, like a byte order mark
            return letter if is_known else ""
        if not is_known or category == "Cc":
            name = f"{letter} (U+{code:04X})" if letter.isprintable() else f"U+{code:04X}"
            raise InputError(f"{what} holds {name}, which the font lacks: leave it out, or name a font with --font")
        if unicodedata.bidirectional(letter) in ("R", "AL") and self._font.layout_engine != ImageFont.Layout.RAQM:
            raise InputError(f"{what} runs from right to left, for which Pillow needs the FriBiDi library: install it")
        return letter

    @cached_property
    def _code_points(self) -> frozenset[int]:
        from fontTools.ttLib import TTFont

        with reading(self._path), TTFont(self._path, fontNumber=0, lazy=True) as font:
            return frozenset(font.getBestCmap() or ())

    def wrapped(self, line: str, width: float) -> Iterator[str]:
        """`line` in pieces no wider than `width`, broken at spaces or, failing that, within a word."""
        while (fitting := self._fitting(line, width)) < len(line):
            end = space if (space := line.rfind(" ", 1, fitting + 1)) > 0 else fitting
            yield line[:end].rstrip(" ")
            line = line[end:].lstrip(" ")
        yield line

    def shortened(self, line: str, width: float) -> str:
        """`line`, with its middle left out if it is wider than `width`: names often end in "left" or a number."""
        if self._fitting(line, width) == len(line):
            return line
        half = (width - self.width("...")) / 2
        return f"{line[: self._fitting(line, half)]}...{line[-self._fitting(line[::-1], half) :]}"

    def _fitting(self, line: str, width: float) -> int:
        """How many of the first characters of `line` fit in `width`; at least one."""
        line = line[: int(8 * width) + 1]  # no letter is narrower than an eighth of an em
        if self.width(line) <= width:
            return len(line)
        return 1 + bisect_right(range(2, len(line)), width, key=lambda end: self.width(line[:end]))


def typeface(path: Path | None = None) -> Typeface:
    """The font at `path`, or the default one. It is opened again only if the file has changed."""
    path = (path or default_font()).absolute()
    with reading(path):
        return _opened(path, path.stat().st_mtime_ns)


@lru_cache(4)
def _opened(path: Path, _modified: int) -> Typeface:
    return Typeface(path)
