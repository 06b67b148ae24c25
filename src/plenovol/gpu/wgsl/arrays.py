"""Reading and writing arrays. As in C, an index that is not a constant may not be negative."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.wgsl.arithmetic import binary
from plenovol.gpu.wgsl.values import (
    FLOAT,
    INT,
    KINDS,
    Memory,
    Scalar,
    Untranslatable,
    View,
    across,
    code_of,
    kind_of,
    leaves,
    view_of,
)
from plenovol.gpu.wgsl.writer import Writer

_NARROW = "uint8", "uint16", "int16"  # packed into words, and only read


@dataclass(frozen=True)
class Records:
    """Values of one form among a shader's arguments."""

    count: int
    at: Callable[[Any], Any]


def in_memory(out: Writer, view: View, action: Callable[[Memory], Any]) -> Any:
    """What `action` returns for the memory that the view turns out to be in."""

    def choose(first: Memory, *others: Memory) -> Any:
        if not others:
            return action(first)
        return out.either(binary(out, "==", view.which, first.number), lambda: action(first), lambda: choose(*others))

    return choose(*sorted(view.among, key=lambda memory: memory.number))


def constant_array(out: Writer, array: NDArray[Any]) -> View:
    values = array.ravel().tolist()
    kind, name = kind_of(values[0]), out.name("table")
    out.declarations.append(f"var<private> {name} = array<{kind}, {len(values)}>({', '.join(map(code_of, values))});")
    return view_of(out.memory("constant", element=values[0], columns=(name,)), shape=array.shape)


def indexed(out: Writer, view: View, indices: tuple[Any, ...]) -> View:
    """The part of an array at some leading indices: one element, if they are all there. The last may be `start:`."""
    if len(indices) > len(view.shape):
        raise Untranslatable(f"{len(indices)} indices are too many for an array of {len(view.shape)} dimensions")
    *whole, last = indices
    shape = view.shape[len(indices) :]
    if isinstance(last, slice) and last.stop is last.step is None:
        last = last.start or 0
        shape = binary(out, "-", view.shape[len(whole)], last), *shape
    position: Any = None
    for axis, length in enumerate(view.shape):
        index = (*whole, last)[axis] if axis < len(indices) else 0
        if isinstance(index, slice) or kind_of(index) == FLOAT:
            raise Untranslatable("an array's indices must be integers, or end with `start:`")
        if not isinstance(index, Scalar) and index < 0:
            index = binary(out, "+", length, index)
        position = index if position is None else binary(out, "+", binary(out, "*", position, length), index)
    return view._replace(offset=position if view.offset == 0 else binary(out, "+", view.offset, position), shape=shape)


def load(out: Writer, element: View) -> Any:
    index = code_of(element.offset, INT)

    def read(memory: Memory) -> Any:
        if memory.columns:
            columns = iter(memory.columns)
            return across(lambda like: out.let(f"{next(columns)}[{index}]", kind_of(like)), [memory.element])
        if memory.atomic:
            return out.let(f"atomicLoad(&{memory.name}[{index}])", INT)
        if element.dtype == "float32":
            return out.let(f"bitcast<f32>({memory.name}[{index}])", FLOAT)
        if element.dtype not in _NARROW:
            return out.let(f"{memory.name}[{index}]", INT)
        bits = 8 * np.dtype(element.dtype).itemsize
        word = f"{memory.name}[u32({index}) / {32 // bits}u]"
        first = f"(u32({index}) & {32 // bits - 1}u) * {bits}u"
        if element.dtype == "int16":
            return out.let(f"({word} << (16u - {first})) >> 16u", INT)
        return out.let(f"({word} >> ({first})) & {(1 << bits) - 1}i", INT)

    return in_memory(out, element, read)


def store(out: Writer, element: View, value: Any) -> None:
    if element.shape or element.dtype in _NARROW:
        raise Untranslatable("only single 32-bit elements of an array can be assigned")
    index = code_of(element.offset, INT)

    def write(memory: Memory) -> None:
        if memory.columns:
            for column, code in zip(memory.columns, leaves(across(_stored_as, [memory.element, value])), strict=True):
                out.write(f"{column}[{index}] = {code};")
        elif memory.atomic:
            out.write(f"atomicStore(&{memory.name}[{index}], {code_of(value, INT)});")
        elif element.dtype == "float32":
            out.write(f"{memory.name}[{index}] = bitcast<i32>({code_of(value, FLOAT)});")
        else:
            out.write(f"{memory.name}[{index}] = {code_of(value, INT)};")

    in_memory(out, element, write)


def _stored_as(example: Any, value: Any) -> str:
    if KINDS.index(kind_of(value)) > KINDS.index(kind_of(example)):
        raise Untranslatable(f"an array of {kind_of(example)} cannot hold an {kind_of(value)}")
    return code_of(value, kind_of(example))
