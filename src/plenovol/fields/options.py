"""The choices that writing takes besides a file's name. The command's help reads them, so NumPy stays out."""
# ruff: noqa: RUF009 - `option` makes a dataclass field

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from plenovol.fields.registry import FORMATS
from plenovol.support.options import OptionSet, one_of, option
from plenovol.support.paths import user_path

Codec = Literal["h264", "hevc"]

_FORMATS = "; ".join(f"{name}: {entry.summary}" for name, entry in FORMATS.items())


@dataclass(frozen=True, kw_only=True)
class OutputOptions(OptionSet):
    """How files are written. Each option applies to the outputs that can use it."""

    format: str | None = option(_FORMATS, "NAME", "by the suffix", reframes=False)
    calibration: str | Path | None = option(
        "a display's visual.json, for its native image as a .png or in the viewer", "FILE"
    )
    separation: float | None = option("the angle between the eyes of a stereo pair", "DEGREES", "4", reframes=False)
    backdrop: tuple[float, float, float] | str | None = option(
        "what a transparent light field is put over, in files that cannot hold alpha", "COLOUR", reframes=False
    )
    fps: float | None = option("frames a second", "RATE", "30; for a sweep, 4 to 25 by its length", reframes=False)
    codec: Codec | None = option(
        "a video's codec", one_of(Codec), "h264 up to 4096 pixels a side, then hevc", reframes=False
    )

    def __post_init__(self) -> None:
        from plenovol.support import checks

        if self.format is not None:
            checks.choice("format", self.format, FORMATS)
        if self.calibration is not None:
            vars(self).update(calibration=user_path(self.calibration))
        if self.separation is not None:
            checks.positive("separation", self.separation)
        if self.backdrop is not None:
            checks.colour("backdrop", self.backdrop)
        if self.fps is not None:
            checks.number("fps", self.fps, 0.1, 240)
        if self.codec is not None:
            checks.choice("codec", self.codec, get_args(Codec))
