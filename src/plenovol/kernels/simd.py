"""A Numba type for 16 numbers in lock step, and its operators.

LLVM maps these vectors to whatever the processor has (AVX-512, AVX2, NEON), so a kernel that reads as the
code for one ray traces a packet, with no reliance on the auto-vectoriser. Scalars broadcast.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
INDEX = ir.IntType(32)
FAST = ("contract", "nsz")


class LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


FLOATS, INTEGERS, MASK = LanesType(types.float32), LanesType(types.int32), LanesType(types.boolean)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def constant(values: Sequence[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(INDEX, len(values)), list(values))


def pick(builder: ir.IRBuilder, vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, constant(lanes))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic that is overloaded on its first argument's vector type."""
    vector = arguments[0].type
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def common_type(*operands: types.Type) -> LanesType | None:
    """The type that operands are brought to, or None if all are scalars."""
    if not any(isinstance(operand, LanesType) for operand in operands):
        return None
    dtypes = [operand.dtype if isinstance(operand, LanesType) else operand for operand in operands]
    if any(isinstance(dtype, types.Float) for dtype in dtypes):
        return FLOATS
    return INTEGERS if any(isinstance(dtype, types.Integer) for dtype in dtypes) else MASK


def convert(context: Any, builder: ir.IRBuilder, value: ir.Value, source: Any, target: LanesType) -> ir.Value:
    vector = context.get_value_type(target)
    if not isinstance(source, LanesType):
        scalar = context.cast(builder, value, source, target.dtype)
        return pick(builder, builder.insert_element(vector(ir.Undefined), scalar, INDEX(0)), [0] * WIDTH)
    if source == target:
        return value
    return builder.sitofp(value, vector) if target == FLOATS else builder.fptosi(value, vector)


def define(function: Any, typer: Callable[..., Any], emit: Callable[..., Any], *pattern: Any) -> None:
    """Teach Numba `function` for arguments that match `pattern`: its result type, and the code to emit."""
    type_callable(function)(lambda _: typer)
    lower_builtin(function, *pattern)(emit)


def define_binary(function: Any, emit: Callable[..., ir.Value], result: LanesType | None = None) -> None:
    """`emit(builder, is_float, a, b)` gets both operands as vectors of one type."""

    def typer(a: Any, b: Any) -> LanesType | None:
        common = common_type(a, b)
        return common and (result or common)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        common = common_type(*signature.args)
        assert common is not None
        a, b = (convert(context, builder, *pair, common) for pair in zip(values, signature.args, strict=True))
        return emit(builder, common == FLOATS, a, b)

    define(function, typer, lower, LanesType, LanesType)
    for scalar in (types.Number, types.Boolean):
        lower_builtin(function, LanesType, scalar)(lower)
        lower_builtin(function, scalar, LanesType)(lower)


def compare(builder: ir.IRBuilder, is_float: bool, symbol: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.fcmp_ordered(symbol, a, b) if is_float else builder.icmp_signed(symbol, a, b)


def _define_arithmetic(name: str, on_floats: str, on_integers: str) -> None:
    def emit(builder: ir.IRBuilder, is_float: bool, a: ir.Value, b: ir.Value) -> ir.Value:
        if is_float:
            return getattr(builder, on_floats)(a, b, flags=FAST)
        return getattr(builder, on_integers)(a, b)

    define_binary(getattr(operator, f"__{name}__"), emit)
    define_binary(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(function: Any, symbol: str) -> None:
    define_binary(function, lambda builder, is_float, a, b: compare(builder, is_float, symbol, a, b), MASK)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "")
_define_arithmetic("and", "", "and_")
_define_arithmetic("or", "", "or_")
_define_arithmetic("lshift", "", "shl")
_define_arithmetic("rshift", "", "lshr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
