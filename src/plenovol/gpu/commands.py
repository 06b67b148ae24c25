"""Launching shaders. Commands are gathered, and submitted only when a result is needed or they grow long."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.arguments import Arguments, DeviceArray, Resident
from plenovol.gpu.device import Device, DeviceFailure, Pipeline, Shader
from plenovol.gpu.memory import Arena, Full, Memory
from plenovol.gpu.wgsl.module import ROW_OF_WORKGROUPS, Resource
from plenovol.support.resources import stop_if_cancelled

# In steps: what one thread does for one sample or one slab. Desktops reset a GPU that is busy for two seconds with
# one dispatch, and these take a fraction of that even at 300 million steps a second.
MOST_STEPS_PER_DISPATCH = 1 << 27
MOST_STEPS_PER_SUBMISSION = 1 << 33

_MOST_PENDING_BYTES = 16 << 20  # of inputs
_UNIFORM_ALIGNMENT = 256


class PoolOverflow(DeviceFailure):
    """More bricks were swept than there was room for, so the views are wrong."""


class Commands:
    """One renderer's work for a device, in order."""

    def __init__(self, device: Device) -> None:
        self.memory, self._native = Memory(device), device.native
        self._uniforms = Arena(self.memory, "UNIFORM", 1 << 18)
        self._inputs, self._residents = (Arena(self.memory, "STORAGE", 4 << 20) for _ in range(2))
        self._encoder: Any = None
        self._pass: Any = None
        self._steps, self._groups, self._allocations = 0.0, dict[Any, Any](), 0
        # Shaders set these: see `shaders.common.check_loops` and `bricks.store_brick`.
        self.faults, self.overflowed = self.memory.scratch("faults", ([2], np.int32), ([1], np.int32))

    def launch(self, program: Shader, workgroups: int, *values: Any, steps: float = 1, times: int = 1) -> None:
        """Run so many workgroups, so many `times` in turn. `steps` is the most that a thread takes each time."""
        if self._inputs.used + self._uniforms.used > _MOST_PENDING_BYTES:
            self._submit(wait=True)
            self._start_over()
        size = max(int(MOST_STEPS_PER_DISPATCH / (program.threads * max(steps, 1))), 1)
        ranges = [(first, min(first + size, workgroups)) for first in range(0, workgroups, size)]
        arguments, offsets = self._staged(values, ranges)
        pipeline = self.memory.device.pipeline(program, arguments.signature)
        group, bound = self._bind_group(pipeline, arguments), None
        for _ in range(times):
            for (first, end), offset in zip(ranges, offsets, strict=True):
                stop_if_cancelled()
                if self._pass is None:
                    self._encoder = self._encoder or self._native.create_command_encoder()
                    self._pass, bound = self._encoder.begin_compute_pass(), None
                if bound != offset:
                    self._pass.set_pipeline(pipeline.native)
                    self._pass.set_bind_group(0, group, [bound := offset])
                self._pass.dispatch_workgroups(
                    min(end - first, ROW_OF_WORKGROUPS), -((first - end) // ROW_OF_WORKGROUPS)
                )
                self.memory.counters.dispatches += 1
                self._steps += (end - first) * program.threads * steps
                if self._steps > MOST_STEPS_PER_SUBMISSION:
                    self._submit(wait=True)

    def _staged(self, values: tuple[Any, ...], ranges: list[tuple[int, int]]) -> tuple[Arguments, list[int]]:
        """The arguments, and where they lie among the uniforms for each range of workgroups."""
        fresh = False
        while True:
            try:
                arguments, offsets = Arguments((0, 0, *values), self._place), []
                words = arguments.words.copy()
                for words[:2] in ranges:
                    offsets.append(self._uniforms.append(words, _UNIFORM_ALIGNMENT))
                return arguments, offsets
            except Full as full:
                arena, needed = full.args
                # Old scenes fill the residents' arena, so a new one of the same size may do.
                size = arena.buffer.size * (1 if arena is self._residents and not fresh else 2)
                most, fresh = self.memory.device.most_bytes, True
                arena.renew(max(size if arena.buffer.size == most else min(size, most), needed))

    def _place(self, array: NDArray[Any] | Resident) -> DeviceArray:
        return self._residents.place(array.array) if isinstance(array, Resident) else self._inputs.place(array)

    def _bind_group(self, pipeline: Pipeline, arguments: Arguments) -> Any:
        if self._allocations != self.memory.counters.allocations:  # old groups would keep replaced buffers alive
            self._groups, self._allocations = {}, self.memory.counters.allocations
        key = pipeline, self._uniforms.buffer, *arguments.resources
        if key not in self._groups:
            resources = [{"buffer": self._uniforms.buffer, "size": arguments.words.nbytes}] + [
                native if kind in (Resource.VOXELS, Resource.VIEWS) else {"buffer": native}
                for native, kind in arguments.resources.items()
            ]
            entries = [{"binding": number, "resource": resource} for number, resource in enumerate(resources)]
            self._groups[key] = self._native.create_bind_group(layout=pipeline.layout, entries=entries)
        return self._groups[key]

    def _end_pass(self) -> Any:
        if self._pass is not None:
            self._pass.end()
        self._encoder, self._pass = self._encoder or self._native.create_command_encoder(), None
        return self._encoder

    def _submit(self, wait: bool) -> None:
        commands, self._encoder, self._steps = self._end_pass().finish(), None, 0
        for arena in (self._uniforms, self._inputs, self._residents):
            arena.send()
        with self._waiting():
            self.memory.submit([commands], wait)

    def abandon(self) -> None:
        """Drop what has not been submitted."""
        self._encoder = self._pass = None
        self._start_over()

    def _start_over(self) -> None:
        self._uniforms.clear()
        self._inputs.clear()

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        start = perf_counter()
        yield
        self.memory.counters.waiting_seconds += perf_counter() - start

    def read(self, *pairs: tuple[DeviceArray, NDArray[Any]]) -> None:
        """Finish all commands, and fill each host array, which is contiguous, from the start of its device array."""
        faults = np.empty(3, np.int32)
        pairs = (self.faults, faults), *pairs
        starts: Sequence[int] = np.cumsum([0] + [host.nbytes + -host.nbytes % 8 for _, host in pairs]).tolist()
        staging, encoder = self.memory.named("staging", starts[-1], "MAP_READ|COPY_DST"), self._end_pass()
        for (array, host), start in zip(pairs, starts, strict=False):
            encoder.copy_buffer_to_buffer(array.buffer, array.start, staging, start, host.nbytes + -host.nbytes % 4)
        encoder.clear_buffer(self.faults.buffer, 0, faults.nbytes)
        self._submit(wait=False)
        self._start_over()
        with self._waiting():
            staging.map_sync("READ_NOSYNC", 0, starts[-1])
        copying = perf_counter()
        try:
            octets = np.frombuffer(staging.read_mapped(0, starts[-1], copy=False), np.uint8)
            for (_, host), start in zip(pairs, starts, strict=False):
                host.reshape(-1).view(np.uint8)[:] = octets[start : start + host.nbytes]
        finally:
            staging.unmap()
        self.memory.counters.copying_seconds += perf_counter() - copying
        self.memory.counters.read_backs += 1
        self.memory.counters.downloaded_bytes += starts[-1]
        if faults[0]:
            raise DeviceFailure("has a driver that cuts long rays short")
        if faults[2]:
            raise PoolOverflow("has too little memory for the slabs")
        stop_if_cancelled()
