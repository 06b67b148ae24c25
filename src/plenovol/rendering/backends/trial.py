"""Whether an adapter draws what the CPU draws. Each adapter and driver is tried once, and the verdict is kept."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.gpu.adapters import Adapter
from plenovol.readers.phantom import heart
from plenovol.rendering.backends.backend import Backend, Pixels
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.fallback import GpuWithFallback
from plenovol.rendering.backends.precision import QUICK
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.backends.slabs import Layout, Tile, multiplane_image
from plenovol.support.atomic import replacing

LEAST_AGREEMENT = 0.995
VOXELS, PIXELS = 160, 192  # along a side


def agreement(first: Pixels, second: Pixels) -> float:
    """The share of pixels that are within one grey level in every channel."""
    return float(np.mean((np.maximum(first, second) - np.minimum(first, second)).max(axis=-1) <= 1))


def passes_trial(adapter: Adapter) -> bool:
    identity = f"{adapter} {version('wgpu')} {version('plenovol')}"
    verdict = user_cache_path("plenovol") / "adapters" / hashlib.sha256(identity.encode()).hexdigest()[:16]
    with suppress(OSError):
        return verdict.read_bytes() == b"passed"
    passed = _agrees(adapter)
    with suppress(OSError, InputError):  # it is then tried again next time
        _keep(verdict, passed)
    return passed


def _keep(verdict: Path, passed: bool) -> None:
    verdict.parent.mkdir(parents=True, exist_ok=True)
    with replacing(verdict) as scratch:
        scratch.write_bytes(b"passed" if passed else b"failed")


def _agrees(adapter: Adapter) -> bool:
    """On the lit heart phantom, by rays and by slabs."""
    prepared, cpu = PreparedScene(heart(VOXELS)), CpuBackend()
    centre, extent = prepared.corners.mean(axis=0), np.ptp(prepared.corners, axis=0).max()
    camera = Camera(tuple(centre + extent * np.array([0.7, 1.8, 0.4])), tuple(centre), size=(PIXELS, PIXELS))
    rig, tile = Rig.grid(camera, 2, 3, extent / 20), Tile(0, 0, PIXELS, PIXELS)
    image = multiplane_image(set_up_rays(prepared, rig, QUICK), range(2), range(3), Layout(0, 0.875, 1, True))

    def drawn(backend: Backend) -> list[Pixels]:
        cast, layered = (backend.blank(*rig.shape, *camera.size) for _ in range(2))
        backend.cast(set_up_rays(prepared, rig), cast, [tile])
        backend.layers(layered, [(image, tile)])
        return [backend.download(cast), backend.download(layered)]

    gpu = GpuWithFallback(adapter, cpu)
    return min(map(agreement, drawn(gpu), drawn(cpu))) >= LEAST_AGREEMENT and gpu.name == "gpu"
