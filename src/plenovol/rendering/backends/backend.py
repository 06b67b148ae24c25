"""What the methods ask of a device."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plenovol.core.settings import Warp
from plenovol.kernels.inputs import ONE_RAY, DepthRule, Supersampling
from plenovol.rendering.backends.costs import Work
from plenovol.rendering.backends.ray_setup import RaySetup
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile

Views: TypeAlias = Any  # uint8 [row, column, y, x, rgb], in the device's own memory
Pixels = NDArray[np.uint8]


class Backend(Protocol):
    costs: Work  # the seconds that each unit of work takes
    remote: bool  # asking for results costs more than a few thousand rays do, so it is best done seldom

    @property
    def name(self) -> str: ...

    def blank(self, rows: int, columns: int, width: int, height: int) -> Views: ...

    def upload(self, views: Pixels) -> Views: ...

    def download(self, views: Views) -> Pixels: ...

    def read(self, views: Views, indices: NDArray[np.int64]) -> Pixels:
        """The colours [..., rgb] at flat pixel indices."""

    def look(self, setup: RaySetup, rule: DepthRule) -> tuple[Pixels, NDArray[np.float32]]:
        """The only view of a rig, and its eye depths in mm."""

    def depth_moments(self, setup: RaySetup) -> tuple[Pixels, NDArray[np.float32]]:
        """The camera's own view, and its rays' depth moments [channel, y, x]: see `kernels.moments`."""

    def cast(
        self,
        setup: RaySetup,
        views: Views,
        tiles: Sequence[Tile],
        sampling: Supersampling = ONE_RAY,
        overlay_planes: int | None = None,
    ) -> None:
        """Ray cast `tiles` of every view; or only the first `overlay_planes`, over what the views hold."""

    def cast_squares(
        self, setup: RaySetup, views: NDArray[np.int64], corners: NDArray[np.int64], sampling: Supersampling
    ) -> NDArray[np.float32]:
        """Colours [square, 4, 4, rgb], with white as 1 and not clamped, from each corner of the numbered views."""

    def probe(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Colours [probe, rgb, ray] around each of `pixels` of the numbered views, and the work [probe, 2] they took.

        See `kernels.cpu.cast.cast_probes`.
        """

    def probe_means(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Of `probe`'s colours, [probe, rgb, 2]: the first ray, and the mean of the others."""

    def contrast(self, views: Views, numbers: NDArray[np.int64], pixels: NDArray[np.int64]) -> NDArray[np.float32]:
        """The mean difference, in grey levels, between each of `pixels` of the numbered views and its neighbours."""

    def layers(self, views: Views, jobs: Sequence[tuple[MultiplaneImage, Tile]]) -> None:
        """Draw each tile of the views that its multiplane image serves. A whole frame's jobs come at once."""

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
