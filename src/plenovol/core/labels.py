"""Segmentations: volumes whose values are names rather than amounts."""

import difflib
import fnmatch
import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.support import checks
from plenovol.support.checks import Vector

MOST_LABELS = 1_000_000
MOST_LAYERS = 16

LabelKey = int | str  # a number or a name


class Label(NamedTuple):
    number: int
    name: str  # empty if it has none
    color: Vector
    opacity: float


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Segmentation:
    """Numbered structures, each drawn as a smooth surface of its own colour. Iterate over it for its labels.

    Args:
        layers: A volume of whole numbers, with 0 as the background; or several, for structures that overlap.
            A number means the same structure in every layer.
        names: By number. A number that no voxel has is kept, as an empty structure.
        colors: By number. Any other label's colour follows from its number alone.
    """

    layers: tuple[Volume, ...]
    numbers: NDArray[np.int64]  # rising, without 0
    names: Mapping[int, str]
    colors: NDArray[np.float64]  # [label, rgb]
    opacities: NDArray[np.float64]  # [label]: of the surface; 0 is hidden

    def __init__(
        self,
        layers: Volume | Sequence[Volume],
        names: Mapping[int, str] | None = None,
        colors: Mapping[int, Vector | str] | None = None,
    ) -> None:
        layers = tuple(layers) if isinstance(layers, Sequence) and not isinstance(layers, str) else (layers,)
        checks.count("the number of a segmentation's layers", len(layers), MOST_LAYERS)
        for layer in layers:
            checks.instance("a segmentation's layer", layer, Volume, "use load_labels(source) or Volume(array)")
        names = {number: str(name) for number, name in _by_number("names", names).items()}
        colors = _by_number("colors", colors)
        numbers = np.unique(
            np.concatenate([*(numbers_in(layer.data) for layer in layers), np.array([*names, *colors], np.int64)])
        )
        vars(self).update(
            layers=layers, numbers=numbers, names=names, colors=colour_of(numbers), opacities=np.ones(len(numbers))
        )
        for number, colour in colors.items():
            self.colors[numbers.searchsorted(number)] = checks.colour(f"colour of the label {number}", colour)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Label:
        number, (red, green, blue) = int(self.numbers[index]), self.colors[index].tolist()
        return Label(number, self.names.get(number, ""), (red, green, blue), float(self.opacities[index]))

    def __iter__(self) -> Iterator[Label]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Segmentation({len(self)} labels, {np.count_nonzero(self.opacities)} shown)"

    def changed(
        self,
        *,
        show: Iterable[LabelKey] | LabelKey | None = None,
        hide: Iterable[LabelKey] | LabelKey = (),
        colors: Mapping[Any, Vector | str] | None = None,
        opacities: Mapping[Any, float] | None = None,
    ) -> Self:
        """The same voxels with another look. Labels are given by name or number.

        Args:
            show: Only these are drawn.
            hide: These are not.
            colors: Red, green and blue from 0 to 1, a colour's name, or #rrggbb.
            opacities: From 0 to 1.
        """
        new_colors, new_opacities = self.colors.copy(), self.opacities.copy()
        for key, colour in (colors or {}).items():
            new_colors[self.find(key)] = checks.colour(f"colour of the label {key}", colour)
        shown = np.full(len(self), show is None)
        for key in () if show is None else _keys(show):
            shown[self.find(key)] = True
        if show is not None:
            new_opacities[shown & (new_opacities == 0)] = 1
        for key, opacity in (opacities or {}).items():
            new_opacities[self.find(key)] = checks.number(f"the opacity of the label {key}", opacity, 0, 1)
        for key in _keys(hide):
            shown[self.find(key)] = False
        changed = copy(self)
        vars(changed).update(colors=new_colors, opacities=new_opacities * shown)
        return changed

    def voxel_counts(self) -> NDArray[np.int64]:
        """How many voxels each label has in each layer, [layer, label]."""
        counts = np.zeros((len(self.layers), len(self)), np.int64)
        for layer_counts, layer in zip(counts, self.layers, strict=True):
            for values, lengths in _runs(layer.data):
                labelled = np.isfinite(values) & (values != 0)
                np.add.at(layer_counts, self.numbers.searchsorted(values[labelled]), lengths[labelled])
        return counts

    def with_layers(self, layers: Sequence[Volume]) -> Self:
        """The same labels and look, on `layers` that hold no other numbers: these moved, cropped or reduced."""
        changed = copy(self)
        vars(changed).update(layers=tuple(layers))
        return changed

    def find(self, key: LabelKey) -> list[int]:
        """The indices of the labels with this name, whatever its case and spacing, or else with this number.

        A * in a name stands for any text.
        """
        if isinstance(key, str) and (numbers := self._by_name.get(_plain(key)) or self._matching(_plain(key))):
            return np.searchsorted(self.numbers, numbers).tolist()
        if isinstance(key, Integral) or (isinstance(key, str) and key.strip().removeprefix("-").isdecimal()):
            number = int(key)
            if abs(number) < 1 << 62 and number in self.numbers[(index := self.numbers.searchsorted(number)) :][:1]:
                return [int(index)]
        if not self.names and isinstance(key, str) and not key.strip().isdecimal():
            raise InputError(f"there is no label {key!r}: these have numbers but no names")
        close = difflib.get_close_matches(_plain(str(key)), list(self._by_name)[:2000], 3)
        names = ", ".join(repr(self.names[self._by_name[name][0]]) for name in close)
        raise InputError(f"there is no label {key!r}: " + (f"did you mean {names}?" if close else "info lists them"))

    def _matching(self, pattern: str) -> list[int]:
        names = fnmatch.filter(self._by_name, "*".join(map(glob.escape, pattern.split("*")))) if "*" in pattern else []
        return [number for name in names for number in self._by_name[name]]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, name in self.names.items():
            numbers.setdefault(_plain(name), []).append(number)
        numbers.pop("", None)
        return numbers


def colour_of(numbers: ArrayLike) -> NDArray[np.float64]:
    """Colours [label, rgb] that depend on the number alone, and are far apart for neighbouring numbers."""
    # Multiples of these irrational numbers fill the cube of hue, saturation and brightness evenly.
    turns = np.multiply.outer(np.asarray(numbers) - 1, [0.6180339887498949, 0.7548776662466927, 0.5698402909980532])
    hue, paleness, dimness = np.add(turns, [0.01, 0.3, 0.1]).T % 1
    pure = np.clip(np.abs((6 * hue[:, None] + [0, 4, 2]) % 6 - 3) - 1, 0, 1)
    return (1 - 0.25 * dimness[:, None]) * (1 - (0.8 - 0.35 * paleness[:, None]) * (1 - pure))


def _keys(keys: Iterable[LabelKey] | LabelKey) -> Iterable[LabelKey]:
    return keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


def _by_number(what: str, table: Mapping[Any, Any] | None) -> dict[int, Any]:
    """`table` without the background."""
    try:
        return {int(np.int64(number)): value for number, value in (table or {}).items() if int(number)}
    except (ValueError, TypeError, OverflowError, AttributeError):
        raise InputError(f"a segmentation's {what} must be given by number, as in {{1: ...}}") from None


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _runs(labels: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[np.intp]]]:
    """The values and lengths of the runs of equal voxels in each slice. Labels come in long ones."""
    for sheet in np.moveaxis(labels, int(np.abs(labels.strides).argmax()), 0):
        voxels = sheet.ravel("K")
        starts = np.flatnonzero(np.append(True, voxels[1:] != voxels[:-1]))
        yield voxels[starts], np.diff(starts, append=len(voxels))


def numbers_in(labels: NDArray[Any]) -> NDArray[np.int64]:
    """The numbers that occur, rising, without 0."""
    found, count = [], 0
    for values, _ in _runs(labels):
        found.append(np.unique(values))
        if (count := count + len(found[-1])) > 4 * MOST_LABELS:
            found = [np.unique(np.concatenate(found))]
            if (count := len(found[0])) > MOST_LABELS:
                break
    values = np.unique(np.concatenate(found))
    values = values[np.isfinite(values) & (values != 0)]
    if (odd := values[(values != np.rint(values)) | (np.abs(values.astype(float)) >= 2**53)]).size:
        raise InputError(f"labels are whole numbers, but these hold {odd[0]:g}: draw a soft mask as an overlay")
    if len(values) > MOST_LABELS:
        raise InputError(f"the segmentation has over {MOST_LABELS:,} labels, which is the limit")
    return values.astype(np.int64)
