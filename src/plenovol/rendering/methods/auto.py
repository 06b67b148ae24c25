"""`auto`: slabs, checked against true rays and refined until they meet a quality."""

import math

import numpy as np

from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.mend import Refiner, error_parts
from plenovol.rendering.methods.outset import draw_first

_SAFETY = 1.3  # standard errors by which the estimate must clear the quality
_CLEAR_MISS = 2.0  # dB short, which needs no more probes to be sure of
_MOST_PROBED = 0.05  # the share of all rays that one judge may cast


def _worst_view_allowance(rows: int) -> float:
    """Decibels that the outermost views may fall below the quality. A display shows them least."""
    return 2.0 if rows > 1 else 5.0


def draw_to_quality(canvas: Canvas, quality: float) -> float:
    """Returns the estimated PSNR."""
    setup, watch = canvas.setup, canvas.watch
    budgets = 255**2 / 10 ** ((quality - np.array([0, _worst_view_allowance(setup.rig.shape[0])])) / 10)
    if (judge := draw_first(canvas, quality, budgets[0])) is None:
        canvas.cast(canvas.tiles)
        return math.inf

    refiner, fresh = None, True
    while True:
        with watch("check"):
            judge.score(canvas.views)
            if fresh and judge.psnr > quality - _CLEAR_MISS:
                judge = judge.confident(canvas.views, _MOST_PROBED)
            allowed = budgets / (1 + _SAFETY * judge.noise)
            blur, drift = (part * judge.shares[:, None] / allowed for part in error_parts(canvas, judge))
            if ((blur + drift).sum(axis=0) <= 1).all():
                if fresh:
                    return judge.psnr
                # Probes that steered a refinement flatter its result.
                judge, fresh = judge.afresh(), True
                continue
            refiner = refiner or Refiner(canvas, judge, (blur + drift).max(axis=1))
        if not refiner.refine(blur, drift):
            return judge.psnr
        fresh = False
