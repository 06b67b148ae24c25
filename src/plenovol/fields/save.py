"""Write light fields in the format that a file's name, or `format`, asks for."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from plenovol.core.labels import Segmentation
from plenovol.core.lightfield import LightField
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.fields.media.alpha import straight
from plenovol.fields.media.encode import Movie, Picture, open_movie, write_still
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents, Output, plan_outputs
from plenovol.fields.registry import imported
from plenovol.support.atomic import replacing

ANIMATION_FPS = 30.0
_SWEEP_SECONDS = 1.2  # one loop of a sweep, where it has the views for that


def save(field: LightField | Volume | Segmentation, path: str | Path, **options: Any) -> Path:
    """Write a light field or a volume, and return the path written: a quilt's name gains its layout.

    Args:
        field: The light field; or a volume or segmentation, which takes no options.
        path: A file or folder. Its suffix chooses the format, unless `format` is given. A volume's is .nii, .nii.gz
            or .nrrd, and that of overlapping labels .seg.nrrd.
        **options: The fields of `OutputOptions`, such as `format`.
    """
    if isinstance(field, Volume | Segmentation):
        from plenovol.readers.save import save_volume

        if options:
            raise InputError(f"{next(iter(options))} applies only to light fields: a volume's name chooses its format")
        return save_volume(field, path)
    if not isinstance(field, LightField):
        raise InputError("save needs a LightField or a Volume: use LightField(views), or save_animation for many")
    (output,) = plan_outputs([path], OutputOptions(**options), Contents.of_field(field))
    write(field, output)
    return output.path


def save_animation(fields: Iterable[LightField], path: str | Path, **options: Any) -> Path:
    """Write a movie with one light field in each frame, and return the path written.

    Args:
        fields: Light fields of one size. A video takes them one at a time, so a generator needs little memory.
        path: A .gif, .webp, .mp4 or .mov file.
        **options: The fields of `OutputOptions`, such as `format` and `fps`.
    """
    fields = iter(fields)
    if (first := next(fields, None)) is None:
        raise InputError("an animation needs at least one light field")
    (output,) = plan_outputs([path], OutputOptions(**options), Contents.of_field(first, frames=1))
    write_animation(chain([first], fields), [output])
    return output.path


def write(field: LightField, output: Output) -> None:
    """Write `field` to an `output` from `plan_outputs`, whole or not at all."""
    if output.format.depth and field.depth is None:
        raise output.refuse("this light field has no depth map: render it with depth=True")
    if output.format.view_depths and field.view_depths is None:
        raise output.refuse("this light field has no depth for every view: render it with --view-depths")
    field = _on_backdrop(field, output)
    function, kind = imported(output.format.function), output.format.kind
    if kind == "folder":
        function(field, output.path, **output.keywords)
        return
    with replacing(output.path) as scratch:
        if kind == "file":
            function(field, scratch, **output.keywords)
        elif kind == "picture":
            write_still(_pictures(field, output)[0], scratch)
            if output.options.format in ("mosaic", "lenslet") and output.suffix == ".png":
                imported("formats.tiled.describe_png")(field, scratch, output.options.format)
        else:
            pictures = _pictures(field, output)
            fps = min(max(len(pictures) / _SWEEP_SECONDS, 4), 25)
            with _open_movie(scratch, output, fps) as add:
                for picture in pictures:
                    add(picture)


def write_animation(fields: Iterable[LightField], outputs: Sequence[Output]) -> None:
    """Write each of `fields` as one frame of every one of `outputs`, in a single pass."""
    with ExitStack() as stack:
        scratches = [stack.enter_context(replacing(output.path)) for output in outputs]
        movies = [
            stack.enter_context(_open_movie(scratch, output, ANIMATION_FPS))
            for output, scratch in zip(outputs, scratches, strict=True)
        ]
        for field in fields:
            for output, add in zip(outputs, movies, strict=True):
                if field.views.shape[:4] != output.contents.shape:
                    raise output.refuse("the frames of an animation must all have one size")
                if (field.alpha is not None) != output.contents.transparent:
                    raise output.refuse("the frames of an animation must be all transparent or all opaque")
                add(_pictures(_on_backdrop(field, output), output)[0])


def _open_movie(scratch: Path, output: Output, default_fps: float) -> Movie:
    options = output.options
    is_pair = options.format in ("stereo", "stereo-half")
    return open_movie(scratch, options.fps or default_fps, options.codec, side_by_side=is_pair)


def _on_backdrop(field: LightField, output: Output) -> LightField:
    return field.over(output.options.backdrop or "black") if output.loses_alpha else field


def _pictures(field: LightField, output: Output) -> list[Picture]:
    """The one or more pictures that the format of `output` makes of `field`: RGB, or RGBA if it is transparent."""

    def arranged(field: LightField) -> list[Picture]:
        made = imported(output.format.function)(field, **output.keywords)
        return made if output.format.kind == "pictures" else [made]

    if field.alpha is None:
        return arranged(field)
    # Formats only move and resample pixels, so alpha can take the same path as a grey light field.
    grey = replace(field, views=field.alpha[..., None].repeat(3, axis=-1))
    return [straight(colours, alpha[..., 0]) for colours, alpha in zip(arranged(field), arranged(grey), strict=True)]
