"""The volumes of a scene, as legends and colour bars describe them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.scene import Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.looks.table import is_in_hounsfield


class Source(NamedTuple):
    """One volume with its look. `role`, such as "overlay 2", stands in for a `name` that it lacks."""

    name: str
    role: str
    volume: Volume
    transfer: TransferFunction
    opacity: float

    @property
    def unit(self) -> str:
        return self.volume.hints.unit or ("HU" if self.volume.modality == "CT" or is_in_hounsfield(self.volume) else "")

    @property
    def span(self) -> tuple[float, float]:
        """The values between which its look changes."""
        values, looks = self.transfer.points[:, 0], self.transfer.points[:, 1:]
        is_seen = (looks[1:, 3] > 0) | (looks[:-1, 3] > 0)
        changes = np.flatnonzero(is_seen & (looks[1:] != looks[:-1]).any(axis=1))
        low, high = values[[changes[0], changes[-1] + 1] if len(changes) else [0, -1]].tolist()
        room = 0 if low < high else abs(low) / 2 or 1  # a bare threshold is shown in the middle
        return low - room, high + room

    def ramp(self, steps: int) -> NDArray[np.float64]:
        """Red, green, blue and opacity [step, 4] at the middles of equal `steps` over its span."""
        return self.transfer(np.interp(np.arange(steps) + 0.5, (0, steps), self.span))


def has_channels(scene: Scene) -> bool:
    """Whether the first volume of `scene` is a channel like its overlays, and not a scan beneath them."""
    hints = scene.volume.hints
    return bool(scene.overlays) and (hints.kind == "fluorescence" or hints.color is not None or bool(hints.name))


def sources_of(scene: Scene) -> list[Source]:
    """The first volume of `scene`, and then its overlays."""
    channels = has_channels(scene)
    sources = [
        Source(
            scene.volume.hints.name, "channel 0" if channels else "scan", scene.volume, scene.transfer, scene.opacity
        )
    ]
    for number, overlay in enumerate(scene.overlays, 1):
        name, role = overlay.name or overlay.volume.hints.name, f"{'channel' if channels else 'overlay'} {number}"
        sources.append(Source(name, role, overlay.volume, overlay.transfer, overlay.opacity))
    return sources
