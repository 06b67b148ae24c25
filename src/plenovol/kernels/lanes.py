"""The operations that per-sample maths may use besides arithmetic and comparisons.

Each is written here for one ray, which is what it means and what a GPU thread runs, and below for a packet.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from plenovol.kernels import simd
from plenovol.kernels.compile import Function
from plenovol.kernels.simd import FLOATS, INDEX, INTEGERS, MASK, WIDTH, LanesType

# A number for each ray: a scalar or a packet of them.
Floats: TypeAlias = Any
Integers: TypeAlias = Any
Mask: TypeAlias = Any
Array: TypeAlias = Any
Triple: TypeAlias = tuple[Floats, Floats, Floats]

# Bare literals would promote one ray's float32 to float64.
single: Any = np.float32
ZERO, HALF, ONE, TWO, TINY, HUGE = map(single, (0, 0.5, 1, 2, 1e-20, 1e20))


def _for_one_ray(function: Function) -> Function:
    overload(function, strict=False)(lambda *operands: None if simd.common_type(*operands) else function)
    return function


@_for_one_ray
def select(condition: Mask, yes: Floats, no: Floats) -> Floats:
    return yes if condition else no


@_for_one_ray
def minimum(a: Floats, b: Floats) -> Floats:
    """`b` if `a` is NaN, as for `maximum`: clamping makes any position safe to read at."""
    return a if a < b else b


@_for_one_ray
def maximum(a: Floats, b: Floats) -> Floats:
    return a if a > b else b


@_for_one_ray
def sqrt(x: Floats) -> Floats:
    return math.sqrt(x)


@_for_one_ray
def truncate(x: Floats) -> Integers:
    return np.int32(x)


@_for_one_ray
def to_float(x: Integers) -> Floats:
    return np.float32(x)


@_for_one_ray
def float_from_bits(bits: Integers) -> Floats:
    return np.int32(bits).view(np.float32)


@_for_one_ray
def bits_of(x: Floats) -> Integers:
    return np.float32(x).view(np.int32)


@_for_one_ray
def any_ray(condition: Mask) -> bool:
    return condition


@_for_one_ray
def lowest(x: Floats) -> Any:
    """The least value that any ray has."""
    return x


@_for_one_ray
def highest(x: Floats) -> Any:
    return x


@_for_one_ray
def fetch(array: Array, index: Integers) -> Integers:
    """One element of a flat array of integers."""
    return np.int32(array[index])


@_for_one_ray
def fetch_words(array: Array, index: Integers) -> tuple[Integers, Integers]:
    """Two neighbouring elements of a flat int32 array."""
    return array[index], array[index + 1]


@_for_one_ray
def fetch_2(array: Array, index: Integers, offset: int) -> tuple[Floats, Floats]:
    """Neighbouring elements of a flat array, from `index + offset` on."""
    return np.float32(array[index + offset]), np.float32(array[index + offset + 1])


@_for_one_ray
def fetch_4(array: Array, index: Integers, offset: int) -> tuple[Floats, Floats, Floats, Floats]:
    return fetch_2(array, index, offset) + fetch_2(array, index, offset + 2)


def _define_unary(function: Any, result: Callable[[Any], Any], emit: Callable[..., ir.Value]) -> None:
    """`emit(builder, vector, result_type)`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return emit(builder, values[0], context.get_value_type(signature.return_type))

    simd.define(function, lambda x: result(x) if isinstance(x, LanesType) else None, lower, LanesType)


def _define_extreme(function: Any, across_rays: Any, symbol: str) -> None:
    def emit(builder: ir.IRBuilder, is_float: bool, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(simd.compare(builder, is_float, symbol, a, b), a, b)

    def reduce(builder: ir.IRBuilder, vector: ir.Value, element: ir.Type) -> ir.Value:
        while half := vector.type.count // 2:
            halves = (simd.pick(builder, vector, range(start, start + half)) for start in (0, half))
            vector = emit(builder, element == ir.FloatType(), *halves)
        return builder.extract_element(vector, INDEX(0))

    simd.define_binary(function, emit)
    _define_unary(across_rays, lambda x: x.dtype, reduce)


def _emit_select(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    yes, no = (simd.convert(context, builder, values[i], signature.args[i], signature.return_type) for i in (1, 2))
    return builder.select(values[0], yes, no)


def _gather(context: Any, builder: ir.IRBuilder, array: Any, start: Any, index: Any, run: int) -> list[Any]:
    """`run` neighbouring elements for each ray, as vectors of 32-bit words.

    One plain load takes a ray's whole run: on most processors that beats a gather instruction per element.
    """
    bits = array.dtype.bitwidth
    words = max(bits * run // 32, 1)
    piece = ir.IntType(min(max(bits * run, 8), 64))
    pieces = max(words // 2, 1)
    loaded = ir.VectorType(piece, WIDTH * pieces)(ir.Undefined)
    for lane in range(WIDTH):
        position = builder.zext(builder.extract_element(index, INDEX(lane)), ir.IntType(64))
        address = builder.bitcast(builder.gep(start, [position]), piece.as_pointer())
        for part in range(pieces):
            value = builder.load(builder.gep(address, [INDEX(part)]), align=1)
            loaded = builder.insert_element(loaded, value, INDEX(lane * pieces + part))
    flat = ir.VectorType(INDEX, WIDTH * words)
    loaded = builder.zext(loaded, flat) if piece.width < 32 else builder.bitcast(loaded, flat)
    vectors = [simd.pick(builder, loaded, range(word, WIDTH * words, words)) for word in range(words)]
    if bits == 32:
        return vectors
    return [
        builder.and_(
            builder.lshr(vectors[element * bits // 32], simd.constant([element * bits % 32] * WIDTH)),
            simd.constant([2**bits - 1] * WIDTH),
        )
        for element in range(run)
    ]


def _define_fetch(function: Any, run: int, result: LanesType) -> None:
    def typer(array: Any, index: Any, offset: Any = None) -> Any:
        return None if index != INTEGERS else result if run == 1 else types.UniTuple(result, run)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        array = signature.args[0]
        start = context.make_array(array)(context, builder, values[0]).data
        if len(values) == 3:
            start = builder.gep(start, [context.cast(builder, values[2], signature.args[2], types.int64)])
        vectors = _gather(context, builder, array, start, values[1], run)
        if result == FLOATS:
            to_floats = builder.bitcast if array.dtype == types.float32 else builder.sitofp
            vectors = [to_floats(vector, context.get_value_type(FLOATS)) for vector in vectors]
        return vectors[0] if run == 1 else context.make_tuple(builder, signature.return_type, vectors)

    simd.define(function, typer, lower, types.Array, LanesType, types.VarArg(types.Integer))


_define_extreme(minimum, lowest, "<")
_define_extreme(maximum, highest, ">")
_define_unary(sqrt, lambda _: FLOATS, lambda builder, x, out: simd.call(builder, "sqrt", out, x))
_define_unary(any_ray, lambda _: types.boolean, lambda b, x, out: simd.call(b, "vector.reduce.or", out, x))
_define_unary(truncate, lambda _: INTEGERS, ir.IRBuilder.fptosi)
_define_unary(to_float, lambda _: FLOATS, ir.IRBuilder.sitofp)
_define_unary(float_from_bits, lambda _: FLOATS, ir.IRBuilder.bitcast)
_define_unary(bits_of, lambda _: INTEGERS, ir.IRBuilder.bitcast)
simd.define(
    select,
    lambda condition, yes, no: simd.common_type(MASK, yes, no) if condition == MASK else None,
    _emit_select,
    LanesType,
    types.Any,
    types.Any,
)
_define_fetch(fetch, 1, INTEGERS)
_define_fetch(fetch_words, 2, INTEGERS)
_define_fetch(fetch_2, 2, FLOATS)
_define_fetch(fetch_4, 4, FLOATS)
