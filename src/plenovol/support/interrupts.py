"""Ctrl-C and its kin unwind the stack, so that partial files are removed."""

import os
import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_REPEAT_SECONDS = 0.05


def unwind_on_termination() -> None:
    """Treat SIGTERM and SIGHUP as Ctrl-C. Under nohup, SIGHUP stays ignored."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell and the kernel each send one
        for descriptor in terminals:  # writing to a closed terminal would raise in the middle of cleaning up
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        raise KeyboardInterrupt

    signal.signal(signal.SIGHUP, hang_up)


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise again a KeyboardInterrupt that Python discards: soon, or at the latest when the block ends.

    Python cannot raise from a finaliser or a C callback. After a long call into h5py or LLVM, that is often the
    first Python code to run, and so the place where a pending Ctrl-C lands.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual_hook, repeats = sys.unraisablehook, []

    def hook(discarded: Any) -> None:
        if not isinstance(discarded.exc_value, KeyboardInterrupt):
            usual_hook(discarded)
            return
        repeats.append(threading.Timer(_REPEAT_SECONDS, interrupt_main))
        repeats[-1].start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for repeat in repeats:
            repeat.cancel()
    if repeats:
        raise KeyboardInterrupt
