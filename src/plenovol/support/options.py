"""How an option is declared: once, as a field of a dataclass, for every front end to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

FLAG = ""  # the `words` of an option that the command sets by naming it

Receiver = Literal[
    "frame_reader", "count_frames", "choose_look", "Scene", "frame", "Rig.grid", "Renderer", "Renderer.render"
]


@dataclass(frozen=True)
class Option:
    """What the front ends know of an option besides its name and type.

    Attributes:
        meaning: One line, for the command's help and the manual.
        words: What follows it on the command line: "MM", "MM..." for one or more, "X0 Y0, X1 Y1" for two pairs,
            or FLAG. None for a table, which only recipes and Python can give.
        default: What happens if it is left out, in words.
        repeated: The command takes it many times, and the values make a tuple.
        extended: The command takes a list of words, which each further use adds to.
        negatable: A flag that the command also takes as --no-NAME.
        keyword_of: The functions that a job passes it to, under its own name, when it is given.
        only_for: The one kind of rig that it applies to.
        excludes: Options that cannot be given with it. In a saved job, whichever is set last drops the other.
        resets: Options that a saved job drops when this one changes.
        reframes: A change to it bears on what is in the picture, so a saved camera is framed again.
        live: The viewer's page may change it.
        neutral: The value that amounts to leaving it out, which the page gets in place of null.
    """

    meaning: str
    words: str | None = None
    default: str = ""
    repeated: bool = False
    extended: bool = False
    negatable: bool = False
    keyword_of: tuple[Receiver, ...] = ()
    only_for: Literal["grid", "display"] | None = None
    excludes: tuple[str, ...] = ()
    resets: tuple[str, ...] = ()
    reframes: bool = True
    live: bool = False
    neutral: Any = None


class OptionSet:
    """A dataclass of options."""

    def given(self: Any, *names: str) -> dict[str, Any]:
        """Those of the named fields (by default, all) that are not None."""
        values = {name: getattr(self, name) for name in names or (entry.name for entry in fields(self))}
        return {name: value for name, value in values.items() if value is not None}


def option(*arguments: Any, **keywords: Any) -> Any:
    """A dataclass field that is None unless given. The arguments are those of `Option`."""
    return field(default=None, metadata={"option": Option(*arguments, **keywords)})


def declared(group: Any) -> dict[str, Option]:
    """The options of a dataclass, by name, in order."""
    return {entry.name: entry.metadata["option"] for entry in fields(group) if "option" in entry.metadata}


def one_of(choices: Any) -> str:
    """The `words` of an option whose type is a Literal."""
    return "{" + ",".join(get_args(choices)) + "}"


def members(annotation: Any) -> list[Any]:
    """The types that a union allows, without None."""
    parts = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return [part for part in parts if part is not NoneType]


def listed(annotation: Any) -> Any:
    """The type of the items, if `annotation` is a Sequence; otherwise None."""
    return next((get_args(kind)[0] for kind in members(annotation) if get_origin(kind) is Sequence), None)


def mapped(annotation: Any) -> Any:
    """The type of the values, if `annotation` allows a Mapping; otherwise None."""
    return next((get_args(kind)[1] for kind in members(annotation) if get_origin(kind) is Mapping), None)


def table_in(annotation: Any) -> Any:
    """The dataclass of options that `annotation` allows, or lists; None if there is none."""
    allowed = members(listed(annotation) or annotation)
    return next((kind for kind in allowed if isinstance(kind, type) and issubclass(kind, OptionSet)), None)


def first_key(table: Any) -> str:
    """The key of a table of options that a lone value stands for, such as an overlay's volume."""
    return fields(table)[0].name
