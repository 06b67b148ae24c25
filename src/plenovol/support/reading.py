"""Every way that a file can fail to load, as one line."""

from collections.abc import Iterator
from contextlib import contextmanager

from plenovol.errors import InputError


@contextmanager
def reading(name: object) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from None
    except Exception as error:  # libraries fail on damaged files in every way
        cause = getattr(error, "strerror", None) or "it is cut off, damaged, or not what its name says"
        raise InputError(f"cannot read {name}: {cause}") from None
