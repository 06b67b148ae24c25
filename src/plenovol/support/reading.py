"""Turn a failure to read a file into one line that names the file and the cause."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten

from plenovol.errors import Cancelled, InputError

DAMAGED = "it is cut off, damaged, or not what its name says"

_PACKAGE = Path(__file__).parents[1]


@contextmanager
def reading(name: object, *, private: bool = False) -> Iterator[None]:
    """Raise whatever fails in the block as an `InputError`, with the original exception as its cause.

    Args:
        name: What the message calls the file.
        private: The file may hold patient details, which a library's exception could quote. Only the exception's
            type and origin are then shown; the exception itself is the error's `__context__`.
    """
    try:
        yield
    except (ImportError, MemoryError, Cancelled):
        raise
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from error.__cause__
    except Exception as error:
        raise InputError(f"cannot read {name}: {_explain(error, private)}") from (None if private else error)


def _explain(error: Exception, private: bool) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    origin = traceback.extract_tb(error.__traceback__)[-1]
    if _is_rejection(error, Path(origin.filename)):
        return DAMAGED
    text = "" if private or not str(error) else f" ({shorten(str(error), 120)})"
    return (
        f"unexpected {type(error).__name__}{text} at {Path(origin.filename).name}:{origin.lineno}; "
        "if other programs open it, please report this as a bug in plenovol"
    )


def _is_rejection(error: Exception, source_file: Path) -> bool:
    """Whether a library refused the bytes, as opposed to code going wrong."""
    if isinstance(error, EOFError | OSError) or type(error).__module__ != "builtins":  # such as zlib.error
        return True
    # Pillow raises SyntaxError for a bad header.
    return isinstance(error, ValueError | SyntaxError) and not source_file.is_relative_to(_PACKAGE)
