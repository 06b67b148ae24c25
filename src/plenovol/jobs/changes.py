"""What else changes in a saved job when some of its options do."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from plenovol.core.settings import unsuited_options
from plenovol.fields.options import OutputOptions
from plenovol.jobs.options import DISPLAY, FACE, FRAMING, GRID, LOOK, OPTIONS
from plenovol.jobs.scene_options import CutOptions, LayerOptions
from plenovol.jobs.values import implied_method, with_output_table
from plenovol.support.options import declared

BY_DEFAULT = "by_default"  # in `chosen_with`, it lists the options whose values we chose
Chosen = Literal["look", "opacity", "label_opacity"]

_CONTENT = {"series", "channel", "channel_looks", "as_labels", "labels", "overlay", "mask", "cutaway"}
# The options that make us choose each of those again.
_BEARING_ON = {
    "look": _CONTENT,
    "opacity": {"look", *LOOK, *_CONTENT, *declared(LayerOptions), *declared(CutOptions)},
    "label_opacity": {"series", "as_labels", "labels", "show", "hide", *LOOK},
}


def changes_for(options: Mapping[str, Any], output: OutputOptions, chosen_with: Mapping[str, Any]) -> dict[str, Any]:
    """The fields to replace in a Recipe that has this `output` and `chosen_with`, to give it `options`."""
    options = with_output_table(options, output) | implied_method(options)
    chosen = dict(chosen_with)
    touched = {name for name in OPTIONS if name in options}
    touched |= {name for name, value in vars(options["output"]).items() if value != getattr(output, name)}
    reframed = "view" in chosen and any(OPTIONS[name].reframes for name in touched)
    by_default = set(chosen.pop(BY_DEFAULT, ()))
    stale = {name for name in by_default if touched & _BEARING_ON[name]}
    if "opacity" in by_default and "clip" in touched:  # a scan that a cut lays open need not give way
        stale |= by_default & {"look"}

    changes: dict[str, Any] = dict.fromkeys(stale)
    refaced = "look" in stale and "cutaway" in touched
    for exact, choices, forced in (
        ("look", LOOK, "look" in stale),
        ("camera", FRAMING, reframed),
        ("cut_face", FACE, refaced),
    ):
        if forced or options.keys() & {exact, *choices}:
            before = {name: chosen.pop(name) for name in choices if name in chosen}
            changes |= dict.fromkeys(choices) if exact in options else {exact: None, **before}
    if still_chosen := sorted(by_default - changes.keys() - options.keys()):
        chosen[BY_DEFAULT] = still_chosen
    return changes | {"chosen_with": chosen or None, **dict.fromkeys(_ruled_out(options)), **options}


def _ruled_out(options: Mapping[str, Any]) -> Iterator[str]:
    """The saved options that give way to these."""
    if "method" in options:
        yield from unsuited_options(options["method"] or "auto")
    if options.keys() & set(GRID):
        yield from DISPLAY
    if "display" in options:
        yield from GRID
    if any(options.get(name) is not None for name in LOOK if name != "projection"):
        yield "as_labels"
    for name, option in OPTIONS.items():
        if name in options:
            yield from option.resets
        if option.excludes and options.get(name):
            yield from option.excludes
        if any(options.get(other) is not None for other in option.excludes):
            yield name
