"""A scene, turned into the kernels' inputs."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.scene import Lighting, Overlay, Scene, box_half_spaces
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import NothingVisible
from plenovol.kernels.inputs import FACE, LABELS, OVERLAY, SCAN, Light, Medium, Space
from plenovol.kernels.resample import Picture
from plenovol.rendering.backends.grid import VoxelGrid
from plenovol.rendering.backends.label_grid import LabelGrid
from plenovol.rendering.backends.light_volume import NO_OCCLUSION, LightVolume
from plenovol.rendering.backends.parts import Content, FaceContent, LabelContent, PreparedPart, Reuse, VolumeContent
from plenovol.rendering.backends.specks import SpeckSets
from plenovol.rendering.backends.tables import TransferTables
from plenovol.support import checks

CUT_AWAY = "nothing is visible: the clip planes, the crop box or the cutaway cut everything away"
_HUGE_SCAN = 1 << 29  # voxels


def floats(values: ArrayLike) -> Any:
    """A tuple of float32, the form in which kernels take short vectors."""
    return tuple(np.asarray(values, np.float32))


def picture_of(image: NDArray[np.uint8], bilinear: bool = True, stretch: bool = True) -> Picture:
    height, width, _ = image.shape
    # Overlapping words three bytes apart are the packed colours, with a top byte that nothing reads.
    octets = np.concatenate([image.ravel(), np.zeros(1, np.uint8)])
    words = np.zeros((height + 1, width + 1), np.int32)
    words[:-1, :-1] = np.ndarray((height, width), "<i4", octets, strides=(3 * width, 3))
    return Picture(words.ravel(), width + 1, floats([width - 1, height - 1]), bilinear, stretch)


class PreparedScene:
    """What the kernels need of a scene. What `previous` shares with it is not made again.

    Where the scan reaches the value `iso`, it counts as visible.
    """

    def __init__(self, scene: Scene, previous: "PreparedScene | None" = None, iso: float | None = None) -> None:
        checks.instance("what a Renderer draws", scene, Scene, "use Scene(volume, transfer), or render(volume)")
        self.scene = scene
        self._reuse: Reuse = Reuse(previous._reuse if previous else None)
        self.stored_iso = np.inf if iso is None else float(self._grid(scene.volume, SCAN).stored(iso))
        contents = [*self._volumes(), *self._face(), *self._labels()]
        self.mask = None if scene.mask is None else self._mask(scene.mask)

        visible = [entry for entry in contents if entry[1].occupancy]
        if not visible:
            raise NothingVisible(f"nothing is visible: {_why_transparent([entry[1] for entry in contents])}")
        self.parts = tuple(part for entry in visible if not _is_cut_away(part := _placed(scene, *entry)))
        if not self.parts:
            raise NothingVisible(CUT_AWAY)
        self.parts = self._with_occlusion(self.parts)
        self._reuse.finish()

    def _with_occlusion(self, parts: tuple[PreparedPart, ...]) -> tuple[PreparedPart, ...]:
        """What glows neither casts shadows nor takes them."""
        lit, lighting = [part for part in parts if part.medium.light.lit], self.scene.lighting
        shapes = tuple((part.content, part.half_spaces.tobytes(), part.cutaway.tobytes()) for part in lit)
        key: tuple[Any, ...] = self.scene.volume, self.scene.mask, shapes
        self._reuse.keep(key)  # for when the strength is raised from 0 again
        if not (lit and lighting and lighting.occlusion):
            return parts
        light = self._reuse(key, lambda: LightVolume(self.scene.volume, lit, self.mask))
        return tuple(light.shading(part, lighting.occlusion) if part in lit else part for part in parts)

    def _volumes(self) -> Iterator[tuple[int, Content, Lighting | None]]:
        scene, maximum = self.scene, self.scene.projection == "maximum"
        for number, entry in enumerate([Overlay(scene.volume, scene.transfer, scene.opacity), *scene.overlays]):
            kind, looks = OVERLAY if number else SCAN, [(entry.volume, entry.transfer)]
            if maximum and entry.volume.colors is not None:  # the maximum of colours is that of each channel
                looks = self._reuse(looks[0], partial(_channels, *looks[0]))
            elif maximum and entry.transfer.signed_halves():  # its lowest value shows as well as its highest
                looks = self._both_signs(*looks[0])
            for volume, transfer in looks:
                self._reuse.keep((volume, kind))  # a hidden volume keeps its grid
                if entry.opacity > 0:
                    lighting = scene.lighting if entry.lit and not maximum else None
                    yield kind, self._volume(kind, volume, transfer, entry.opacity), lighting

    def _both_signs(self, volume: Volume, transfer: TransferFunction) -> list[tuple[Volume, TransferFunction]]:
        turned = self._reuse((volume, "turned"), lambda: replace(volume, inverted=not volume.inverted))
        halves = self._reuse((transfer, "halves"), transfer.signed_halves) or ()
        return list(zip((volume, turned) if volume.inverted else (turned, volume), halves, strict=True))

    def _grid(self, volume: Volume, kind: int) -> VoxelGrid:
        # The kernels for one volume are compiled for each type of voxel, so only a huge scan is kept in bytes.
        narrow = kind != SCAN or volume.data.size > _HUGE_SCAN
        return self._reuse((volume, kind), lambda: VoxelGrid(volume, narrow=narrow))

    def _volume(self, kind: int, volume: Volume, transfer: TransferFunction, opacity: float) -> Content:
        grid, maximum, faded = self._grid(volume, kind), self.scene.projection == "maximum", transfer.faded(opacity)
        tables = self._reuse((grid, transfer, opacity, maximum), lambda: TransferTables(faded, grid, maximum))
        level = self.stored_iso if kind == SCAN else np.inf
        return self._reuse((tables, level), lambda: VolumeContent(grid, tables, faded, level))

    def _face(self) -> Iterator[tuple[int, Content, Lighting | None]]:
        scene, transfer = self.scene, self.scene.cut_face
        if transfer and scene.projection == "composite" and (len(scene.half_spaces) or scene.cutaway):
            grid = self._grid(scene.volume, SCAN)
            face = self._reuse((grid, transfer), lambda: FaceContent(grid, transfer))
            yield FACE, face, None

    def _labels(self) -> Iterator[tuple[int, Content, Lighting | None]]:
        if (labels := self.scene.labels) is not None:
            for layer in labels.layers:
                yield LABELS, self._layer(layer), self.scene.lighting

    def _layer(self, layer: Volume) -> Content:
        labels = self.scene.labels
        assert labels is not None
        grid = self._reuse((layer, labels.numbers.tobytes()), lambda: LabelGrid(layer, labels.numbers))
        return self._reuse((grid, labels), lambda: LabelContent(grid, labels))

    def _mask(self, mask: Volume) -> PreparedPart:
        content = self._reuse(mask, lambda: LabelContent(LabelGrid(mask, None), None))
        if content.occupancy is None:
            raise NothingVisible("nothing is visible: the mask is empty")
        return _placed(replace(self.scene, spare_labels=True), LABELS, content, None)

    @property
    def summands(self) -> Sequence["PreparedScene"]:
        """The scenes that the kernels draw. Their pictures, less the background, add up to this one's.

        There are several only for a maximum projection: one for each volume, and one for the labels.
        """
        groups = [self.parts]
        if self.scene.projection == "maximum":
            groups = [(part,) for part in self.parts if part.kind != LABELS]
            groups += filter(None, [tuple(part for part in self.parts if part.kind == LABELS)])
        if len(groups) == 1:
            return (self,)
        summands = [copy(self) for _ in groups]
        for summand, parts in zip(summands, groups, strict=True):
            summand.parts = parts
        return summands

    @property
    def is_mixture(self) -> bool:
        """Otherwise it is the scan alone, which has quicker kernels."""
        first, *others = self.parts
        plain = first.kind == SCAN and self.scene.volume.colors is None and not len(first.cutaway)
        return bool(others or self.mask or not plain or len(first.medium.tables.nodes))

    @property
    def maximum(self) -> bool:
        return self.parts[0].medium.maximum

    @property
    def light(self) -> Light:
        """That of the parts that are lit, if any is."""
        return max((part.medium.light for part in self.parts), key=lambda light: light.lit)

    @property
    def corners(self) -> NDArray[np.float64]:
        """World points [n, 3] whose hull holds all that is visible."""
        return np.concatenate([part.corners for part in self.parts])

    @property
    def extent(self) -> NDArray[np.float64]:
        """World points [n, 3] whose hull holds all that is visible, and the whole of the scan."""
        return np.concatenate([self.scene.volume.corners, self.corners])

    @property
    def spacing(self) -> NDArray[np.float64]:
        """Of the part with the finest voxels."""
        return min((part.spacing for part in self.parts), key=np.min)

    @property
    def specks(self) -> SpeckSets:
        return SpeckSets([part.content.specks for part in self.parts])


def _channels(volume: Volume, transfer: TransferFunction) -> list[tuple[Volume, TransferFunction]]:
    """The red, green and blue of a volume that has its own colours. What is transparent counts as black."""
    assert volume.colors is not None
    shown = np.interp(volume.data, transfer.points[:, 0], transfer.points[:, 4]) > 0
    return [
        (
            Volume(volume.colors[..., channel] * shown, volume.world_from_voxel),
            TransferFunction([[0, *colour, 0], [255, *colour, 1]]),
        )
        for channel, colour in enumerate(np.eye(3))
    ]


def _placed(scene: Scene, kind: int, content: Content, lighting: Lighting | None) -> PreparedPart:
    grid, occupancy, spared = content.grid, content.occupancy, kind == LABELS and scene.spare_labels
    assert occupancy is not None

    def in_voxels(half_spaces: NDArray[np.float64]) -> NDArray[np.float64]:
        rows = half_spaces @ grid.world_from_voxel
        return rows / np.linalg.norm(rows[:, :3], axis=1, keepdims=True)

    kept = np.zeros((0, 4)) if spared else scene.half_spaces
    removed = np.zeros((0, 4)) if spared or scene.cutaway is None else box_half_spaces(*np.array(scene.cutaway))
    half_spaces = np.vstack([box_half_spaces(occupancy.low, occupancy.high), in_voxels(kept)]).astype(np.float32)
    clearance = occupancy.clearance
    medium = Medium(
        grid.kernel_input,
        content.kernel_tables,
        Space(clearance.ravel(), len(clearance[0, 0]), clearance[0].size, half_spaces),
        _light(lighting),
        floats(scene.background),
        scene.projection == "maximum" and kind != LABELS,
        NO_OCCLUSION,
    )
    corners = (occupancy.corners @ grid.world_from_voxel.T)[:, :3]
    return PreparedPart(kind, content, medium, kept, in_voxels(removed).astype(np.float32), corners)


def _is_cut_away(part: PreparedPart) -> bool:
    corners = np.column_stack([part.corners, np.ones(8)])
    in_cutaway = part.cutaway @ part.content.grid.voxel_from_world @ corners.T >= 0
    return bool(((part.half_spaces @ corners.T).max(axis=1) <= 0).any() or (in_cutaway.size and in_cutaway.all()))


def _why_transparent(contents: Sequence[Content]) -> str:
    if len(contents) == 1 and isinstance(grid := contents[0].grid, VoxelGrid):
        low, high = np.sort(grid.physical([grid.low, grid.high]))
        return f"the transfer function is transparent from {low:g} to {high:g}, the range of the volume's values"
    return "every volume and label is hidden, empty or transparent"


def _light(lighting: Lighting | None) -> Light:
    if lighting is None:
        return _light(Lighting(1, 0, 0))._replace(lit=False)
    ambient, diffuse, specular, shininess = floats(
        [lighting.ambient, lighting.diffuse, lighting.specular, lighting.shininess]
    )
    return Light(True, ambient, diffuse, specular, shininess, floats(lighting.direction))
