"""Every choice that decides a data set's bytes, as kept in its dataset.json."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plenovol.core.camera import MAX_SIDE
from plenovol.core.rig import DEFAULT_VIEW_ANGLE, MAX_VIEWS_PER_AXIS
from plenovol.errors import InputError
from plenovol.support.checks import Vector, colour

VERSION = 1
FILE_NAME = "dataset.json"

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

_Count = Annotated[int, Field(ge=0, le=1_000_000)]
_Views = Annotated[int, Field(ge=1, le=MAX_VIEWS_PER_AXIS)]
_Side = Annotated[int, Field(ge=8, le=MAX_SIDE)]
_Angle = Annotated[float, Field(gt=0, le=20)]
_Zoom = Annotated[float, Field(ge=0.1, le=100)]


class Design(BaseModel):
    """`volumes` are digests of voxels, and `looks` are names or digests of files: nothing here names a path."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: int = VERSION
    seed: Annotated[int, Field(ge=0)] = 0
    train: _Count = 200
    validation: _Count = 10
    test: _Count = 10
    grid: tuple[_Views, _Views] = (8, 8)
    size: tuple[_Side, _Side] = (512, 512)
    rig: Literal["off-axis", "paper"] = "off-axis"
    angle: tuple[_Angle, _Angle] = (DEFAULT_VIEW_ANGLE, DEFAULT_VIEW_ANGLE)
    zoom: tuple[_Zoom, _Zoom] = (1.0, 2.0)
    clipped: Annotated[float, Field(ge=0, le=1)] = 0.5
    background: Vector = (0.0, 0.0, 0.0)
    device: Literal["cpu", "cuda"] = "cpu"
    volumes: tuple[str, ...] = ()
    generated: _Count = 0
    looks: tuple[str, ...] = ()

    @classmethod
    def checked(cls, **options: Any) -> Self:
        if "background" in options:
            options["background"] = colour("background", options["background"])
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]}: {problem['msg'].lower()}") from None

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        if not path.is_file():
            raise InputError(f"{folder} is not a data set, as it has no {FILE_NAME}: `plenovol dataset` makes one")
        try:
            document = json.loads(path.read_bytes())
            if (version := int(document["version"])) <= VERSION:
                return cls.model_validate(document)
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{path} is damaged, or is not one of ours") from None
        raise InputError(f"{folder} is a version {version} data set; this plenovol reads version {VERSION}: upgrade")

    def count(self, split: Split) -> int:
        return getattr(self, split)
