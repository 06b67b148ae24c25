"""Silencing the readers' notes, and saying which of a job's volumes they are about."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from plenovol.support.notes import collected_notes

_READERS = logging.getLogger("plenovol.readers")
_CHANGING = threading.RLock()  # or two threads could each restore the other's settings


@contextmanager
def without_notes() -> Iterator[None]:
    """For a source that is opened more than once."""
    with _CHANGING:
        level = _READERS.level
        _READERS.setLevel(logging.ERROR)
        try:
            yield
        finally:
            _READERS.setLevel(level)


@contextmanager
def notes_about(subject: str) -> Iterator[None]:
    """Put a `subject` such as "the mask" before each note that does not name it. A file's name may name a patient."""
    with _CHANGING, collected_notes(_READERS) as notes:
        _READERS.propagate = False
        try:
            yield
        finally:
            _READERS.propagate = True
            for note in notes:
                logging.getLogger("plenovol").warning("%s", note if subject in note else f"{subject}: {note}")
