"""What a data set shows: scans, scenes and generated volumes. It stores only their digests, and never a path."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from plenovol.core.scene import Look, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.jobs.assembly import Assembler
from plenovol.jobs.recipe import Recipe, recipe_of
from plenovol.jobs.recipe_file import load_recipe
from plenovol.jobs.scene_options import SourceOptions
from plenovol.learning.datasets.design import SPLITS, Design, Split
from plenovol.learning.datasets.looks import random_look
from plenovol.learning.datasets.shapes import varied_volume
from plenovol.learning.datasets.store import Dataset, Record
from plenovol.learning.datasets.volumes import random_volume
from plenovol.looks.choose import choose_look
from plenovol.looks.statistics import VolumeStatistics
from plenovol.readers.load import load_volume
from plenovol.support.notes import collected_notes
from plenovol.support.options import declared
from plenovol.support.paths import user_path

SCANS = "scans"  # the folder, inside a data set, where the scans that it was made from are looked for


def digest(shown: Volume | Scene) -> str:
    """A short hash of all that decides how `shown` looks, which reveals nothing about it."""
    hashed = hashlib.sha256()

    def add(part: Any) -> None:
        if isinstance(part, Volume):
            hashed.update(np.asfortranarray(part.data).T.data)
            hashed.update(part.world_from_voxel.tobytes())
            parts = [] if part.colors is None else [part.colors]
        elif is_dataclass(part):
            parts = [getattr(part, each.name) for each in fields(part) if each.name not in ("name", "names")]
        elif isinstance(part, tuple):
            parts = list(part)
        else:
            parts = []
            hashed.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        for inner in parts:
            add(inner)

    add(shown)
    return hashed.hexdigest()[:16]


def given_source(source: Any, options: Mapping[str, Any]) -> Any:
    """`source` with the `options` of `render` that say how to read it and what to draw with it, if it needs a recipe.

    Its paths become absolute, for workers that start in another folder.
    """
    if isinstance(source, str | os.PathLike):
        path = user_path(source).absolute()
        source = load_recipe(path) if path.suffix.lower() == ".toml" else path
    if isinstance(source, Scene):
        if options:
            raise InputError(f"a Scene is ready to draw, so {min(options)} cannot apply")
        return source
    if isinstance(source, Recipe) or options.keys() - declared(SourceOptions):
        return recipe_of(source, **options).with_absolute_paths()
    return SourceOptions(source, **options)


def read_source(source: SourceOptions | Recipe | Scene) -> Volume | Scene:
    """What `source`, from `given_source`, shows."""
    if isinstance(source, Scene):
        return source
    if isinstance(source, Recipe):
        return Assembler().assemble(source).scene
    return load_volume(source.volume, **source.given(*declared(SourceOptions)))


class Subject:
    """A volume or a whole scene, with the statistics and looks that its items share."""

    def __init__(self, shown: Volume | Scene) -> None:
        self._scene = shown if isinstance(shown, Scene) else None
        self.volume = shown.volume if isinstance(shown, Scene) else shown
        self._looks: dict[str | Path, Look] = {}
        if self._scene:
            self._looks["default"] = Look(self._scene.transfer, self._scene.lighting, self._scene.projection)

    @cached_property
    def statistics(self) -> VolumeStatistics:
        return VolumeStatistics(self.volume)

    def look(self, rng: Generator, name: str | Path) -> Look:
        """The look `name`: "random", which is drawn with `rng`, "default", a preset or a file."""
        if name == "random":
            return random_look(rng, self.statistics)
        if name not in self._looks:
            options: dict[str, Any] = {"transfer" if isinstance(name, Path) else "preset": name}
            self._looks[name] = choose_look(self.volume, **({} if name == "default" else options))
        return self._looks[name]

    def scene(self, look: Look, **changes: Any) -> Scene:
        """The first volume in `look`, with any overlays, labels and cuts, and with the fields in `changes`."""
        scene = self._scene or Scene(self.volume, look.transfer)
        return replace(scene, transfer=look.transfer, lighting=look.lighting, projection=look.projection, **changes)

    def scene_of(self, record: Record) -> Scene:
        """The scene that the item with `record` shows."""
        transfer = TransferFunction(record.transfer, record.unit_distance, record.gradient_opacity)
        look = Look(transfer, record.lighting, record.projection)
        return self.scene(look, background=record.background, clip_planes=record.clip_planes)


@dataclass(frozen=True)
class Sources:
    """The subjects of the data set with this `design`. `given` holds results of `given_source`, by their digests."""

    design: Design
    given: Mapping[str, Any]

    def has(self, number: int) -> bool:
        """Whether the volume that a record calls `number` is generated or given."""
        return number >= len(self.design.volumes) or self.design.volumes[number] in self.given

    def subject(self, split: Split, number: int) -> Subject:
        """The volume that a record in `split` calls `number`. The last one asked for is kept in memory."""
        design = self.design
        if (generated := number - len(design.volumes)) >= 0:
            return _generated(design.version, (design.seed, SPLITS.index(split), generated, 1))
        return _read(_Given(design.volumes[number], self.given[design.volumes[number]]))


def find_sources(dataset: Dataset, scans: Iterable[Any] = (), options: Mapping[str, Any] | None = None) -> Sources:
    """The subjects of a finished `dataset`: generated, in its folder `SCANS`, or among `scans` read with `options`."""
    wanted = dataset.design.volumes
    given = by_digest([given_source(scan, options or {}) for scan in scans])
    if given.keys() - wanted:
        raise InputError(
            f"the data set {dataset.folder} was not made from this volume, or read it with other options: "
            "give --volume and the options that `plenovol dataset` had"
        )
    beside = [] if given.keys() >= set(wanted) else sorted((dataset.folder / SCANS).glob("[!.]*"))
    return Sources(dataset.design, by_digest([given_source(path, {}) for path in beside]) | given)


def by_digest(sources: Sequence[Any]) -> dict[str, Any]:
    return {digest(read_source(source)): source for source in sources}


@dataclass(frozen=True)
class _Given:
    digest: str
    source: Any = field(compare=False)


@lru_cache(maxsize=1)
def _read(given: _Given) -> Subject:
    with collected_notes():  # they were shown when its digest was taken
        shown = read_source(given.source)
    if digest(shown) != given.digest:
        raise InputError("a volume has changed since the data set was begun")
    return Subject(shown)


@lru_cache(maxsize=1)
def _generated(version: int, seed: tuple[int, ...]) -> Subject:
    return Subject((random_volume if version == 1 else varied_volume)(np.random.default_rng(seed)))


def forget_subjects() -> None:
    """Free the volumes that are kept between items."""
    _read.cache_clear()
    _generated.cache_clear()
