"""What a page may ask for. Every reply names the `id` of its request."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from plenovol.core.scene import Projection
from plenovol.support.validation import first_problem
from plenovol.viewer.settings import Checked, Length, Name, Settings, Share

MOST_BYTES = 16_000_000

_Id = Annotated[int, Field(ge=0, lt=2**53)]
_Index = Annotated[int, Field(ge=0)]


class Open(Checked):
    """With no `series`, the one that the viewer was started with."""

    type: Literal["open"]
    id: _Id
    series: int | None = None


class _About(Checked):
    id: _Id
    settings: Settings


class Show(_About):
    """`view` is the row and column that is compared, and `point` is where the pointer is in the picture.

    With a `time`, in seconds, it shows that moment of the keyframes.
    """

    type: Literal["show"]
    view: tuple[_Index, _Index] | None = None
    point: tuple[Share, Share] = (0.4, 0.4)
    time: Length | None = None


class Restyle(_About):
    """A preset or a colour map for one layer, or a projection for all."""

    type: Literal["restyle"]
    layer: _Index = 0
    preset: Name | None = None
    colormap: Name | None = None
    projection: Projection | None = None


class Side(_About):
    """A camera that frames the scene from this side."""

    type: Literal["side"]
    name: Name


class Pick(_About):
    """What is seen at a `point` of the picture by an `eye`, which is right of the camera and below it, in baselines."""

    type: Literal["pick"]
    point: tuple[Share, Share]
    eye: tuple[Length, Length] = (0, 0)


class AskKeyframe(_About):
    """These settings as a keyframe."""

    type: Literal["keyframe"]
    time: float = Field(ge=0)


class AskRefusals(_About):
    type: Literal["refusals"]


class Save(_About):
    type: Literal["save"]
    name: Name


class Cast(_About):
    type: Literal["cast"]


Request = Open | Show | Restyle | Side | Pick | AskKeyframe | AskRefusals | Save | Cast
_REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])


class Unusable(BaseModel):
    """Stands for a request that could not be read."""

    id: _Id | None = None
    cause: str = ""


def parse_request(text: str | bytes) -> Request | Unusable:
    try:
        return _REQUEST.validate_json(text)
    except ValidationError as error:
        cause = f"the viewer cannot use this request: {first_problem(error)[:300].lstrip(': ')}"
    try:
        return Unusable(id=Unusable.model_validate_json(text).id, cause=cause)
    except ValidationError:
        return Unusable(cause=cause)
