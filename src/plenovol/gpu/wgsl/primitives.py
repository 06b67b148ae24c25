"""The functions that are not translated from their source, because WGSL has its own.

Those that are declared here exist only in shaders.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from plenovol.gpu.wgsl.arithmetic import binary, converted
from plenovol.gpu.wgsl.arrays import Records, in_memory, indexed
from plenovol.gpu.wgsl.values import BOOL, FLOAT, INT, Scalar, Untranslatable, View, code_of, describe, widest
from plenovol.gpu.wgsl.writer import Writer
from plenovol.kernels import lanes
from plenovol.kernels.cpu.packet import stack_array

# Each takes the writer, and then the call's arguments.
PRIMITIVES: dict[Any, Callable[..., Any]] = {}

# Votes take two slots in turn, so one barrier is enough: nobody writes a slot again before all have read it.
# wgpu does not clear a workgroup's memory.
PRELUDE = """
var<private> votes: i32;
var<workgroup> ayes: array<atomic<i32>, 2>;
var<workgroup> ballots: array<f32, 32>;

fn start_voting(thread: i32) {
  if thread < 2 { atomicStore(&ayes[thread], 0); }
  workgroupBarrier();
}

fn any_thread(aye: bool) -> bool {
  votes += 1;
  if aye { atomicStore(&ayes[votes & 1], votes); }
  workgroupBarrier();
  return atomicLoad(&ayes[votes & 1]) == votes;
}

fn cast_ballot(thread: i32, value: f32) -> i32 {
  votes += 1;
  ballots[(votes & 1) * 16 + thread] = value;
  workgroupBarrier();
  return (votes & 1) * 16;
}
"""


def _in_shaders(write: Callable[..., Any]) -> Callable[..., Any]:
    def declared(*_: Any) -> Any:
        raise NotImplementedError("only shaders can call this")

    PRIMITIVES[declared] = write
    return declared


@_in_shaders
def thread(out: Writer) -> Scalar:
    """This thread's number in its workgroup."""
    return Scalar("thread", INT)


@_in_shaders
def barrier(out: Writer) -> None:
    """Wait for the whole workgroup, and see what it wrote to shared arrays."""
    out.write("workgroupBarrier();")


@_in_shaders
def shared_array(out: Writer, length: int, example: Any) -> View:
    """As `stack_array`, but one for the whole workgroup. It does not start as zeros."""
    return out.local_array(length, example, shared=True)


@_in_shaders
def packet_values(out: Writer, x: Any) -> tuple[Scalar, ...]:
    """What `x` is in each thread of a workgroup of 16."""
    first = out.let(f"cast_ballot(thread, {code_of(x, FLOAT)})", INT)
    return tuple(out.let(f"ballots[{first.code} + {lane}]", FLOAT) for lane in range(16))


@_in_shaders
def texel(out: Writer, texture: View, x: Any, y: Any, z: Any) -> Any:
    """The bits of a voxel, with their sign extended; 0 if there is no texture."""
    if not texture.among:
        return 0
    place = f"vec3({code_of(x, INT)}, {code_of(y, INT)}, {code_of(z, INT)})"
    return in_memory(out, texture, lambda memory: out.let(f"textureLoad({memory.name}, {place}, 0).x", INT))


def _pixel(views: View, view: Any, x: Any, y: Any) -> str:
    (memory,) = views.among
    return f"{memory.name}, vec2({code_of(x, INT)}, {code_of(y, INT)}), {code_of(view, INT)}"


@_in_shaders
def pixel(out: Writer, views: View, view: Any, x: Any, y: Any) -> Scalar:
    """A packed colour."""
    return out.let(f"textureLoad({_pixel(views, view, x, y)}).x", INT)


@_in_shaders
def set_pixel(out: Writer, views: View, view: Any, x: Any, y: Any, word: Any) -> None:
    out.write(f"textureStore({_pixel(views, view, x, y)}, vec4({code_of(word, INT)}));")


def _atomic(name: str) -> Callable[..., Any]:
    """A function of an atomic array, a flat index and an operand, which returns what the element held before."""

    def write(out: Writer, array: View, index: Any, operand: Any) -> Scalar:
        (memory,), position = array.among, code_of(indexed(out, array, (index,)).offset, INT)
        return out.let(f"{name}(&{memory.name}[{position}], {code_of(operand, INT)})", INT)

    return _in_shaders(write)


atomic_add, atomic_max, atomic_or = map(_atomic, ("atomicAdd", "atomicMax", "atomicOr"))


def _builtin(template: str, takes: str, gives: str) -> Callable[..., Scalar]:
    return lambda out, x: out.let(template.format(code_of(x, takes)), gives)


def _extreme(function: Callable[..., Any], out: Writer, *numbers: Any) -> Any:
    def of_two(a: Any, b: Any) -> Any:
        if not isinstance(a, Scalar) and not isinstance(b, Scalar):
            return function(a, b)
        kind = widest((a, b), INT)
        return out.let(f"{function.__name__}({code_of(a, kind)}, {code_of(b, kind)})", kind)

    return reduce(of_two, numbers[0] if len(numbers) == 1 else numbers)


def _select(out: Writer, condition: Any, yes: Any, no: Any) -> Any:
    kind = widest((yes, no))
    return out.let(f"select({code_of(no, kind)}, {code_of(yes, kind)}, {code_of(condition, BOOL)})", kind)


def _length(out: Writer, value: Any) -> Any:
    if isinstance(value, View | Records):
        return value.shape[0] if isinstance(value, View) else value.count
    if not isinstance(value, tuple):
        raise Untranslatable(f"{describe(value)} has no length")
    return value.length if hasattr(value, "element") else len(value)  # type: ignore[attr-defined]


PRIMITIVES |= {
    **dict.fromkeys((min, lanes.minimum), partial(_extreme, min)),
    **dict.fromkeys((max, lanes.maximum), partial(_extreme, max)),
    **dict.fromkeys((int, np.int32, np.uint32, np.int64), lambda out, x: converted(out, x, INT)),
    **dict.fromkeys((float, np.float32), lambda out, x: converted(out, x, FLOAT)),
    bool: lambda out, x: converted(out, x, BOOL),
    np.uint8: lambda out, x: binary(out, "&", converted(out, x, INT), 255),
    abs: lambda out, x: out.let(f"abs({code_of(x)})", widest([x])),
    divmod: lambda out, a, b: (binary(out, "//", a, b), binary(out, "%", a, b)),
    isinstance: lambda out, value, kind: isinstance(value, kind),
    len: _length,
    math.sqrt: _builtin("sqrt({})", FLOAT, FLOAT),
    trailing_zeros: _builtin("countTrailingZeros({})", INT, INT),
    lanes.select: _select,
    lanes.float_from_bits: _builtin("bitcast<f32>({})", INT, FLOAT),
    lanes.bits_of: _builtin("bitcast<i32>({})", FLOAT, INT),
    lanes.any_ray: _builtin("any_thread({})", BOOL, BOOL),
    stack_array: Writer.local_array,
}
