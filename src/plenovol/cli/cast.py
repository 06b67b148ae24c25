"""Show a volume on a Looking Glass, through Looking Glass Bridge on this machine."""

import argparse
import secrets
from contextlib import suppress

from plenovol.cli.arguments import add_options
from plenovol.cli.job_options import add_job_options, recipe_from
from plenovol.jobs.options import names_where
from plenovol.support.paths import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=user_path, metavar="FILE", dest="keep", help="keep the quilt: .png, .jpg or .mp4")
    add("--screen", type=int, metavar="N", help="Bridge's number for the display (the first Looking Glass)")
    add("--port", type=int, default=33334, help="Bridge's port on localhost (%(default)s)")
    add_options(parser, ["fps"])
    add_job_options(parser, without=["display", *names_where(lambda option: option.only_for == "grid")])


def run(arguments: argparse.Namespace) -> None:
    from dataclasses import replace

    from platformdirs import user_cache_path

    from plenovol.fields.displays.bridge import Bridge
    from plenovol.fields.options import OutputOptions

    bridge = Bridge(arguments.port)
    device = bridge.device(arguments.screen)
    recipe = recipe_from(arguments, display=device.display)
    recipe = replace(recipe, output=OutputOptions(format="quilt", fps=recipe.output.fps))

    # Pictures of a patient: in a folder that only this user can read, and only until the next cast.
    cache = user_cache_path("plenovol") / f"cast-{device.index}"
    if not arguments.keep:
        cache.mkdir(0o700, parents=True, exist_ok=True)
    fresh = cache / f"{secrets.token_hex(4)}{'.mp4' if recipe.animated else '.png'}"  # Bridge may cache a name
    (output,) = recipe.plan([arguments.keep or fresh], [arguments.volume], optional=["fps"])

    from plenovol.jobs.job import Job

    print(Job(recipe).write([output]))
    assert recipe.quilt is not None
    seconds = recipe.frames / recipe.frame_rate if recipe.animated else 10
    try:
        bridge.show(output.path, recipe.quilt, device, seconds)
    except BaseException:
        if not arguments.keep:
            output.path.unlink()
        raise
    for earlier in cache.glob("*_qs*"):
        if earlier != output.path:
            with suppress(PermissionError):  # Windows keeps a file that Bridge has open
                earlier.unlink()
    print(f"showing {output.path} on Looking Glass {device.index} ({device.model})")
