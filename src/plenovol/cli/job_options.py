"""The options that describe a job, and the recipe that they make."""

import argparse
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from plenovol.cli.arguments import add_group, add_options, given, split_numbers
from plenovol.core.settings import Warp
from plenovol.jobs.options import GROUPS, OPTIONS, WARP_OPTIONS

if TYPE_CHECKING:
    from plenovol.jobs.recipe import Recipe


def pair(text: str) -> tuple[int, int]:
    """8x6, or 8 for both."""
    try:
        first, second = map(int, parts * 2 if len(parts := split_numbers(text)) == 1 else parts)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected one or two whole numbers such as 8x6, not {text!r}") from None
    return first, second


def add_job_options(
    parser: argparse.ArgumentParser, no_volume: str | None = None, without: Collection[str] = ()
) -> None:
    """Add the volume, and every option but those of the output and those in `without`.

    `no_volume` says what is shown if none is named; otherwise one is required.
    """
    sources = "a volume file, a DICOM folder, or a recipe (.toml) that options override"
    if no_volume:
        parser.add_argument("volume", nargs="?", default="", help=f"{sources}; {no_volume} unless given")
    else:
        parser.add_argument("volume", help=sources)
    add_job_groups(parser, without)


def add_job_groups(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    for group in GROUPS:
        if group != "output":
            add_group(parser, group, without)
    add_warp_options(parser, WARP_OPTIONS)


def add_warp_options(
    parser: argparse.ArgumentParser, names: Iterable[str] = ("mapping", "interpolation", "border")
) -> None:
    """By default, only those that apply where the depth is given."""
    section = parser.add_argument_group("warp options")
    section.add_argument("--paper", action="store_true", help="the exact warp of Martin et al. 2019")
    add_options(section, names)


def warp_from(arguments: argparse.Namespace, base: Warp | None = None) -> Warp | None:
    """None if no option asks for a change."""
    changes = given(arguments, [name for name, option in WARP_OPTIONS.items() if option.words])
    if not changes and not arguments.paper:
        return None
    base = Warp.paper() if arguments.paper else base or Warp()
    if changes.get("heuristic", base.heuristic) != base.heuristic:  # thresholds belong to their heuristic
        base = replace(base, low=None, high=None, iso=None)
    return replace(base, **changes)


def recipe_from(arguments: argparse.Namespace, **fixed: Any) -> "Recipe":
    """`fixed` are options that the command itself sets."""
    from plenovol.jobs.recipe import recipe_of

    saved = None
    if arguments.volume.lower().endswith(".toml"):
        from plenovol.jobs.recipe_file import load_recipe

        saved = load_recipe(arguments.volume)
    return recipe_of(saved or arguments.volume, **job_keywords(arguments, saved.warp if saved else None) | fixed)


def job_keywords(arguments: argparse.Namespace, saved_warp: Warp | None = None) -> dict[str, Any]:
    """The options that were typed, as `render` takes them."""
    warp = warp_from(arguments, saved_warp)
    return given(arguments, OPTIONS) | ({"warp": warp} if warp else {})
