"""Recipes as TOML."""

import json
import logging
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from pydantic import ValidationError

from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.jobs.options import path_options
from plenovol.jobs.recipe import FRAMING, LOOK, Recipe
from plenovol.jobs.tables import problem_with, stored_type, table_of, values_of
from plenovol.looks.formats.native import LookTable, toml_text
from plenovol.support.atomic import replacing
from plenovol.support.options import declared
from plenovol.support.paths import user_path

VERSION = 1
_MOST_BYTES = 16_000_000
_INNER_TABLES = {"output": declared(OutputOptions), "chosen_with": LOOK + FRAMING}
_Document = table_of(
    declared(Recipe),
    volume=(stored_type(Path), ...),
    **{name: (table_of(keys) | None, None) for name, keys in _INNER_TABLES.items()},
)


def load_recipe(path: str | Path) -> Recipe:
    """Read a recipe from the TOML file at `path`. The paths in it count from the file's folder."""
    path = user_path(path)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is over {_MOST_BYTES // 10**6} MB, too large for a recipe")
        document = _migrated(tomllib.loads(path.read_text("utf-8-sig")), path)
        # Strict pydantic takes lists for tuples, and tables for dataclasses, only from JSON.
        table = _Document.model_validate_json(json.dumps(document, default=_refuse_date), strict=True)
        return Recipe(**_with_paths(values_of(table), lambda stored: _read_path(stored, path.parent)))
    except ValidationError as error:
        cause = problem_with(error)
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except RecursionError:
        cause = "its lists are nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"cannot read the recipe {path}: {cause}")


def _refuse_date(value: object) -> None:
    raise InputError(f"{value} is read as a date or a time: put it in quotes")


def _migrated(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """What any release has written, in today's terms."""
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"a recipe starts with the line: version = {VERSION}")
    if version > VERSION:
        raise InputError(f"it is a version {version} recipe; this plenovol reads version {VERSION}: upgrade")
    if document.get("device") == "cuda":
        logging.getLogger(__name__).warning(
            '%s asks for the CUDA back end, which is gone, so the device is "auto": delete its device line', path
        )
        document["device"] = "auto"
    return document


def save_recipe(recipe: Recipe, path: str | Path) -> None:
    """Write `recipe`, whose volume must be a file or folder, to the .toml file at `path`.

    Its paths are written relative to that file, so that the two can move together.
    """
    path = user_path(path)
    check_recipe_name(path)
    if not isinstance(recipe.volume, str | os.PathLike):
        raise InputError("a recipe names its volume by path: save the array to a file first")
    options = recipe.given() | {"output": recipe.output.given()}
    options = _with_paths(options, lambda inner: _stored_path(inner, path.parent))
    options |= {"look": recipe.look and LookTable.from_look(recipe.look), "output": options["output"] or None}
    try:
        document = _Document(**options).model_dump(mode="json", exclude_none=True)
    except ValidationError as error:
        raise InputError(f"cannot write {path}: {problem_with(error)}") from None
    with replacing(path) as scratch:
        scratch.write_text(toml_text({"version": VERSION, "volume": None} | document), encoding="utf-8")


def check_recipe_name(path: Path) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"cannot write {path}: a recipe is saved as a .toml file")


def _with_paths(options: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    paths = {name: change(options[name]) for name in ("volume", *path_options()) if name in options}
    tables = {name: _with_paths(dict(options[name]), change) for name in _INNER_TABLES if name in options}
    return options | paths | tables


def _read_path(stored: str | dict[str, str], folder: Path) -> Path:
    text = stored if isinstance(stored, str) else os.fsdecode(unquote_to_bytes(stored["percent_encoded"]))
    if "\0" in text:
        raise InputError(f"the path {text!r} holds a null character")
    return user_path(text, folder)


def _stored_path(path: str | Path, folder: Path) -> str | dict[str, str]:
    path, folder = user_path(path).absolute(), folder.resolve()
    path = path.parent.resolve() / path.name  # a link keeps its name, whose suffix picks the reader
    text = os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
    if text.startswith("~"):  # a name, not the home folder
        text = f"./{text}"
    try:
        text.encode()
    except UnicodeError:
        return {"percent_encoded": quote(os.fsencode(text))}
    return text
