"""Python functions, as WGSL. Every call is inlined, as Numba does, and so is specialised to its constant arguments."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from plenovol.gpu.wgsl.arithmetic import SYMBOLS, binary, unary
from plenovol.gpu.wgsl.arrays import indexed, load, store
from plenovol.gpu.wgsl.expressions import Expressions, Variables, unsupported
from plenovol.gpu.wgsl.primitives import PRIMITIVES
from plenovol.gpu.wgsl.values import (
    BOOL,
    Scalar,
    Untranslatable,
    View,
    across,
    code_of,
    describe,
    is_number,
    leaves,
    widest,
)
from plenovol.gpu.wgsl.writer import Lines, Writer

# `return` sets these variables, and the rest of the function is skipped while the second is true.
_RESULT, _RETURNED = "the result", "returned?"
_MOST_UNROLLED = 16

Step = ast.stmt | Callable[[], None]


class _Located(Untranslatable):
    """One whose message already says where it arose."""


class _Source(NamedTuple):
    body: list[ast.stmt]
    signature: inspect.Signature
    last_read: dict[str, int]  # the line


class _Path(NamedTuple):
    """Where one way through the code ends, and with what values."""

    variables: Variables
    end: Lines


class _Loop(NamedTuple):
    line: int
    exits: list[_Path]
    repeats: list[_Path]


@cache
def _source(function: FunctionType) -> _Source:
    try:
        lines, first = inspect.getsourcelines(function.__code__)
        (definition,) = ast.parse(textwrap.dedent("".join(lines))).body
    except (OSError, SyntaxError):
        definition = None
    if not isinstance(definition, ast.FunctionDef):
        raise Untranslatable(f"the `def` of {function.__name__} cannot be found")
    ast.increment_lineno(definition, first - 1)
    reads = [node for node in ast.walk(definition) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    reads += [
        node.target
        for node in ast.walk(definition)
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name)
    ]
    last_read = {node.id: node.lineno for node in sorted(reads, key=lambda node: node.lineno)}
    return _Source(definition.body, inspect.signature(function), last_read)


def _assigned(loop: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _jumps(body: Sequence[ast.stmt]) -> bool:
    """Whether a loop's body has a `break` or `continue` of its own."""
    return any(
        isinstance(node, ast.Break | ast.Continue) or (isinstance(node, ast.If) and _jumps(node.body + node.orelse))
        for node in body
    )


def _range(*limits: Any) -> tuple[Any, ...]:
    """Its start, stop and step."""
    return (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]


class Translator:
    """Writes calls to `out`. Where a function has one of `twins`, that is called instead."""

    def __init__(self, out: Writer, twins: Mapping[Any, Any]) -> None:
        self._out, self._twins, self._active = out, twins, set[FunctionType]()

    def call(self, function: Any, /, *arguments: Any, **named: Any) -> Any:
        if (twin := self._twins.get(function)) and twin not in self._active:  # a twin may call its original
            function = twin
        if function in PRIMITIVES:
            return PRIMITIVES[function](self._out, *arguments, **named)
        if hasattr(function, "_fields") or getattr(function, "__name__", "") == "_replace":
            return function(*arguments, **named)
        if not isinstance(function, FunctionType):
            raise Untranslatable(f"a shader cannot call {describe(function)}")
        if function in self._active:
            raise Untranslatable(f"{function.__name__} calls itself, which a shader cannot do")
        bound = _source(function).signature.bind(*arguments, **named)
        bound.apply_defaults()
        self._active.add(function)
        body = _Body(self._out, function, {**bound.arguments, _RETURNED: False}, self.call)
        body.run(_source(function).body)
        self._active.remove(function)
        return body.result()


class _Body(Expressions):
    """The statements of one call. Its `variables` are empty where the code cannot be reached."""

    _loops: tuple[_Loop, ...] = ()

    def result(self) -> Any:
        return self._named(_RESULT) if _RESULT in self.variables else None

    def run(self, steps: Sequence[Step]) -> None:
        for number, step in enumerate(steps):
            returned = self.variables.get(_RETURNED, True)
            if isinstance(returned, Scalar):
                self.variables[_RETURNED] = False
                self._branch(returned, [self._finish], [self._go_on, *steps[number:]], 0)
            if returned is not False:
                return
            if not isinstance(step, ast.stmt):
                step()
                continue
            try:
                self._statement(step)
            except _Located:
                raise
            except Untranslatable as error:
                place = f"{Path(self.function.__code__.co_filename).name}, line {step.lineno}"
                raise _Located(f"{place}, in {self.function.__name__}: {error}") from None

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, source) if source:
                self._assign(target, self.value(source))
            case ast.AugAssign(ast.Name(name), operation, source) if type(operation) in SYMBOLS:
                self.variables[name] = binary(self.out, SYMBOLS[type(operation)], self._named(name), self.value(source))
            case ast.AugAssign(ast.Subscript() as target, operation, source) if type(operation) in SYMBOLS:
                element = self._element(target)
                value = binary(self.out, SYMBOLS[type(operation)], load(self.out, element), self.value(source))
                store(self.out, element, value)
            case ast.Expr(source):
                self.value(source)
            case ast.If(test, yes, no):
                self._branch(self.value(test), yes, no, node.lineno)
            case ast.While(test, body, []):
                self._loop(node, _assigned(node), lambda: self.value(test), body)
            case ast.For(target, source, body, []):
                self._for(node, target, source, body)
            case ast.Return(source):
                self.variables[_RESULT] = source and self.value(source)
                self._finish()
            case ast.Break():
                self._leave(self._loops[-1].exits)
            case ast.Continue():
                self._leave(self._loops[-1].repeats)
            case ast.Pass():
                pass
            case _:
                raise unsupported(node)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Tuple(targets):
                if len(targets) != len(self.unpacked(value)):
                    raise Untranslatable(f"{describe(value)} cannot fill {len(targets)} names")
                for part, item in zip(targets, value, strict=True):
                    self._assign(part, item)
            case ast.Subscript():
                store(self.out, self._element(target), value)
            case _:
                raise unsupported(target)

    def _element(self, target: ast.Subscript) -> View:
        array, index = self.value(target.value), self.value(target.slice)
        if not isinstance(array, View):
            raise Untranslatable(f"{describe(array)} cannot be assigned to")
        return indexed(self.out, array, index if isinstance(index, tuple) else (index,))

    def _finish(self) -> None:
        self.variables = {_RESULT: self.variables[_RESULT], _RETURNED: True}
        if self._loops:
            self._leave(self._loops[-1].exits)

    def _go_on(self) -> None:
        del self.variables[_RESULT]

    def _leave(self, paths: list[_Path]) -> None:
        paths.append(_Path(self.variables, self.out.gap()))
        self.out.write("break;" if paths is self._loops[-1].exits else "continue;")
        self.variables = {}

    def _branch(self, condition: Any, yes: Sequence[Step], no: Sequence[Step], line: int) -> None:
        if not isinstance(condition, Scalar):
            self.run(yes if condition else no)
            return
        start, before, since, paths = self.variables, self.out.gap(), self.out.names, []
        for opening, steps in (f"if {code_of(condition, BOOL)}", yes), ("else", no):
            self.variables = dict(start)
            with self.out.block(opening):
                self.run(steps)
                paths.append(_Path(self.variables, self.out.gap()))
        self._join(paths, before, since, line)

    def _join(self, paths: Sequence[_Path], before: Lines, since: int, line: int) -> None:
        """Go on from where `paths` meet, with the variables that can still be read after `line`."""
        self.variables, last_read = {}, _source(self.function).last_read
        line = self._loops[0].line if self._loops else line
        for name in dict.fromkeys(name for path in paths for name in path.variables):
            if name.isidentifier() and last_read.get(name, -1) < line:
                continue
            values, ends = zip(
                *((path.variables[name], path.end) for path in paths if name in path.variables), strict=True
            )
            try:
                self.variables[name] = self.out.joined(values, ends, before, since)
            except Untranslatable as error:  # it matters only if the variable is read
                self.variables[name] = error

    def _for(self, node: ast.stmt, target: ast.expr, source: ast.expr, body: Sequence[ast.stmt]) -> None:
        items = None
        match source:
            case ast.Call(ast.Name("range"), arguments, []):
                limits = self._values(arguments)
            case ast.Call(ast.Name("enumerate"), [inner], []):
                items = tuple(enumerate(self.unpacked(self.value(inner))))
            case _:
                items = self.unpacked(self.value(source))
        start, stop, stride = (0, len(items), 1) if items is not None else _range(*limits)
        if isinstance(stride, Scalar):
            raise Untranslatable("the step of a range must be a constant")

        def take(turn: Any) -> None:
            self._assign(target, turn if items is None else self._item(items, turn))

        known = not isinstance(start, Scalar) and not isinstance(stop, Scalar)
        if known and len(turns := range(start, stop, stride)) <= _MOST_UNROLLED and not _jumps(body):
            steps: list[Step] = []
            for turn in turns:
                steps += [partial(take, turn), *body]
            self.run(steps)
            return
        counter = f"counter {node.lineno}"
        self.variables[counter] = start

        def more() -> Any:
            return binary(self.out, "<" if stride > 0 else ">", self.variables[counter], stop)

        def advance() -> None:
            take(self.variables[counter])
            self.variables[counter] = binary(self.out, "+", self.variables[counter], stride)

        self._loop(node, _assigned(node) | {counter}, more, [advance, *body])
        self.variables.pop(counter, None)

    def _loop(self, node: ast.stmt, assigned: set[str], more: Callable[[], Any], body: Sequence[Step]) -> None:
        """A variable that turns out to need a wider type than it came with makes the loop be written again."""
        out, start = self.out, self.variables
        kinds = {
            name: value for name, value in start.items() if name in assigned and not isinstance(value, Untranslatable)
        }
        while True:
            mark, before, since, loop = len(out.lines), out.gap(), out.names, _Loop(node.lineno, [], [])
            carried = {name: across(partial(self._holder, before), [like]) for name, like in kinds.items()}
            before += _copies(carried, start)
            self._loops += (loop,)
            with out.block("loop"):
                self.variables = start | {name: across(self._snapshot, [held]) for name, held in carried.items()}
                self._branch(unary(out, ast.Not(), more()), [partial(self._leave, loop.exits)], [], node.lineno)
                self.run([*body, partial(self._leave, loop.repeats)])
            self._loops = self._loops[:-1]
            kinds = {
                name: across(_wider, [held, *(path.variables.get(name, held) for path in loop.repeats)])
                for name, held in carried.items()
            }
            if kinds == carried:
                break
            del out.lines[mark:]
        for path in loop.repeats:
            path.end.extend(_copies(carried, path.variables))
        self._join(loop.exits, before, since, node.lineno)

    def _holder(self, before: Lines, like: Any) -> Any:
        return self.out.variable(widest([like]), before) if is_number(like) else like

    def _snapshot(self, held: Any) -> Any:
        return self.out.let(held.code, held.kind) if isinstance(held, Scalar) else held


def _wider(held: Any, *others: Any) -> Any:
    if isinstance(held, frozenset):
        return held.union(*others)
    if isinstance(held, Scalar) and all(map(is_number, others)):
        return Scalar(held.code, widest((held, *others)), held.born)
    if any(type(other) is not type(held) or other != held for other in others):
        raise Untranslatable(f"a variable that is {describe(held)} changes its type within a loop")
    return held


def _copies(carried: Variables, variables: Variables) -> Iterator[str]:
    for name in carried:
        for held, value in zip(leaves(carried[name]), leaves(variables.get(name, carried[name])), strict=True):
            if isinstance(held, Scalar):
                yield f"{held.code} = {code_of(value, held.kind)};"
