"""What is written on a light field. The command's help reads this module, so NumPy stays out."""
# ruff: noqa: RUF009 - `option` makes a dataclass field

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from plenovol.errors import InputError
from plenovol.support.options import FLAG, OptionSet, one_of, option

ColorBars = Literal["scan", "overlays", "all"]

LONGEST_CAPTION = 2000


@dataclass(frozen=True, kw_only=True)
class AnnotationOptions(OptionSet):
    """Text and marks on the plane of focus."""

    caption: str | None = option("text for the foot of the picture, drawn exactly as given", "TEXT", reframes=False)
    scale_bar: bool | None = option("a bar whose length is true in the plane of focus", FLAG, reframes=False)
    color_bar: bool | None = option("the colours of the values, with their unit", FLAG, reframes=False)
    color_bar_for: ColorBars | None = option(
        "which volumes have a colour bar",
        one_of(ColorBars),
        "the overlays if there are any; every channel",
        reframes=False,
    )
    legend: bool | None = option("the names and colours of labels, overlays and channels", FLAG, reframes=False)
    orientation_marker: bool | None = option("the patient's sides, or a stack's x, y and z", FLAG, reframes=False)
    text_size: float | None = option("the size of all these, from 0.25 to 4", "FACTOR", "1", reframes=False)
    text_color: tuple[float, float, float] | str | None = option(
        "their colour", "COLOUR", "white, or black on a light background", reframes=False
    )
    font: str | Path | None = option("a TrueType or OpenType font for them", "FILE", "DejaVu Sans", reframes=False)

    def __post_init__(self) -> None:
        from plenovol.support import checks

        if self.caption is not None:
            checks.instance("caption", self.caption, str)
            if len(self.caption) > LONGEST_CAPTION:
                raise InputError(f"the caption has {len(self.caption):,} characters; the limit is {LONGEST_CAPTION:,}")
        if self.color_bar_for is not None:
            checks.choice("color_bar_for", self.color_bar_for, get_args(ColorBars))
        if self.text_size is not None:
            checks.number("text_size", self.text_size, 0.25, 4)
        if self.text_color is not None:
            checks.colour("text_color", self.text_color)

    @property
    def wants_color_bar(self) -> bool:
        """Naming the volumes that have one is enough to ask for it."""
        return bool(self.color_bar_for) if self.color_bar is None else self.color_bar

    @property
    def draws_anything(self) -> bool:
        return any((self.caption, self.scale_bar, self.wants_color_bar, self.legend, self.orientation_marker))
