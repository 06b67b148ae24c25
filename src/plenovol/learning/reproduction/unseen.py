"""Volumes and transfer functions that the network never saw: Table 2 of Martin et al. 2019."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.learning.datasets.cameras import Placement, place
from plenovol.learning.datasets.design import Design
from plenovol.learning.reproduction.markdown import findings, quality, section, table
from plenovol.learning.reproduction.networks import ANGULAR, training_budget
from plenovol.learning.reproduction.scoring import Scores, score_field, warp_scores
from plenovol.learning.reproduction.study import Study
from plenovol.learning.reproduction.subjects import Subject
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.models import Model
from plenovol.rendering.renderer import Renderer

# The transfer function and volume, with the paper's scores for the warp and for AngularEDSR.
_TABLE_2 = {
    ("new", "head"): ((36.50, 0.956), (34.46, 0.955)),
    ("seen", "head"): ((41.43, 0.949), (40.18, 0.949)),
    ("new", "heart"): ((37.78, 0.932), (36.89, 0.927)),
}
# The authors' head workspace, in the units in which their head is 256 wide.
_HEAD_WIDTH, _HEAD_DISTANCE, _HEAD_BASELINE, _HEAD_FAR, _HEAD_FOV = 256, 329, 0.5, 1000, 30


def table2(study: Study) -> str:
    """The warp and AngularEDSR on each case, as a section of the report of `study`."""
    regimes, count = study.budget.regimes, study.budget.unseen
    models = [study.model(ANGULAR, regime) for regime in regimes]
    rows, warps = [], []
    losses: dict[str, list[NDArray[np.float64]]] = {regime: [] for regime in regimes}
    for (look, role), (paper_warp, paper_network) in _TABLE_2.items():
        subjects, values = study.heads if role == "head" else [study.heart], []
        for number in range(count):
            study.report(f"{look} transfer function, {role}: light field {number + 1} of {count}")
            measure = partial(_measure, study, models, subjects[number % len(subjects)], look, number)
            values.append(study.remember("-".join(["unseen", look, role, str(number), *regimes]), measure))
        warp, *networks = map(Scores, np.reshape(values, (count, -1, 8, 8, 2)).swapaxes(0, 1))
        warps.append(warp.mean[0])
        for regime, network in zip(regimes, networks, strict=True):
            cells = (quality(*cell) for cell in (paper_warp, warp.mean, paper_network, network.mean))
            rows.append([f"{look.title()} TF, {role}", regime, *cells, network.gain_over(warp)])
            losses[regime].append(warp.mean - network.mean)

    seen = warp_scores(study, study.scored).mean[0]
    claims = {f"the warp always does as well as on the training volume ({seen:.2f} dB)": min(warps) >= seen}
    for regime, lost in losses.items():
        claims[f"the network always lowers the mean PSNR ({regime} regime)"] = all(psnr > 0 for psnr, _ in lost)
        claims[f"it never raises the mean SSIM ({regime} regime)"] = all(round(ssim, 3) >= 0 for _, ssim in lost)
    headings = ["Case", "Regime", "Warp, paper", "Warp, here", "AngularEDSR, paper", "Here", "Gain on novel views, dB"]
    return section(
        "Table 2: unseen volumes and transfer functions",
        f"Budget: {training_budget(study)}; {count} light fields a row. The paper has 10.",
        table(headings, rows),
        findings(claims),
    )


def _measure(study: Study, models: Sequence[Model], subject: Subject, look: str, number: int) -> list[object]:
    """The scores of every view of one unclipped light field: warped, and then refined by each of `models`."""
    renderer = Renderer(subject.scene(look), device="cpu", threads=study.threads)
    design = Design(rig="paper", size=(study.budget.size, study.budget.size))
    placement = place(np.random.default_rng([2, number]), renderer, design, clipped=False)
    rig, far, planes = _from_outside(placement, subject) if subject.role == "head" else placement
    renderer.scene = replace(renderer.scene, clip_planes=planes)
    truth, warped = (
        renderer.render(rig, "direct"),
        renderer.render(rig, "warp", warp=replace(paper_networks.WARP, far=far)),
    )
    disparity = np.nan_to_num(warped.disparity, nan=float(rig.disparity(far)))
    refined = [paper_networks.apply(model, warped.views, disparity, rig) for model in models]
    return [score_field(study, views, truth.views) for views in (warped.views, *refined)]


def _from_outside(placement: Placement, head: Subject) -> Placement:
    """The heart's cameras would be buried in a head, and see only a blur."""
    camera, unit = placement.rig.camera, np.ptp(head.volume.corners, axis=0).max() / _HEAD_WIDTH
    camera = replace(camera, position=camera.target - unit * _HEAD_DISTANCE * camera.axes[2], fov=_HEAD_FOV)
    return Placement(Rig.grid(camera, baseline=unit * _HEAD_BASELINE, parallel=True), unit * _HEAD_FAR, [])
