"""Make a data set, or finish one that was interrupted."""

import hashlib
import logging
import math
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from plenovol.core.lightfield import check_size
from plenovol.core.scene import Scene
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.jobs.recipe import Recipe
from plenovol.learning.datasets.design import FILE_NAME, SPLITS, Design, Split
from plenovol.learning.datasets.draw import ItemRenderer
from plenovol.learning.datasets.sources import Sources, digest, forget_subjects, given_source, read_source
from plenovol.learning.datasets.store import HEURISTICS, Dataset, is_dataset
from plenovol.looks.presets import PRESETS, match_name
from plenovol.rendering.backends.choose import choose_backend
from plenovol.support.atomic import check_writable, replacing
from plenovol.support.cluster import workers
from plenovol.support.hdf5 import require_h5py
from plenovol.support.progress import progress

_ITEMS_PER_GENERATED_VOLUME = 4
_SAMPLES = 4  # light fields whose size tells how well the rest will compress
_SCRATCH = ".plenovol-*"


def make_dataset(
    folder: str | Path,
    volumes: Sequence[Any] = (),
    *,
    looks: Sequence[str | Path] = (),
    reading: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    **choices: Any,
) -> Dataset:
    """Render whatever light fields a data set still lacks. The same arguments always give the same bytes.

    Args:
        folder: A new or empty folder, or one that the same call began.
        volumes: Paths or Volumes; or Scenes, Recipes or recipe files, whose overlays, labels and cuts are drawn too.
            With none, volumes are generated.
        looks: Each "default", "random", a preset or a transfer function file. By default, "default" for given volumes,
            and "random" once any are generated. A scene's "default" is its own look; others style its first volume.
        reading: Keywords for `load_volume`, and those of `render` for labels and overlays.
        scheduler: The address of a Dask scheduler whose workers render. They must share `folder`.
        threads: CPU threads that render: by default, one for each core.
        **choices: Fields of `Design`, such as `train`, `size`, `quality` and `seed`.
    """
    if isinstance(volumes, str | os.PathLike | Volume | Scene | Recipe):
        volumes = [volumes]
    folder, reading = Path(folder).absolute(), dict(reading or {})
    sources = [given_source(source, reading) for source in volumes]
    if reading and not sources:
        raise InputError(f"{min(reading)} applies to a volume, and none is given")
    design = _checked_design(choices, bool(sources))
    names, transfers = _look_names(looks or ["random" if design.generated else "default"])
    choose_backend("cpu", threads)
    require_h5py()

    with workers(scheduler) as map_tasks:
        digests = tuple(digest(read_source(source)) for source in sources)
        dataset = Dataset(folder, design.model_copy(update={"volumes": digests, "looks": names}))
        dataset = _begin(dataset)
        item_renderer = ItemRenderer(
            dataset, Sources(dataset.design, dict(zip(digests, sources, strict=True))), transfers, threads
        )
        try:
            if not _surely_fits(dataset):
                list(map_tasks(item_renderer.make, dataset.missing()[:_SAMPLES]))
                _check_likely_size(dataset)
            missing = sorted(dataset.missing(), key=lambda where: _reading_order(item_renderer, *where))
            with progress("rendering light fields", len(missing)) as advance:
                for _ in map_tasks(item_renderer.make, missing):
                    advance()
        finally:
            forget_subjects()
            _abandon_if_empty(dataset)
    for leftover in (*folder.glob(_SCRATCH), *folder.glob(f"*/{_SCRATCH}")):  # from runs that were killed
        leftover.unlink(missing_ok=True)
    return dataset


def _checked_design(choices: dict[str, Any], has_files: bool) -> Design:
    design = Design.checked(**choices)
    if design.rig == "paper" and (clash := choices.keys() & {"angle", "zoom"}):
        raise InputError(f"the paper's rig has its own cameras, so {', '.join(sorted(clash))} cannot apply")
    if not (most := max(map(design.count, SPLITS))):
        raise InputError("the data set would be empty: every split has 0 light fields")
    check_size(*design.grid, *design.size)
    if has_files or design.generated:
        return design
    return design.model_copy(update={"generated": math.ceil(most / _ITEMS_PER_GENERATED_VOLUME)})


def _look_names(looks: Sequence[str | Path]) -> tuple[tuple[str, ...], dict[str, Path]]:
    """What the data set calls each look, and the files behind those that are named by a digest."""
    names, transfers = [], {}
    for look in [looks] if isinstance(looks, str | Path) else looks:
        if isinstance(look, Path) or Path(look).suffix:
            if not Path(look).is_file():
                raise InputError(f"the transfer function file {look} does not exist")
            names.append(f"file-{hashlib.sha256(Path(look).read_bytes()).hexdigest()[:16]}")
            transfers[names[-1]] = Path(look).absolute()
        else:
            names.append(match_name(look, ["default", "random", *PRESETS]))
    return tuple(names), transfers


def _reading_order(item_renderer: ItemRenderer, split: Split, index: int) -> tuple[int, int]:
    """Keeps together the items that share a volume."""
    return item_renderer.volume_number(index), SPLITS.index(split)


def _begin(dataset: Dataset) -> Dataset:
    """Create the folder, or check that it was begun with the same choices. Returns the data set as it is stored."""
    folder, design = dataset.folder, dataset.design
    check_writable(folder)
    if is_dataset(folder):
        before = Design.read(folder)
        if differences := design.differences(before):
            raise InputError(
                f"{folder} holds a data set with different {', '.join(differences)}: "
                "repeat the command that began it, or choose another folder"
            )
        dataset = Dataset(folder, before)
        if before.version < design.version and dataset.missing():
            logging.getLogger(__name__).warning(
                "%s was begun by an earlier plenovol, which drew lit views in coarser steps. Its finished light fields "
                "are kept, and the rest are drawn more finely: for a uniform data set, choose a new folder.",
                folder,
            )
    elif folder.exists() and not (folder.is_dir() and all(path.match(_SCRATCH) for path in folder.iterdir())):
        raise InputError(f"{folder} exists and is not a data set: choose a new or empty folder")
    else:
        folder.mkdir(exist_ok=True)
        with replacing(folder / FILE_NAME) as scratch:
            scratch.write_text(design.model_dump_json(indent=1, exclude_none=True) + "\n", "utf-8")
    for split in SPLITS:
        (folder / split).mkdir(exist_ok=True)
    return dataset


def _abandon_if_empty(dataset: Dataset) -> None:
    """So that a command that failed at once can be corrected and run again."""
    if not any(any((dataset.folder / split).iterdir()) for split in SPLITS):
        for split in SPLITS:
            (dataset.folder / split).rmdir()
        (dataset.folder / FILE_NAME).unlink()


def _surely_fits(dataset: Dataset) -> bool:
    (rows, columns), (width, height) = dataset.design.grid, dataset.design.size
    uncompressed = width * height * (3 * rows * columns + 4 + 4 * len(HEURISTICS)) + 100_000
    return len(dataset.missing()) * uncompressed < shutil.disk_usage(dataset.folder).free


def _check_likely_size(dataset: Dataset) -> None:
    sizes = [item.path.stat().st_size for split in SPLITS for item in dataset.split(split)]
    need, free = 1.25 * len(dataset.missing()) * sum(sizes) / len(sizes), shutil.disk_usage(dataset.folder).free
    if need > free:
        raise InputError(
            f"the data set needs about {need / 1e9:,.1f} GB more, judging by its first {len(sizes)} light fields, "
            f"but the disk of {dataset.folder} has {free / 1e9:,.1f} GB free"
        )
