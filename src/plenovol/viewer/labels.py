"""The looks of a segmentation's labels: from a job to a page, and back."""

from typing import Any

import numpy as np

from plenovol.jobs.job import Job
from plenovol.jobs.scene_options import ALL_LABELS
from plenovol.viewer.settings import LabelLook, LabelLooks


def label_looks_of(job: Job) -> LabelLooks:
    """Only the labels that differ from most are listed, since there may be very many."""
    labels = job.scene.labels
    if not labels:
        return LabelLooks()
    opacities, counts = np.unique(labels.opacities, return_counts=True)
    usual = float(opacities[counts.argmax()])
    coloured = {index for key in job.recipe.colors or () for index in labels.find(key)}
    each = {
        labels[index].number: _look(labels[index].opacity, labels[index].color if index in coloured else None)
        for index in sorted(coloured.union(np.flatnonzero(labels.opacities != usual).tolist()))
    }
    return LabelLooks(rest=_look(usual), each=each)


def _look(opacity: float, color: Any = None) -> LabelLook:
    return LabelLook(shown=opacity > 0, opacity=opacity or 1, color=color)


def label_options(looks: LabelLooks) -> dict[str, Any]:
    """The fields of a recipe. A hidden label is one with no opacity."""
    usual = looks.rest.opacity * looks.rest.shown
    opacities: dict[Any, float] = {} if usual == 1 else {ALL_LABELS: usual}
    opacities |= {number: each for number, look in looks.each.items() if (each := look.opacity * look.shown) != usual}
    colors = {number: look.color for number, look in looks.each.items() if look.color}
    return {"show": None, "hide": None, "colors": colors or None, "label_opacity": opacities or None}
