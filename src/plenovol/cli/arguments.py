"""Declared options as command-line arguments."""

import argparse
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from plenovol.core.settings import METHODS_TAKING
from plenovol.errors import InputError
from plenovol.jobs.options import GROUPS, OPTIONS, WARP_OPTIONS, option_types
from plenovol.support.options import FLAG, Option, declared, members
from plenovol.support.paths import user_path

_ALL = OPTIONS | WARP_OPTIONS


def spelling(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def meaning(name: str) -> str:
    option = _ALL[name]
    methods = f"; for the method {' or '.join(METHODS_TAKING[name])}" if name in METHODS_TAKING else ""
    return f"{option.meaning}{methods}{'; may be repeated' * option.repeated}"


def help_text(name: str) -> str:
    default = _ALL[name].default
    return (meaning(name) + (default and f" (default: {default})")).replace("%", "%%")


def add_group(parser: argparse.ArgumentParser, group: str, without: Iterable[str] = ()) -> Any:
    """Add one of GROUPS under its own heading, which is returned."""
    section = parser.add_argument_group(f"{group} options", GROUPS[group].__doc__)
    add_options(section, [name for name in declared(GROUPS[group]) if name not in without])
    return section


def add_options(section: Any, names: Iterable[str]) -> None:
    """Add the named options, but for tables, to a parser or one of its groups. `given` reads them back."""
    for name in names:
        option = _ALL[name]
        if option.words is not None:
            section.add_argument(spelling(name), help=help_text(name), **_form(name, option))


def _form(name: str, option: Option) -> dict[str, Any]:
    """The keywords of `add_argument`. One word is converted at once; several are left for `given`."""
    if option.words == FLAG:
        return {"action": "store_true", "default": None}

    def convert(word: str) -> Any:
        try:
            return _value(name, [word])
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected {_expected(name)}, not {word!r}") from None

    words = str(option.words).replace(", ", " ").split()
    form: dict[str, Any] = {"action": "append" if option.repeated else "store"}
    if words[0].endswith("..."):
        return form | {"nargs": "+", "metavar": words[0].removesuffix("...")}
    if len(words) > 1:
        return form | {"nargs": len(words), "metavar": tuple(words)}
    return form | {"type": convert, "metavar": words[0]}


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those of the named options that the command has and that were typed."""
    typed = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    return {
        name: tuple(_converted(name, each) for each in value) if _ALL[name].repeated else _converted(name, value)
        for name, value in typed.items()
    }


def _converted(name: str, typed: Any) -> Any:
    if not isinstance(typed, list):
        return typed
    try:
        value = _value(name, typed)
    except ValueError:
        raise InputError(f"{spelling(name)} takes {_expected(name)}, not {' '.join(typed)}") from None
    if len(groups := str(_ALL[name].words).split(", ")) == 1:
        return value
    numbers = iter(value)
    return tuple(tuple(next(numbers) for _ in group.split()) for group in groups)


def _expected(name: str) -> str:
    annotation = option_types()[name]
    number = "whole number" if _holds_int(annotation) else "number"
    many = any(get_origin(kind) is tuple for kind in members(annotation))
    return f"{f'{number}s' if many else f'a {number}'} ({_ALL[name].meaning})"


def _value(name: str, words: Sequence[str]) -> Any:
    """The words as the first of the option's types that they can be. Whatever receives the value checks it."""
    allowed = members(option_types()[name])
    if Path in allowed:
        return user_path(words[0])
    for kind in allowed:
        with suppress(ValueError):
            if get_origin(kind) is tuple:
                number = int if _holds_int(kind) else float
                return tuple(map(number, split_numbers(words[0]) if len(words) == 1 else words))
            if len(words) == 1 and kind in (int, float, str):
                return kind(words[0])
            if get_origin(kind) is Literal and (len(allowed) == 1 or words[0] in get_args(kind)):
                return words[0]
    raise ValueError


def _holds_int(annotation: Any) -> bool:
    return annotation is int or any(map(_holds_int, get_args(annotation)))


def split_numbers(word: str) -> list[str]:
    """The numbers in one word such as 256x256x128 or 1,1,2."""
    return re.split(r"\s*[,xX\u00d7]\s*|\s+", word.strip())
