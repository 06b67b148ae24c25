"""The errors that the package raises."""

from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Unusable input. The message is one line that names the cause and holds no patient details."""


class NothingVisible(InputError):
    """A scene that would show only its background."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""


def missing_extra(purpose: str, extra: str) -> InputError:
    """The error for a `purpose`, such as "training", that needs the packages of `extra`."""
    return InputError(f'{purpose} needs the {extra} extra: in plenovol\'s checkout, run pip install ".[{extra}]"')


def import_extra(module: str, purpose: str, extra: str) -> Any:
    """Import an optional `module`, or raise `missing_extra(purpose, extra)`."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise missing_extra(purpose, extra) from None
