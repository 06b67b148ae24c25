"""The experiments on networks: Figures 5 and 6 of Martin et al. 2019."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from plenovol.evaluation.comparison import standard_error
from plenovol.learning.reproduction.markdown import change, findings, quality, section, table
from plenovol.learning.reproduction.scoring import OFFSETS, REFERENCE, network_scores, warp_scores
from plenovol.learning.reproduction.study import Study

ANGULAR = "angular-edsr"

# The means behind Figure 5, from the authors' logs; direct3d's is in section 5.4.
_WARP = (35.02, 0.9195)
_FIGURE_5 = {
    "srinivasan3d": (34.45, 0.9218),
    "stacked-resnet": (34.10, 0.9194),
    "stacked-edsr": (34.48, 0.9216),
    ANGULAR: (34.34, 0.9235),
    "direct3d": (26.1, 0.83),
}
_NEGLIGIBLE = 0.05  # dB
_RINGS = np.maximum.outer(np.abs(OFFSETS), np.abs(OFFSETS))  # each view's steps from the reference


def figure5(study: Study) -> str:
    """Each network against the warp alone, as a section of the report of `study`."""
    items, (regime, *others) = study.scored, study.budget.regimes
    runs = [(network, regime) for network in _FIGURE_5] + [(ANGULAR, other) for other in others]
    warp, scores = warp_scores(study, items), {run: network_scores(study, items, *run) for run in runs}

    rows = [["warp alone", "", quality(*_WARP), quality(*warp.mean), "", quality(*warp.values[0, *REFERENCE])]]
    for run, each in scores.items():
        size = "{width} x {depth}".format(**study.model(*run).info.training)
        reference = quality(*each.values[:, *REFERENCE].mean(axis=0))
        rows.append(
            [", ".join(run), size, quality(*_FIGURE_5[run[0]]), quality(*each.mean), each.gain_over(warp), reference]
        )

    figure = Figure((9, 3.6), layout="constrained")
    labels, papers = [row[0] for row in rows], np.array([_WARP, *(_FIGURE_5[network] for network, _ in runs)])
    for metric, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        axes.boxplot([each.fields[:, metric] for each in (warp, *scores.values())], orientation="horizontal")
        axes.plot(papers[:, metric], 1 + np.arange(len(rows)), "d", label="the paper's mean")
        axes.set(xlabel=("PSNR, dB", "SSIM")[metric], ylim=(len(rows) + 0.5, 0.5))
    figure.axes[0].set_yticks(1 + np.arange(len(rows)), labels)
    figure.axes[1].legend(fontsize="small")

    psnr = {network: scores[network, regime].mean[0] for network in _FIGURE_5}
    ssim = {network: scores[network, regime].mean[1] for network in _FIGURE_5}
    direct = psnr.pop("direct3d")
    return section(
        "Figure 5: networks",
        f"Budget: {training_budget(study)}; scored on {len(items)} {study.scored_split} light fields. "
        "The paper has 100.",
        table(["Method", "Width x depth", "Paper", "Here", "Gain on novel views, dB", "Reference view"], rows),
        study.figure("figure5.png", figure, "Box plots of each method's PSNR and SSIM"),
        findings(
            {
                "the four residual networks are within 1 dB of the warp": all(
                    abs(value - warp.mean[0]) < 1 for value in psnr.values()
                ),
                "none has a higher mean PSNR than the warp": max(psnr.values()) < warp.mean[0],
                "both EDSR networks match or beat Srinivasan3D in PSNR or SSIM": all(
                    psnr[name] >= psnr["srinivasan3d"] or ssim[name] >= ssim["srinivasan3d"]
                    for name in ("stacked-edsr", ANGULAR)
                ),
                "the network with no warp is far worse, by over 3 dB": direct < warp.mean[0] - 3,
            }
        ),
    )


def figure6(study: Study) -> str:
    """AngularEDSR's change to each view, as a section of the report of `study`."""
    items, regimes = study.scored, study.budget.regimes
    warp = warp_scores(study, items).values
    changes = {name: network_scores(study, items, ANGULAR, name).values - warp for name in regimes}

    figure = Figure((8, 3.1 * len(regimes)), layout="constrained")
    rows, claims = [], {}
    for pair, (regime, fields) in zip(figure.subplots(len(regimes), 2, squeeze=False), changes.items(), strict=True):
        rings = np.array([fields[:, ring == _RINGS].mean(axis=1) for ring in range(5)])  # [ring, light field, metric]
        for metric, (axes, name, decimals) in enumerate(zip(pair, ("PSNR", "SSIM"), (2, 4), strict=True)):
            mean = fields[..., metric].mean(axis=0)
            limit = np.abs(mean[_RINGS > 0]).max() or 1  # the reference's loss is off the scale
            figure.colorbar(axes.imshow(mean, "RdBu", vmin=-limit, vmax=limit), extend="min")
            axes.set(title=f"{name} change, {regime} regime", xlabel="column", ylabel="row")
            rows.append([f"{regime}, {name}", *(change(ring[:, metric], decimals) for ring in rings)])
        claims[f"the outermost views gain ({regime} regime)"] = is_gain(rings[4, :, 0])
        claims[f"the innermost views lose ({regime} regime)"] = is_gain(-rings[1, :, 0])
    return section(
        "Figure 6: what AngularEDSR changes in each view",
        f"Budget: {training_budget(study)}; the mean of {len(items)} {study.scored_split} light fields. "
        "The paper has one, whose bottom-right view, in ring 3, changes by +0.46 / +0.006.",
        table(["Regime", "Reference", "Ring 1", "Ring 2", "Ring 3", "Ring 4"], rows),
        study.figure("figure6.png", figure, "The change in PSNR and SSIM at each place in the grid"),
        f"A gain or loss counts if it is over {_NEGLIGIBLE} dB and over twice its standard error.",
        findings(claims),
    )


def is_gain(changes: NDArray[np.float64]) -> bool:
    """Whether the mean of `changes`, in dB for each light field, is neither negligible nor likely to be chance."""
    return bool(changes.mean() > max(_NEGLIGIBLE, 2 * (standard_error(changes) or 0)))


def training_budget(study: Study) -> str:
    """How much training `study` gives AngularEDSR, beside the paper's, in words."""
    run = study.model(ANGULAR, study.budget.regimes[0]).info.training
    patches = f"{run['steps'] * run['batch']:,} patches of {run['patch']} px"
    return f"{patches} from {study.budget.train} light fields (the paper's code: 400,000 of 128 px from 2000)"
