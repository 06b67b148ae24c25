"""Options as plain data: the tables of a recipe file, and dicts given in Python."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Discriminator, Tag, ValidationError, create_model

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.errors import InputError
from plenovol.jobs.options import LOOK, option_types, types_in
from plenovol.looks.formats.native import LookTable
from plenovol.support.options import OptionSet, listed, mapped, members, table_in
from plenovol.support.validation import first_problem


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EscapedPath(Table):
    """A path whose bytes are not UTF-8, which no TOML string can hold."""

    percent_encoded: str


class TransferTable(Table):
    points: list[tuple[float, float, float, float, float]]
    unit_distance: float = 1.0


def table_of(names: Iterable[str], **others: Any) -> type[Table]:
    """A model with an optional key for each named option. `others` are further fields, as `create_model` takes them."""
    keys: dict[str, Any] = {name: (stored_type(option_types()[name]) | None, None) for name in names}
    return create_model("Options", __base__=Table, **keys, **others)


def stored_type(annotation: Any) -> Any:
    """What stands for a value of this type in a table.

    A union is told apart by the kind of the value, so that an error is about the form that was meant.
    """
    allowed = members(annotation)
    if item := listed(annotation):
        return list[stored_type(item)]  # type: ignore[misc]
    if table := table_in(annotation):
        return _model_of(table)
    if Path in allowed:
        allowed = [str, EscapedPath]
    forms = {_kind(member): _stored_member(member) for member in allowed}
    first = next(iter(forms))
    if len(forms) == 1:
        return forms[first]
    union = reduce(or_, (Annotated[member, Tag(kind)] for kind, member in forms.items()))
    return Annotated[union, Discriminator(lambda value: kind if (kind := _kind(type(value))) in forms else first)]


def _stored_member(member: Any) -> Any:
    if values := mapped(member):
        return dict[str, stored_type(values)]  # type: ignore[misc]
    return {Look: LookTable, TransferFunction: TransferTable}.get(member, member)


@cache
def _model_of(table: type) -> type[Table]:
    keys: dict[str, Any] = {}
    for field in fields(table):
        kind = _OWN_KEYS[field.name]() if field.name in _OWN_KEYS else stored_type(types_in(table)[field.name])
        keys[field.name] = (kind, ...) if field.default is MISSING else (kind | None, None)
    return create_model(table.__name__, __base__=Table, **keys)


_OWN_KEYS: dict[str, Callable[[], Any]] = {"volume": lambda: stored_type(Path), "chosen_with": lambda: table_of(LOOK)}


def _kind(annotation: Any) -> str:
    origin = get_origin(annotation) or annotation
    if origin is Literal or issubclass(origin, str):
        return "<text>"
    if issubclass(origin, list | tuple | np.ndarray):
        return "<list>"
    return "<table>" if issubclass(origin, Mapping | BaseModel) or is_dataclass(origin) else "<number>"


def values_of(stored: Any) -> Any:
    """A table as `Recipe` takes it: a dict of the keys that are set, with objects for the looks."""
    if isinstance(stored, LookTable):
        return stored.to_look()
    if isinstance(stored, TransferTable):
        return TransferFunction(stored.points, stored.unit_distance)
    if isinstance(stored, Table):
        return {name: values_of(value) for name, value in stored if value is not None}
    return list(map(values_of, stored)) if isinstance(stored, list) else stored


def stored_values(value: Any) -> Any:
    """The reverse of `values_of`, for what a `Recipe` holds."""
    if isinstance(value, Look):
        return LookTable.from_look(value)
    if isinstance(value, TransferFunction):
        return TransferTable(points=value.points.tolist(), unit_distance=value.unit_distance)
    if isinstance(value, OptionSet):
        return {name: stored_values(item) for name, item in value.given().items()}
    return tuple(map(stored_values, value)) if isinstance(value, tuple) else value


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
