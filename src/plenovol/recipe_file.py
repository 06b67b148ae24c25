"""Recipes as TOML."""

import os
import tomllib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model

from plenovol.atomic import replacing
from plenovol.errors import InputError
from plenovol.looks.formats.native import LookTable, first_problem, toml_text
from plenovol.recipe import Recipe

VERSION = 1
_MOST_BYTES = 16_000_000
_PATHS = ("volume", "transfer")

_FIELDS: dict[str, Any] = {field.name: (field.type, None) for field in fields(Recipe)}
_Document = create_model(
    "Document",
    __config__=ConfigDict(extra="forbid"),
    **_FIELDS | {"volume": (Path, ...), "look": (LookTable | None, None)},
)


def load_recipe(path: str | Path) -> Recipe:
    """Paths in the file count from its folder."""
    path = Path(path)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is over {_MOST_BYTES // 10**6} MB, too large for a recipe")
        options = dict(_Document.model_validate(_current(tomllib.loads(path.read_text("utf-8-sig")))))
        for name in _PATHS:
            options[name] = options[name] and path.parent / options[name].expanduser()
        return Recipe(**options | {"look": options["look"] and options["look"].to_look()})
    except ValidationError as error:
        cause = first_problem(error)
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"cannot read the recipe {path}: {cause}")


def _current(document: dict[str, Any]) -> dict[str, Any]:
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"a recipe starts with the line: version = {VERSION}")
    if version > VERSION:
        raise InputError(f"it is a version {version} recipe; this plenovol reads version {VERSION}: upgrade")
    return document


def save_recipe(recipe: Recipe, path: str | Path) -> None:
    path = Path(path)
    check_recipe_name(path)
    if not isinstance(recipe.volume, str | os.PathLike):
        raise InputError("a recipe names its volume by path: save the array to a file first")
    paths = {name: _from_folder(Path(value), path.parent) for name, value in recipe.given(*_PATHS).items()}
    document = _Document(
        **replace(recipe, **paths).given() | {"look": recipe.look and LookTable.from_look(recipe.look)}
    )
    with replacing(path) as scratch:
        text = toml_text({"version": VERSION, **document.model_dump(mode="json", exclude_none=True)})
        scratch.write_text(text, encoding="utf-8")


def check_recipe_name(path: Path) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"cannot write {path}: a recipe is saved as a .toml file")


def _from_folder(path: Path, folder: Path) -> str:
    """Relative where possible, so that a recipe and its scan can move together."""
    path, folder = path.expanduser().resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
