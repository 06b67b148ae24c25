"""The files that the Export menu offers."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from plenovol.core.lightfield import LightField
from plenovol.core.views import with_square_pixels
from plenovol.errors import InputError
from plenovol.fields.formats.page import write_page
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents, Output, plan_outputs
from plenovol.fields.player.aperture import through_aperture
from plenovol.fields.save import write, write_animation
from plenovol.jobs.recipe import Recipe
from plenovol.support.atomic import replacing
from plenovol.support.options import declared
from plenovol.viewer.rigs import with_keyframes
from plenovol.viewer.settings import Mode, Settings
from plenovol.viewer.studio import Studio

_TURN_SECONDS = 6


@dataclass(frozen=True)
class Export:
    """With a `mode`, it has that mode's cameras. `through_lens` says that it is seen through the page's aperture.

    One with a `motion` is a video of one view, or of quilts if the cameras are a display's.
    """

    label: str
    format: str
    suffix: str
    mode: Mode | None = None
    through_lens: bool = False
    motion: Literal["keyframes", "turntable", "time_series"] | None = None


EXPORTS = {
    "picture": Export("Picture, as focused", "mosaic", ".png", through_lens=True),
    "page": Export("Web page with parallax", "page", ".html", through_lens=True),
    "gif": Export("Looping picture", "sweep", ".gif", through_lens=True),
    "video": Export("Looping video", "sweep", ".mp4", through_lens=True),
    "keyframes": Export("Video of the keyframes", "mosaic", ".mp4", motion="keyframes"),
    "turntable": Export("Video of one turn", "mosaic", ".mp4", motion="turntable"),
    "time_series": Export("Video of the time series", "mosaic", ".mp4", motion="time_series"),
    "quilt": Export("Looking Glass quilt", "quilt", ".png", "quilt"),
    "native": Export("Panel image", "native", ".png", "panel"),
    "stereo": Export("Stereo pair", "stereo", ".png"),
    "anaglyph": Export("Anaglyph", "anaglyph", ".png"),
    "mosaic": Export("All views in a grid", "mosaic", ".png"),
    "depth": Export("Depth map in colour", "depth", ".png"),
    "depths": Export("Depth map as numbers", "depth", ".tif"),
    "field": Export("Light field as data", "field", ".npz"),
}


def export_recipe(studio: Studio, settings: Settings, export: Export, *, tight: bool = False) -> Recipe:
    """A `tight` one is quicker to make, and enough to plan with: see `Studio.tight_recipe`."""
    settings = settings.but(mode=export.mode or settings.mode)
    recipe = studio.tight_recipe(settings) if tight else studio.recipe_for(settings)
    one_view: dict[str, Any] = {"grid": None, "baseline": None, "parallel": None}
    match export.motion:
        case "keyframes":
            recipe = with_keyframes(settings, recipe, **one_view)
            if not recipe.animated:
                raise InputError("add two keyframes first")
        case "turntable":
            recipe = replace(recipe, turntable=round(_TURN_SECONDS * recipe.frame_rate), **one_view)
        case "time_series":
            if studio.frames == 1:
                raise InputError("the volume is not a time series")
            recipe = replace(recipe, time_series=True, frame=None, **one_view)
    # The page shows even parallel views as converging on the focus.
    return replace(recipe, parallel=None) if export.through_lens else recipe


def planned(export: Export, recipe: Recipe, stem: Path) -> Output:
    """Refuses what could not be written."""
    options = replace(recipe.output, format="quilt" if export.motion and recipe.quilt else export.format)
    contents = Contents.of_rig(recipe.outline, recipe.frames if recipe.animated else None)
    return plan_outputs([stem.with_suffix(export.suffix)], options, contents, optional=declared(OutputOptions))[0]


def write_export(studio: Studio, settings: Settings, export: Export, stem: Path) -> Path:
    """Returns the path written, which starts with `stem`."""
    recipe = export_recipe(studio, settings, export)
    output = planned(export, recipe, stem)
    if recipe.animated:
        write_animation(studio.frames_of(recipe), [output])
        return output.path
    with studio.job(recipe) as job:
        field = job.render(depth=output.format.depth)
    if export.format == "page":
        with replacing(output.path) as scratch:
            write_page(field, scratch, settings.aperture)
        return output.path
    if export.through_lens:
        field = through_aperture(field, settings.aperture)
    write(_middle_view(field) if export is EXPORTS["picture"] else field, output)
    return output.path


def _middle_view(field: LightField) -> LightField:
    return LightField(with_square_pixels(field.views[field.centre], field.rig)[None, None])
