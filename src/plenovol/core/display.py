"""What a Looking Glass, or any display like it, asks of a light field."""

import re
from dataclasses import dataclass, replace
from typing import Self

from plenovol.core.camera import MAX_SIDE
from plenovol.errors import InputError
from plenovol.support import checks

DISPLAY_FOV = 14.0  # degrees, as Looking Glass advises
_MOST_TILES = 32  # along each side; the vendor's toolkit reads no more


@dataclass(frozen=True)
class Display:
    """A quilt of `columns` by `rows` views in `size` (width, height) pixels, that span `cone` degrees.

    `aspect` is the width over the height of the picture on the panel; a tile's pixels need not be square.
    """

    columns: int
    rows: int
    size: tuple[int, int]
    aspect: float
    cone: float = 40.0

    def __post_init__(self) -> None:
        checks.finite_array("the quilt's size", self.size, (2,), "(width, height)")
        vars(self).update(
            columns=checks.count("the quilt's columns", self.columns, _MOST_TILES),
            rows=checks.count("the quilt's rows", self.rows, _MOST_TILES),
            size=tuple(checks.count("each side of the quilt", side, MAX_SIDE) for side in self.size),
            aspect=checks.number("aspect", self.aspect, 0.01, 100),
            cone=checks.number("the view cone in degrees", self.cone, 0, 120),
        )
        if min(self.tile) < 1:
            raise InputError(f"a quilt of {self.size} pixels is too small for {self.views} views")

    @property
    def views(self) -> int:
        return self.columns * self.rows

    @property
    def tile(self) -> tuple[int, int]:
        """Width and height of one view. Pixels left over pad the quilt's right and top."""
        return self.size[0] // self.columns, self.size[1] // self.rows

    @property
    def suffix(self) -> str:
        """The end of a file's name from which Looking Glass software reads the layout."""
        return f"_qs{self.columns}x{self.rows}a{round(self.aspect, 4):g}"

    def with_tile(self, width: int, height: int) -> Self:
        return replace(self, size=(width * self.columns, height * self.rows))

    def for_video(self) -> Self:
        """Even tiles, so that no sample of 4:2:0 colour is shared between two views."""
        return self.with_tile(*(side - side % 2 for side in self.tile))


_WIDE, _TALL = 16 / 9, 9 / 16
DISPLAYS = {
    "go": Display(11, 6, (4092, 4092), _TALL, 54),
    "portrait": Display(8, 6, (3360, 3360), 0.75, 40),
    "16-landscape": Display(8, 6, (7680, 4320), _WIDE, 50),  # as real units report; the vendor's tables say 7 x 7
    "16-portrait": Display(11, 6, (5995, 6000), _TALL, 50),
    "27-landscape": Display(8, 6, (7680, 4320), _WIDE, 53),
    "27-portrait": Display(12, 4, (7680, 4320), _TALL, 53),
    "32-landscape": Display(7, 7, (8190, 8190), _WIDE, 50),
    "32-portrait": Display(11, 6, (8184, 8184), _TALL, 54),
    "65": Display(8, 9, (8192, 8192), _WIDE, 40),
    "16-gen2": Display(5, 9, (4096, 4096), _WIDE, 40),
    "32-gen2": Display(5, 9, (8192, 8192), _WIDE, 40),
    "8.9": Display(5, 9, (4096, 4096), 1.6, 40),
    "15.6": Display(5, 9, (4096, 4096), _WIDE, 40),
    "8k": Display(5, 9, (8192, 8192), _WIDE, 40),
}
_BRIDGE_NAMES = {
    "go_p": "go",
    "16_gen3_l": "16-landscape",
    "16_gen3_p": "16-portrait",
    "27_gen3_l": "27-landscape",
    "27_gen3_p": "27-portrait",
    "32_gen3_l": "32-landscape",
    "32_gen3_p": "32-portrait",
    "65_gen2": "65",
    "4k_gen2": "16-gen2",
    "8k_gen2": "32-gen2",
    "standard": "8.9",
    "large": "15.6",
}


def custom_display(columns: int, rows: int, aspect: float) -> Display:
    """A layout in a quilt of about 4096 pixels a side, which every Looking Glass can play."""
    display = Display(columns, rows, (4096, 4096), aspect)
    return display.with_tile(*display.tile)


def find_display(display: str | Display) -> Display:
    """By our name or by Looking Glass Bridge's, in any case, or as a quilt's suffix gives it: 5x9a1.6."""
    if isinstance(display, Display):
        return display
    name = str(display).strip().lower()
    if layout := re.fullmatch(r"_?(?:qs)?(\d{1,4})x(\d{1,4})a(\d*\.?\d+)", name):
        return custom_display(int(layout[1]), int(layout[2]), float(layout[3]))
    if (name := _BRIDGE_NAMES.get(name, name)) not in DISPLAYS:
        raise InputError(
            f"unknown display {display!r}: choose from {', '.join(DISPLAYS)}, "
            "or give columns, rows and aspect, as in 5x9a1.6"
        )
    return DISPLAYS[name]
