"""The package's warnings, gathered so that they can be passed on with the name of what they are about."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGE = logging.getLogger("plenovol")


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.notes.append(record.getMessage())


@contextmanager
def collected_notes(log: logging.Logger = _PACKAGE) -> Iterator[list[str]]:
    """Yield a list that the notes of `log` join, in place of being printed."""
    collector = _Collector()
    log.addHandler(collector)
    try:
        yield collector.notes
    finally:
        log.removeHandler(collector)
