"""The text of a shader, as it grows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from plenovol.gpu.wgsl.values import (
    BOOL,
    Memory,
    Scalar,
    Untranslatable,
    View,
    across,
    code_of,
    describe,
    is_number,
    kind_of,
    leaves,
    view_of,
    widest,
)

Lines = list[Any]  # strings, and lists that may be filled later


class Writer:
    def __init__(self) -> None:
        self.declarations: list[str] = []  # of the module
        self.lines: Lines = []
        self._locals = self.gap()
        self._body, self.names = self.lines, 0

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def write(self, line: str) -> None:
        self.lines.append(line)

    def gap(self) -> Lines:
        """Room for lines that are known only later."""
        gap: Lines = []
        self.lines.append(gap)
        return gap

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.write(opening + " {")
        yield
        self.write("}")

    def let(self, code: str, kind: str) -> Scalar:
        name = self.name("t")
        self.write(f"let {name} = {code};")
        return Scalar(name, kind, self.names)

    def variable(self, kind: str, gap: Lines) -> Scalar:
        name = self.name("v")
        gap.append(f"var {name}: {kind};")
        return Scalar(name, kind, self.names)

    def memory(self, prefix: str, **details: Any) -> Memory:
        name = self.name(prefix)
        return Memory(self.names, name, **details)

    def local_array(self, length: int, example: Any, shared: bool = False) -> View:
        """Room for values like `example`: each thread's own, or `shared` by the workgroup."""
        if not isinstance(length, int):
            raise Untranslatable("the length of a local array must be a constant")
        columns = []
        for leaf in leaves(example):
            columns.append(self.name("a"))
            declared = f"{columns[-1]}: array<{kind_of(leaf)}, {length}>;"
            if shared:
                self.declarations.append(f"var<workgroup> {declared}")
            else:
                self._locals.append(f"var {declared}")
        return view_of(self.memory("local", element=example, columns=tuple(columns)), shape=(length,))

    def joined(self, values: Sequence[Any], ends: Sequence[Lines], before: Lines, since: int) -> Any:
        """One value for those that several paths reach, each at one of `ends`.

        The paths parted just after `before`, when the count of names was `since`.
        """

        def join(*options: Any) -> Any:
            first = options[0]
            if isinstance(first, frozenset):
                return first.union(*options)
            if all(type(option) is type(first) and option == first for option in options):
                if not isinstance(first, Scalar) or first.born <= since:
                    return first
            elif not all(map(is_number, options)):
                raise Untranslatable(f"one value is {' or '.join(sorted(set(map(describe, options))))} by turns")
            variable = self.variable(widest(options), before)
            for end, option in zip(ends, options, strict=True):
                end.append(f"{variable.code} = {code_of(option, variable.kind)};")
            return variable

        return across(join, values)

    def either(self, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        """What `yes` or `no` returns. Only the code that the chosen one writes is run."""
        if not isinstance(condition, Scalar):
            return yes() if condition else no()
        before, since, values, ends = self.gap(), self.names, [], []
        for opening, path in (f"if {code_of(condition, BOOL)}", yes), ("else", no):
            with self.block(opening):
                values.append(path())
                ends.append(self.gap())
        return self.joined(values, ends, before, since)

    def body(self) -> str:
        depth, indented = 1, []
        for line in _flat(self._body):
            depth -= line == "}"
            indented.append("  " * depth + line)
            depth += line.endswith("{")
        return "\n".join(indented)


def _flat(lines: Lines) -> Iterator[str]:
    for line in lines:
        if isinstance(line, list):
            yield from _flat(line)
        else:
            yield line
