"""Seconds spent in each stage of a render."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from plenovol.kernels.compile import compiling


class Stopwatch:
    def __init__(self) -> None:
        self.times: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start, compiled = perf_counter(), compiling.seconds
        yield
        compile_time = compiling.seconds - compiled
        self.times[stage] = self.times.get(stage, 0.0) + perf_counter() - start - compile_time
        if compile_time:
            self.times["compile"] = self.times.get("compile", 0.0) + compile_time
