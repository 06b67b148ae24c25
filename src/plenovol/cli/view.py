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
    add("--port", type=int, default=0, metavar="N", help="the viewer's port on 127.0.0.1 (any free one)")
    add("--no-browser", action="store_true", help="only print the address")
    add("--save-to", type=user_path, default=Path(), metavar="FOLDER", help="for exports and recipes (this folder)")
    add("--bridge-port", type=int, default=33334, metavar="N", help="Looking Glass Bridge's port (%(default)s)")
    add_options(parser, ["calibration"])
    add_job_options(parser, no_volume="a generated heart")


def run(arguments: argparse.Namespace) -> None:
    from plenovol.viewer.launch import launch
    from plenovol.viewer.server import listen

    if arguments.turntable:
        raise InputError("the viewer does not animate: save its recipe, and give --turntable to plenovol render")
    if not arguments.save_to.is_dir():
        raise InputError(f"cannot save to {arguments.save_to}: the folder does not exist")
    with listen(arguments.port) as listener:
        from plenovol.viewer.saving import Saver
        from plenovol.viewer.studio import Studio

        studio = Studio(_recipe(arguments))
        saver = Saver(studio, arguments.save_to, arguments.bridge_port)
        launch(studio, saver, listener, open_browser=not arguments.no_browser)


def _recipe(arguments: argparse.Namespace) -> "Recipe":
    from dataclasses import replace

    from plenovol.core.scene import Look
    from plenovol.jobs.options import LOOK
    from plenovol.readers.phantom import heart

    recipe = recipe_from(arguments)
    if arguments.volume:
        return recipe
    scene = heart()
    look = None if recipe.given(*LOOK) else Look(scene.transfer, scene.lighting)
    return replace(recipe, volume=scene.volume, look=look)
