"""The choices that writing takes besides a file's name."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from plenovol.fields.registry import FORMATS
from plenovol.support import checks
from plenovol.support.paths import user_path

Codec = Literal["h264", "hevc"]


@dataclass(frozen=True)
class OutputOptions:
    """Each is a keyword of `save`, a command-line option and a key of a recipe's [output] table.

    `calibration` is a display's visual.json. `separation` is the degrees between the eyes of a stereo pair.
    """

    format: str | None = None
    calibration: Path | None = None
    separation: float | None = None
    fps: float | None = None
    codec: Codec | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            checks.choice("format", self.format, FORMATS)
        if self.calibration is not None:
            vars(self).update(calibration=user_path(self.calibration))
        if self.separation is not None:
            checks.positive("separation", self.separation)
        if self.fps is not None:
            checks.number("fps", self.fps, 0.1, 240)
        if self.codec is not None:
            checks.choice("codec", self.codec, get_args(Codec))

    def given(self) -> dict[str, Any]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}
