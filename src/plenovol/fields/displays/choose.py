"""From a front end's options to a display."""

from dataclasses import replace
from pathlib import Path

from plenovol.core.display import Display, find_display


def choose_display(
    display: str | Display | None = None,
    calibration: Path | None = None,
    cone: float | None = None,
    size: tuple[int, int] | None = None,
) -> Display | None:
    """The named display, or else the calibration's; None if there is neither. `size` is that of one view."""
    chosen = None if display is None else find_display(display)
    if calibration is not None:
        from plenovol.fields.displays.calibration import load_calibration  # It imports pydantic.

        chosen = load_calibration(calibration).display(chosen)
    if chosen is not None and cone is not None:
        chosen = replace(chosen, cone=cone)
    return chosen.with_tile(*size) if chosen and size else chosen
