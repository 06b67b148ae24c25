"""Python expressions, as WGSL."""

import ast
import builtins
from collections.abc import Callable, Sequence
from functools import reduce
from types import FunctionType
from typing import Any

import numpy as np

from plenovol.gpu.wgsl.arithmetic import SYMBOLS, binary, unary
from plenovol.gpu.wgsl.arrays import Records, constant_array, indexed, load
from plenovol.gpu.wgsl.values import Scalar, Untranslatable, View, describe
from plenovol.gpu.wgsl.writer import Writer

Variables = dict[str, Any]


def unsupported(node: ast.AST) -> Untranslatable:
    return Untranslatable(f"a shader has nothing like `{ast.unparse(node).splitlines()[0]}`")


class Expressions:
    """Evaluates those of one call of `function`. `call` translates the calls that they make."""

    def __init__(self, out: Writer, function: FunctionType, variables: Variables, call: Callable[..., Any]) -> None:
        self.out, self.function, self.variables, self._call = out, function, variables, call

    def value(self, node: ast.expr) -> Any:
        out = self.out
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._named(name)
            case ast.Tuple(items):
                return self._values(items)
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.Subscript(owner, index):
                return self._item(self.value(owner), self.value(index))
            case ast.Slice(start, stop, step):
                return slice(*(part and self.value(part) for part in (start, stop, step)))
            case ast.BinOp(left, operation, right) if type(operation) in SYMBOLS:
                return binary(out, SYMBOLS[type(operation)], self.value(left), self.value(right))
            case ast.UnaryOp(operation, operand):
                return unary(out, operation, self.value(operand))
            case ast.BoolOp(operation, operands):
                return self._short_circuit(isinstance(operation, ast.And), operands)
            case ast.Compare(left, operations, others):
                return self._compared(node, self.value(left), operations, others)
            case ast.IfExp(test, yes, no):
                return self._either(self.value(test), lambda: self.value(yes), lambda: self.value(no))
            case ast.NamedExpr(ast.Name(name), source):
                self.variables[name] = value = self.value(source)
                return value
            case ast.Call(callee, arguments, keywords) if all(keyword.arg for keyword in keywords):
                named = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                return self._call(self.value(callee), *self._values(arguments), **named)
        raise unsupported(node)

    def _values(self, nodes: Sequence[ast.expr]) -> tuple[Any, ...]:
        values: list[Any] = []
        for node in nodes:
            values += self.unpacked(self.value(node.value)) if isinstance(node, ast.Starred) else [self.value(node)]
        return tuple(values)

    def unpacked(self, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, tuple) or isinstance(value, View):
            raise Untranslatable(f"only a tuple can be unpacked, not {describe(value)}")
        return value

    def _named(self, name: str) -> Any:
        if name in self.variables:
            if isinstance(value := self.variables[name], Untranslatable):
                raise Untranslatable(f"{name} has no one type: {value}")
            return value
        code = self.function.__code__
        if name in code.co_freevars and self.function.__closure__:
            value = self.function.__closure__[code.co_freevars.index(name)].cell_contents
        elif name not in code.co_varnames and (name in self.function.__globals__ or hasattr(builtins, name)):
            value = self.function.__globals__.get(name, getattr(builtins, name, None))
        else:
            raise Untranslatable(f"{name} has no value yet")
        return constant_array(self.out, value) if isinstance(value, np.ndarray) else value

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, View) and name == "size":
            return reduce(lambda a, b: binary(self.out, "*", a, b), owner.shape)
        if isinstance(owner, Scalar) or not hasattr(owner, name) or (isinstance(owner, View) and name != "shape"):
            raise Untranslatable(f"in a shader, {describe(owner)} has no attribute {name}")
        return getattr(owner, name)

    def _item(self, owner: Any, index: Any) -> Any:
        """A named tuple that has a method `element` stands for an array."""
        if isinstance(owner, View):
            part = indexed(self.out, owner, index if isinstance(index, tuple) else (index,))
            return part if part.shape else load(self.out, part)
        if isinstance(owner, Records):
            return owner.at(index)
        if hasattr(owner, "element"):
            return self._call(type(owner).element, owner, index)
        items = self.unpacked(owner)
        if not isinstance(index, Scalar):
            return items[index]
        chosen = items[0]
        for number, item in enumerate(items[1:], 1):
            chosen = self._selected(binary(self.out, "==", index, number), item, chosen)
        return chosen

    def _selected(self, condition: Scalar, yes: Any, no: Any) -> Any:
        return self.out.either(condition, lambda: yes, lambda: no)

    def _either(self, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        before, value = dict(self.variables), self.out.either(condition, yes, no)
        if isinstance(condition, Scalar) and self.variables != before:
            raise Untranslatable("`:=` cannot stand in a part of an expression that may be skipped")
        return value

    def _short_circuit(self, needs_all: bool, operands: Sequence[ast.expr]) -> Any:
        first, *others = operands
        value = self.value(first)
        if not others:
            return value
        paths = (lambda: self._short_circuit(needs_all, others)), (lambda: value)
        return self._either(value, *(paths if needs_all else paths[::-1]))

    def _compared(self, node: ast.expr, left: Any, operations: Sequence[ast.cmpop], others: Sequence[ast.expr]) -> Any:
        right, operation = self.value(others[0]), operations[0]
        if isinstance(operation, ast.Is | ast.IsNot) and right is None:
            holds = (left is None) == isinstance(operation, ast.Is)
        elif type(operation) in SYMBOLS:
            holds = binary(self.out, SYMBOLS[type(operation)], left, right)
        else:
            raise unsupported(node)
        if len(others) == 1:
            return holds
        return self._either(holds, lambda: self._compared(node, right, operations[1:], others[1:]), lambda: False)
