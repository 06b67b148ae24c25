"""How a further volume looks inside a scan."""

from pathlib import Path

from plenovol.core.scene import Overlay, Projection
from plenovol.core.volume import Volume
from plenovol.looks.choose import choose_look


def choose_overlay(
    volume: Volume,
    base: Volume,
    *,
    index: int = 0,
    projection: Projection | None = None,
    preset: str | None = None,
    transfer: Path | None = None,
    colormap: str | None = None,
    window: float | None = None,
    level: float | None = None,
    opacity: float | None = None,
) -> Overlay:
    """Choose how `volume` looks as overlay number `index` on `base`."""
    look = choose_look(
        volume, preset=preset, transfer=transfer, colormap=colormap, window=window, level=level, projection=projection
    )
    return Overlay(
        volume, look.transfer, 1 if opacity is None else opacity, look.lighting is not None, volume.hints.name
    )
