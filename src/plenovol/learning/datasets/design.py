"""Every choice that decides a data set's bytes, as kept in its dataset.json."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plenovol.core.camera import MAX_SIDE
from plenovol.core.rig import DEFAULT_VIEW_ANGLE, MAX_VIEWS_PER_AXIS
from plenovol.errors import InputError
from plenovol.fields.formats.item import DESIGN_NAME
from plenovol.support.checks import Vector, colour

VERSION = 2  # version 1 has the same layout, but coarser steps in lit views, and one kind of generated volume
FILE_NAME = DESIGN_NAME
LEAST_QUALITY = 46  # dB; a poorer truth would hide the differences between good methods

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

_NOT_CHOICES = {"version", "device"}
_Count = Annotated[int, Field(ge=0, le=1_000_000)]
_Views = Annotated[int, Field(ge=1, le=MAX_VIEWS_PER_AXIS)]
_Side = Annotated[int, Field(ge=8, le=MAX_SIDE)]
_Angle = Annotated[float, Field(gt=0, le=20)]
_Zoom = Annotated[float, Field(ge=0.1, le=100)]


class Design(BaseModel):
    """The options of `plenovol dataset`. Nothing here names a path.

    Attributes:
        seed: Decides every random choice.
        train: The number of light fields in that split, as are `validation` and `test`.
        grid: Rows and columns of views.
        size: Width and height of each view.
        rig: "off-axis" as in `plenovol render`, or the parallel close-ups of Martin et al. 2019.
        angle: The range of degrees between off-axis views.
        zoom: The range of zoom of off-axis cameras.
        clipped: The share of light fields that a plane cuts open.
        background: Red, green and blue from 0 to 1.
        quality: The dB from true pixels that `auto` draws the views to. With none, `direct` draws them.
        volumes: Digests of the given volumes and scenes.
        generated: The number of generated volumes in each split.
        looks: Names of looks, or digests of their files.
    """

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
    quality: Annotated[float, Field(ge=LEAST_QUALITY, le=100)] | None = None
    device: Literal["cpu", "cuda"] | None = None  # only in version 1; kept because it is part of `identity`
    volumes: tuple[str, ...] = ()
    generated: _Count = 0
    looks: tuple[str, ...] = ()

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """A design with the fields given in `options`, or an `InputError` that names the first bad one."""
        for name in options.keys() & _NOT_CHOICES:
            raise InputError(f"{name} is not an option of data sets")
        if "background" in options:
            options["background"] = colour("background", options["background"])
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]}: {problem['msg'].lower()}") from None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The design of the data set in `folder`."""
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

    @property
    def identity(self) -> str:
        """A digest that checkpoints store, so that a run cannot resume on other data."""
        return hashlib.sha256(self.model_dump_json(exclude_none=True).encode()).hexdigest()[:12]

    @property
    def subjects(self) -> int:
        """The number of volumes, given and generated, that each split shows."""
        return len(self.volumes) + self.generated

    def differences(self, other: Self) -> list[str]:
        """The names of the choices in which `other` differs."""
        return [name for name, value in self if name not in _NOT_CHOICES and getattr(other, name) != value]

    def count(self, split: Split) -> int:
        """The number of light fields in `split`."""
        return getattr(self, split)
