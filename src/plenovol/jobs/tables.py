"""Options as plain data: the tables of a recipe file, and dicts given in Python."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from functools import cache, reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Discriminator, Tag, ValidationError, create_model

from plenovol.core.scene import Look
from plenovol.errors import InputError
from plenovol.jobs.options import option_types
from plenovol.looks.formats.native import LookTable
from plenovol.support.options import members
from plenovol.support.validation import first_problem


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EscapedPath(Table):
    """A path whose bytes are not UTF-8, which no TOML string can hold."""

    percent_encoded: str


def table_of(names: Iterable[str], **others: Any) -> type[Table]:
    """A model with an optional key for each named option. `others` are further fields, as `create_model` takes them."""
    keys: dict[str, Any] = {name: (stored_type(option_types()[name]) | None, None) for name in names}
    return create_model("Options", __base__=Table, **keys, **others)


def stored_type(annotation: Any) -> Any:
    """What stands for a value of this type in a table.

    A union is told apart by the kind of the value, so that an error is about the form that was meant.
    """
    allowed = members(annotation)
    if Path in allowed:
        allowed = [str, EscapedPath]
    forms = {_kind(member): LookTable if member is Look else member for member in allowed}
    first = next(iter(forms))
    if len(forms) == 1:
        return forms[first]
    union = reduce(or_, (Annotated[member, Tag(kind)] for kind, member in forms.items()))
    return Annotated[union, Discriminator(lambda value: kind if (kind := _kind(type(value))) in forms else first)]


def _kind(annotation: Any) -> str:
    origin = get_origin(annotation) or annotation
    if origin is Literal or issubclass(origin, str):
        return "<text>"
    if issubclass(origin, list | tuple | np.ndarray):
        return "<list>"
    return "<table>" if issubclass(origin, Mapping | BaseModel) or is_dataclass(origin) else "<number>"


def values_of(table: Table) -> dict[str, Any]:
    """The keys that are set, as `Recipe` takes them."""

    def plain(value: Any) -> Any:
        if isinstance(value, LookTable):
            return value.to_look()
        return values_of(value) if isinstance(value, Table) else value

    return {name: plain(value) for name, value in table if value is not None}


def from_dicts(name: str, value: Any) -> Any:
    """An option's value with each dict in it made into the object that it describes."""
    try:
        return values_of(_table_of_one(name).model_validate({name: value}))[name]
    except ValidationError as error:
        raise InputError(problem_with(error)) from None


@cache
def _table_of_one(name: str) -> type[Table]:
    return table_of([name])


def problem_with(error: ValidationError) -> str:
    """One line. Pydantic words a dataclass's faults differently from a model's."""
    text = re.sub(r"\.<\w+>", "", first_problem(error)).replace(": value error,", ":")
    return re.sub(r"(.*): unexpected keyword argument$", r"unknown key '\1'", text)
