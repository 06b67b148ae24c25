"""Volumes that have no file, as the phantom or an array in a notebook, given one for a recipe to name."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume
from plenovol.fields.save import save
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import SourceOptions
from plenovol.jobs.sources import reading_keywords
from plenovol.readers.load import load_volume
from plenovol.support.atomic import replacing
from plenovol.support.options import declared


def with_files(recipe: Recipe, stem: Path) -> tuple[Recipe, bool]:
    """The recipe with files whose names start with `stem`, and whether any had to be written."""
    if all(isinstance(source.volume, Path) for source in recipe.sources):
        return recipe, False
    further: dict[str, Any] = {
        name: _with_file(source, f"{stem}-{name}") for name in ("labels", "mask") if (source := getattr(recipe, name))
    }
    if recipe.overlay:
        further["overlay"] = [_with_file(each, f"{stem}-overlay-{n}") for n, each in enumerate(recipe.overlay, 1)]
    return replace(_with_file(recipe, str(stem)), **further), True


def _with_file(source: Any, stem: str) -> Any:
    """`source` has the fields of `SourceOptions`."""
    volume = source.volume
    if isinstance(volume, Path):
        return source
    if isinstance(volume, np.ndarray):  # with all its frames and channels, and read as before
        with replacing(path := Path(f"{stem}.npy")) as scratch:
            np.save(scratch, volume)
        return replace(source, volume=path)
    if isinstance(volume, Volume | Segmentation):
        return replace(source, volume=save(volume, f"{stem}.nrrd"))
    volume = load_volume(volume, frame=source.frame, **reading_keywords(source))
    return replace(source, volume=save(volume, f"{stem}.nrrd"), **dict.fromkeys(declared(SourceOptions)))
