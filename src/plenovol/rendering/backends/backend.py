"""What the methods ask of a device."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plenovol.core.settings import Warp
from plenovol.kernels.inputs import DepthRule
from plenovol.rendering.backends.prepare import RaySetup
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile

Views: TypeAlias = Any  # uint8 [row, column, y, x, rgb], in the device's own memory
Pixels = NDArray[np.uint8]


class Backend(Protocol):
    name: str

    def blank(self, rows: int, columns: int, width: int, height: int) -> Views: ...

    def upload(self, views: Pixels) -> Views: ...

    def download(self, views: Views) -> Pixels: ...

    def read(self, views: Views, indices: NDArray[np.int64]) -> Pixels:
        """The colours [..., rgb] at flat pixel indices."""

    def look(self, setup: RaySetup, rule: DepthRule) -> tuple[Pixels, NDArray[np.float32]]:
        """The only view of a shot, and its eye depths in mm."""

    def depth_moments(self, setup: RaySetup) -> tuple[Pixels, NDArray[np.float32]]:
        """The camera's own view, and its rays' depth moments [channel, y, x]: see `kernels.moments`."""

    def cast(
        self,
        setup: RaySetup,
        views: Views,
        tiles: Sequence[Tile],
        overlay_planes: int | None = None,
        faint: float = 0.0,
    ) -> None:
        """Ray cast `tiles` of every view; or only the first `overlay_planes`, over what the views hold.

        Neighbouring samples whose joint opacity is under `faint` may share one shading.
        """

    def probe(
        self, setup: RaySetup, eyes: NDArray[np.float32], corners: NDArray[np.int64]
    ) -> tuple[Pixels, NDArray[np.int64]]:
        """True pixels [probe, 4, 4, rgb] from each eye, starting at its corner, and the steps that each took."""

    def layers(self, setup: RaySetup, views: Views, jobs: Sequence[tuple[MultiplaneImage, Tile]]) -> None:
        """Draw each tile of the views that its stack serves."""

    def warp(
        self,
        image: Pixels,
        disparity: NDArray[Any],
        across: NDArray[Any],
        down: NDArray[Any],
        warp: Warp,
        views: Views,
    ) -> None:
        """In view (row, column), a point moves left by its disparity times `across[column]`, and likewise up."""

    def enlarge(self, small: Views, views: Views) -> None: ...

    def interleave(self, views: Pixels, phases: tuple[Any, Any], points: tuple[Any, Any]) -> Pixels:
        """A panel's image from one row of views, given `Calibration.phases` and its pixels' x and y in a view."""
