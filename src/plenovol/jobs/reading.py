"""The volumes of a recipe, each read once however the recipe changes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.jobs.memo import Memo
from plenovol.jobs.options import LOOK
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import SourceOptions
from plenovol.jobs.sources import count_frames_in, count_time_points, envelope, reading_keywords, source_in
from plenovol.looks.labels import holds_labels
from plenovol.looks.table import find_table
from plenovol.readers.alignment import aligned
from plenovol.readers.labels import declares_labels, load_labels, load_mask
from plenovol.readers.load import channel_reader, frame_reader
from plenovol.readers.notes import notes_about, without_notes

LABEL_STYLES = ("show", "hide", "colors", "label_opacity")

_ALL = object()  # in place of a frame's number: the envelope of them all
_Opener = Callable[[SourceOptions], Callable[[int | None], Any]]


@dataclass(frozen=True)
class Volumes:
    """What a recipe draws, before any look. Labels alone have no `channels`."""

    channels: tuple[Volume, ...]
    labels: Segmentation | None
    overlays: tuple[Volume, ...]
    mask: Volume | None


class Reader:
    """`keep_as_read` keeps a CT with its table too, in case a later recipe wants it."""

    def __init__(self, keep_as_read: bool = False) -> None:
        self._memo, self._voxels, self._keep_as_read = Memo(), Memo(), keep_as_read

    def read(self, recipe: Recipe) -> Volumes:
        """For a time series, the envelope of each volume."""
        labels = self._labels(recipe, recipe.scan, None) if self._is_labels(recipe) else None
        channels = self._channels(recipe) if labels is None else ()
        base = channels[0] if labels is None else labels.layers[0]
        if recipe.labels:
            with notes_about("the labels"):
                labels = self._labels(recipe, recipe.labels, base)
        elif labels is None and (styles := recipe.given(*LABEL_STYLES)):
            advice = "channel_looks styles channels" if len(channels) > 1 else "add --labels, or --as-labels"
            raise InputError(f"there are no labels for {next(iter(styles))} to apply to: {advice}")
        with notes_about("the overlay"):
            overlays = tuple(self._overlay(recipe, source_in(each), base) for each in recipe.overlay or ())
        with notes_about("the mask"):
            mask = self._mask(recipe, recipe.mask, base) if recipe.mask else None
        return Volumes(channels, labels, overlays, mask)

    def _is_labels(self, recipe: Recipe) -> bool:
        """Whether the volume itself is drawn as labels. Asking for a look says that it is not."""
        if recipe.as_labels or isinstance(recipe.volume, Segmentation):
            if recipe.labels:
                raise InputError("the volume itself is drawn as labels, so labels cannot apply: remove one")
            return True
        has_look = recipe.given("look", *LOOK).keys() - {"projection"} and not recipe.given(*LABEL_STYLES)
        if recipe.as_labels is False or recipe.labels or has_look:
            return False

        def find_out() -> bool:
            if declares_labels(recipe.volume):
                return True
            first, *others = self._channels(recipe)
            if found := not others and holds_labels(first):
                self._voxels = Memo()  # labels are read in a way of their own
            return found

        return self._memo.get("is labels", _unmoving(recipe.scan), find_out)

    def _channels(self, recipe: Recipe) -> tuple[Volume, ...]:
        series = self._series("scan", recipe.scan, _open_channels)
        keep_table = bool(recipe.keep_table)

        def without_table(channels: tuple[Volume, ...]) -> tuple[Volume, ...]:
            if keep_table or len(channels) > 1:
                return channels
            (scan,) = channels
            grid = series, scan.data.shape, scan.world_from_voxel.tolist()  # one table serves every frame
            table = self._memo.get("table", grid, lambda: find_table(scan))
            return channels if table is None else (table.removed_from(scan),)

        frame = self._frame(recipe, recipe.scan)
        read = partial(series.at, frame)
        if self._keep_as_read:
            channels = self._voxels.get("scan as read", (series, frame), read)
            return channels if keep_table else self._voxels.get("scan", channels, lambda: without_table(channels))
        return self._voxels.get(("scan", frame is _ALL), (series, frame, keep_table), lambda: without_table(read()))

    def _overlay(self, recipe: Recipe, source: SourceOptions, base: Volume) -> Volume:
        series, frame = self._series(("overlay", _key(source)), source, _open_overlay), self._frame(recipe, source)
        return self._voxels.get(
            ("overlay", _key(source), source.frame, frame is _ALL),
            (series, frame, _unmoving(recipe.scan)),
            lambda: aligned(series.at(frame)[0], base, "the overlay"),
        )

    def _mask(self, recipe: Recipe, source: SourceOptions, base: Volume) -> Volume:
        def read(frame: Any) -> Volume:
            if frame is _ALL:
                return envelope([read(number)] for number in range(self._count(source)))[0]
            with without_notes() if frame and source.frame is None else nullcontext():
                return load_mask(source.volume, base, frame=frame, **reading_keywords(source))

        frame = self._frame(recipe, source)
        return self._voxels.get(("mask", frame is _ALL), (source, frame, _unmoving(recipe.scan)), lambda: read(frame))

    def _labels(self, recipe: Recipe, source: SourceOptions, base: Volume | None) -> Segmentation:
        frame, inputs = self._frame(recipe, source), (_unmoving(source), _unmoving(recipe.scan))
        read = partial(load_labels, source.volume, scan=base, **reading_keywords(source))
        if not self._moves(recipe, source):
            return self._voxels.get("labels", (inputs, frame), lambda: read(frame=frame))
        whole = self._voxels.get("all labels", inputs, lambda: _all_labels(read, self._count(source)))
        if frame is _ALL:
            return whole
        with without_notes():
            return self._voxels.get("labels", (inputs, frame), lambda: whole.with_layers(read(frame=frame).layers))

    def _series(self, slot: Hashable, source: SourceOptions, opener: _Opener) -> "_Series":
        return self._voxels.call(("open", slot), _Series, _unmoving(source), opener)

    def _count(self, source: SourceOptions) -> int:
        return self._memo.call(("count", _key(source)), count_frames_in, _unmoving(source))

    def _moves(self, recipe: Recipe, source: SourceOptions) -> bool:
        """Whether `source` is a time series that follows the recipe's frame."""
        follows = source is recipe.scan or source.frame is None
        return follows and (recipe.time_series or recipe.frame is not None) and self._count(source) > 1

    def _frame(self, recipe: Recipe, source: SourceOptions) -> Any:
        """The frame of `source` to read: a number, None for its default, or _ALL."""
        if source is recipe.scan and recipe.frame is not None:  # the reader refuses a frame that nothing has
            others = recipe.sources[1:]
            if not others or count_time_points(others, self._count) == 1:
                return recipe.frame
        if self._moves(recipe, source):
            return _ALL if recipe.time_series else recipe.frame
        return None if source is recipe.scan else source.frame


class _Series:
    """The frames of one source. Only the first that is read gives the readers' notes."""

    def __init__(self, source: SourceOptions, opener: _Opener) -> None:
        self._source, self._opener, self._noted = source, opener, False

    def at(self, frame: Any) -> tuple[Volume, ...]:
        if frame is _ALL:
            return envelope(self.at(number) for number in range(count_frames_in(self._source)))
        with without_notes() if self._noted else nullcontext():
            # An open reader may hold the whole file, so it is kept only for going from frame to frame.
            volumes = (self._opener(self._source) if frame is None else self._open)(frame)
        self._noted = True
        return volumes

    @cached_property
    def _open(self) -> Callable[[int | None], tuple[Volume, ...]]:
        return self._opener(self._source)


def _open_channels(source: SourceOptions) -> Callable[[int | None], tuple[Volume, ...]]:
    return channel_reader(source.volume, **reading_keywords(source))


def _open_overlay(source: SourceOptions) -> Callable[[int | None], tuple[Volume, ...]]:
    read = frame_reader(source.volume, in_scan=True, **reading_keywords(source))
    return lambda frame: (read(frame),)


def _unmoving(source: SourceOptions) -> SourceOptions:
    return replace(source, frame=None)


def _key(source: SourceOptions) -> Hashable:
    """Tells one source from another, whatever its frame."""
    volume = source.volume
    return volume if isinstance(volume, Path) else id(volume), repr(reading_keywords(source))


def _all_labels(read: Callable[..., Segmentation], count: int) -> Segmentation:
    """Every label of a time series, so that one may be named in a frame that lacks it."""
    names: dict[int, str] = {}
    colors: dict[int, Any] = {}

    def layers() -> Iterator[tuple[Volume, ...]]:
        for frame in range(count):
            with without_notes() if frame else nullcontext():
                labels = read(frame=frame)
            names.update(labels.names)
            colors.update(zip(labels.numbers.tolist(), labels.colors.tolist(), strict=True))
            yield labels.layers

    return Segmentation(envelope(layers()), names, colors)
