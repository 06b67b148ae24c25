"""Draw every volume in a data folder with no options, on one sheet, to judge the default looks by eye."""

import argparse
import logging
import textwrap
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

import plenovol as pv
from plenovol.jobs.job import Job
from plenovol.jobs.recipe import recipe_of

_NOT_VOLUMES = {"displays", "photos", "released", "transfer"}
_CAPTION_HEIGHT = 36


def sources(folder: Path) -> Iterator[Path]:
    """The files and folders under `folder` that may be volumes."""
    for path in sorted(folder.iterdir()):
        if not path.is_dir() or path.suffix == ".zarr" or _is_one_volume(path):
            yield path
        elif path.name not in _NOT_VOLUMES:
            yield from sources(path)


def _is_one_volume(folder: Path) -> bool:
    """Many files of one type are a series of slices, or a set of masks."""
    paths = list(folder.iterdir())
    return len(paths) > 2 and len({path.suffix for path in paths}) == 1 and all(path.is_file() for path in paths)


def tile(source: Path, name: str, size: int) -> Image.Image:
    """The default picture of `source`, under its `name` and the reason for its look."""
    job = Job(recipe_of(source, size=size, grid=1, method="direct"))
    picture = Image.new("RGB", (size, size + _CAPTION_HEIGHT))
    picture.paste(Image.fromarray(job.render().views[0, 0]), (0, _CAPTION_HEIGHT))
    caption = [name[-(size // 6) :], *textwrap.wrap(job.assembly.look.reason, size // 6, max_lines=2)]
    ImageDraw.Draw(picture).text((2, 0), "\n".join(caption), fill="yellow", spacing=1)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder, searched with all below it")
    parser.add_argument("sheet", type=Path, help="the picture to write")
    parser.add_argument("--size", type=int, default=200, help="of each tile, in pixels")
    parser.add_argument("--columns", type=int, default=10)
    options = parser.parse_args()
    logging.disable(logging.WARNING)

    tiles: dict[bytes, Image.Image] = {}  # One volume in several formats is shown once.
    unread = []
    for source in sources(options.data):
        try:
            picture = tile(source, str(source.relative_to(options.data)), options.size)
            tiles.setdefault(picture.tobytes()[3 * options.size * _CAPTION_HEIGHT :], picture)
        except pv.InputError:
            unread.append(source.name)
    print(f"{len(tiles)} pictures; not read as volumes: {', '.join(unread)}")
    width, height = options.size, options.size + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (options.columns * width, -(-len(tiles) // options.columns) * height))
    for index, picture in enumerate(tiles.values()):
        row, column = divmod(index, options.columns)
        sheet.paste(picture, (column * width, row * height))
    sheet.save(options.sheet)


if __name__ == "__main__":
    main()
