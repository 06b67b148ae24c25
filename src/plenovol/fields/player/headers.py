"""The headers of the messages that the player draws. `make types` derives page/headers.d.ts from them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from plenovol.support.checks import Vector

Message = tuple[dict[str, Any], bytes]  # a header as JSON, and its payload


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Header(Table):
    def message(self, payload: bytes = b"") -> Message:
        return self.model_dump(mode="json"), payload


class ViewOffsets(Table):
    """Where each row and each column of views stands from the rig's camera, in baselines."""

    down: list[float]
    across: list[float]


class LengthUnit(Table):
    """For showing lengths, which are all sent in mm."""

    name: str
    mm: float


class FieldCamera(Table):
    """`axes` are right, down and forward. `height` is that of the picture at the target, in mm.

    A point at an eye depth has the disparity `disparity_scale * (1 / depth - convergence)`.
    """

    axes: tuple[Vector, Vector, Vector]
    distance: float
    height: float
    convergence: float
    disparity_scale: float
    anatomical: bool
    unit: LengthUnit


class PictureShape(Table):
    """`aspect` is a picture's width over its height on the screen, where its pixels need not be square."""

    count: int
    width: int
    height: int
    aspect: float


class FieldHeader(Header):
    """Its payload is the disparity map as float32, or empty. Its `pictures` follow, one a message, in any order.

    `size` is a view's width and height. `centre` is the row and column of the middle view.
    """

    type: Literal["field"] = "field"
    rows: int
    columns: int
    size: tuple[int, int]
    centre: tuple[int, int]
    offsets: ViewOffsets
    camera: FieldCamera | None
    pictures: PictureShape


class FinishedField(FieldHeader):
    """`focus_range` is the disparity of the farthest content and of the nearest. It opens with `aperture`."""

    focus_range: tuple[float, float]
    aperture: float


class Picture(Header):
    """Its payload is a JPEG file, or rows of RGB bytes."""

    type: Literal["picture"] = "picture"
    index: int
    jpeg: bool
