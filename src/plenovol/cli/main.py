"""The `plenovol` command: parse, dispatch, and turn failures into one line."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from plenovol.errors import InputError

# Each is a module here with a docstring, `add_arguments(parser)` and `run(arguments)`.
COMMANDS: tuple[str, ...] = (
    "demo",
    "view",
    "render",
    "batch",
    "cast",
    "synthesize",
    "convert",
    "refocus",
    "epipolar",
    "evaluate",
    "dataset",
    "info",
    "benchmark",
    "train",
    "reproduce",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"plenovol: error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="plenovol", description="Turn a CT, MRI or scientific volume into a light field.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"plenovol.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def run(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (InputError, OSError) as error:
        print("plenovol: error:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except MemoryError:
        print("plenovol: error: out of memory", file=sys.stderr)
        return 1
    return 0


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run())
    except KeyboardInterrupt:
        print("plenovol: interrupted", file=sys.stderr, flush=True)
        os._exit(130)  # scratch files are gone by now; a normal exit would wait for busy threads
