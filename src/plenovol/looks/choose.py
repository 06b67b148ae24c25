"""From a front end's options to a look."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from plenovol.core.scene import Look, Projection
from plenovol.core.volume import Volume
from plenovol.looks import adjust, styles
from plenovol.looks.default import default_look
from plenovol.looks.presets import preset_look
from plenovol.looks.statistics import Survey
from plenovol.support import checks


def choose_look(
    volume: Volume,
    *,
    preset: str | None = None,
    transfer: Path | None = None,
    window: float | None = None,
    level: float | None = None,
    colormap: str | None = None,
    projection: Projection | None = None,
) -> Look:
    """A preset, a file (in which `preset` names an entry) or the default, then adjusted.

    `window` and `level` are the width and centre of the values over which the look turns from clear to solid.
    """
    window = None if window is None else checks.positive("window", window)
    level = None if level is None else checks.number("level", level)
    if projection is not None:
        checks.choice("projection", projection, get_args(Projection))
    windowed = window is not None or level is not None

    if transfer is not None:
        from plenovol.looks.load import load_look  # It imports pydantic.

        look = load_look(transfer, volume, preset)
    elif preset is not None:
        look = preset_look(preset, volume)
        if projection == "maximum":
            look = adjust.as_maximum(look)
    elif projection == "maximum":
        look = styles.maximum(Survey(volume))
    elif windowed:
        look = _ramp(Survey(volume), window, level)
    else:
        look = default_look(volume)

    if windowed:
        look = adjust.rewindow(look, window, level)
    if colormap is not None:
        look = adjust.recolor(look, adjust.colormap_colors(colormap))
    return replace(look, projection=projection or look.projection)


def _ramp(survey: Survey, window: float | None, level: float | None) -> Look:
    """A window by itself asks for a plain ramp, as on a scanner's console."""
    width = survey.top - survey.floor if window is None else window
    centre = (survey.top + survey.floor) / 2 if level is None else survey.sign * level
    return styles.surface(survey, (centre - width / 2, centre + width / 2))
