"""Turn a volume into a light field."""

import argparse
from pathlib import Path

from plenovol.cli.job_options import add_job_options, recipe_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, action="append", required=True, metavar="FILE",
                        help=".npy, .png (a mosaic) or .gif (a sweep); may be repeated")  # fmt: skip
    parser.add_argument(
        "--save-recipe", type=Path, metavar="FILE", help="a .toml that repeats this job exactly"
    )
    add_job_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.recipe import Job
    from plenovol.writers.save import check_output, save

    recipe = recipe_from(arguments)
    for path in arguments.output:
        check_output(path)
    job = Job(recipe)
    field = job.render()
    print(field.summary())
    for path in arguments.output:
        print("wrote", save(field, path))
    if arguments.save_recipe:
        from plenovol.recipe_file import save_recipe

        save_recipe(recipe.pinned(job.renderer.scene, job.rig.camera), arguments.save_recipe)
        print("wrote", arguments.save_recipe)
