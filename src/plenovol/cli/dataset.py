"""Render ground-truth light fields to train and test on. Run it again to resume."""

import argparse
from pathlib import Path

from plenovol.cli.cluster_options import add_scheduler_option
from plenovol.cli.job_options import pair
from plenovol.cli.scan_options import add_scan_options, scan_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "volumes", nargs="*", metavar="VOLUME", help="or recipes (.toml); with none, volumes are generated"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add = parser.add_argument_group("the contents").add_argument
    add("--train", type=int, metavar="N", help="light fields to train on (200; the paper has 2000)")
    add("--validation", type=int, metavar="N", help="light fields to choose a model by (10; the paper has 100)")
    add("--test", type=int, metavar="N", help="light fields for the final score (10)")
    add("--generated", type=int, metavar="N", help="generated volumes, beside any given; each split has its own")
    add("--look", action="append", default=[], metavar="NAME", dest="looks",
        help="default, random, a preset or a transfer function file; may be repeated")  # fmt: skip
    add("--background", metavar="COLOUR", help="a name or #rrggbb (black)")
    add("--clipped", type=float, metavar="SHARE", help="cut open by a plane that faces the camera (0.5)")
    add("--quality", type=float, metavar="DB",
        help="draw with auto, this close to true pixels: 46 or more (by default, with direct)")  # fmt: skip
    add("--seed", type=int, metavar="N", help="decides every random choice (0)")

    add = parser.add_argument_group("the cameras").add_argument
    add("--rig", choices=("off-axis", "paper"), help="as `render` frames (default), or the paper's parallel close-ups")
    add("--grid", type=pair, metavar="ROWSxCOLUMNS", help="views (8x8)")
    add("--size", type=pair, metavar="WxH", help="pixels in each view (512x512)")
    add("--angle", type=float, nargs=2, metavar=("LOW", "HIGH"), help="degrees between off-axis views (0.5 0.5)")
    add("--zoom", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of off-axis cameras (1 2)")

    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads that render (all cores)")
    add_scheduler_option(parser)
    add_scan_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.learning.datasets.design import SPLITS, Design
    from plenovol.learning.datasets.make import make_dataset

    names = [*Design.model_fields, "scheduler", "threads"]
    options = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    dataset = make_dataset(arguments.output, reading=scan_keywords(arguments), **options)
    size = sum(item.path.stat().st_size for split in SPLITS for item in dataset.split(split))
    counts = ", ".join(f"{dataset.design.count(split)} {split}" for split in SPLITS)
    print(f"wrote {arguments.output}: {counts}; {size / 1e6:,.1f} MB")
