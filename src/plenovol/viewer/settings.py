"""All that a tab remembers. The page holds it, and sends it whole with every request. It holds no path."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, create_model

from plenovol.core.scene import ClipPlane, Projection
from plenovol.jobs.options import OPTIONS, names_where, option_types
from plenovol.looks.formats.native import LookTable
from plenovol.support.checks import Vector
from plenovol.support.options import members

Mode = Literal[
    "parallax", "grid", "stereo", "anaglyph", "quilt", "panel", "split", "error", "depth", "disparity", "epipolar"
]
Length = Annotated[float, Field(ge=-1e9, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(max_length=100)]
_Point = tuple[Length, Length, Length]
_Box = tuple[_Point, _Point]

AUTOMATIC, CUSTOM = "automatic", "custom"  # what stands for a preset's name where there is none


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Pose(Checked):
    """The camera of a grid. A display's is made from it."""

    position: _Point
    target: _Point
    up: _Point
    fov: float


class Layer(Checked):
    """The scan, a channel or an overlay. The first layer's look has the scene's lighting and projection.

    `window` is the two values between which the look turns solid. `preset`, `colormap`, `windowed` and `projection`
    are what the user chose, for choosing again. `other_projection` is the look before the projection was changed.
    """

    look: LookTable
    shown: bool
    opacity: Share
    window: tuple[float, float]
    preset: Name
    colormap: Name | None
    windowed: bool
    projection: Projection | None
    other_projection: LookTable | None


class LabelLook(Checked):
    """With no `color`, a label has the file's."""

    shown: bool = True
    opacity: Share = 1
    color: tuple[Share, Share, Share] | None = None


class LabelLooks(Checked):
    """`each` is by number, and `rest` is for all others."""

    rest: LabelLook = LabelLook()
    each: dict[int, LabelLook] = {}


class Moment(Checked):
    """A keyframe. `rest` has its other keys, as in a recipe."""

    time: float = Field(ge=0)
    camera: Pose | None
    rest: dict[str, Any]


def _sent_type(name: str) -> Any:
    """An option that has a neutral value is never null."""
    annotation = option_types()[name]
    return annotation if OPTIONS[name].neutral is None else reduce(or_, members(annotation))


# The options that pass between a page and a recipe as they are.
LIVE = names_where(lambda option: option.live)
_FIELDS: dict[str, Any] = {name: (_sent_type(name), ...) for name in LIVE}
_LiveOptions: Any = create_model("LiveOptions", __base__=Checked, **_FIELDS)

ANNOTATIONS = "scale_bar", "color_bar", "legend", "orientation_marker"
FLAGS = "keep_table", "spare_labels", *ANNOTATIONS


class Settings(_LiveOptions):
    """Named as in a recipe where it has the name.

    `view_angle` is the degrees between neighbouring views of a grid. `own_lighting` says that presets must leave
    the lighting alone.
    """

    # Live options that a page may give only in one form, or only within bounds
    background: Vector
    clip: tuple[ClipPlane, ...] = Field(max_length=32)
    crop: _Box | None
    focus: Length

    # Options that stay as the recipe has them, until they are changed
    keep_table: bool
    spare_labels: bool
    caption: str
    scale_bar: bool
    color_bar: bool
    legend: bool
    orientation_marker: bool

    # What the studio translates
    series: int | None
    frame: int = Field(ge=0)
    layers: tuple[Layer, ...] = Field(min_length=1)
    labels: LabelLooks
    cutaway: _Box | None
    grey_cuts: bool
    cut_window: float | None
    cut_level: float | None
    camera: Pose
    grid: tuple[int, int]
    size: tuple[int, int]
    view_angle: float = Field(ge=0, le=60)
    display: Name | None

    # What changes no light field
    mode: Mode
    aperture: Share
    own_lighting: bool
    keyframes: tuple[Moment, ...] = Field(max_length=1000)
