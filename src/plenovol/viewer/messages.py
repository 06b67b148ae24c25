"""What a page may ask for. Each request holds all its settings, and none holds a path."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from plenovol.core.scene import ClipPlane
from plenovol.errors import InputError
from plenovol.jobs.options import OPTIONS, names_where, option_types
from plenovol.looks.formats.native import LookTable
from plenovol.support.checks import Vector
from plenovol.support.options import members
from plenovol.support.validation import first_problem

MOST_BYTES = 4_000_000

Mode = Literal[
    "parallax", "grid", "stereo", "anaglyph", "quilt", "panel", "split", "error", "depth", "disparity", "epipolar"
]
_Length = Annotated[float, Field(ge=-1e9, le=1e9)]
_Point = tuple[_Length, _Length, _Length]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Pose(_Message):
    """The camera of a grid. A display's is made from it."""

    position: _Point
    target: _Point
    up: _Point
    fov: float


def _sent_type(name: str) -> Any:
    """An option that has a neutral value is never null."""
    annotation = option_types()[name]
    return annotation if OPTIONS[name].neutral is None else reduce(or_, members(annotation))


# The options that pass between a page and a recipe as they are.
LIVE = names_where(lambda option: option.live)
_FIELDS: dict[str, Any] = {name: (_sent_type(name), ...) for name in LIVE}
_LiveOptions: Any = create_model("LiveOptions", __base__=_Message, **_FIELDS)


class Settings(_LiveOptions):
    """Named as in a recipe, but for `view_angle`: the degrees between neighbouring views of a grid."""

    # Live options that a page may give only in one form, or only within bounds
    background: Vector
    clip: tuple[ClipPlane, ...] = Field(max_length=32)
    crop: tuple[_Point, _Point] | None
    focus: _Length

    # What the studio translates
    camera: Pose
    look: LookTable
    frame: int = Field(ge=0)
    grid: tuple[int, int]
    size: tuple[int, int]
    view_angle: float = Field(ge=0, le=60)
    display: str | None


class Open(_Message):
    type: Literal["open"]


class Show(_Message):
    """`view` is the row and column that is compared, and `point` is where the pointer is in the picture."""

    type: Literal["show"]
    id: int = Field(ge=0, lt=2**53)
    settings: Settings
    mode: Mode
    view: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(ge=0)]] = (0, 0)
    point: tuple[_Share, _Share] = (0.4, 0.4)


class Choose(_Message):
    """A preset's look ("" for the default), or a camera that frames the scene from a side."""

    type: Literal["preset", "side"]
    settings: Settings
    name: str = Field(max_length=100)


class Save(_Message):
    type: Literal["save"]
    settings: Settings
    name: str = Field(max_length=100)


class Cast(_Message):
    type: Literal["cast"]
    settings: Settings


Request = Open | Show | Choose | Save | Cast
_REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])


def parse_request(text: str | bytes) -> Request:
    try:
        return _REQUEST.validate_json(text)
    except ValidationError as error:
        raise InputError(f"the viewer cannot use this request: {first_problem(error)[:300].lstrip(': ')}") from None
