"""A display's own optics, from its visual.json."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError

from plenovol.core.camera import MAX_SIDE
from plenovol.core.display import DISPLAYS, Display, custom_display
from plenovol.errors import InputError
from plenovol.support.validation import first_problem

CELL_ROWS = 4  # every pattern of subpixel cells repeats within this many rows
_MOST_BYTES = 1_000_000
_MODELS = {
    "LKG-E": "go",
    "LKG-P": "portrait",
    "LKG-J": "16-landscape",
    "LKG-H": "16-portrait",
    "LKG-L": "32-landscape",
    "LKG-K": "32-portrait",
    "LKG-D": "65",
    "LKG-A": "16-gen2",
    "LKG-B": "32-gen2",
    "LKG-2K": "8.9",
    "LKG-4K": "15.6",
    "LKG-8K": "8k",
}


def _unwrapped(value: Any) -> Any:
    return value.get("value") if isinstance(value, dict) else value


def _model(serial: Any) -> str | None:
    return next((name for prefix, name in _MODELS.items() if str(serial).startswith(prefix)), None)


_Number = Annotated[float, BeforeValidator(_unwrapped)]
_Flag = Annotated[bool, BeforeValidator(_unwrapped)]
_Side = Annotated[int, Field(ge=1, le=MAX_SIDE), BeforeValidator(_unwrapped)]


class _Cell(BaseModel):
    """Where a pixel's three colours lie, in pixels right of and above its centre."""

    ROffsetX: FiniteFloat
    ROffsetY: FiniteFloat
    GOffsetX: FiniteFloat
    GOffsetY: FiniteFloat
    BOffsetX: FiniteFloat
    BOffsetY: FiniteFloat


class Calibration(BaseModel):
    """`pitch` is lenses per inch, `slope` their slant in rows per column and `center` their phase.

    Of the serial number it keeps only the model.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    model: Annotated[str | None, BeforeValidator(_model)] = Field(None, alias="serial")
    version: Annotated[str, BeforeValidator(lambda value: str(_unwrapped(value)))] = Field("", alias="configVersion")
    pitch: _Number = Field(gt=0, lt=1e4)
    slope: _Number = Field(gt=-1e9, lt=1e9)
    center: _Number
    dpi: _Number = Field(alias="DPI", ge=1)
    width: _Side = Field(alias="screenW")
    height: _Side = Field(alias="screenH")
    cone: _Number = Field(0, alias="viewCone", ge=0, le=120)
    inverted: _Flag = Field(True, alias="invView")
    flip_x: _Flag = Field(False, alias="flipImageX")
    flip_y: _Flag = Field(False, alias="flipImageY")
    flip_subpixels: _Flag = Field(False, alias="flipSubp")
    cell_pattern: Annotated[int, Field(ge=0, le=4), BeforeValidator(_unwrapped)] = Field(
        0, validation_alias=AliasChoices("CellPatternMode", "cellPatternMode")
    )
    cells: list[_Cell] = Field([], alias="subpixelCells")

    @property
    def aspect(self) -> float:
        return self.width / self.height

    @property
    def views_run_against_phase(self) -> bool:
        """Only files before version 3 mean their invView. Later units carry 0, yet have the usual order."""
        return self.inverted or not self.version.startswith(("1", "2"))

    def display(self, layout: Display | None = None) -> Display:
        """`layout` with this unit's own cone. By default, the layout of its model, or a general one."""
        if layout is None:
            known = DISPLAYS.get(self.model or "")
            layout = replace(known, aspect=self.aspect) if known else custom_display(8, 6, self.aspect)
        return replace(layout, cone=self.cone or layout.cone)

    def phases(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Of N views, a subpixel shows number `N * ((across[y % CELL_ROWS, x, rgb] + down[y]) % 1)`.

        Whole turns are dropped here, in double precision, so that single precision is enough for the sum.
        """
        mirror = -1 if self.flip_x else 1
        per_column = self.pitch / self.dpi * abs(self.slope) / math.hypot(1, self.slope)
        per_row = per_column * mirror / self.slope
        x, above_bottom = np.arange(self.width), self.height - 1 - np.arange(max(self.height, CELL_ROWS))

        cells = [np.reshape(list(cell.model_dump().values()), (3, 2)) for cell in self.cells]
        offsets = np.array(cells or [np.outer(range(3), (mirror / 3, 0))])  # or else three stripes
        if self.flip_subpixels:
            offsets = offsets[:, ::-1]
        column, row = np.meshgrid(x, above_bottom[:CELL_ROWS])
        cell = (0 * row, (column + row) % 2, column % 2, (row + 2 * (column % 2)) % 4, row % 2)[self.cell_pattern]
        across = per_column * (x[:, None] + 0.5) + (offsets @ [per_column, per_row])[cell % len(offsets)]
        down = per_row * (above_bottom[: self.height] + 0.5) - self.center
        sign = -1 if self.views_run_against_phase else 1
        return (sign * across % 1).astype(np.float32), (sign * down % 1).astype(np.float32)


def parse_calibration(text: str) -> Calibration:
    """From the `text` of a visual.json."""
    try:
        return Calibration.model_validate_json(text)
    except ValidationError as error:
        problem = first_problem(error) if error.errors()[0]["loc"] else error.errors()[0]["msg"]
        raise InputError(problem) from None


def load_calibration(path: str | Path) -> Calibration:
    """From the visual.json at `path`. Refuses one from which no native image can be made."""
    try:
        if Path(path).stat().st_size > _MOST_BYTES:
            raise InputError("it is too large to be a visual.json")
        calibration = parse_calibration(Path(path).read_text("utf-8-sig"))
        if abs(calibration.slope) < 1e-6:
            raise InputError("its slope is zero")
        if calibration.flip_y:
            raise InputError("flipImageY is set, and its meaning is not published: use plenovol cast")
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeError:
        cause = "it is not UTF-8 text"
    except InputError as error:
        cause = str(error)
    else:
        return calibration
    raise InputError(f"cannot read the calibration {path}: {cause}")
