"""What our files say about a light field besides its pixels, as JSON."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from plenovol.core.lightfield import GroundTruth, LightField
from plenovol.core.rig import Rig
from plenovol.errors import InputError

VERSION = 2
KEY = "plenovol"  # of a PNG's text chunk, and of an HDF5 attribute
FILE_NAME = "light-field.json"
MOST_BYTES = 32_000_000  # a folder's record names up to a million views

_SHARED = ("rig", "method", "times", "estimated_psnr", "psnr_against", "anatomical")  # with LightField

Layout = Literal["mosaic", "lenslet", "quilt"]


class Record(BaseModel):
    """`layout` is how a single picture holds the views. `files` are ours in a folder, the views first.

    `transparent` says that its pictures have alpha. A reader that ignores this shows them over black, as `views` are.
    """

    model_config = ConfigDict(ser_json_inf_nan="strings")

    version: int = VERSION
    grid: tuple[PositiveInt, PositiveInt]
    rig: Rig | None = None
    method: str | None = None
    times: dict[str, float] = {}
    estimated_psnr: float | None = None
    psnr_against: GroundTruth = "true"
    anatomical: bool = True
    transparent: Literal[True] | None = None
    layout: Layout | None = None
    files: list[str] = []

    @classmethod
    def of(cls, field: LightField, **extras: Any) -> Self:
        """The record of `field`. `extras` are its `layout` or `files`."""
        known = {name: getattr(field, name) for name in _SHARED}
        return cls(grid=field.views.shape[:2], transparent=field.alpha is not None or None, **known, **extras)

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        """The record in the JSON `text`, of this version or an earlier one."""
        try:
            document = json.loads(text)
            version = int(document["version"])
        except (ValueError, TypeError, KeyError):
            raise InputError("its description is damaged") from None
        if version > VERSION:
            raise InputError(f"it is a version {version} light field; this plenovol reads version {VERSION}: upgrade")
        if version == 1:  # whose estimates were against direct, not true pixels
            document["psnr_against"] = "direct"
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise InputError(f"its description is damaged at {place}: {problem['msg']}") from None

    def text(self) -> str:
        return self.model_dump_json(indent=1, exclude_none=True)

    def field(self, views: Any, depth: Any = None, **maps: Any) -> LightField:
        """The light field that this describes, given its `views`, its `depth`, and further `maps` such as `alpha`."""
        return LightField(views, depth=depth, **maps, **{name: getattr(self, name) for name in _SHARED})
