"""Declared options as command-line arguments."""

import argparse
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from plenovol.core.settings import METHODS_TAKING
from plenovol.errors import InputError
from plenovol.jobs.options import GROUPS, OPTIONS, WARP_OPTIONS, option_types, types_in
from plenovol.jobs.scene_options import ALL_LABELS
from plenovol.support.options import FLAG, Option, declared, first_key, listed, mapped, members, table_in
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
        return {"action": argparse.BooleanOptionalAction if option.negatable else "store_true", "default": None}

    def convert(word: str) -> Any:
        try:
            return _value(name, [word])
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected {_expected(name)}, not {word!r}") from None

    words = str(option.words).replace(", ", " ").split()
    form: dict[str, Any] = {"action": "append" if option.repeated else "store"}
    if words[0].endswith("..."):
        action = "extend" if option.extended else "store"
        return {"action": action, "nargs": "+", "metavar": words[0].removesuffix("...")}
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
        return _value(name, typed)
    except InputError as error:
        raise InputError(f"{spelling(name)}: {error}") from None
    except ValueError:
        raise InputError(f"{spelling(name)} takes {_expected(name)}, not {' '.join(typed)}") from None


def _expected(name: str) -> str:
    annotation = option_types()[name]
    if mapped(annotation):
        return str(_ALL[name].words)
    number = "whole number" if _holds_int(annotation) else "number"
    many = any(get_origin(kind) is tuple for kind in members(annotation))
    return f"{f'{number}s' if many else f'a {number}'} ({_ALL[name].meaning})"


def _value(name: str, words: Sequence[str]) -> Any:
    """What the words after an option stand for. Whatever receives the value checks it."""
    annotation = option_types()[name]
    if name == "clip":
        return _of_type(option_types()["crop"], words)  # two threes likewise
    if table := table_in(annotation):
        tables = tuple(_table(table, word) for word in words)
        return tables if listed(annotation) and not _ALL[name].repeated else tables[0]
    if item := listed(annotation):
        return tuple(_of_type(item, [word]) for word in words)
    if values := mapped(annotation):
        pairs = (word.rpartition("=") for word in words)
        return {key or ALL_LABELS: _of_type(values, [value]) for key, _, value in pairs}
    return _of_type(annotation, words)


def _table(table: type, word: str) -> dict[str, Any]:
    """As pet.nii:colormap=hot:opacity=0.5, in which the first part is the table's first key."""
    types, known = types_in(table), [name for name, option in declared(table).items() if option.words]
    first, *rest = [word] if user_path(word).exists() else re.split(r":(?=[a-z_]+=)", word)
    if "=" in first and first_key(table) in known:
        first, rest = "", [first, *rest]
    keys: dict[str, Any] = {first_key(table): first or None}
    for key, _, text in (part.partition("=") for part in rest):
        if key not in known:
            raise InputError(f"unknown key {key!r} in {word!r}: choose from {', '.join(known)}")
        try:
            keys[key] = _of_type(types[key], [text])
        except ValueError:
            raise InputError(f"{key} cannot be {text!r}: it is {declared(table)[key].meaning}") from None
    return keys


def _of_type(annotation: Any, words: Sequence[str]) -> Any:
    """The words as the first of the allowed types that they can be."""
    allowed = members(annotation)
    if Path in allowed:
        return user_path(words[0])
    for kind in allowed:
        with suppress(ValueError):
            if get_origin(kind) is tuple:
                number = int if _holds_int(kind) else float
                return _grouped(kind, list(map(number, split_numbers(words[0]) if len(words) == 1 else words)))
            if kind is str:
                return " ".join(words)
            if len(words) == 1 and kind in (int, float):
                return kind(words[0])
            if get_origin(kind) is Literal and (len(allowed) == 1 or words[0] in get_args(kind)):
                return words[0]
    raise ValueError


def _grouped(kind: Any, numbers: list[Any]) -> tuple[Any, ...]:
    """In pairs or threes, if the tuple type `kind` holds tuples."""
    inner = get_args(kind)[0]
    if get_origin(inner) is not tuple:
        return tuple(numbers)
    size = len(get_args(inner))
    if len(numbers) != size * len(get_args(kind)):
        raise ValueError
    return tuple(tuple(numbers[start : start + size]) for start in range(0, len(numbers), size))


def _holds_int(annotation: Any) -> bool:
    return annotation is int or any(map(_holds_int, get_args(annotation)))


def split_numbers(word: str) -> list[str]:
    """The numbers in one word such as 256x256x128 or 1,1,2."""
    return re.split(r"\s*[,xX\u00d7]\s*|\s+", word.strip())
