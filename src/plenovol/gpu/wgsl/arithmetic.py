"""Python's operators on numbers. Those on constants are worked out at once."""

import ast
import operator
from typing import Any

import numpy as np

from plenovol.gpu.wgsl.values import BOOL, FLOAT, INT, Scalar, Untranslatable, View, code_of, kind_of, widest
from plenovol.gpu.wgsl.writer import Writer

SYMBOLS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_ON_CONSTANTS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": operator.lshift, ">>": operator.rshift,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


def binary(out: Writer, symbol: str, a: Any, b: Any) -> Any:
    if symbol == "+" and all(isinstance(side, tuple) and not isinstance(side, View) for side in (a, b)):
        return (*a, *b)
    kind = widest((a, b))
    if not isinstance(a, Scalar) and not isinstance(b, Scalar):
        return _ON_CONSTANTS[symbol](a, b)
    if symbol in ("<", "<=", ">", ">=", "==", "!="):
        kind = widest((a, b), INT)
        return out.let(f"{code_of(a, kind)} {symbol} {code_of(b, kind)}", BOOL)
    if symbol in ("+", "-", "*", "/"):
        kind = widest((a, b), FLOAT if symbol == "/" else INT)
        return out.let(f"{code_of(a, kind)} {symbol} {code_of(b, kind)}", kind)
    if symbol == "**":
        if not (isinstance(b, int) and 1 <= b <= 4):
            raise Untranslatable("an exponent must be a constant from 1 to 4")
        return a if b == 1 else binary(out, "*", a, binary(out, "**", a, b - 1))
    if kind == FLOAT:
        raise Untranslatable(f"{symbol} needs integers")
    if symbol in ("//", "%"):
        return _floored(out, symbol, a, b)
    if symbol in ("<<", ">>"):
        return out.let(f"{code_of(a, INT)} {symbol} u32({code_of(b, INT)})", INT)
    return out.let(f"{code_of(a, kind)} {'!=' if (symbol, kind) == ('^', BOOL) else symbol} {code_of(b, kind)}", kind)


def _floored(out: Writer, symbol: str, a: Any, b: Any) -> Any:
    """Python rounds a quotient down, and WGSL towards zero."""
    if isinstance(b, int) and b > 0 and b.bit_count() == 1:
        return binary(out, ">>", a, b.bit_length() - 1) if symbol == "//" else binary(out, "&", a, b - 1)
    x, y = code_of(a, INT), code_of(b, INT)
    # Drivers differ on the remainder of a negative number, so only magnitudes are divided.
    rounding = f"select(0i, abs({y}) - 1i, ({x} < 0i) != ({y} < 0i))"
    quotient = out.let(f"sign({x}) * sign({y}) * i32(u32(abs({x}) + {rounding}) / u32(abs({y})))", INT)
    return quotient if symbol == "//" else binary(out, "-", a, binary(out, "*", quotient, b))


def unary(out: Writer, operation: ast.unaryop, x: Any) -> Any:
    kind = kind_of(x)
    if isinstance(operation, ast.Not) or (isinstance(operation, ast.Invert) and kind == BOOL):
        return out.let(f"!{code_of(x, BOOL)}", BOOL) if isinstance(x, Scalar) else not x
    if isinstance(operation, ast.Invert):
        return binary(out, "^", x, -1)
    return binary(out, "*", x, -1) if isinstance(operation, ast.USub) else x


def converted(out: Writer, x: Any, kind: str) -> Any:
    if kind_of(x) == kind:
        return x
    if isinstance(x, Scalar):
        return out.let(code_of(x, kind), kind)
    return bool(x) if kind == BOOL else int(x) if kind == INT else np.float32(x)
