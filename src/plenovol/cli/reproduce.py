"""Repeat the experiments of Martin et al. 2019, beside its numbers. Run it again to resume."""

import argparse
import os
from functools import partial
from pathlib import Path

from plenovol.learning.reproduction import EXPERIMENTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiments", nargs="*", metavar="EXPERIMENT", help=f"{', '.join(EXPERIMENTS)}; all unless given")
    add("-o", "--output", type=Path, default=Path("reproduction"), metavar="FOLDER", help="default: reproduction")
    add("--budget", choices=("tiny", "small", "medium", "paper"), default="small",
        help="seconds, to check that it runs; about an hour on a CPU (default); "
        "20 times its training; or days on a GPU")  # fmt: skip
    add("--heart", type=Path, metavar="VOLUME", help="the volume to train on, such as the paper's Subclavia.pvm")
    add("--head", type=Path, metavar="VOLUME", help="the unseen volume, such as the paper's MRI-Head.pvm")
    add("--data", type=Path, metavar="FOLDER", default=os.environ.get("PLENOVOL_DATA") or None,
        help="a folder with volumes/ and photos/ ($PLENOVOL_DATA; with neither, volumes are generated)")  # fmt: skip
    add("--device", choices=("cpu", "cuda"), default="cpu", help="where PyTorch trains (cpu)")
    add("--threads", type=int, metavar="N", help="default: all cores")


def run(arguments: argparse.Namespace) -> None:
    from plenovol.learning.reproduction.study import reproduce

    options = {name: getattr(arguments, name) for name in ("budget", "data", "heart", "head", "device", "threads")}
    path = reproduce(arguments.output, arguments.experiments, report=partial(print, flush=True), **options)
    print(f"wrote {path}")
