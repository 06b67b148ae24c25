"""A whole job as plain values. `render`, the command line and recipe files all come this way."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from plenovol.camera import Camera
from plenovol.checks import Vector
from plenovol.errors import InputError
from plenovol.lightfield import LightField, check_size
from plenovol.rig import Rig
from plenovol.scene import ClipPlane, Look, Projection, Scene
from plenovol.settings import Method, Warp
from plenovol.sides import orientation
from plenovol.volume import Volume

_READING = ("series", "frame", "channel", "spacing", "shape", "dtype")
_LOOK = ("preset", "transfer", "window", "level", "colormap", "projection")
_FRAMING = ("view", "azimuth", "elevation", "zoom", "fov")


@dataclass(frozen=True)
class Recipe:
    """Each field is an option of `plenovol render`; None asks for the default.

    `look` and `camera` give exactly what the options above them would otherwise choose.
    """

    volume: Any
    series: int | None = None
    frame: int | None = None
    channel: int | None = None
    spacing: float | tuple[float, ...] | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None

    preset: str | None = None
    transfer: Path | None = None
    window: float | None = None
    level: float | None = None
    colormap: str | None = None
    projection: Projection | None = None
    look: Look | None = None

    unlit: bool | None = None
    background: Vector | None = None
    clip: tuple[ClipPlane, ...] | None = None
    crop: tuple[Vector, Vector] | None = None

    view: str | None = None
    azimuth: float | None = None
    elevation: float | None = None
    zoom: float | None = None
    fov: float | None = None
    camera: Camera | None = None

    size: tuple[int, int] | None = None
    grid: tuple[int, int] | None = None
    baseline: float | None = None
    parallel: bool | None = None

    method: Method | None = None
    quality: float | Literal["draft"] | None = None
    warp: Warp | None = None
    depth: bool | None = None

    def __post_init__(self) -> None:
        for exact, options in (("look", _LOOK), ("camera", _FRAMING)):
            if getattr(self, exact) is not None and (clash := self.given(*options)):
                raise InputError(f"{exact} is given exactly, so {', '.join(clash)} cannot apply: remove one")
        # A bad size or view is refused now, not after the volume has been read.
        rig = self.rig(self.camera or Camera((0, 1e9, 0), (0, 0, 0), **self.given("fov")))
        check_size(*rig.shape, *rig.camera.size)
        orientation(**{"view": "anterior", **self.given("view", "azimuth", "elevation")})

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named options (by default, all) that are set."""
        options = {name: getattr(self, name) for name in names or (field.name for field in fields(self))}
        return {name: value for name, value in options.items() if value is not None}

    def changed(self, **options: Any) -> Self:
        """With some options replaced. Any that chooses a look or a camera sets the exact one aside."""
        for exact, choices in (("look", _LOOK), ("camera", _FRAMING)):
            if options.keys() & choices:
                options.setdefault(exact, None)
        return replace(self, **options)

    def read_volume(self) -> Volume:
        from plenovol.readers.load import load_volume

        return load_volume(self.volume, **self.given(*_READING))

    def scene(self, volume: Volume) -> Scene:
        from plenovol.looks.choose import choose_look

        look = self.look or choose_look(volume, **self.given(*_LOOK))
        lighting = None if self.unlit else look.lighting
        extras = self.given("background", "crop")
        return Scene(
            volume, look.transfer, lighting, clip_planes=self.clip or (), projection=look.projection, **extras
        )

    def rig(self, camera: Camera) -> Rig:
        if self.size is not None:
            camera = replace(camera, size=self.size)
        if self.grid is not None and len(self.grid) != 2:
            raise InputError(f"grid must be (rows, columns), not {self.grid!r}")
        return Rig.grid(camera, *self.grid or (), **self.given("baseline", "parallel"))

    def pinned(self, scene: Scene, camera: Camera) -> Self:
        """The same job with the look and camera that it chose written out, so that it no longer rests on defaults."""
        look = Look(scene.transfer, scene.lighting, scene.projection)
        return replace(self, **dict.fromkeys((*_LOOK, *_FRAMING, "unlit", "size")), look=look, camera=camera)


class Job:
    """A recipe made ready: its volume read, its look chosen and its camera placed."""

    def __init__(self, recipe: Recipe) -> None:
        from plenovol.framing import frame
        from plenovol.renderer import Renderer

        self.recipe = recipe
        self.renderer = Renderer(recipe.scene(recipe.read_volume()))
        camera = recipe.camera or frame(self.renderer, **recipe.given(*_FRAMING, "size"))
        self.rig = recipe.rig(camera)

    def render(self) -> LightField:
        field = self.renderer.render(self.rig, **self.recipe.given("method", "quality", "warp", "depth"))
        background = [round(255 * channel) for channel in self.renderer.scene.background]
        if all((view == background).all() for row in field.views for view in row):
            raise InputError("nothing is visible: every view shows only the background")
        return field


def render(volume: Any, **options: Any) -> LightField:
    """A light field of a file, folder, array or Volume, with good defaults. `options` are those of `Recipe`."""
    return Job(Recipe(volume, **options)).render()
