"""A look in our own TOML, as a file or as a table in another file."""

import re
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Discriminator, Field, StrictFloat, Tag, ValidationError

from plenovol.core.scene import Lighting, Look, Projection
from plenovol.core.transfer import TransferFunction
from plenovol.errors import InputError
from plenovol.looks.formats.entry import Entry
from plenovol.support.atomic import replacing
from plenovol.support.validation import first_problem

VERSION = 2  # version 1 has no lighting.occlusion


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LightingTable(_Table):
    ambient: StrictFloat = Lighting.ambient
    diffuse: StrictFloat = Lighting.diffuse
    specular: StrictFloat = Lighting.specular
    shininess: StrictFloat = Lighting.shininess
    direction: tuple[StrictFloat, StrictFloat, StrictFloat] = Lighting.direction
    occlusion: StrictFloat = Lighting.occlusion


class LookTable(_Table):
    """Holds a look exactly. TOML has no null, so unlit is `lighting = false`: dump with `exclude_none`."""

    projection: Projection = "composite"
    unit_distance: StrictFloat = 1.0
    points: list[Annotated[list[StrictFloat], Field(min_length=5, max_length=5)]]
    gradient_opacity: list[tuple[StrictFloat, StrictFloat]] | None = None
    lighting: Annotated[
        Annotated[LightingTable, Tag("")] | Annotated[Literal[False], Tag("unlit")],
        Discriminator(lambda value: "unlit" if value is False else ""),
    ] = LightingTable()

    @classmethod
    def from_look(cls, look: Look) -> Self:
        """The table that holds `look`."""
        gradient_opacity = look.transfer.gradient_opacity
        return cls(
            projection=look.projection,
            unit_distance=look.transfer.unit_distance,
            points=look.transfer.points.tolist(),
            gradient_opacity=None if gradient_opacity is None else gradient_opacity.tolist(),
            lighting=LightingTable(**asdict(look.lighting)) if look.lighting else False,
        )

    def to_look(self) -> Look:
        return Look(
            TransferFunction(self.points, self.unit_distance, self.gradient_opacity),
            Lighting(**self.lighting.model_dump()) if self.lighting else None,
            self.projection,
        )


def read_toml(content: bytes) -> list[Entry]:
    """The one look in the `content` of a .toml file."""
    document = tomllib.loads(content.decode("utf-8-sig"))
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"a look file starts with the line: version = {VERSION}")
    if version > VERSION:
        raise InputError(f"it is a version {version} look; this plenovol reads up to version {VERSION}: upgrade")
    try:
        table = LookTable.model_validate(document)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None
    return [("", lambda volume: table.to_look())]


def save_look(look: Look, path: str | Path) -> None:
    """Write `look` to `path`, a .toml file that `load_look` reads back exactly."""
    path = Path(path)
    if path.suffix.lower() != ".toml":
        raise InputError(f"cannot write {path}: a look is saved as a .toml file")
    table = LookTable.from_look(look).model_dump(exclude_none=True)
    with replacing(path) as scratch:
        scratch.write_text(toml_text({"version": VERSION, **table}), encoding="utf-8")


def toml_text(document: dict[str, Any]) -> str:
    """`document` as TOML, with each list of numbers on one line, where tomli_w would give a line to each number."""
    numbers = r"\[\n((?: *[-+.\de]+,\n)+) *\]"
    return re.sub(numbers, lambda match: f"[{' '.join(match[1].split())[:-1]}]", tomli_w.dumps(document))
