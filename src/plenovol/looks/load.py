"""Read a look from a transfer function file."""

import configparser
import json
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from xml.etree.ElementTree import ParseError

from plenovol.core.scene import Look
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.formats import inviwo, mricrogl, native, paraview, slicer
from plenovol.looks.formats.entry import Entry
from plenovol.looks.presets import match_name

MOST_BYTES = 16_000_000


def load_look(path: str | Path, volume: Volume, name: str | None = None) -> Look:
    """Read a look from a transfer function file.

    Args:
        path: Our .toml, Slicer's .vp, .vp.json or presets.xml, ParaView's .json, Inviwo's .itf or MRIcroGL's .clut.
        volume: The volume that it is for. In most formats, ranges and units depend on it.
        name: Which of several presets, by name or by number.
    """
    with _reading(path):
        entries = _entries(Path(path))
        if name is None and len(entries) > 1:
            raise InputError(f"it holds {len(entries)} presets; name one of: {', '.join(entries)}")
        make = next(iter(entries.values())) if name is None else entries[match_name(name, entries)]
        return make(volume)


def look_names(path: str | Path) -> list[str]:
    """The presets in the file at `path`. One with no name of its own goes by its number."""
    with _reading(path):
        return list(_entries(Path(path)))


def _read_json(content: bytes) -> list[Entry]:
    document = json.loads(content)
    return (slicer if "volumeProperties" in document else paraview).read_json(document)


_READERS: dict[str, Callable[[bytes], list[Entry]]] = {
    ".toml": native.read_toml,
    ".vp": slicer.read_vp,
    ".json": _read_json,
    ".xml": slicer.read_xml,
    ".itf": inviwo.read_itf,
    ".clut": mricrogl.read_clut,
}


def _entries(path: Path) -> dict[str, Callable[[Volume], Look]]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES // 10**6} MB, too large for a transfer function")
    if not path.is_file() or path.suffix.lower() not in _READERS:
        raise InputError(f"a transfer function is a file that ends in {', '.join(_READERS)}")
    if not (content := path.read_bytes()).strip():
        raise InputError("it is empty")
    entries = _READERS[path.suffix.lower()](content)
    if not entries:
        raise InputError("it holds no transfer function")
    uses = Counter(name for name, _ in entries)
    return {
        " ".join((name if name and uses[name] == 1 else f"{name} {number}").split()): make
        for number, (name, make) in enumerate(entries, 1)
    }


@contextmanager
def _reading(path: str | Path) -> Iterator[None]:
    """Turn whatever a damaged file provokes into one line that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None
    except KeyError as error:
        raise InputError(f"cannot read {path}: {error} is missing") from None
    except (json.JSONDecodeError, tomllib.TOMLDecodeError, ParseError) as error:
        raise InputError(f"cannot read {path}: its syntax is broken or it is cut off: {error}") from None
    except (ValueError, configparser.Error) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from None
    except (TypeError, AttributeError, LookupError, OverflowError, RecursionError) as error:
        cause = f"{type(error).__name__}: {shorten(str(error), 80)}"
        raise InputError(f"cannot read {path}: it is not laid out as a transfer function ({cause})") from error
