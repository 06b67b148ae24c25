"""Trained networks: ONNX files that say what they are, run by ONNX Runtime with no PyTorch."""

import json
import os
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveInt

from plenovol.core.camera import MAX_SIDE
from plenovol.core.rig import Rig
from plenovol.errors import InputError, import_extra
from plenovol.support import checks
from plenovol.support.resources import core_count

VERSION = 1
METADATA_KEY = "plenovol"
MAX_BYTES = 2**31  # protobuf's limit

# The two kinds that any ONNX file can be, by the names of its inputs: see docs/guides/own-network.md.
VIEWS_KIND, VIEWS_INPUTS = "views", ("warped", "reference", "disparity")
DISPARITY_KIND, DISPARITY_INPUTS = "disparity", ("image",)


class ValidRig(BaseModel):
    """An even grid with square steps and the camera at (rows // 2, columns // 2).

    `baseline` is the range seen in training, in pixels at the target; half to twice that is accepted.
    It and `parallel` are None if any will do.
    """

    model_config = ConfigDict(frozen=True)

    rows: PositiveInt
    columns: PositiveInt
    parallel: bool | None = None
    baseline: tuple[float, float] | None = None

    @classmethod
    def spanning(cls, rigs: Sequence[Rig]) -> Self:
        """From the rigs of a training set, which differ only in their cameras and baselines."""
        (rows, columns), baselines = rigs[0].shape, [_baseline_in_pixels(rig) for rig in rigs]
        span = None if rigs[0].parallel else (min(baselines), max(baselines))  # a parallel rig's target is arbitrary
        return cls(rows=rows, columns=columns, parallel=rigs[0].parallel, baseline=span)

    def mismatch(self, rig: Rig) -> str | None:
        """What `rig` should be and is, as "X, not Y"; None if it is such a grid."""
        if rig.shape != (self.rows, self.columns):
            return f"{self.rows}x{self.columns} views, not {rig.shape[0]}x{rig.shape[1]}"
        if self.parallel not in (None, rig.parallel):
            return "parallel cameras, not sheared ones" if self.parallel else "sheared cameras, not parallel ones"
        even = Rig.grid(rig.camera, *rig.shape, abs(rig.baseline))
        if not np.allclose(rig.right + rig.down, even.right + even.down, atol=1e-3 * even.baseline):
            return "an even grid around the camera, not this rig's spacing"
        if self.baseline and not self.baseline[0] / 2 <= (found := _baseline_in_pixels(rig)) <= 2 * self.baseline[1]:
            trained = " to ".join(dict.fromkeys(f"{end:.2g}" for end in self.baseline))
            return f"a baseline of {trained} pixels at the target, not the {found:.2g} of this baseline and size"
        return None


def _baseline_in_pixels(rig: Rig) -> float:
    return abs(rig.baseline) * rig.camera.focal_length[0] / rig.camera.distance


class ModelInfo(BaseModel):
    """`network` is the name given to `plenovol train`; `kind` says which code can run it.

    `rig` is None for a model that serves any rig. `details` belong to the kind, and `training` records the run.
    """

    model_config = ConfigDict(frozen=True)

    version: int = VERSION
    network: str
    kind: str
    rig: ValidRig | None = None
    details: dict[str, Any] = {}
    training: dict[str, Any] = {}


class Model:
    """The model at `path`, run on `threads` threads. Use `load_model`, which keeps the last few open.

    It is safe to run from several threads.
    """

    def __init__(self, path: Path, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import: the runtime's own switch comes too late
        onnxruntime = import_extra("onnxruntime", "running a network", "learned")
        onnxruntime.disable_telemetry_events()  # in case the caller imported it first
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 4  # failures are raised, not printed too
        # Spinning threads would compete with the ray caster.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A graph can name other files as its weights. Naming a file as their folder makes every such lookup fail.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.resolve()))
        self.name = path.name
        content = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(
                content,
                options,
                providers=["CPUExecutionProvider"],
                enable_fallback=False,
                read_config_from_model=False,
            )
        except Exception as error:  # the runtime's errors share no narrower base
            raise InputError(f"{path} is not a whole ONNX model in one file, with its weights inside") from error
        self._shapes = {given.name: given.shape for given in self._session.get_inputs()}
        self.inputs = tuple(self._shapes)
        self.outputs = tuple(result.name for result in self._session.get_outputs())
        description = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        self.info = _info_from_inputs(self.inputs, path) if description is None else parse_info(description, path)

    @property
    def picture_size(self) -> tuple[int, int] | None:
        """The one width and height that the model's first input may have, or None if it takes any."""
        size = self.info.details.get("size") or self._shapes[self.inputs[0]][:-3:-1]
        is_fixed = np.shape(size) == (2,) and all(isinstance(side, int) and 0 < side <= MAX_SIDE for side in size)
        return (size[0], size[1]) if is_fixed else None

    def run(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """The graph's outputs, in order, for `inputs` given by name. They are converted to float32."""
        feed = {name: np.ascontiguousarray(array, np.float32) for name, array in inputs.items()}
        for name, array in feed.items():
            if (shape := self._shapes.get(name)) and not _fits(array.shape, shape):
                wanted = ", ".join(str(length) if isinstance(length, int) else "any" for length in shape)
                raise InputError(f"the model {self.name} takes {name} of shape [{wanted}], not {list(array.shape)}")
        try:
            outputs = self._session.run(None, feed)
        except Exception as error:
            raise InputError(f"the model {self.name} failed: {str(error).splitlines()[0]}") from None
        if not all(isinstance(output, np.ndarray) and output.dtype.kind == "f" for output in outputs):
            raise InputError(f"the model {self.name} must give tensors of floats")
        if not all(np.isfinite(output).all() for output in outputs):
            raise InputError(f"the model {self.name} gave NaN or infinity: it is damaged")
        return outputs

    def require_kind(self, kinds: str | Collection[str], purpose: str) -> None:
        """Refuse a model that is not of one of `kinds`. `purpose` finishes the words "which cannot"."""
        if self.info.kind not in ([kinds] if isinstance(kinds, str) else kinds):
            raise InputError(f"the model {self.name} is of the network {self.info.network}, which cannot {purpose}")

    def require_rig(self, rig: Rig) -> None:
        """Refuse a `rig` that the model was not trained for."""
        if self.info.rig and (mismatch := self.info.rig.mismatch(rig)):
            raise InputError(f"the model {self.name} was trained for {mismatch}: use its rig, or train one for this")


def _fits(shape: tuple[int, ...], declared: Sequence[Any]) -> bool:
    """A `declared` length that is not a number is free."""
    pairs = zip(shape, declared, strict=False)
    return len(shape) == len(declared) and all(found == fixed for found, fixed in pairs if isinstance(fixed, int))


def _info_from_inputs(inputs: Sequence[str], path: Path) -> ModelInfo:
    """For a model that does not describe itself."""
    for kind, names in ((VIEWS_KIND, VIEWS_INPUTS), (DISPARITY_KIND, DISPARITY_INPUTS)):
        if inputs and set(inputs) <= set(names):
            return ModelInfo(network=path.stem, kind=kind)
    raise InputError(
        f"the inputs of {path} are {', '.join(map(repr, inputs)) or 'missing'}: a model of your own takes "
        f"any of {', '.join(VIEWS_INPUTS)}, or only image"
    )


def parse_info(text: str, path: Path) -> ModelInfo:
    """The description in `text`, the metadata of the model at `path`."""
    try:
        version = json.loads(text)["version"]
        if version <= VERSION:
            return ModelInfo.model_validate_json(text)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"the description inside {path} is damaged") from None
    raise InputError(f"{path} is a model of version {version}, but this plenovol reads {VERSION}: upgrade plenovol")


def load_model(path: str | Path, threads: int | None = None) -> Model:
    """Open the model at `path`. It runs on all cores unless `threads` is given."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    status = path.stat()
    if status.st_size > MAX_BYTES:
        raise InputError(f"{path} is too large to be a model: the limit is 2 GB")
    threads = core_count() if threads is None else checks.count("threads", threads, 1024)
    return _open(path, threads, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _open(path: Path, threads: int, _identity: tuple[int, ...]) -> Model:
    return Model(path, threads)
