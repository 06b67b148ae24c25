"""The one error that the package raises for bad input."""


class InputError(ValueError):
    """Unusable input. The message is one line that names the cause and holds no patient details."""
