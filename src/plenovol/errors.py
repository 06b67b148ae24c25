"""The errors that the package raises."""


class InputError(ValueError):
    """Unusable input. The message is one line that names the cause and holds no patient details."""


class NothingVisible(InputError):
    """A scene that would show only its background."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""


def missing_extra(purpose: str, extra: str) -> InputError:
    return InputError(f'{purpose} needs the {extra} extra: in plenovol\'s checkout, run pip install ".[{extra}]"')
