"""What an expression stands for while it is being translated.

A value is a constant, a `Scalar`, a `View`, or a tuple or named tuple of values. Tuples never reach the shader: each of
their numbers has a variable of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

BOOL, INT, FLOAT = KINDS = "bool", "i32", "f32"  # each can hold those before it
LARGEST = float(np.finfo(np.float32).max)  # stands for infinity, which WGSL lacks


class Untranslatable(Exception):
    """Python that has no equivalent in a shader."""


@dataclass(frozen=True, slots=True)
class Scalar:
    """A number that is known only as the shader runs. It never changes."""

    code: str
    kind: str
    born: int = 0  # the count of names when it got its own, which tells the blocks that it outlives


@dataclass(frozen=True, eq=False)
class Memory:
    """A variable of the shader that holds arrays: a buffer of 32-bit words, a texture, or local `columns`."""

    number: int
    name: str
    atomic: bool = False
    element: Any = None  # of a local array: an example
    columns: tuple[str, ...] = ()  # one array for each number in an element


class View(NamedTuple):
    """A C-ordered array in one of some memories."""

    among: frozenset[Memory]
    which: Any  # the number of its memory
    dtype: str  # of a buffer's elements, as NumPy names it
    offset: Any  # in elements
    shape: tuple[Any, ...]


def view_of(memory: Memory, dtype: str = "", offset: Any = 0, shape: tuple[Any, ...] = ()) -> View:
    return View(frozenset([memory]), memory.number, dtype, offset, shape)


def is_number(value: Any) -> bool:
    return isinstance(value, Scalar | int | float | np.number | np.bool_)


def kind_of(value: Any) -> str:
    if isinstance(value, Scalar):
        return value.kind
    if not is_number(value):
        raise Untranslatable(f"a number is needed, not {describe(value)}")
    return BOOL if isinstance(value, bool | np.bool_) else INT if isinstance(value, int | np.integer) else FLOAT


def widest(values: Iterable[Any], least: str = BOOL) -> str:
    return max(least, *map(kind_of, values), key=KINDS.index)


def describe(value: Any) -> str:
    if isinstance(value, View):
        return "an array"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    return "a number" if is_number(value) else getattr(value, "__name__", repr(value))


def code_of(value: Any, kind: str | None = None) -> str:
    """A number in WGSL, converted to `kind` if that is given."""
    own = kind_of(value)
    kind = kind or own
    if isinstance(value, Scalar):
        return value.code if own == kind else f"{kind}({value.code})"
    if kind == BOOL:
        return "true" if value else "false"
    if kind == FLOAT:
        if value != value:
            raise Untranslatable("a shader has no NaN")
        text = f"{min(max(float(value), -LARGEST), LARGEST):.9g}f"
    elif -(1 << 31) < value < 1 << 31:
        text = f"{int(value)}i"
    else:
        raise Untranslatable(f"{value} does not fit a 32-bit integer")
    return f"({text})" if text[0] == "-" else text


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def across(function: Callable[..., Any], values: Sequence[Any]) -> Any:
    """A value of the form that all `values` have, whose every leaf is `function` of theirs."""
    first = values[0]
    if not any(isinstance(value, tuple) for value in values):
        return function(*values)
    for value in values:
        if not (isinstance(first, tuple) and type(value) is type(first) and len(value) == len(first)):
            raise Untranslatable(f"one value is {describe(first)} at times, and {describe(value)} at others")
    parts = [across(function, column) for column in zip(*values, strict=True)]
    return type(first)(*parts) if hasattr(first, "_fields") else tuple(parts)
