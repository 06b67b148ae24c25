"""A progress bar with the time left, drawn only where a person is watching."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from plenovol.support.terminal import escaped_output, printable, unescaped


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a thread-safe function that counts one of `total` items as done, on a bar labelled `description`."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(file=unescaped(sys.stderr)), transient=True, redirect_stdout=os.isatty(1))
    with bar, escaped_output():  # Rich takes over the streams, and obeys escape codes in what is printed meanwhile
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda: bar.advance(task)
