"""Explore a volume as a light field, in a browser."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from plenovol.cli.arguments import add_options
from plenovol.cli.job_options import add_job_options, recipe_from
from plenovol.errors import InputError
from plenovol.support.paths import user_path

if TYPE_CHECKING:
    from plenovol.jobs.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--port",
        type=int,
        default=0,
        metavar="N",
        help="the viewer's port on 127.0.0.1 (the same for each volume, if free)",
    )
    add("--no-browser", action="store_true", help="only print the address")
    add("--save-to", type=user_path, default=Path(), metavar="FOLDER", help="for exports and recipes (this folder)")
    add("--bridge-port", type=int, default=33334, metavar="N", help="Looking Glass Bridge's port (%(default)s)")
    add_options(parser, ["calibration"])
    add_job_options(parser, no_volume="a generated heart")


def run(arguments: argparse.Namespace) -> None:
    from plenovol.viewer.access import secret_for, usual_port
    from plenovol.viewer.launch import launch
    from plenovol.viewer.server import listen

    if arguments.turntable or arguments.rock:
        raise InputError("the viewer does not animate by itself: use its Export menu, or plenovol render")
    if not arguments.save_to.is_dir():
        raise InputError(f"cannot save to {arguments.save_to}: the folder does not exist")
    secret = secret_for(str(user_path(arguments.volume).absolute()) if arguments.volume else "")
    with listen(arguments.port, usual_port(secret)) as listener:
        from plenovol.viewer.saving import Saver
        from plenovol.viewer.series import Studios

        studios = Studios(_recipe(arguments), arguments.calibration and user_path(arguments.calibration))
        saver = Saver(arguments.save_to, arguments.bridge_port)
        launch(studios, saver, listener, secret, open_browser=not arguments.no_browser)


def _recipe(arguments: argparse.Namespace) -> "Recipe":
    from dataclasses import replace

    from plenovol.core.scene import Look
    from plenovol.jobs.options import LOOK
    from plenovol.readers.phantom import heart

    try:
        recipe = recipe_from(arguments)
    except InputError:  # A calibration is for a display. A grid stays one, and has the calibration on offer.
        recipe = recipe_from(argparse.Namespace(**vars(arguments) | {"calibration": None}))
    if arguments.volume:
        return recipe
    scene = heart()
    look = None if recipe.given(*LOOK) else Look(scene.transfer, scene.lighting)
    return replace(recipe, volume=scene.volume, look=look)
