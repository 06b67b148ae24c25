"""Time `synthesize --model` on a 270x187 picture against the same network in eager PyTorch."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import torch

from plenovol.benchmark.report import Figures, Results, table
from plenovol.learning.export import export
from plenovol.learning.single_image.networks import SingleImage
from plenovol.learning.task import Graph
from plenovol.rendering.models import ModelInfo, ValidRig, load_model
from plenovol.support.resources import core_count
from plenovol.synthesis.predict import KIND, predict

ROUNDS = 5


def time_network(width: int) -> Figures:
    threads = core_count()
    torch.set_num_threads(threads)
    module = SingleImage((8, 8), width, 4, 4.0).eval()  # the time does not depend on the weights
    picture = np.random.default_rng(0).integers(0, 256, (187, 270, 3), np.uint8)
    image = torch.tensor(np.moveaxis(picture, -1, 0)[None] / 127.5 - 1, dtype=torch.float32)
    info = ModelInfo(network=KIND, kind=KIND, rig=ValidRig(rows=8, columns=8), details={"reach": module.reach})
    with tempfile.TemporaryDirectory() as folder:
        export(Graph(module, {"image": image[..., :8, :8]}, module.outputs), info, path := Path(folder, "model.onnx"))
        model = load_model(path, threads)

    runs: dict[str, Callable[[], object]] = {
        "onnx": lambda: predict(model, picture),
        "torch": torch.inference_mode()(lambda: module(image)),
    }
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + ROUNDS):
        for name, run in runs.items():
            start = perf_counter()
            run()
            seconds[name].append(perf_counter() - start)
    return {name: median(warm) for name, (_, *warm) in seconds.items()}


def measure(data: Path | None) -> Results:
    return {"128 (the paper's)": time_network(128), "32": time_network(32)}


def section(results: Results) -> list[str]:
    columns = {"ONNX Runtime to 8-bit views, s": "{onnx:.2f}", "Eager PyTorch to floats, s": "{torch:.2f}"}
    return [
        "## A light field from one picture",
        "The [single-image network](papers/srinivasan-2017.md) turns a 270 x 187 picture into 8 x 8 views: "
        f"the median of {ROUNDS} runs.",
        table("Width of the network", columns, results.items()),
    ]
