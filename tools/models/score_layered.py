"""Score the method `learned` against `direct` on scans that it never saw, and print its card's figures.

python tools/models/score_layered.py WORK_FOLDER --data DATA_FOLDER [--model FILE ...]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import plenovol as pv
from plenovol.benchmark.scenes import HEART, load_subject, scene_names
from plenovol.evaluation.metrics import psnr
from plenovol.learning.export import export
from plenovol.learning.layered.network import LayerNetwork
from plenovol.learning.layered.task import graph_of
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods.learned import KIND, SHIPPED, learn_from_depth, learn_from_scene, open_model
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.models import ModelInfo
from plenovol.support.atomic import replacing

OTHER_SCANS = "CT_pitch.nii.gz", "MR_Gd.nii.gz", "embryo.nrrd", "stent_CTA.nrrd"
Case = tuple[str, pv.Renderer, pv.Rig]


def benchmark_cases(data: Path, rig: str) -> Iterator[Case]:
    for name in scene_names(data):
        if name != HEART:
            subject = load_subject(name, data)
            yield name, pv.Renderer(subject.scene, device="cpu"), subject.rig(rig)


def other_cases(data: Path) -> Iterator[Case]:
    """Scans outside the benchmark, in their default looks, on the default grid."""
    for name in OTHER_SCANS:
        look = pv.choose_look(volume := pv.load_volume(data / "volumes" / name))
        renderer = pv.Renderer(pv.Scene(volume, look.transfer, look.lighting), device="cpu")
        yield name.partition(".")[0], renderer, pv.Rig.grid(pv.frame(renderer))


def true_views(renderer: pv.Renderer, rig: pv.Rig, path: Path) -> np.ndarray:
    """Those of `direct`. They take most of the time, so they are kept at `path`."""
    if not path.exists():
        with replacing(path) as scratch:
            np.save(scratch, renderer.render(rig, "direct").views)
    return np.load(path)


def scores_of(renderer: pv.Renderer, rig: pv.Rig, truth: np.ndarray, models: list[Path]) -> dict[str, float]:
    """The mean PSNR of the novel views of `warp`, and of each model from the scene and from one depth."""
    novel = [view for view in np.ndindex(rig.shape) if rig.down[view[0]] or rig.right[view[1]]]

    def score(views: np.ndarray) -> float:
        return float(np.mean([psnr(views[view], truth[view]) for view in novel]))

    picture = renderer.render(pv.Rig(rig.camera), "warp")
    whole, alone, watch = {"warp": score(renderer.render(rig, "warp").views)}, {}, Stopwatch()
    for path in models:
        model = open_model(path, rig)
        whole[path.stem] = score(learn_from_scene(renderer.backend, model, renderer.prepared, rig, 1, watch)[0])
        views = learn_from_depth(CpuBackend(1), model, picture.views[0, 0], picture.depth, None, rig, watch)
        alone[f"{path.stem}, one depth"] = score(views)
    return whole | alone


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the true views, and the untrained guess.onnx")
    parser.add_argument("--data", type=Path, required=True, help="the folder with scenes.json")
    parser.add_argument("--model", type=Path, nargs="+", default=[SHIPPED])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    export(
        graph_of(LayerNetwork(4, 1)), ModelInfo(network="layered", kind=KIND), guess := arguments.folder / "guess.onnx"
    )
    tables = {"others": other_cases(arguments.data)}
    tables |= {rig: benchmark_cases(arguments.data, rig) for rig in ("grid", "portrait")}
    for title, cases in tables.items():
        rows = []
        for name, renderer, rig in cases:
            truth = true_views(renderer, rig, arguments.folder / f"{name}-{title}.npy")
            scores = scores_of(renderer, rig, truth, [guess, *arguments.model])
            if not rows:
                print(f"| {title} |", " | ".join(scores), "|")
            rows.append(list(scores.values()))
            print(f"| {name} |", " | ".join(f"{score:.2f}" for score in rows[-1]), "|", flush=True)
        print("| Mean |", " | ".join(f"{score:.2f}" for score in np.mean(rows, axis=0)), "|\n")
