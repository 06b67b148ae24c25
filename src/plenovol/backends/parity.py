"""A tiny scene that two back ends must draw alike, with every kernel."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.backends.backend import Backend
from plenovol.backends.slabs import Tile, make_stack
from plenovol.backends.staging import Shot, Stage, aim
from plenovol.camera import Camera
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.moments import MOMENTS
from plenovol.rig import Rig
from plenovol.scene import Scene
from plenovol.settings import Warp
from plenovol.transfer import TransferFunction
from plenovol.volume import Volume

_SIZE = (12, 8)
_STRAYS = 0.02  # the share of values that may differ by more than one grey level


def tiny_scene() -> Scene:
    x, y, z = np.mgrid[-1:1:6j, -1:1:7j, -1:1:8j]
    data = (200 * np.exp(-2 * ((x - 0.2) ** 2 + y**2 + (z + 0.1) ** 2))).astype(np.uint8)
    return Scene(Volume(data), TransferFunction([[20, 1, 0.2, 0.1, 0], [200, 0.3, 0.8, 1, 0.7]]))


def disagreement(backend: Backend, reference: Backend, scene: Scene | None = None) -> str | None:
    stage = Stage(scene or tiny_scene())
    camera = Camera((9, 16, 8), (2.5, 3, 3.5), size=_SIZE)
    shots = aim(stage, Rig.grid(camera, 2, 2, baseline=1.5)), aim(stage, Rig(camera))
    for (name, ours), (_, theirs) in zip(_results(backend, *shots), _results(reference, *shots), strict=True):
        if not np.isclose(ours, theirs, rtol=0, atol=1).mean() >= 1 - _STRAYS:
            return f"its {name} differ from the CPU's"
    return None


def _results(backend: Backend, shot: Shot, single: Shot) -> Iterator[tuple[str, NDArray[Any]]]:
    views, whole, near = backend.blank(2, 2, *_SIZE), Tile(0, 0, *_SIZE), shot.planes // 3
    backend.cast(shot, views, [whole])
    yield "rays", backend.download(views)
    yield "probes", backend.probe(shot, shot.eyes[:2], np.array([(4, 0), (4, 4)]))[0]

    backend.layers(shot, views, [(make_stack(shot, range(2), range(2), near, 3, (2, 1), 0.0), whole)])
    if not shot.stage.medium.maximum:
        backend.cast(shot, views, [whole], overlay_planes=near)
    yield "slabs", backend.download(views)
    yield "checked pixels", backend.read(views, np.arange(0, 4 * _SIZE[0] * _SIZE[1], 7))

    larger = backend.blank(2, 2, _SIZE[0] + 3, _SIZE[1] + 1)
    backend.enlarge(views, larger)
    yield "enlarged views", backend.download(larger)

    image, depth = backend.look(single, NO_DEPTH._replace(mean=True))
    yield "depths", 20 * depth
    if not shot.stage.medium.maximum:
        yield "depth moments", 200 * backend.survey(single)[1][MOMENTS:]
    disparity = np.linspace(-1.3, 1.7, depth.size).reshape(depth.shape) ** 2
    for warp in (Warp(), Warp(mapping="forward")):
        backend.warp(image, disparity, np.array([-1.0, 0.6]), np.array([0.4, -0.7]), warp, views)
        yield f"{warp.mapping} warps", backend.download(views)

    turns = np.random.default_rng(0).random(6 * 3 + 4, np.float32)
    points = np.linspace(0, 11, 6, dtype=np.float32), np.linspace(0, 7, 4, dtype=np.float32)
    phases = turns[4:].reshape(1, 6, 3), turns[:4]
    yield "panel images", backend.interleave(np.stack([image, 255 - image]), phases, points)
