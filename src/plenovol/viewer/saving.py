"""What the page's buttons do: export a file, save the recipe, and cast."""

import re
import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Literal

import nrrd
import numpy as np

from plenovol.core.volume import Volume
from plenovol.fields.displays.bridge import PORT, Bridge
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.recipe_file import save_recipe
from plenovol.jobs.scene_options import SourceOptions
from plenovol.support import checks
from plenovol.support.atomic import replacing
from plenovol.support.options import declared
from plenovol.support.paths import user_path
from plenovol.viewer.messages import Settings
from plenovol.viewer.studio import Studio


@dataclass(frozen=True)
class Export:
    label: str
    format: str
    suffix: str
    needs: Literal["display", "calibration"] | None = None


EXPORTS = {
    "page": Export("Web page with parallax", "page", ".html"),
    "gif": Export("Looping picture", "sweep", ".gif"),
    "video": Export("Looping video", "sweep", ".mp4"),
    "quilt": Export("Looking Glass quilt", "quilt", ".png", "display"),
    "native": Export("Panel image", "native", ".png", "calibration"),
    "stereo": Export("Stereo pair", "stereo", ".png"),
    "anaglyph": Export("Anaglyph", "anaglyph", ".png"),
    "mosaic": Export("All views in a grid", "mosaic", ".png"),
    "field": Export("Light field as data", "field", ".npz"),
}


class Saver:
    """Writes into one folder, under numbered names that overwrite nothing. Each method returns a line for the user."""

    def __init__(self, studio: Studio, folder: Path, bridge_port: int = PORT) -> None:
        self._studio, self._folder, self._bridge_port = studio, user_path(folder).absolute(), bridge_port
        self._lock = Lock()
        self._casts: TemporaryDirectory[str] | None = None  # only this user can read it

    def save(self, settings: Settings, name: str) -> str:
        """`name` is "recipe" or one of EXPORTS."""
        checks.choice("export", name, ["recipe", *EXPORTS])
        recipe = self._studio.recipe_for(settings)
        with self._lock:
            taken = (re.match(r"plenovol-(\d+)", path.name) for path in self._folder.glob("plenovol-*"))
            stem = self._folder / f"plenovol-{1 + max((int(match[1]) for match in taken if match), default=0):03}"
            if name == "recipe":
                return self._save_recipe(recipe, stem)
            return f"Saved {self._write(recipe, EXPORTS[name].format, stem.with_suffix(EXPORTS[name].suffix))}"

    def cast(self, settings: Settings) -> str:
        bridge = Bridge(self._bridge_port)
        device = bridge.device()
        with self._lock:
            self._casts = self._casts or TemporaryDirectory(prefix="plenovol-", ignore_cleanup_errors=True)
            path = Path(self._casts.name, f"{secrets.token_hex(4)}.png")  # Bridge may cache a name
            recipe = self._studio.recipe_for(settings, device.display)
            quilt = self._write(recipe, "quilt", path)
            bridge.show(quilt, device.display, device)
        return f"Showing on Looking Glass {device.index} ({device.model})"

    def close(self) -> None:
        """Wait for a file that is being written, and delete the quilts that were cast, even if Ctrl-C ends the wait."""
        try:
            with self._lock:
                pass
        finally:
            if self._casts:
                self._casts.cleanup()

    def _write(self, recipe: Recipe, format: str, path: Path) -> Path:
        recipe = replace(recipe, output=replace(recipe.output, format=format))
        (output,) = recipe.plan([path], optional=["calibration"])
        with self._studio.job(recipe) as job:
            job.write([output])
        return output.path

    def _save_recipe(self, recipe: Recipe, stem: Path) -> str:
        path, beside = stem.with_suffix(".toml"), ""
        if not isinstance(recipe.volume, Path):  # the phantom, or an array in a notebook
            with self._studio.job(recipe) as job:
                _write_volume(job.scene.volume, stem.with_suffix(".nrrd"))
            opening: dict[str, Any] = dict.fromkeys(declared(SourceOptions))
            recipe, beside = replace(recipe, volume=stem.with_suffix(".nrrd"), **opening), ", and its volume beside it"
        save_recipe(recipe, path)
        return f"Saved {path}{beside}"


def _write_volume(volume: Volume, path: Path) -> None:
    axes = np.argsort(np.abs(volume.data.strides), kind="stable")  # The order in memory decides the rounding.
    *directions, origin = volume.world_from_voxel[:3, [*axes, 3]].T
    header = {"space": "right-anterior-superior", "space directions": directions, "space origin": origin}
    with replacing(path) as scratch:
        nrrd.write(str(scratch), volume.data.transpose(axes), header, compression_level=1)
