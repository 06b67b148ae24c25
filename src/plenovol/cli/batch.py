"""Render many recipes or scans, here or on a cluster. In any path, {name} stands for each one's name."""

import argparse
import sys

from plenovol.cli.cluster_options import add_scheduler_option
from plenovol.cli.job_options import add_job_groups, job_keywords
from plenovol.cli.output_options import add_output_options
from plenovol.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    jobs = "a recipe (.toml), a folder of them, a volume file, or a pattern such as cases/{name}/ct.nii.gz"
    parser.add_argument("recipes", nargs="+", metavar="JOB", help=jobs)
    parser.add_argument("--skip-existing", action="store_true", help="leave out jobs whose outputs all exist")
    add_scheduler_option(parser)
    add_output_options(parser)
    add_job_groups(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.jobs.batch import run_batch

    options, failures, total = job_keywords(arguments), 0, 0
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
        raise InputError(f"{failures} of {total} jobs failed: --skip-existing runs only those again")
