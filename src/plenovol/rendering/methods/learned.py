"""`learned`: a network turns one view and its depth moments into four layers, which each view shifts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.rig import Rig
from plenovol.core.settings import Warp
from plenovol.errors import InputError
from plenovol.kernels.cpu.hidden import guess_hidden
from plenovol.kernels.cpu.quadrature import GUESS_CHANNELS, LAYER_CHANNELS, LAYERS, guess_layers
from plenovol.kernels.lanes import single
from plenovol.kernels.moments import CHANNELS, FIRST_DEPTH, MEAN_DEPTH, OPACITY
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.backend import Backend, Pixels
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.cpu_layers import LayerStack
from plenovol.rendering.backends.prepare import PreparedScene, set_up_rays
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.methods.warp import colour_and_depth, fill_from_nearest, warp_to_rig
from plenovol.rendering.models import Model, load_model
from plenovol.support.paths import user_path
from plenovol.support.resources import in_parallel, require_memory

KIND = "layers"
SHIPPED = Path(__file__).parents[1] / "layered.onnx"

_NARROWEST = 0.03  # radians between the camera and the outermost view that the network is shown
_WIDEST_SPAN = 32  # pixels between the nearest and farthest shifts that the network is shown
_BLOCK, _CONTEXT = (256, 512), 28  # pixels that the network does at once, and that it needs around them
_BYTES_PER_PIXEL = 4 * (2 * CHANNELS + (LAYERS + 1) * LAYER_CHANNELS)


@dataclass(frozen=True)
class Sight:
    """All that `learned` knows of a scene: a picture, and the `survey` [channel, y, x] of `kernels.moments`.

    `background` is the colour behind the survey, or None if the survey was made up from a picture and one depth.
    """

    image: Pixels
    survey: NDArray[np.float32]
    background: ArrayLike | None

    @classmethod
    def of_depth(cls, image: Pixels, depth: NDArray[Any], focus: float) -> Self:
        """One opaque surface. It goes on through the pixels that have no depth, at `focus` if none has."""
        survey = np.zeros((CHANNELS, *depth.shape), np.float32)
        survey[:OPACITY], survey[OPACITY] = image.transpose(2, 0, 1) / single(255), 1
        survey[MEAN_DEPTH], survey[FIRST_DEPTH] = depth, fill_from_nearest(depth, focus)
        return cls(image, survey, None)

    def guess(self, window: tuple[slice, slice], lever: float, convergence: float) -> dict[str, NDArray[np.float32]]:
        """The network's inputs [channel, y, x], for a window whose area is a multiple of 16.

        "guess" is as in `kernels.cpu.quadrature`. "known" is 0 for true moments; otherwise 1, or -1 with no depth.
        """
        survey = np.ascontiguousarray(self.survey[:, *window])
        guess = np.zeros(WIDTH + GUESS_CHANNELS * survey[0].size, np.float32)[WIDTH:].reshape(GUESS_CHANNELS, -1)
        guess_layers(survey.reshape(CHANNELS, -1), single(lever), single(convergence), guess)
        guess_hidden(guess, survey.shape[2])
        sign = single(self.background is None)
        known = np.where(np.isfinite(survey[None, MEAN_DEPTH]), sign, -sign)
        return {"guess": guess.reshape(-1, *survey.shape[1:]), "known": known}


def open_model(path: str | Path | None, rig: Rig, threads: int | None = None) -> Model:
    """The shipped model, or any that `plenovol train` wrote, if it can serve `rig`."""
    path = SHIPPED if path is None else user_path(path)
    model = load_model(path, 1)  # blocks of the picture run side by side, a thread each
    model.require_kind((KIND, paper_networks.KIND), "serve the method learned: with synthesize, leave out --depth")
    model.require_rig(rig)
    width, height = rig.camera.size
    require_memory(_BYTES_PER_PIXEL * width * height, f"the method learned at {width}x{height}")
    return model if model.info.kind == KIND else load_model(path, threads)


def learn_from_scene(
    backend: Backend, model: Model, prepared: PreparedScene, rig: Rig, threads: int | None, watch: Stopwatch
) -> tuple[Pixels, NDArray[np.float32]]:
    """The views, and the camera's depth map. Only the rays are cast by `backend`; the rest runs on the CPU."""
    cpu = CpuBackend(threads)
    if model.info.kind == KIND and not prepared.medium.maximum:  # a maximum has one depth, and no moments
        with watch("rays"):
            sight = Sight(*backend.depth_moments(set_up_rays(prepared, Rig(rig.camera))), prepared.scene.background)
        return _layered_views(cpu, model, sight, rig, watch), sight.survey[MEAN_DEPTH].copy()
    with watch("rays"):
        image, depth = colour_and_depth(
            backend, prepared, rig.camera, Warp() if model.info.kind == KIND else paper_networks.WARP
        )
    far = float(rig.camera.to_eye(prepared.scene.volume.corners)[:, 2].max())
    return learn_from_depth(cpu, model, image, depth, far, rig, watch), depth


def learn_from_depth(
    cpu: CpuBackend, model: Model, image: Pixels, depth: NDArray[Any], far: float | None, rig: Rig, watch: Stopwatch
) -> Pixels:
    """The views. The paper's networks put pixels that have no depth `far` mm away."""
    if model.info.kind == KIND:
        return _layered_views(cpu, model, Sight.of_depth(image, depth, rig.camera.distance), rig, watch)
    views = cpu.blank(*rig.shape, *rig.camera.size)
    with watch("warp"):
        warp_to_rig(cpu, image, depth, rig, replace(paper_networks.WARP, far=far), views)
    with watch("network"):
        return paper_networks.apply(
            model, views, rig.disparity(np.where(np.isfinite(depth), depth, far or np.inf)), rig
        )


def _layered_views(cpu: CpuBackend, model: Model, sight: Sight, rig: Rig, watch: Stopwatch) -> Pixels:
    views = cpu.blank(*rig.shape, *rig.camera.size)
    across, down = (np.multiply(*axis) for axis in zip((rig.right, rig.down), rig.camera.focal_length, strict=True))
    lever = _network_lever(sight, rig, max(np.abs(across).max(), np.abs(down).max()))
    with watch("network"):
        layers = predict_layers(model, sight, lever, rig.convergence, cpu.threads)
    if sight.background is None:  # for what opens up behind every layer
        with watch("warp"):
            warp_to_rig(cpu, sight.image, sight.survey[FIRST_DEPTH], rig, Warp(), views)
    with watch("layers"):
        LayerStack(layers, across / lever, down / lever, cpu.threads).draw(views, sight.background)
        views[np.ix_(down == 0, across == 0)] = sight.image
    return views


def _network_lever(sight: Sight, rig: Rig, outermost: float) -> float:
    """The network works in pixels of the outermost view, of a rig no narrower or wider than those it has seen."""
    outermost = max(outermost, _NARROWEST * rig.camera.distance * rig.camera.focal_length[0])
    depths = sight.survey[MEAN_DEPTH, ::4, ::4]
    nearness = 1 / depths[np.isfinite(depths) & (depths > 0)].astype(float)
    span = outermost * np.ptp(np.quantile(nearness, (0.01, 0.99))) if nearness.size else 0
    return float(outermost / max(span / _WIDEST_SPAN, 1))


def predict_layers(model: Model, sight: Sight, lever: float, convergence: float, threads: int) -> NDArray[np.float32]:
    """[layer, channel, y, x] in whole bricks: the picture's last row and column repeat."""
    padding = [(0, 0), *((0, -side % WIDTH) for side in sight.survey.shape[1:])]
    if np.any(padding):
        sight = Sight(sight.image, np.pad(sight.survey, padding, "edge"), sight.background)
    layers = np.zeros(((LAYERS + 1) * LAYER_CHANNELS, *sight.survey.shape[1:]), np.float32)

    def predict(block: tuple[slice, slice]) -> None:
        wider = _widened(block[0]), _widened(block[1])
        inputs = {name: array[None] for name, array in sight.guess(wider, lever, convergence).items()}
        result = model.run(**inputs)[0]
        if result.shape != (1, len(layers), *inputs["guess"].shape[2:]):
            raise InputError(f"the model {model.name} does not give four layers the size of the picture")
        rows, columns = (
            slice(part.start - around.start, part.stop - around.start)
            for part, around in zip(block, wider, strict=True)
        )
        layers[:, *block] = result[0, :, rows, columns]

    seen = sight.survey[OPACITY] > 0
    blocks = [
        (rows, columns)
        for rows in _cuts(seen.any(axis=1), _BLOCK[0])
        for columns in _cuts(seen[rows].any(axis=0), _BLOCK[1])
    ]
    in_parallel(predict, blocks, threads)
    return layers.reshape(LAYERS + 1, LAYER_CHANNELS, *seen.shape)


def _cuts(seen: NDArray[np.bool_], most: int) -> list[slice]:
    """Even parts, on multiples of 4, that cover all that is `seen` along one axis."""
    if not (fours := np.flatnonzero(seen.reshape(-1, 4).any(axis=1))).size:
        return []
    span = np.arange(fours[0], fours[-1] + 1)
    return [slice(4 * part[0], 4 * part[-1] + 4) for part in np.array_split(span, -(-4 * len(span) // most))]


def _widened(part: slice) -> slice:
    return slice(max(part.start - _CONTEXT, 0), part.stop + _CONTEXT)
