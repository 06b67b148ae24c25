"""What a reader returns for each preset in a file."""

from collections.abc import Callable

from plenovol.core.scene import Look
from plenovol.core.volume import Volume

# The preset's name, and how to make its look: ranges and units in most formats depend on the volume.
Entry = tuple[str, Callable[[Volume], Look]]
