"""Results that are kept for as long as their inputs stay the same."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields, is_dataclass
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume

_Result = TypeVar("_Result")


class Memo:
    """The latest result in each of any number of slots."""

    def __init__(self) -> None:
        self._slots: dict[Hashable, tuple[Any, Any]] = {}

    def get(self, slot: Hashable, inputs: Any, make: Callable[[], _Result]) -> _Result:
        """What `slot` holds if it was made from the same `inputs`; otherwise `make()`, which takes its place."""
        if slot not in self._slots or not same(self._slots[slot][0], inputs):
            self._slots.pop(slot, None)  # freed first, as it may be a volume
            self._slots[slot] = inputs, make()
        return self._slots[slot][1]

    def call(self, slot: Hashable, function: Callable[..., _Result], *arguments: Any, **keywords: Any) -> _Result:
        """`function(*arguments, **keywords)`, unless that was the last call for `slot`."""
        return self.get(slot, (function, arguments, keywords), lambda: function(*arguments, **keywords))

    def steady(self, slot: Hashable, value: _Result) -> _Result:
        """`value`, or the object with the same contents that `slot` was last given."""
        return self.get(slot, value, lambda: value)


def same(first: Any, second: Any) -> bool:
    """Equality of options and looks by their contents, and of voxels by identity, which costs nothing."""
    if first is second:
        return True
    if isinstance(first, Number | str | Path):
        return isinstance(second, Number | str | Path) and first == second
    if type(first) is not type(second) or isinstance(first, Volume | Segmentation):
        return False
    if isinstance(first, TransferFunction):
        return all(np.array_equal(value, vars(second)[name]) for name, value in vars(first).items())
    if is_dataclass(first):
        return all(same(getattr(first, field.name), getattr(second, field.name)) for field in fields(first))
    if isinstance(first, Mapping):
        return same(list(first.items()), list(second.items()))
    return isinstance(first, tuple | list) and len(first) == len(second) and all(map(same, first, second))
