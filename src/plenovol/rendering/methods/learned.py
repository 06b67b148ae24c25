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
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.methods import own_networks, paper_networks
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.methods.warp import colour_and_depth, fill_from_nearest, warp_to_rig
from plenovol.rendering.models import VIEWS_KIND, Model, load_model
from plenovol.support.paths import user_path
from plenovol.support.resources import in_parallel, require_memory

KIND = "layers"
SHIPPED = Path(__file__).parents[1] / "layered.onnx"

_NARROWEST = 0.03  # the least angle, in radians, from the camera to the outermost view that the network is shown
_WIDEST_SPAN = 32  # the most pixels between the nearest and farthest shifts that the network is shown
_BLOCK, _CONTEXT = (256, 512), 48  # pixels that the network does at once, and that it needs around them
STRIDE = 8  # pixels in one of the network's coarsest cells
_BYTES_PER_PIXEL = 4 * (2 * CHANNELS + (LAYERS + 1) * LAYER_CHANNELS)


@dataclass(frozen=True)
class ReferenceView:
    """All that `learned` knows of a scene: the camera's `image`, and the `moments` [channel, y, x] of its rays.

    The channels are those of `kernels.moments`. `background` is the colour behind the volume, or None if the moments
    were made up from a picture and one depth.
    """

    image: Pixels
    moments: NDArray[np.float32]
    background: ArrayLike | None

    @classmethod
    def of_depth(cls, image: Pixels, depth: NDArray[Any], focus: float) -> Self:
        """`image` as one opaque surface at `depth`.

        Pixels with no depth take their nearest neighbour's, or `focus` if none has one.
        """
        moments = np.zeros((CHANNELS, *depth.shape), np.float32)
        moments[:OPACITY], moments[OPACITY] = image.transpose(2, 0, 1) / single(255), 1
        moments[MEAN_DEPTH], moments[FIRST_DEPTH] = depth, fill_from_nearest(depth, focus)
        return cls(image, moments, None)

    def network_inputs(
        self, window: tuple[slice, slice], shift_scale: float, convergence: float
    ) -> dict[str, NDArray[np.float32]]:
        """The network's inputs, each [channel, y, x].

        Args:
            window: The rows and columns to take. Their area must be a multiple of 16.
            shift_scale: Pixels of shift for a unit of inverse depth: a view's offset in mm times its focal length.
            convergence: The inverse depth that has no shift.

        Returns:
            "guess", the layers of `kernels.cpu.quadrature`; and "known", which is 0 for measured moments, 1 for a
                single depth, and -1 for none.
        """
        moments = np.ascontiguousarray(self.moments[:, *window])
        guess = np.zeros(WIDTH + GUESS_CHANNELS * moments[0].size, np.float32)[WIDTH:].reshape(GUESS_CHANNELS, -1)
        guess_layers(moments.reshape(CHANNELS, -1), single(shift_scale), single(convergence), guess)
        guess_hidden(guess, moments.shape[2])
        sign = single(self.background is None)
        known = np.where(np.isfinite(moments[None, MEAN_DEPTH]), sign, -sign)
        return {"guess": guess.reshape(-1, *moments.shape[1:]), "known": known}


def open_model(path: str | Path | None, rig: Rig, threads: int | None = None) -> Model:
    """The model at `path`, or with None the shipped one, if it can serve `rig`. It runs on `threads` threads."""
    path = SHIPPED if path is None else user_path(path)
    model = load_model(path, 1)  # blocks of the picture run side by side, a thread each
    kinds = KIND, paper_networks.KIND, VIEWS_KIND
    model.require_kind(kinds, "serve the method learned: with synthesize, leave out --depth")
    model.require_rig(rig)
    width, height = rig.camera.size
    require_memory(_BYTES_PER_PIXEL * width * height, f"the method learned at {width}x{height}")
    return model if model.info.kind == KIND else load_model(path, threads)


def learn_from_scene(
    backend: Backend, model: Model, prepared: PreparedScene, rig: Rig, threads: int | None, watch: Stopwatch
) -> tuple[Pixels, NDArray[np.float32]]:
    """The views of `rig` that `model` predicts for the `prepared` scene, and the camera's depth map.

    `backend` casts only the camera's rays; the rest runs on `threads` CPU threads. `watch` times the stages.
    """
    cpu = CpuBackend(threads)
    if model.info.kind == KIND and not prepared.maximum:  # a maximum projection has no moments
        with watch("rays"):
            reference = ReferenceView(
                *backend.depth_moments(set_up_rays(prepared, Rig(rig.camera))), prepared.scene.background
            )
        return _layered_views(cpu, model, reference, rig, watch), reference.moments[MEAN_DEPTH].copy()
    with watch("rays"):
        image, depth = colour_and_depth(
            backend, prepared, rig.camera, paper_networks.WARP if model.info.kind == paper_networks.KIND else Warp()
        )
    far = float(rig.camera.to_eye(prepared.extent)[:, 2].max())
    return learn_from_depth(cpu, model, image, depth, far, rig, watch), depth


def learn_from_depth(
    cpu: CpuBackend, model: Model, image: Pixels, depth: NDArray[Any], far: float | None, rig: Rig, watch: Stopwatch
) -> Pixels:
    """The views of `rig` that `model` predicts from the camera's `image` and `depth`, drawn by `cpu`.

    The paper's networks put pixels that have no depth `far` mm away. `watch` times the stages.
    """
    if model.info.kind == KIND:
        return _layered_views(cpu, model, ReferenceView.of_depth(image, depth, rig.camera.distance), rig, watch)
    if model.info.kind == VIEWS_KIND:
        with watch("warp"):
            inputs = own_networks.inputs_for(cpu, model.inputs, image, depth, rig)
        with watch("network"):
            return own_networks.apply(model, inputs, rig)
    views = cpu.blank(*rig.shape, *rig.camera.size)
    with watch("warp"):
        warp_to_rig(cpu, image, depth, rig, replace(paper_networks.WARP, far=far), views)
    with watch("network"):
        return paper_networks.apply(
            model, views, rig.disparity(np.where(np.isfinite(depth), depth, far or np.inf)), rig
        )


def _layered_views(cpu: CpuBackend, model: Model, reference: ReferenceView, rig: Rig, watch: Stopwatch) -> Pixels:
    views = cpu.blank(*rig.shape, *rig.camera.size)
    across, down = (np.multiply(*axis) for axis in zip((rig.right, rig.down), rig.camera.focal_length, strict=True))
    shift_scale = _shift_scale(reference, rig, max(np.abs(across).max(), np.abs(down).max()))
    with watch("network"):
        layers = predict_layers(model, reference, shift_scale, rig.convergence, cpu.threads)
    if reference.background is None:  # a warp fills the holes that open behind all the layers
        with watch("warp"):
            warp_to_rig(cpu, reference.image, reference.moments[FIRST_DEPTH], rig, Warp(), views)
    with watch("layers"):
        LayerStack(layers, across / shift_scale, down / shift_scale, cpu.threads).draw(views, reference.background)
        views[np.ix_(down == 0, across == 0)] = reference.image
    return views


def _shift_scale(reference: ReferenceView, rig: Rig, outermost: float) -> float:
    """The `outermost` view's pixels per unit of inverse depth, clamped to the range that the network trained on."""
    outermost = max(outermost, _NARROWEST * rig.camera.distance * rig.camera.focal_length[0])
    depths = reference.moments[MEAN_DEPTH, ::4, ::4]
    inverse_depth = 1 / depths[np.isfinite(depths) & (depths > 0)].astype(float)
    span = outermost * np.ptp(np.quantile(inverse_depth, (0.01, 0.99))) if inverse_depth.size else 0
    return float(outermost / max(span / _WIDEST_SPAN, 1))


def predict_layers(
    model: Model, reference: ReferenceView, shift_scale: float, convergence: float, threads: int
) -> NDArray[np.float32]:
    """The layers [layer, channel, y, x] that `model` predicts for `reference`, a block on each of `threads`.

    They are padded to whole bricks by repeating the last row and column. `shift_scale` and `convergence` are as for
    `ReferenceView.network_inputs`.
    """
    padding = [(0, 0), *((0, -side % WIDTH) for side in reference.moments.shape[1:])]
    if np.any(padding):
        reference = ReferenceView(reference.image, np.pad(reference.moments, padding, "edge"), reference.background)
    layers = np.zeros(((LAYERS + 1) * LAYER_CHANNELS, *reference.moments.shape[1:]), np.float32)

    def predict(block: tuple[slice, slice]) -> None:
        wider = _widened(block[0], seen_rows), _widened(block[1], seen_columns)
        inputs = {
            name: array[None] for name, array in reference.network_inputs(wider, shift_scale, convergence).items()
        }
        result = model.run(**inputs)[0]
        if result.shape != (1, len(layers), *inputs["guess"].shape[2:]):
            raise InputError(f"the model {model.name} does not give four layers the size of the picture")
        rows, columns = (
            slice(part.start - around.start, part.stop - around.start)
            for part, around in zip(block, wider, strict=True)
        )
        layers[:, *block] = result[0, :, rows, columns]

    seen = reference.moments[OPACITY] > 0
    seen_rows, seen_columns = seen.any(axis=1), seen.any(axis=0)
    blocks = [
        (rows, columns)
        for rows in _split_axis(seen_rows, _BLOCK[0])
        for columns in _split_axis(seen[rows].any(axis=0), _BLOCK[1])
    ]
    in_parallel(predict, blocks, threads)
    return layers.reshape(LAYERS + 1, LAYER_CHANNELS, *seen.shape)


def _split_axis(seen: NDArray[np.bool_], most: int) -> list[slice]:
    """Even parts, in whole cells, that cover all that is `seen` along one axis."""
    if not (cells := np.flatnonzero(seen) // STRIDE).size:
        return []
    span = np.arange(cells[0], cells[-1] + 1)
    parts = np.array_split(span, -(-STRIDE * len(span) // most))
    return [slice(STRIDE * part[0], STRIDE * (part[-1] + 1)) for part in parts]


def _widened(part: slice, seen: NDArray[np.bool_]) -> slice:
    """`part` with its context, which ends a cell beyond all that is `seen` along this axis."""
    (whole,) = _split_axis(seen, len(seen))
    start, stop = max(whole.start - STRIDE, 0), whole.stop + STRIDE
    return slice(max(part.start - _CONTEXT, start), min(part.stop + _CONTEXT, stop))
