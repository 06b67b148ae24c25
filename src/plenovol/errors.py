"""The one error that the package raises for bad input."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and holds no patient details."""
