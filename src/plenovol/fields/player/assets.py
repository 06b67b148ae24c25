"""The player's files, and JavaScript modules joined into one script that needs no server and no bundler."""

import re
from pathlib import Path

PAGE = Path(__file__).with_name("page")
_IMPORT = re.compile(r'^import \{[^}]*\} from "([\w./]+\.js)";\n', re.MULTILINE)


def player_style() -> str:
    return (PAGE / "player.css").read_text("utf-8")


def joined_script(entry: Path) -> str:
    """The module `entry` after all that it imports. They then share one scope, so their top-level names must differ."""
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in sources:
            source = path.read_text("utf-8")
            for imported in _IMPORT.findall(source):
                add((path.parent / imported).resolve())
            sources[path] = re.sub(r"^export (?!default)", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    add(entry.resolve())
    return "\n".join(sources.values())
