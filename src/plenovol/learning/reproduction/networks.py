"""The experiments on networks: Figures 5 and 6 of Martin et al. 2019."""

import numpy as np
from matplotlib.figure import Figure

from plenovol.learning.reproduction.markdown import findings, quality, section, table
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
    changes = {name: (network_scores(study, items, ANGULAR, name).values - warp).mean(axis=0) for name in regimes}
    rings = {
        name: np.array([change[ring == _RINGS].mean(axis=0) for ring in range(5)]) for name, change in changes.items()
    }

    figure = Figure((8, 3.1 * len(regimes)), layout="constrained")
    for pair, (regime, change) in zip(figure.subplots(len(regimes), 2, squeeze=False), changes.items(), strict=True):
        for metric, axes in enumerate(pair):
            limit = np.abs(change[_RINGS > 0, metric]).max() or 1  # the reference's loss is off the scale
            figure.colorbar(axes.imshow(change[..., metric], "RdBu", vmin=-limit, vmax=limit), extend="min")
            axes.set(title=f"{('PSNR', 'SSIM')[metric]} change, {regime} regime", xlabel="column", ylabel="row")
    rows = [[name, *(f"{psnr:+.2f} / {ssim:+.4f}" for psnr, ssim in ring)] for name, ring in rings.items()]
    claims = {}
    for name, ring in rings.items():
        claims[f"the outermost views gain, by over {_NEGLIGIBLE} dB ({name} regime)"] = ring[4, 0] > _NEGLIGIBLE
        claims[f"the innermost views lose, by over {_NEGLIGIBLE} dB ({name} regime)"] = ring[1, 0] < -_NEGLIGIBLE
    return section(
        "Figure 6: what AngularEDSR changes in each view",
        f"Budget: {training_budget(study)}; the mean of {len(items)} {study.scored_split} light fields. "
        "The paper has one, whose bottom-right view, in ring 3, changes by +0.46 / +0.006.",
        table(["Regime", "Reference", "Ring 1", "Ring 2", "Ring 3", "Ring 4"], rows),
        study.figure("figure6.png", figure, "The change in PSNR and SSIM at each place in the grid"),
        findings(claims),
    )


def training_budget(study: Study) -> str:
    """How much training `study` gives AngularEDSR, beside the paper's, in words."""
    run = study.model(ANGULAR, study.budget.regimes[0]).info.training
    patches = f"{run['steps'] * run['batch']:,} patches of {run['patch']} px"
    return f"{patches} from {study.budget.train} light fields (the paper's code: 400,000 of 128 px from 2000)"
