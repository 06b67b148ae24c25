"""The operations that per-sample maths may use besides arithmetic and comparisons.

Each is written here for one ray, which is what it means, and below for a packet.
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


def for_one_ray(function: Function) -> Function:
    """Give Numba `function` for scalars. A packet's version is defined apart."""
    overload(function, strict=False)(lambda *operands: None if simd.common_type(*operands) else function)
    return function


@for_one_ray
def select(condition: Mask, yes: Floats, no: Floats) -> Floats:
    return yes if condition else no


@for_one_ray
def minimum(a: Floats, b: Floats) -> Floats:
    """`b` if `a` is NaN, as for `maximum`: clamping makes any position safe to read at."""
    return a if a < b else b


@for_one_ray
def maximum(a: Floats, b: Floats) -> Floats:
    return a if a > b else b


@for_one_ray
def sqrt(x: Floats) -> Floats:
    return math.sqrt(x)


@for_one_ray
def truncate(x: Floats) -> Integers:
    return np.int32(x)


@for_one_ray
def to_float(x: Integers) -> Floats:
    return np.float32(x)


@for_one_ray
def float_from_bits(bits: Integers) -> Floats:
    return np.int32(bits).view(np.float32)


@for_one_ray
def bits_of(x: Floats) -> Integers:
    return np.float32(x).view(np.int32)


@for_one_ray
def any_ray(condition: Mask) -> bool:
    return condition


@for_one_ray
def lowest(x: Floats) -> Any:
    """The least value that any ray has."""
    return x


@for_one_ray
def highest(x: Floats) -> Any:
    return x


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


def _emit_any(builder: ir.IRBuilder, mask: ir.Value, result: ir.Type) -> ir.Value:
    """Halves first: without AVX-512, LLVM would pack the whole mask into bytes."""
    halves = (simd.pick(builder, mask, range(start, start + WIDTH // 2)) for start in (0, WIDTH // 2))
    return simd.call(builder, "vector.reduce.or", result, builder.or_(*halves))


def _emit_select(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    yes, no = (simd.convert(context, builder, values[i], signature.args[i], signature.return_type) for i in (1, 2))
    return builder.select(values[0], yes, no)


_define_extreme(minimum, lowest, "<")
_define_extreme(maximum, highest, ">")
_define_unary(sqrt, lambda _: FLOATS, lambda builder, x, out: simd.call(builder, "sqrt", out, x))
_define_unary(any_ray, lambda _: types.boolean, _emit_any)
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
