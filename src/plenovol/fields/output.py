"""What will be written where, settled and checked before the long work."""

import logging
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from plenovol.core.display import Display
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.fields.registry import FORMATS, MOVIES, TIFFS, VIDEOS, WITHOUT_ALPHA, Format, imported
from plenovol.support.atomic import check_writable
from plenovol.support.paths import user_path

_FEWEST_BYTES = 50_000  # a disk with less is full, however well the file would compress
_QUILT_SUFFIX = re.compile(r"_qs\d+x\d+(a[\d.]+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Contents:
    """What is known of a light field before it is made. `frames` is None unless it is an animation."""

    shape: tuple[int, ...]  # rows, columns, height, width
    rig: Rig | None = None
    frames: int | None = None
    transparent: bool = False

    @classmethod
    def of_rig(cls, rig: Rig, frames: int | None = None, *, transparent: bool = False) -> Self:
        """What `rig` will give: one light field or an animation of this many `frames`, with alpha if `transparent`."""
        return cls((*rig.shape, *rig.camera.size[::-1]), rig, frames, transparent)

    @classmethod
    def of_field(cls, field: LightField, frames: int | None = None) -> Self:
        """Those of a finished `field`, or of an animation of this many `frames` like it."""
        return cls(field.views.shape[:4], field.rig, frames, field.alpha is not None)

    @property
    def quilt(self) -> Display | None:
        return self.rig.quilt if self.rig else None

    @property
    def bytes(self) -> int:
        return 3 * math.prod(self.shape) * (self.frames or 1)


@dataclass(frozen=True)
class Output:
    """One file or folder. `path` is its final name and `options.format` is set."""

    path: Path
    options: OutputOptions
    contents: Contents

    @property
    def format(self) -> Format:
        return FORMATS[str(self.options.format)]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that the format's function takes."""
        return {name: value for name, value in self.options.given().items() if name in self.format.options}

    def uses(self, option: str) -> bool:
        """Whether `option`, a field of `OutputOptions`, has any effect on this output."""
        is_video = self.suffix in VIDEOS and not self.keeps_alpha  # only ProRes holds that
        traits = {"fps": self.is_movie, "codec": is_video, "backdrop": self.loses_alpha}
        return option in self.format.options or traits.get(option, False)

    @property
    def is_movie(self) -> bool:
        return bool(self.contents.frames) or self.format.kind == "pictures"

    @property
    def keeps_alpha(self) -> bool:
        """Whether the light field is transparent, and will be so in this file."""
        return self.contents.transparent and self.format.alpha == "kept" and self.suffix not in WITHOUT_ALPHA

    @property
    def loses_alpha(self) -> bool:
        """Whether the light field is transparent, and this file will show it over a colour."""
        return self.contents.transparent and self.format.alpha != "unused" and not self.keeps_alpha

    @property
    def least_bytes(self) -> int:
        return int(self.format.least * self.contents.bytes) + _FEWEST_BYTES

    def refuse(self, cause: str) -> InputError:
        """The error to raise when this cannot be written, for the reason `cause`."""
        return InputError(f"cannot write {self.path}: {cause}")


def plan_outputs(
    paths: Sequence[str | Path],
    options: OutputOptions,
    contents: Contents,
    inputs: Iterable[str | Path] = (),
    optional: Collection[str] = (),
) -> list[Output]:
    """Settle each output's format and final name, and refuse whatever would fail later.

    Args:
        paths: The files or folders asked for.
        options: Each applies to the outputs that can use it. One that none can use is an error.
        contents: What is known of the light field.
        inputs: Paths that must not be overwritten.
        optional: The names of options that may go unused.
    """
    names = [user_path(path) for path in paths]
    if options.format and not any(_fits(options.format, path) for path in names) and "format" not in optional:
        endings = " or ".join(suffix or "nothing (a folder)" for suffix in FORMATS[options.format].suffixes)
        raise InputError(f"cannot write {names[0]}: a name for the format {options.format} ends in {endings}")
    outputs = [_plan(path, options, contents) for path in names]
    for option in options.given().keys() - {"format", *optional}:
        if not any(output.uses(option) for output in outputs):
            raise outputs[0].refuse(f"--{option} does not apply to a {outputs[0].suffix} {outputs[0].options.format}")

    sources = [*inputs, *filter(None, [options.calibration])]
    for number, output in enumerate(outputs):
        check_target(output.path, sources, folder=output.format.kind == "folder")
        if output.path.resolve() in [earlier.path.resolve() for earlier in outputs[:number]]:
            raise output.refuse("it is named twice")
        beside = [other for other in outputs if other.path.resolve().parent == output.path.resolve().parent]
        check_writable(output.path, sum(other.least_bytes for other in beside))
        _check_contents(output)
    return outputs


def check_target(path: Path, inputs: Iterable[str | Path], *, folder: bool = False) -> None:
    """Refuse a `path` that cannot be written as a file or `folder`, or whose writing would change one of `inputs`."""
    check_writable(path, _FEWEST_BYTES)
    for source in (user_path(source).resolve() for source in inputs):
        if source.is_relative_to(path.resolve()) or (path.exists() and source.exists() and path.samefile(source)):
            raise InputError(f"cannot write {path}: that would overwrite the input; choose another name")
        if path.resolve().parent == source and _joins_slices(path, source):
            raise InputError(f"cannot write {path}: it would be among the input's slices; choose another folder")
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        raise InputError(f"cannot write {path}: it exists and is not a {'folder' if folder else 'file'}")


def _joins_slices(path: Path, folder: Path) -> bool:
    from plenovol.readers.dicom import is_dicom
    from plenovol.readers.slice_names import PICTURE_ENDINGS

    return path.name.lower().endswith(PICTURE_ENDINGS) and not is_dicom(folder)


def _fits(name: str, path: Path) -> bool:
    """A folder may have any name that no file format claims."""
    suffix = path.suffix.lower()
    if FORMATS[name].kind == "folder":
        return not any(suffix in other.suffixes for other in FORMATS.values() if other.kind != "folder")
    return suffix in FORMATS[name].suffixes


def _plan(path: Path, options: OutputOptions, contents: Contents) -> Output:
    named = options.format if options.format and _fits(options.format, path) else None
    output = Output(path, replace(options, format=named or _default_format(path, options, contents)), contents)
    if output.options.format != "quilt":
        return output
    if contents.quilt is None:
        raise output.refuse("a quilt needs a display's views: add --display NAME, or use Rig.display")
    return replace(output, path=path.with_stem(_QUILT_SUFFIX.sub("", path.stem) + contents.quilt.suffix))


def _default_format(path: Path, options: OutputOptions, contents: Contents) -> str:
    suits = {
        "sweep": not contents.frames and (contents.shape[:2] != (1, 1) or path.suffix.lower() != ".webp"),
        "native": options.calibration,
        "quilt": contents.quilt,
        "mosaic": contents.transparent or path.suffix.lower() not in TIFFS,  # which is otherwise a depth map
    }
    suits |= {name: False for name, entry in FORMATS.items() if entry.eyes}
    for name, entry in FORMATS.items():
        if path.suffix.lower() in entry.suffixes and suits.get(name, True):
            return name
    known = dict.fromkeys(suffix for entry in FORMATS.values() for suffix in entry.suffixes if suffix)
    raise InputError(f"cannot write {path}: the name must end in one of {', '.join(known)}")


def _check_contents(output: Output) -> None:
    contents, kind, name = output.contents, output.format.kind, output.options.format
    if contents.frames and name in ("sweep", "native"):
        raise output.refuse(f"a {name} image is of one light field, not of an animation")
    if contents.frames and (kind != "picture" or output.suffix not in MOVIES):
        raise output.refuse(f"an animation is written as one of {', '.join(MOVIES)}")
    if kind == "picture" and output.suffix in (".gif", *VIDEOS) and not contents.frames:
        raise output.refuse(f"one {name} is a still: write a .png, or add --turntable or --time-series")
    if kind == "pictures" and contents.shape[:2] == (1, 1):
        raise output.refuse("a sweep needs more than one view")
    if output.loses_alpha and output.options.backdrop is None:
        _refuse_or_note_lost_alpha(output)
    if output.format.check:
        imported(output.format.check)(output)
    if kind in ("picture", "pictures"):
        imported("media.encode.check_output")(output)


def _refuse_or_note_lost_alpha(output: Output) -> None:
    name = output.options.format
    if output.format.alpha == "dropped":
        logging.getLogger(__name__).warning(
            "the format %s has no transparency, so %s is over black: a .npz keeps it", name, output.path
        )
        return
    if output.format.alpha == "refused":
        raise output.refuse(f"the format {name} cannot be transparent: add --backdrop COLOUR")
    others = ".webp or .mov" if output.is_movie else ".png, .webp or .tif"
    raise output.refuse(f"a {output.suffix} cannot be transparent: write a {others}, or add --backdrop COLOUR")
