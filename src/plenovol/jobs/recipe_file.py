"""Recipes as TOML."""

import json
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from pydantic import ValidationError

from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.jobs.changes import BY_DEFAULT, Chosen
from plenovol.jobs.migration import from_version_1
from plenovol.jobs.options import FACE, FRAMING, LOOK, option_types
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.tables import problem_with, stored_type, stored_values, table_of, values_of
from plenovol.looks.formats.native import toml_text
from plenovol.support.atomic import replacing
from plenovol.support.options import declared, first_key, listed, table_in
from plenovol.support.paths import user_path

VERSION = 2
_MOST_BYTES = 16_000_000
_PATH_KEYS = ("volume", "transfer", "model", "calibration", "font")
_USERS_TABLES = ("colors", "label_opacity", "viewer")  # whose keys are not options
_Document = table_of(
    declared(Recipe),
    volume=(stored_type(Path), ...),
    output=(table_of(declared(OutputOptions)) | None, None),
    chosen_with=(
        table_of(LOOK + FRAMING + FACE, **{BY_DEFAULT: (list[Chosen] | None, None)}) | None,
        None,
    ),
    viewer=(dict[str, Any] | None, None),
)


def load_recipe(path: str | Path) -> Recipe:
    """Read a recipe from the TOML file at `path`. The paths in it count from the file's folder."""
    path = user_path(path)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is over {_MOST_BYTES // 10**6} MB, too large for a recipe")
        document = _spelt_out(_migrated(tomllib.loads(path.read_text("utf-8-sig")), path))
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
    if version == 1:
        from_version_1(document, path)
    return document


def _spelt_out(document: dict[str, Any]) -> dict[str, Any]:
    """One item stands for a list of one, and a path or a colour map for a table with only that key."""

    def as_table(table: type, value: Any) -> Any:
        return value if isinstance(value, dict) and "percent_encoded" not in value else {first_key(table): value}

    for name in document.keys() & option_types().keys():
        annotation, value = option_types()[name], document[name]
        items = value if isinstance(value, list) and listed(annotation) else [value]
        if table := table_in(annotation):
            items = [as_table(table, item) for item in items]
        document[name] = items if listed(annotation) else items[0]
    return document


def save_recipe(recipe: Recipe, path: str | Path) -> None:
    """Write `recipe`, whose volume must be a file or folder, to the .toml file at `path`.

    Its paths are written relative to that file, so that the two can move together.
    """
    path = user_path(path)
    check_recipe_name(path)
    if not all(isinstance(source.volume, Path) for source in recipe.sources):
        raise InputError("a recipe names its volumes by path: write each array to a file first, with pv.save")
    options = _with_paths(stored_values(recipe), lambda inner: _stored_path(inner, path.parent))
    options["output"] = options["output"] or None
    try:
        document = _Document(**options).model_dump(mode="json", exclude_none=True)
    except ValidationError as error:
        raise InputError(f"cannot write {path}: {problem_with(error)}") from None
    for name in ("labels", "mask"):
        if document.get(name, {}).keys() == {"volume"}:
            document[name] = document[name]["volume"]
    with replacing(path) as scratch:
        scratch.write_text(toml_text({"version": VERSION, "volume": None} | document), encoding="utf-8")


def check_recipe_name(path: Path) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"cannot write {path}: a recipe is saved as a .toml file")


def _with_paths(value: Any, change: Callable[[Any], Any], key: str = "") -> Any:
    """`value`, which is plain data stored under `key`, with `change` applied to each path in it."""
    if key in _PATH_KEYS:
        return change(value)
    if isinstance(value, dict) and key not in _USERS_TABLES:
        return {name: _with_paths(item, change, name) for name, item in value.items()}
    return type(value)(_with_paths(item, change) for item in value) if isinstance(value, list | tuple) else value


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
