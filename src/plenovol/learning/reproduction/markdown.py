"""The parts of a report."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from plenovol.evaluation.comparison import standard_error


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with these `headings` and `rows` of cells."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def quality(psnr: float, ssim: float) -> str:
    """A cell for a `psnr` and an `ssim`."""
    return f"{psnr:.2f} / {ssim:.3f}"


def change(values: ArrayLike, decimals: int = 2) -> str:
    """A cell for the signed mean of `values`, with its standard error if there are several."""
    error = standard_error(values)
    return f"{np.mean(np.asarray(values)):+.{decimals}f}" + ("" if error is None else f" ± {error:.{decimals}f}")


def findings(claims: Mapping[str, object]) -> str:
    """A list of the paper's `claims`, each with whether this run bears it out."""
    return "\n".join(f"- **{'Holds' if holds else 'Does not hold'}**: {claim}." for claim, holds in claims.items())


def section(title: str, *paragraphs: str) -> str:
    """A section with a `title` and `paragraphs`."""
    return "\n\n".join([f"## {title}", *paragraphs]) + "\n"
