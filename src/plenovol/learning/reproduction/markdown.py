"""The parts of a report."""

from collections.abc import Iterable, Mapping, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with these `headings` and `rows` of cells."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def quality(psnr: float, ssim: float) -> str:
    """A cell for a `psnr` and an `ssim`."""
    return f"{psnr:.2f} / {ssim:.3f}"


def findings(claims: Mapping[str, object]) -> str:
    """A list of the paper's `claims`, each with whether this run bears it out."""
    return "\n".join(f"- **{'Holds' if holds else 'Does not hold'}**: {claim}." for claim, holds in claims.items())


def section(title: str, *paragraphs: str) -> str:
    """A section with a `title` and `paragraphs`."""
    return "\n\n".join([f"## {title}", *paragraphs]) + "\n"
