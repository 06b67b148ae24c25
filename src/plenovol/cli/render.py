"""Turn a volume into a light field."""

import argparse

from plenovol.cli.cluster_options import add_scheduler_option
from plenovol.cli.job_options import add_job_options, recipe_from
from plenovol.cli.output_options import add_output_options, output_options
from plenovol.errors import InputError
from plenovol.support.paths import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_options(parser)
    parser.add_argument("--save-recipe", type=user_path, metavar="FILE", help="a .toml that repeats this job exactly")
    add_scheduler_option(parser)
    add_job_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.fields.output import check_target

    recipe = recipe_from(arguments)
    if arguments.scheduler is not None and not recipe.animated:
        raise InputError("--scheduler shares out the frames of an animation: add --turntable, --rock or --time-series")
    # A recipe's output options wait for an output that can use them; those typed now must find one.
    saved = recipe.output.given().keys() - output_options(arguments).given().keys()
    outputs = recipe.plan(arguments.outputs, [arguments.volume], optional=saved)
    if arguments.save_recipe:
        from plenovol.jobs.recipe_file import check_recipe_name, save_recipe

        check_recipe_name(arguments.save_recipe)
        check_target(arguments.save_recipe, [arguments.volume, *recipe.inputs])

    from plenovol.jobs.job import Job  # Numba loads slowly, so it waits for the checks.

    job = Job(recipe)
    print(job.write(outputs, arguments.scheduler))
    for output in outputs:
        print("wrote", output.path)
    if arguments.save_recipe:
        save_recipe(job.pinned(), arguments.save_recipe)
        print("wrote", arguments.save_recipe)
