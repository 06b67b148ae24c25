"""Score `rendered`, or other models that guess depth, on the benchmark's grid, and print its card's table.

python tools/models/score_rendered.py --data DATA_FOLDER [--model FILE ...]
"""

import argparse
from pathlib import Path

import numpy as np

import plenovol as pv
from plenovol.benchmark.scenes import HEART, load_subject, scene_names
from plenovol.evaluation.metrics import psnr

OUTERMOST = [view for view in np.ndindex(8, 8) if {0, 7} & set(view)]


def scores_of(renderer: pv.Renderer, rig: pv.Rig, models: list[str]) -> dict[str, float]:
    """The mean PSNR of the outermost views of a copy, and each model's gain over that, sharp and softened."""
    truth = renderer.render(rig).views
    picture = truth[rig.reference]

    def score(views: np.ndarray) -> float:
        return float(np.mean([psnr(views[view], truth[view]) for view in OUTERMOST]))

    scores = {"copy": (copy := score(np.broadcast_to(picture, truth.shape)))}
    for model in models:
        field = pv.synthesize(picture, model=model)
        scores |= {f"{model}, sharp": score(field.lambertian.views) - copy, model: score(field.views) - copy}
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with scenes.json")
    parser.add_argument("--model", nargs="+", default=["rendered"])
    arguments = parser.parse_args()
    rows = []
    for name in (name for name in scene_names(arguments.data) if name != HEART):
        subject = load_subject(name, arguments.data)
        scores = scores_of(pv.Renderer(subject.scene), subject.rig("grid"), arguments.model)
        if not rows:
            print("| Scene |", " | ".join(scores), "|")
        rows.append(list(scores.values()))
        print(f"| {name} |", " | ".join(f"{score:.2f}" for score in rows[-1]), "|", flush=True)
    print("| Mean |", " | ".join(f"{score:.2f}" for score in np.mean(rows, axis=0)), "|")
