"""A recipe's [viewer] table: the settings that no option holds."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationError

from plenovol.core.camera import Camera
from plenovol.core.rig import DEFAULT_VIEW_ANGLE
from plenovol.errors import InputError
from plenovol.jobs.recipe import Recipe
from plenovol.support.validation import first_problem
from plenovol.viewer.settings import Checked, Mode, Settings, Share


class ViewerTable(Checked):
    """`grid`, `size` and `view_angle` stand here where the recipe is for a display or is an animation.

    `cameras` is "grid" if only the mode asked for the display. `room` is how many times further back the display's
    camera stood, to crop nothing.
    """

    mode: Mode = "parallax"
    aperture: Share = 0
    own_lighting: bool | None = None
    cameras: Literal["grid", "display"] = "display"
    grid: tuple[PositiveInt, PositiveInt] = (8, 8)
    size: tuple[PositiveInt, PositiveInt] = Camera.size
    view_angle: float = Field(DEFAULT_VIEW_ANGLE, ge=0, le=60)
    room: float = Field(1, ge=1, le=10)

    @classmethod
    def in_recipe(cls, recipe: Recipe) -> Self:
        try:
            stored = cls.model_validate(dict(recipe.viewer or {}))
        except ValidationError as error:
            raise InputError(f"the recipe's [viewer] table is faulty: {first_problem(error)}") from None
        return stored if recipe.camera and recipe.quilt else stored.but(room=1)


def viewer_table(settings: Settings, recipe: Recipe, room: float | None) -> dict[str, Any]:
    """For the `recipe` of these `settings`. `room` is None unless the views are for a display."""
    table = settings.model_dump(include={"mode", "aperture", "own_lighting"})
    if room is not None or recipe.animated:
        table |= settings.model_dump(mode="json", include={"grid", "size", "view_angle"})
    if room is not None:
        table |= {"cameras": "display" if settings.display else "grid", "room": room}
    return ViewerTable(**table).model_dump(mode="json", exclude_defaults=True)
