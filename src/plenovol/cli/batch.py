"""Render many recipes, here or on a cluster. In each output's name, {name} stands for the recipe's."""

import argparse
import sys

from plenovol.cli.cluster_options import add_scheduler_option
from plenovol.cli.output_options import add_output_options, output_options
from plenovol.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipes", nargs="+", metavar="RECIPE", help="a .toml file, or a folder of them")
    parser.add_argument("--skip-existing", action="store_true", help="leave out recipes whose outputs all exist")
    add_scheduler_option(parser)
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.jobs.batch import run_batch

    options, failures, total = output_options(arguments), 0, 0
    for outcome in run_batch(
        arguments.recipes, arguments.outputs, options, arguments.skip_existing, arguments.scheduler
    ):
        total, failures = total + 1, failures + bool(outcome.error)
        for note in outcome.notes:
            print(f"{outcome.recipe}: {note}", file=sys.stderr)
        if outcome.error:
            print(f"{outcome.recipe} failed: {outcome.error}", file=sys.stderr)
        else:
            print(f"{', '.join(map(str, outcome.outputs))}: {outcome.summary}", flush=True)
    if failures:
        raise InputError(f"{failures} of {total} recipes failed: --skip-existing runs only those again")
