"""Write the pages' TypeScript declarations from the Python models of their messages.

python tools/message_types.py [--check]
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from plenovol.fields.player.headers import FieldHeader, FinishedField, Picture
from plenovol.viewer.messages import Request
from plenovol.viewer.replies import Answer, Reply

PACKAGE = Path(__file__).parents[1] / "src" / "plenovol"
# Each file declares these types and all that they hold, but imports what an earlier file has declared.
FILES = {
    PACKAGE / "fields/player/page/headers.d.ts": {"PlayerHeader": FieldHeader | FinishedField | Picture},
    PACKAGE / "viewer/page/messages.d.ts": {"Request": Request, "Answer": Answer, "Reply": Reply},
}
_BANNER = "// Written by `make types` from the Python models: change those, not this file."
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}

Schema = dict[str, Any]


def typescript(schema: Schema) -> str:
    """The type of a JSON schema. A tuple is an array, because the pages do their vector arithmetic with `map`."""
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"const": value}:
            return json.dumps(value)
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"anyOf": choices} | {"oneOf": choices}:
            return " | ".join(dict.fromkeys(map(typescript, choices)))
        case {"prefixItems": items}:
            return typescript({"items": {"anyOf": items}})
        case {"items": item}:
            inner = typescript(item)
            return f"({inner})[]" if " | " in inner else f"{inner}[]"
        case {"properties": properties}:
            # A model is dumped with all its fields, and the page sends them all back.
            return "{\n" + "".join(f"  {name}: {typescript(part)};\n" for name, part in properties.items()) + "}"
        case {"additionalProperties": dict(values)}:
            return f"Record<string, {typescript(values)}>"
        case {"additionalProperties": True}:
            return "Record<string, unknown>"
        case {"type": str(name)} if name in _SCALARS:
            return _SCALARS[name]
    raise ValueError(f"no TypeScript type is known for the schema {schema}")


def _declaration(name: str, schema: Schema) -> str:
    lines = schema.get("description", "").splitlines()
    comment = "/**\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n" if lines else ""
    return f"{comment}export type {name} = {typescript(schema)};"


def declarations() -> dict[Path, str]:
    texts: dict[Path, str] = {}
    declared: dict[Path, set[str]] = {}
    for path, unions in FILES.items():
        schemas: dict[str, Schema] = {}
        for name, union in unions.items():
            schema = TypeAdapter(union).json_schema(mode="serialization")
            schemas |= schema.pop("$defs") | {name: schema}
        parts = [_BANNER]
        for earlier, names in declared.items():
            relative = Path(os.path.relpath(earlier, path.parent)).as_posix()
            parts.append(f'import type {{ {", ".join(sorted(names & schemas.keys()))} }} from "{relative}";')
            schemas = {name: schema for name, schema in schemas.items() if name not in names}
        declared[path] = set(schemas)
        texts[path] = "\n\n".join([*parts, *(_declaration(name, schemas[name]) for name in sorted(schemas))]) + "\n"
    return texts


def main(check: bool) -> None:
    for path, text in declarations().items():
        if not check:
            path.write_text(text, "utf-8")
        elif path.read_text("utf-8") != text:
            sys.exit(f"{path.name} does not match the Python models: run `make types`")


if __name__ == "__main__":
    main("--check" in sys.argv[1:])
