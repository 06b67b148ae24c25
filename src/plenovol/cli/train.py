"""Train a network on a data set, and export it as an ONNX model."""

import argparse
from functools import partial
from pathlib import Path

from plenovol.learning.registry import NETWORKS, require_training_extra

_SETTINGS = {
    "steps": (int, "batches to train on"),
    "width": (int, "features in a layer"),
    "depth": (int, "layers or blocks"),
    "batch": (int, "patches in a batch"),
    "patch": (int, "side of a patch, in pixels"),
    "rate": (float, "highest learning rate"),
    "seed": (int, "of the first weights and of the batches"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--network", required=True, metavar="NAME", help=", ".join(NETWORKS))
    parser.add_argument("--data", required=True, type=Path, metavar="PATH", help="a folder from plenovol dataset")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="MODEL.onnx", help="the same command again resumes"
    )
    parser.add_argument("--from", dest="start", type=Path, metavar="MODEL.onnx", help="fine-tune this model")
    settings = parser.add_argument_group("settings (each network has its own defaults)")
    settings.add_argument("--regime", metavar="NAME", help="a set of defaults: modern or paper")
    for name, (kind, meaning) in _SETTINGS.items():
        settings.add_argument(f"--{name}", type=kind, metavar="N", help=meaning)
    running = parser.add_argument_group("running")
    running.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    running.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    running.add_argument("--minutes", type=float, metavar="N", help="stop after this long, and export the best so far")
    running.add_argument("--validate-every", type=int, metavar="STEPS", help="default: a tenth of the run, up to 1000")


def run(arguments: argparse.Namespace) -> None:
    require_training_extra()
    from plenovol.learning.trainer import train

    names = (*_SETTINGS, "regime", "start", "device", "threads", "minutes", "validate_every")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    record = train(arguments.network, arguments.data, arguments.output, report=partial(print, flush=True), **options)
    print(f"wrote {arguments.output}: the weights of step {record.best_step}, validation loss {record.best_loss:.4g}")
