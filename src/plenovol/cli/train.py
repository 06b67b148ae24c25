"""Train a network on a data set or a volume, and export it as an ONNX model."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plenovol.cli.job_options import pair
from plenovol.cli.scan_options import add_scan_options, scan_keywords
from plenovol.errors import InputError
from plenovol.learning.registry import NETWORKS, find_network, require_training_extra

if TYPE_CHECKING:
    from plenovol.rendering.models import ValidRig

_FIELDS, _STEPS_ON_A_VOLUME = 16, 1000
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
    parser.add_argument("--network", metavar="NAME", help=f"{', '.join(NETWORKS)}; or your own, as FILE.py:NAME")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, metavar="PATH", help="a folder from plenovol dataset")
    source.add_argument("--volume", type=Path, metavar="VOLUME", help="first render a data set of this, as MODEL.data")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="MODEL.onnx", help="the same command again resumes"
    )
    parser.add_argument("--from", dest="start", type=Path, metavar="MODEL.onnx", help="fine-tune this model")
    settings = parser.add_argument_group("settings (each network has its own defaults)")
    settings.add_argument("--regime", metavar="NAME", help="a set of defaults: modern or paper")
    for name, (kind, meaning) in _SETTINGS.items():
        settings.add_argument(f"--{name}", type=kind, metavar="N", help=meaning)
    settings.add_argument("--optimiser", choices=("adamw", "nesterov", "muon"), help="in place of the regime's")
    running = parser.add_argument_group("running")
    running.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    running.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    running.add_argument("--minutes", type=float, metavar="N", help="stop after this long, and export the best so far")
    running.add_argument("--validate-every", type=int, metavar="STEPS", help="default: a tenth of the run, up to 1000")
    own = parser.add_argument_group("with --volume")
    own.add_argument("--fields", type=int, metavar="N", help=f"light fields to train on ({_FIELDS})")
    own.add_argument("--look", action="append", metavar="NAME", help="a preset or a transfer function file")
    own.add_argument("--grid", type=pair, metavar="ROWSxCOLUMNS", help="views (the --from model's, or 8x8)")
    own.add_argument("--size", type=pair, metavar="WxH", help="pixels in each view (512x512)")
    photos = parser.add_argument_group("with photographs as --data, for the single-image networks")
    photos.add_argument("--hold-out", action="append", metavar="SCENE", help="a folder or file to leave unseen")
    photos.add_argument("--view-order", action="append", metavar="[SCENE=]ORDER",
                        help="how the camera moves with a view's two numbers, such as down,right")  # fmt: skip
    add_scan_options(parser)


def run(arguments: argparse.Namespace) -> None:
    require_training_extra()
    from plenovol.learning.trainer import check_request, train
    from plenovol.rendering.models import load_model

    start = arguments.start and load_model(arguments.start).info
    if not (arguments.network or start):
        raise InputError(f"name a --network ({', '.join(NETWORKS)}), or a model to fine-tune with --from")
    if not arguments.network and start.network not in NETWORKS:  # a model file never chooses code to import
        raise InputError(f"{arguments.start} is not of one of our networks: name its own with --network FILE.py:NAME")
    network = find_network(arguments.network or start.network)
    options = _given(arguments, *_SETTINGS, "regime", "start", "device", "threads", "minutes", "validate_every")
    options |= _given(arguments, "optimiser", "hold_out", "view_order")
    if arguments.volume:
        options.setdefault("steps", _STEPS_ON_A_VOLUME)
        check_request(network, arguments.output, **options)
        data = _render_data(arguments, network.name, start.rig if start else None)
    elif unused := _given(arguments, "fields", "look", "grid", "size") | scan_keywords(arguments):
        raise InputError(f"--{next(iter(unused))} applies to --volume, not to a finished data set")
    else:
        data = arguments.data
    record = train(network, data, arguments.output, report=partial(print, flush=True), **options)
    print(f"wrote {arguments.output}: the weights of step {record.best_step}, validation loss {record.best_loss:.4g}")
    if not record.best_step:
        print("No step improved on the first weights: train for longer, or at a lower --rate.")


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _render_data(arguments: argparse.Namespace, network: str, rig: "ValidRig | None") -> Path:
    """Light fields framed as `plenovol render` frames them, so that the model suits that command."""
    from plenovol.learning.datasets.make import make_dataset
    from plenovol.support import checks

    folder = arguments.output.with_suffix(".data")
    fields = _FIELDS if arguments.fields is None else checks.count("fields", arguments.fields, 1_000_000)
    choices = _given(arguments, "grid", "size", "threads")
    if rig and choices.setdefault("grid", (rig.rows, rig.columns)) != (rig.rows, rig.columns):
        raise InputError(f"{arguments.start} is for {rig.rows}x{rig.columns} views: leave --grid out")
    splits: dict[str, Any] = {"train": fields, "validation": max(2, fields // 8), "test": 0}
    print(f"rendering the volume into {folder}", flush=True)
    looks, reading = arguments.look or (), scan_keywords(arguments)
    dataset = make_dataset(folder, arguments.volume, looks=looks, reading=reading, **splits, **choices)
    if network == "layered":  # it also learns from depth moments, which need the scan itself
        from plenovol.learning.datasets.sources import find_sources
        from plenovol.learning.layered.moments import add_moments

        add_moments(dataset, arguments.threads, find_sources(dataset, [arguments.volume], reading))
    return folder
