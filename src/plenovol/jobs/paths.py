"""The files that options name, however deep in their tables. A Recipe holds each as a Path."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from plenovol.support.options import OptionSet

_Options = TypeVar("_Options")


def with_paths(options: _Options, change: Callable[[Path], Path]) -> _Options:
    """A copy of a Recipe, or of any value in one, with `change` applied to each of its paths."""
    changed: Any = options
    if isinstance(options, Path):
        changed = change(options)
    elif isinstance(options, OptionSet):
        changed = replace(changed, **with_paths(options.given(), change))
    elif isinstance(options, tuple):
        changed = tuple(with_paths(item, change) for item in options)
    elif isinstance(options, Mapping):
        changed = {name: with_paths(value, change) for name, value in options.items()}
    return changed


def paths_in(options: Any) -> Iterator[Path]:
    """Each path in a Recipe, or in any value in one."""
    if isinstance(options, Path):
        yield options
    elif isinstance(options, OptionSet):
        yield from paths_in(options.given())
    elif isinstance(options, tuple | Mapping):
        for value in options.values() if isinstance(options, Mapping) else options:
            yield from paths_in(value)
