"""The series of a DICOM folder, each with a studio for as long as a page shows it."""

import math
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from plenovol.errors import InputError
from plenovol.jobs.options import FRAMING, LOOK
from plenovol.jobs.recipe import Recipe
from plenovol.readers.dicom import is_dicom, list_series
from plenovol.viewer.studio import Studio

# What was chosen for one series may not suit another.
_OF_ONE_SERIES = (*LOOK, *FRAMING, "look", "camera", "chosen_with", "viewer", "frame", "channel", "channel_looks")
_OF_ONE_SERIES += (
    "region",
    "spacing",
    "clip",
    "crop",
    "cutaway",
    "cut_face",
    "opacity",
    "focus",
    "baseline",
    "keyframes",
    "at",
)


class Studios:
    """`first` is that of the `recipe`. Where the command would ask which series is meant, it has the largest."""

    def __init__(self, recipe: Recipe, calibration: Path | None = None) -> None:
        path = recipe.volume
        self._found = (
            [each for each in list_series(path) if each.is_volume] if isinstance(path, Path) and is_dicom(path) else []
        )
        try:
            self.first = Studio(recipe, calibration)
        except InputError:
            if recipe.series is not None or len(self._found) < 2:
                raise
            largest = max(self._found, key=lambda each: each.slices * math.prod(each.size))
            self.first = Studio(replace(recipe, series=largest.number), calibration)
        self._open: WeakValueDictionary[int, Studio] = WeakValueDictionary()
        self._lock = Lock()

    def of(self, series: int | None) -> Studio:
        if series is None or series == self.first.recipe.series:
            return self.first
        with self._lock:
            if (studio := self._open.get(series)) is None:
                unset: dict[str, Any] = dict.fromkeys(_OF_ONE_SERIES)
                recipe = replace(self.first.asked, **unset, series=series)
                studio = self._open[series] = Studio(recipe, self.first.rigs.calibration)
            return studio

    @property
    def choices(self) -> list[tuple[int | None, str]]:
        """What `of` takes, and its description."""
        choices: dict[int | None, str] = {each.number: str(each).removeprefix("series ") for each in self._found}
        if self.first.recipe.series is None:
            volume = self.first.scene.volume
            opened = volume.modality, volume.data.shape
            alike = [each for each in self._found if (each.modality, (*each.size, each.slices)) == opened]
            choices = {None: choices.pop(alike[0].number) if len(alike) == 1 else "Chosen from the data"} | choices
        return list(choices.items()) if len(self._found) > 1 else []
