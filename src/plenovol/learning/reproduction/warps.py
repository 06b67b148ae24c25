"""The experiments that need no network: Table 1 and Figure 2 of Martin et al. 2019."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from plenovol.core.settings import Heuristic, Warp
from plenovol.learning.datasets.store import Item
from plenovol.learning.reproduction.markdown import findings, quality, section, table
from plenovol.learning.reproduction.scoring import Pixels, Scores, score_view, scores_of, warp_scores, warped
from plenovol.learning.reproduction.study import Study
from plenovol.rendering.methods.paper_networks import WARP
from plenovol.rendering.renderer import Renderer

_FIELDS = 10
_ISOVALUE = 80  # of 255
_TABLE_1: dict[Heuristic, tuple[float, float]] = {
    "OneDepth": (34.63, 0.907),
    "TwoDepthFar": (35.95, 0.923),
    "TwoDepthClose": (35.97, 0.922),
    "IsoDepth": (35.01, 0.909),
    "FirstDepth": (27.96, 0.802),
}
_FIGURE_2 = {
    "Forward": (replace(WARP, mapping="forward"), (22.81, 0.58)),
    "Backward": (replace(WARP, border="black"), (24.36, 0.79)),
    "Backward, stretched": (WARP, (27.92, 0.91)),
}


def table1(study: Study) -> str:
    """The depth heuristics, as a section of the report of `study`."""
    items = _unclipped(study)
    scores = {name: _heuristic_scores(study, items, name) for name in _TABLE_1}
    ours = warp_scores(study, items, Warp())
    rows = [
        [name, quality(*_TABLE_1[name]), quality(*each.mean), quality(*each.novel), f"{each.fields[:, 0].std():.2f}"]
        for name, each in scores.items()
    ]
    rows.append(
        ["This product's warp", "", quality(*ours.mean), quality(*ours.novel), f"{ours.fields[:, 0].std():.2f}"]
    )
    psnr, ssim = ({name: each.mean[metric] for name, each in scores.items()} for metric in (0, 1))
    two = min(psnr["TwoDepthFar"], psnr["TwoDepthClose"])
    return section(
        "Table 1: depth heuristics",
        f"Budget: {_described(study, items)}. The paper has 10 of 512 x 512.",
        table(["Depth", "Paper", "Here", "Without the reference", "Spread of light fields, dB"], rows),
        findings(
            {
                "two thresholds beat one": two > psnr["OneDepth"],
                "two thresholds beat the isosurface": two > psnr["IsoDepth"],
                "TwoDepthFar has the best SSIM of the five": ssim["TwoDepthFar"] == max(ssim.values()),
                "FirstDepth is the worst": psnr["FirstDepth"] == min(psnr.values()),
            }
        ),
    )


def figure2(study: Study) -> str:
    """Forward and backward warps, as a section of the report of `study`."""
    items, scores = _unclipped(study), []
    for item in reversed(items):  # which leaves the first one's pictures to draw
        truth = item.patch().views[0, 0].copy()
        corners = {name: warped(study, item, warp)[0, 0].copy() for name, (warp, _) in _FIGURE_2.items()}
        scores.append([score_view(view, truth) for view in corners.values()])
    means = np.mean(scores, axis=0)

    difference = np.abs(np.subtract(corners["Backward, stretched"], truth, dtype=np.int16))
    pictures = {f"{name}: {quality(*score)}": corners[name] for name, score in zip(corners, scores[-1], strict=True)}
    pictures |= {"Reference": items[0].patch().reference, "Truth": truth, "Error of stretched, times 4": 4 * difference}
    figure = Figure((9, 6.5), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(2, 3).flat, pictures.items(), strict=True):
        axes.imshow(np.minimum(picture, 255))
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    rows = [[name, quality(*_FIGURE_2[name][1]), quality(*mean)] for name, mean in zip(corners, means, strict=True)]
    return section(
        "Figure 2: ways to warp",
        f"The top-left view. Budget: {_described(study, items)}, of which the first is shown. The paper has one.",
        table(["Warp", "Paper", "Here"], rows),
        study.figure("figure2.jpg", figure, "Three warps of one view, its reference, the truth and the error"),
        findings(
            {
                "backward beats forward": (means[1] > means[0]).all(),
                "stretching the border beats leaving it black": (means[2] > means[1]).all(),
            }
        ),
    )


def _heuristic_scores(study: Study, items: list[Item], heuristic: Heuristic) -> Scores:
    warp = replace(WARP, heuristic=heuristic)
    if heuristic != "IsoDepth":
        return warp_scores(study, items, warp)
    # The data set's isovalue is in the volume's whole range, where it may be a surface that the look hides.
    iso, scene = float(np.interp(_ISOVALUE, (0, 255), study.heart.value_range)), study.heart.scene("seen")

    def draw(item: Item) -> Pixels:
        renderer = Renderer(replace(scene, clip_planes=item.record.clip_planes), device="cpu", threads=study.threads)
        return renderer.render(item.rig, "warp", warp=replace(warp, iso=iso, far=item.record.far)).views

    return scores_of(study, "isosurface", items, draw)


def _unclipped(study: Study) -> list[Item]:
    dataset = study.dataset
    items = dataset.split("validation") + dataset.split("train")
    return [item for item in items[: 2 * _FIELDS + 2] if not item.record.clipped][:_FIELDS]


def _described(study: Study, items: list[Item]) -> str:
    side = study.budget.size
    disparity = np.median([np.nanmedian(item.patch().disparity("TwoDepthFar", far=True)) for item in items])
    return f"{len(items)} unclipped light fields of {side} x {side}, with a median disparity of {disparity:.1f} px"
