"""Write the manual's reference pages from the code: python tools/reference.py"""

import argparse
import inspect
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import plenovol as pv
from plenovol.cli.arguments import help_text, meaning, spelling
from plenovol.cli.main import COMMANDS, build_parser
from plenovol.jobs.animation_options import Keyframe
from plenovol.jobs.options import GROUPS, OPTIONS, WARP_OPTIONS, option_types, types_in
from plenovol.jobs.scene_options import LayerLook, OverlayOptions, SourceOptions
from plenovol.jobs.signature import OPTIONS_HEADING
from plenovol.looks.formats.native import LookTable
from plenovol.support.options import Option, declared, first_key, listed, mapped, members, table_in

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
_NOTICE = "<!-- Written by tools/reference.py: change the code, then run it. -->"
_PLAIN_TYPES = {int: "integer", float: "number", bool: "boolean", str: "text", Path: "path"}
_TABLES = {
    Keyframe: "Keyframe",
    SourceOptions: "Source",
    LayerLook: "Layer look",
    OverlayOptions: "Layer look",
}  # their headings
_PUBLIC_MEMBERS = {"Recipe": ["changed"]}  # the rest of it serves the package itself


def pages() -> dict[str, str]:
    """The text of each page, by its file's name."""
    writers = {"options.md": _options, "commands.md": _commands, "api.md": _api}
    return {name: "\n\n".join([_NOTICE, *filter(None, blocks())]) + "\n" for name, blocks in writers.items()}


def _table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heading = list(heading)
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _options() -> Iterator[str]:
    yield "# Options"
    yield (
        "Each is a keyword of `pv.render`, a key of a [recipe](../guides/recipes.md) and, unless it is a table, "
        "an option of the [commands](commands.md). In Python a table is a dict, or the class that is named. "
        "A recipe keeps the output options in its table `[output]`."
    )
    for title, group in GROUPS.items():
        yield f"## {title.capitalize()}"
        yield str(group.__doc__)
        yield _option_table(declared(group))
    yield "## Layer look"
    yield "The keys of a table in `channel_looks`. An `overlay` adds a `volume` and the [source](#source) options."
    yield _option_table(declared(LayerLook), types_in(LayerLook))
    yield "## Keyframe"
    yield str(Keyframe.__doc__)
    yield _option_table(declared(Keyframe), types_in(Keyframe))
    yield "## Warp"
    yield "The keys of the table `warp`. `--paper`, like `pv.Warp.paper()`, starts from the warp of Martin et al. 2019."
    yield _option_table(WARP_OPTIONS)


def _option_table(options: dict[str, Option], types: dict[str, Any] | None = None) -> str:
    """`types` are those of a table's keys, which the commands do not take one by one."""

    def row(name: str, option: Option) -> list[str]:
        if types:
            return [f"`{name}`", _type(types[name]), option.default, option.meaning]
        words = "NAME" if str(option.words).startswith("{") else str(option.words).replace(", ", " ")
        command = "" if option.words is None else f"`{f'{spelling(name)} {words}'.strip()}`"
        return [f"`{name}`", command, _type(option_types()[name]), option.default, meaning(name)]

    return _table(
        ["Key", *["Command"] * (not types), "Type", "Default", "Meaning"], map(row, options, options.values())
    )


def _type(annotation: Any) -> str:
    allowed = members(annotation)
    if table := table_in(annotation):
        one = f"[table](#{_TABLES[table].lower().replace(' ', '-')})"
        one += f" or its `{first_key(table)}`" * (table is not Keyframe)
        return f"[{one}, ...]" if listed(annotation) else one
    if item := listed(annotation):
        return f"[{_type(item)}, ...]"
    if Path in allowed:
        return _PLAIN_TYPES[Path]
    if len(allowed) > 1:
        return " or ".join(map(_type, allowed))
    (kind,) = allowed
    parts = get_args(kind)
    if get_origin(kind) is Literal:
        return ", ".join(f'`"{part}"`' for part in parts)
    if values := mapped(kind):
        return f"table of {_type(values)}"
    if get_origin(kind) is tuple:
        return f"[{_type(parts[0])}, ...]" if ... in parts else f"{len(parts)} x {_type(parts[0])}"
    if is_dataclass(kind):
        keys = LookTable.model_fields if kind is pv.Look else [field.name for field in fields(kind)]
        return f"`{kind.__name__}` ({', '.join(keys)})"
    return _PLAIN_TYPES[kind]


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield "`plenovol COMMAND --help` lists the same. [Options](options.md) describes those that the commands share."
    (subparsers,) = (action for action in build_parser()._actions if action.choices)
    for name in COMMANDS:
        parser = subparsers.choices[name]
        actions = [action for action in parser._actions if action.dest != "help"]
        actions.sort(key=lambda action: (bool(action.option_strings), not action.required))
        shared = [action for action in actions if _is_declared(action)]
        yield f"## {name}"
        yield " ".join(parser.description.split())
        yield _table(["Argument", "Meaning"], (_argument(action) for action in actions if action not in shared))
        yield _shared_options({action.dest for action in shared})


def _is_declared(action: argparse.Action) -> bool:
    if action.dest == "paper":  # described with the warp options
        return True
    return action.dest in OPTIONS | WARP_OPTIONS and action.help == help_text(action.dest)


def _argument(action: argparse.Action) -> list[str]:
    words = action.metavar or (f"{{{','.join(map(str, action.choices))}}}" if action.choices else action.dest.upper())
    words = "" if action.nargs == 0 else " ".join(words) if isinstance(words, tuple) else words
    words = {"+": f"{words}...", "*": f"[{words}...]", "?": f"[{words}]"}.get(action.nargs, words)
    required = " (required)" if action.required and action.option_strings else ""
    return [f"`{' '.join([*action.option_strings[:1], words]).strip()}`{required}", (action.help or "") % vars(action)]


def _shared_options(names: set[str]) -> str:
    """Whole groups by name, and other options one by one."""
    groups, singles = [], []
    for title, options in [*((title, declared(group)) for title, group in GROUPS.items()), ("warp", WARP_OPTIONS)]:
        offered = [name for name, option in options.items() if option.words is not None]
        if names.issuperset(offered):
            groups.append(f"[{title}](options.md#{title})")
        else:
            singles += ["`--paper`"] * (title == "warp" and "paper" in names)
            singles += [f"`{spelling(name)}`" for name in offered if name in names]
    return f"Shared options: {', '.join(groups + singles)}." if names else ""


def _api() -> Iterator[str]:
    yield "# Python API"
    yield "Every name is in `plenovol`, imported here as `pv`. [Options](options.md) lists the keywords of `render`."
    values = {name: getattr(pv, name) for name in sorted(dir(pv), key=str.lower)}
    errors = {name: value for name, value in values.items() if inspect.isclass(value) and issubclass(value, Exception)}
    for title, belongs in (("Functions", inspect.isfunction), ("Classes", inspect.isclass)):
        yield f"## {title}"
        for name, value in values.items():
            if belongs(value) and name not in errors:
                yield f"### {name}"
                yield f"`pv.{name}{_signature(value)}`"
                yield _docstring(value)
                yield "\n".join(_members(value)) if inspect.isclass(value) else ""
    yield "## Errors"
    rows = ([f"`{name}`", f"`{error.__base__.__name__}`", _docstring(error)] for name, error in errors.items())
    yield _table(["Name", "A kind of", "Meaning"], rows)


def _members(owner: type) -> Iterator[str]:
    for name in _PUBLIC_MEMBERS.get(owner.__name__, vars(owner)):
        member = getattr(owner, name, None)
        if not name.startswith("_") and hasattr(vars(owner)[name], "__get__"):
            call = _signature(member) if inspect.isfunction(member) or inspect.ismethod(member) else ""
            text = _docstring(member).replace("\n\n", "\n").replace("\n", "\n  ")
            yield f"- `.{name}{call}` {text}".rstrip()


def _signature(function: Any) -> str:
    """Names and plain defaults. Annotations print differently under each version of Python and NumPy."""
    signature = inspect.signature(function)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "self"]
    if set(signature.parameters) >= set(declared(pv.Recipe)):
        parameters = [each for each in parameters if each.name not in (*OPTIONS, "output", "chosen_with", "viewer")]
        parameters.append(inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD))
    bare = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
    return re.sub(r"<(function|factory).*?>(?=[,)])", "...", str(bare))


def _docstring(value: Any) -> str:
    """As Markdown: a paragraph on one line, and a section such as "Args:" as a list."""
    text = (inspect.getdoc(value) or "").partition(OPTIONS_HEADING)[0]
    blocks = []
    for paragraph in text.split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading in ("Args:", "Attributes:"):
            entries = (" ".join(entry.split()).partition(": ") for entry in re.split(r"\n {4}(?=\S)", body))
            blocks.append("\n".join(f"- `{name}`: {about}" for name, _, about in entries))
        else:
            blocks.append(" ".join(paragraph.split()))
    return "\n\n".join(blocks)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, page in pages().items():
        (FOLDER / file_name).write_text(page, encoding="utf-8", newline="\n")
        print("wrote", FOLDER / file_name)
