"""Headers made of lines of text, and the data files that they name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar

from plenovol.errors import InputError

Value = TypeVar("Value")

MOST_HEADER_BYTES = 1 << 22
MOST_FILES = 100_000


def header_lines(file: IO[bytes], most_bytes: int = MOST_HEADER_BYTES) -> Iterator[str]:
    """Lines without their outer spaces. `file` is left at the end of the last one taken."""
    start = file.tell()
    while line := file.readline(most_bytes):
        if file.tell() - start >= most_bytes:
            raise InputError(f"its header does not end within {most_bytes >> 20} MB")
        if b"\r" in line.strip():
            raise InputError("its header is not text, or its lines end in CR alone: save it with LF or CRLF")
        yield line.decode("utf-8-sig", "replace").strip()


class Fields:
    """A header's values by name, whatever the name's case. Errors name the field and never quote it."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._values: dict[str, set[str]] = {}
        for name, value in pairs:
            self._values.setdefault(name.strip().lower(), set()).add(value.strip())

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._values

    def first_of(self, *names: str) -> str:
        """Whichever of these synonyms the header uses."""
        return next((name for name in names if name in self), names[0])

    def text(self, name: str, default: str | None = None) -> str:
        if name not in self:
            if default is None:
                raise InputError(f"its header has no {name}")
            return default
        value, *others = self._values[name.lower()]
        if others:
            raise InputError(f"its header gives {name} twice, with different values")
        return value

    def numbers(self, name: str, count: int, default: str | None = None, kind: Callable = float) -> list[Any]:
        try:
            values = [kind(word) for word in self.text(name, default).split()]
        except InputError:
            raise
        except ValueError:
            values = []
        if len(values) != count:
            noun = ("whole " if kind is int else "") + ("number" if count == 1 else "numbers, with spaces between")
            raise InputError(f"{name} in its header must be {count} {noun}")
        return values

    def integer(self, name: str, default: int | None = None) -> int:
        return self.numbers(name, 1, None if default is None else str(default), int)[0]

    def choice(self, name: str, options: Mapping[str, Value], default: str | None = None) -> Value:
        wanted = self.text(name, default).lower()
        for option, value in options.items():
            if option.lower() == wanted:
                return value
        raise InputError(f"{name} in its header must be one of {', '.join(options)}")


def data_files(header: Path, value: str, following: Iterable[str]) -> list[Path]:
    """The files meant by one name, by `slice%03d first last step`, or by LIST and the `following` lines."""
    if re.fullmatch(r"LIST(\s+\dD?)?", value):
        names = [line for line in following if line]
    elif match := re.fullmatch(r"([^%]*%\d?\.?\d?[diu][^%]*?)\s+(-?\d+)\s+(-?\d+)\s+(-?[1-9]\d*)(\s+\d)?", value):
        first, last, step = map(int, match.group(2, 3, 4))
        numbers = range(first, last + (1 if step > 0 else -1), step)
        names = [match[1] % number for number in numbers[: MOST_FILES + 1]]
    else:
        names = [value]
    if not 1 <= len(names) <= MOST_FILES:
        raise InputError(f"its header must name from 1 to {MOST_FILES:,} data files")
    return [beside(header, name) for name in names]


def beside(header: Path, name: str) -> Path:
    """A data file's path, which may have been typed in quotes or on Windows."""
    return header.parent / name.strip('"').replace("\\", "/")
