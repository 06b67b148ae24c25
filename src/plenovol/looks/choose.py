"""From a front end's options to a look."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from plenovol.core.scene import Look, Projection
from plenovol.core.volume import Volume
from plenovol.looks import adjust, signed, styles, uptake
from plenovol.looks.channels import stain
from plenovol.looks.colormaps import colormap_colors
from plenovol.looks.default import diagnose, look_for
from plenovol.looks.presets import PRESETS, match_name, preset_look
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.uniform import block_look, uniform_value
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
    """Choose how a volume looks: a preset, a file or the automatic look, and then adjust it.

    Args:
        volume: The volume that the look is fitted to.
        preset: The name of one of our looks or, with `transfer`, of an entry in that file.
        transfer: A transfer function file, ours or another tool's.
        window: The width of the range of values over which the look turns from clear to solid.
        level: The centre of that range.
        colormap: A matplotlib colour map to lay over that range, or a colour for a ramp up from black. The opacity
            stays.
        projection: "composite" or "maximum". By default, the look's own.
    """
    window, level = adjust.checked_window(window, level)
    if projection is not None:
        checks.choice("projection", projection, get_args(Projection))
    windowed = window is not None or level is not None

    if transfer is not None:
        from plenovol.looks.load import load_look  # It imports pydantic.

        look = load_look(transfer, volume, preset)
    elif preset is not None:
        look = preset_look(preset, volume)
        if projection == "maximum":
            is_signed = match_name(preset, PRESETS) == "signed"
            look = signed.maximum(VolumeStatistics(volume)) if is_signed else adjust.as_maximum(look)
    elif (windowed or colormap is not None) and uniform_value(volume) is not None:
        return block_look(volume, (1, 1, 1), projection, window, level, colormap)
    elif projection == "maximum":
        look = _maximum(volume, plain=windowed or colormap is not None)
    elif windowed and not _has_color(volume):
        look = _ramp(VolumeStatistics(volume), window, level)
    else:
        look = look_for(diagnose(volume), composite=projection == "composite")

    look = replace(look, projection=projection or look.projection)
    if windowed:
        look = adjust.rewindow(look, window, level)
    return look if colormap is None else adjust.recolor(look, colormap_colors(colormap))


def _has_color(volume: Volume) -> bool:
    return volume.hints.kind == "fluorescence" or volume.hints.color is not None or volume.colors is not None


def _maximum(volume: Volume, plain: bool) -> Look:
    """`plain` asks for one ramp, for a window or a colour map to apply to."""
    if not plain and volume.modality != "CT":
        preset, why, stats = diagnose(volume)
        if preset == "signed" and not stats.lobes.middle:
            return replace(signed.maximum(stats), reason=f"signed in maximum projection, as {why}")
        if preset == "pet":
            return replace(uptake.grey_maximum(stats), reason=f"pet in grey, as {why}")
    stats = VolumeStatistics(volume)
    if _has_color(stats.volume) and stats.volume.colors is None:
        return replace(
            stain(stats, projection="maximum"), reason="microscopy, as the file says that it is a micrograph"
        )
    name = "a grey ramp" if volume.colors is None else "its own colours"
    return replace(styles.maximum(stats), reason=f"{name}, as it is a maximum projection")


def _ramp(stats: VolumeStatistics, window: float | None, level: float | None) -> Look:
    """A window by itself asks for a plain ramp, as on a scanner's console."""
    width = stats.top - stats.floor if window is None else window
    centre = (stats.top + stats.floor) / 2 if level is None else stats.sign * level
    return styles.surface(stats, (centre - width / 2, centre + width / 2))
