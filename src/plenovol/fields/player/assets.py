"""The page's files, and its modules joined into one script for where there is no server to fetch them from."""

import re
from pathlib import Path

PAGE = Path(__file__).with_name("page")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)


def style() -> str:
    return (PAGE / "style.css").read_text("utf-8")


def joined_script(entry: str) -> str:
    """`entry` after all that it imports. The modules share one scope, so their top-level names must differ."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = (PAGE / name).read_text("utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            sources[name] = re.sub(r"^export (?!default)", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    add(entry)
    return "\n".join(sources.values())
