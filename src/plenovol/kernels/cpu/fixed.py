"""A row of 16 pixels in 16-bit fixed point, which compositing handles twice as fast as floats.

`a + b` and `a - b` saturate. `a * b` is the product over 2 ** 15, rounded. Scalars broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from plenovol.kernels import simd
from plenovol.kernels.compile import device
from plenovol.kernels.cpu.packet import SIDE, Typed, address_in
from plenovol.kernels.lanes import HALF, Floats, single, truncate
from plenovol.kernels.maths import clamp
from plenovol.kernels.simd import INDEX, INTEGERS, WIDTH

Fixed: TypeAlias = Any
FULL = (1 << 15) - 1  # the factor that changes next to nothing

_SHORT = ir.IntType(16)
_ROW, _WIDE = ir.VectorType(_SHORT, WIDTH), ir.VectorType(INDEX, WIDTH)
_LIMIT = single(FULL)


class _FixedType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Fixed")


FIXED = _FixedType()


@register_model(_FixedType)
class _FixedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, fixed: _FixedType) -> None:
        super().__init__(manager, fixed, _ROW)


def _as_row(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    if kind == FIXED:
        return value
    scalar = context.cast(builder, value, kind, types.int16)
    return simd.pick(builder, builder.insert_element(_ROW(ir.Undefined), scalar, INDEX(0)), [0] * WIDTH)


def _define(function: Any, emit: Callable[[Any, ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> None:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        a, b = (_as_row(context, builder, *pair) for pair in zip(values, signature.args, strict=True))
        return emit(context, builder, a, b)

    type_callable(function)(lambda _: lambda a, b: FIXED if FIXED in (a, b) else None)
    for pattern in (_FixedType, _FixedType), (_FixedType, types.Integer), (types.Integer, _FixedType):
        lower_builtin(function, *pattern)(lower)


def _multiply(context: Any, builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    if "+avx2" in context.codegen().magic_tuple()[-1].split(","):  # LLVM does not find this instruction by itself
        kind = ir.FunctionType(_ROW, [_ROW, _ROW])
        return builder.call(builder.module.declare_intrinsic("llvm.x86.avx2.pmul.hr.sw", fnty=kind), [a, b])
    product = builder.mul(builder.sext(a, _WIDE), builder.sext(b, _WIDE))
    rounded = builder.add(product, simd.constant([1 << 14] * WIDTH))
    return builder.trunc(builder.ashr(rounded, simd.constant([15] * WIDTH)), _ROW)


def greater(a: Fixed, b: Fixed) -> Fixed:
    raise NotImplementedError("only kernels can call this")


def lesser(a: Fixed, b: Fixed) -> Fixed:
    raise NotImplementedError("only kernels can call this")


def _define_call(function: Any, name: str) -> None:
    _define(function, lambda _, builder, a, b: simd.call(builder, name, _ROW, a, b))


_define_call(operator.add, "sadd.sat")
_define_call(operator.sub, "ssub.sat")
_define_call(greater, "smax")
_define_call(lesser, "smin")
_define(operator.mul, _multiply)
_define(operator.or_, lambda _, builder, a, b: builder.or_(a, b))


@intrinsic
def fixed(_: Any, value: Any) -> Typed:
    """An integer, or a packet of them, that fits 16 bits."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.trunc(values[0], _ROW) if value == INTEGERS else _as_row(context, builder, values[0], value)

    return FIXED(value), emit


@device
def rounded(values: Floats, one: int) -> Fixed:
    """Floats in a fixed point where `one` stands for 1, as far as they fit."""
    # Truncation rounds down only above zero.
    return fixed(truncate(clamp(values * single(one), -_LIMIT, _LIMIT) + (_LIMIT + HALF)) - FULL)


@intrinsic
def where_less(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.select(builder.icmp_signed("<", values[0], values[1]), values[2], values[3])

    return FIXED(FIXED, FIXED, FIXED, FIXED), emit


@intrinsic
def widened(_: Any, row: Any) -> Typed:
    return INTEGERS(FIXED), lambda _, builder, __, values: builder.sext(values[0], _WIDE)


@intrinsic
def nonzero_bits(_: Any, row: Any) -> Typed:
    """A bit for each pixel that is not zero, the first pixel lowest."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        mask = builder.icmp_signed("!=", values[0], _ROW(None))
        return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(FIXED), emit


@intrinsic
def load_fixed(_: Any, array: Any, index: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(address_in(context, builder, array, values[0], values[1], _ROW), align=2)

    return FIXED(array, types.intp), emit


@intrinsic
def store_fixed(_: Any, array: Any, index: Any, row: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], address_in(context, builder, array, values[0], values[1], _ROW), align=2)

    return types.none(array, types.intp, FIXED), emit


@intrinsic
def store_fixed_square(_: Any, array: Any, index: Any, stride: Any, square: Any) -> Typed:
    """As four rows of four, `stride` apart."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        for row in range(SIDE):
            part = simd.pick(builder, values[3], range(row * SIDE, (row + 1) * SIDE))
            start = builder.add(values[1], builder.mul(values[2], values[2].type(row)))
            builder.store(part, address_in(context, builder, array, values[0], start, part.type), align=2)

    return types.none(array, types.intp, types.intp, FIXED), emit
