"""What may be said of a series without giving away anything about the patient."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SeriesSummary:
    """`number` is what `--series` takes. `problem` says why the series is no volume."""

    number: int
    modality: str | None
    size: tuple[int, int]
    slices: int
    frames: int
    plane: str | None
    spacing: tuple[float, ...] | None
    problem: str | None

    @property
    def is_volume(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        parts = [
            self.modality,
            f"{self.size[0]} x {self.size[1]} x {self.slices}",
            self.spacing and " x ".join(f"{length:.3g}" for length in self.spacing) + " mm",
            self.plane,
            f"{self.frames} frames" if self.frames > 1 else None,
            self.problem and f"not a volume ({self.problem})",
        ]
        return f"series {self.number}: " + ", ".join(part for part in parts if part)
