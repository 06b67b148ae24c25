"""The `plenovol` command: parse, dispatch, and turn failures into one line."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Container, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from plenovol.errors import InputError
from plenovol.support.interrupts import interruptible, unwind_on_termination
from plenovol.support.terminal import escaped_output, printable

# Each is a module here with a docstring, `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "demo": "try it on a generated heart",
    "view": "explore a volume in a browser",
    "render": "turn a volume into a light field",
    "cast": "show a volume on a Looking Glass",
    "info": "describe a volume",
    "batch": "render many recipes or scans, here or on a cluster",
    "synthesize": "make a light field from one picture",
    "convert": "write a light field in another format",
    "refocus": "photograph a light field through a wide lens",
    "epipolar": "cut an epipolar image from a light field",
    "evaluate": "score one light field against another",
    "dataset": "render light fields to train on",
    "train": "train a network",
    "reproduce": "repeat the papers' experiments",
    "benchmark": "measure speed and quality beside VTK",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"plenovol: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser(chosen: Container[str] = COMMANDS) -> argparse.ArgumentParser:
    """Only the `chosen` commands are imported and given their options."""
    parser = _Parser(prog="plenovol", description="Turn a CT, MRI or scientific volume into a light field.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in chosen:
            module = import_module(f"plenovol.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def run(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (by default, the process's arguments) and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    arguments = build_parser(argv[:1]).parse_args(argv)
    with escaped_output(), interruptible():
        return _exit_status(arguments)


def _exit_status(arguments: argparse.Namespace) -> int:
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # as in `plenovol info scan | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        print("plenovol: error:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except MemoryError:
        print("plenovol: error: out of memory", file=sys.stderr)
        return 1
    return 0


def main() -> None:
    atexit.register(gc.freeze)  # searching Numba's objects for cycles on the way out takes a fifth of a short run
    unwind_on_termination()
    try:
        sys.exit(run())
    except KeyboardInterrupt:
        with suppress(OSError):  # whatever read our output may have been stopped too
            print("plenovol: interrupted", file=sys.stderr, flush=True)
        os._exit(130)  # scratch files are gone by now; a normal exit would wait for busy threads
