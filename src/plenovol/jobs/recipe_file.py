"""Recipes as TOML."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Discriminator, Tag, ValidationError, create_model

from plenovol.core.display import Display
from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.jobs.recipe import FRAMING, LOOK, Recipe
from plenovol.looks.formats.native import LookTable, toml_text
from plenovol.support.atomic import replacing
from plenovol.support.checks import Vector
from plenovol.support.paths import user_path
from plenovol.support.validation import first_problem

VERSION = 1
_MOST_BYTES = 16_000_000
_OTHER = "<other>"
_CONFIG = ConfigDict(extra="forbid")


def _either(plain: Any, other: Any, other_kinds: Any) -> Any:
    """A union that is told apart by the value's kind, so that an error is about the form that was meant."""
    tag = Discriminator(lambda value: _OTHER if isinstance(value, other_kinds) else "")
    return Annotated[Annotated[plain, Tag("")] | Annotated[other, Tag(_OTHER)], tag] | None


_FIELDS: dict[str, Any] = {field.name: (field.type, None) for field in fields(Recipe)}
_ChosenWith = create_model("ChosenWith", __config__=_CONFIG, **{name: _FIELDS[name] for name in LOOK + FRAMING})
_FIELDS |= {
    "volume": (Path, ...),
    "spacing": (_either(float, tuple[float, ...], list | tuple), None),
    "look": (LookTable | None, None),
    "background": (_either(Vector, str, str), None),
    "display": (_either(str, Display, dict | Display), None),
    "quality": (_either(float, Literal["draft"], str), None),
    "output": (OutputOptions | None, None),
    "chosen_with": (_ChosenWith | None, None),
}
_Document = create_model("Document", __config__=_CONFIG, **_FIELDS)


def load_recipe(path: str | Path) -> Recipe:
    """Paths in the file count from its folder."""
    path = user_path(path)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is over {_MOST_BYTES // 10**6} MB, too large for a recipe")
        document = _current(tomllib.loads(path.read_text("utf-8-sig")))
        # Strict pydantic takes lists for tuples, and tables for dataclasses, only from JSON.
        table = _Document.model_validate_json(json.dumps(document, default=_refuse_date), strict=True)
        options = {name: value for name, value in table if value is not None}
        if "look" in options:
            options["look"] = options["look"].to_look()
        if "chosen_with" in options:
            options["chosen_with"] = options["chosen_with"].model_dump(exclude_none=True)
        return Recipe(**_with_paths(options, lambda inner: user_path(inner, path.parent)))
    except ValidationError as error:
        cause = _first_problem(error)
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except RecursionError:
        cause = "its lists are nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"cannot read the recipe {path}: {cause}")


def _first_problem(error: ValidationError) -> str:
    """Pydantic words a dataclass's faults differently from a model's."""
    text = first_problem(error).replace(f".{_OTHER}", "").replace(": value error,", ":")
    return re.sub(r"(.*): unexpected keyword argument$", r"unknown key '\1'", text)


def _refuse_date(value: object) -> None:
    raise InputError(f"{value} is read as a date or a time: put it in quotes")


def _current(document: dict[str, Any]) -> dict[str, Any]:
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"a recipe starts with the line: version = {VERSION}")
    if version > VERSION:
        raise InputError(f"it is a version {version} recipe; this plenovol reads version {VERSION}: upgrade")
    return document


def save_recipe(recipe: Recipe, path: str | Path) -> None:
    path = user_path(path)
    check_recipe_name(path)
    if not isinstance(recipe.volume, str | os.PathLike):
        raise InputError("a recipe names its volume by path: save the array to a file first")
    options = _with_paths(recipe.given(), lambda inner: _from_folder(inner, path.parent))
    options["look"] = recipe.look and LookTable.from_look(recipe.look)
    options["output"] = options["output"] if recipe.output.given() else None
    document = _Document(**options).model_dump(mode="json", exclude_none=True)
    with replacing(path) as scratch:
        scratch.write_text(toml_text({"version": VERSION, **document}), encoding="utf-8")


def check_recipe_name(path: Path) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"cannot write {path}: a recipe is saved as a .toml file")


def _with_paths(options: dict[str, Any], change: Callable[[Path], Path]) -> dict[str, Any]:
    options = options | {
        name: change(Path(options[name])) for name in ("volume", "transfer", "model") if name in options
    }
    if (output := options.get("output")) and output.calibration:
        options["output"] = replace(output, calibration=change(output.calibration))
    if "chosen_with" in options:
        options["chosen_with"] = _with_paths(dict(options["chosen_with"]), change)
    return options


def _from_folder(path: Path, folder: Path) -> Path:
    """Relative where possible, so that a recipe and its scan can move together."""
    path, folder = user_path(path).absolute(), folder.resolve()
    path = path.parent.resolve() / path.name  # a link keeps its name, whose suffix picks the reader
    return Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path
