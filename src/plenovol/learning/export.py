"""From PyTorch to an ONNX file, and its weights back again."""

import io
import warnings
from pathlib import Path

import onnx
import torch

from plenovol.errors import InputError
from plenovol.learning.task import Graph
from plenovol.rendering.models import METADATA_KEY, ModelInfo
from plenovol.support.atomic import replacing

OPSET = 18


def export(graph: Graph, info: ModelInfo, path: Path) -> None:
    """Write `graph` to the one file `path`, with `info` inside and with free batch size, height and width."""
    module, inputs = graph.module.cpu().eval(), tuple(graph.inputs.values())
    with torch.no_grad():
        results = module(*inputs)
    outputs = dict(zip(graph.outputs, [results] if torch.is_tensor(results) else results, strict=True))
    free_axes = {
        name: {0: "batch", tensor.ndim - 2: f"{name}_height", tensor.ndim - 1: f"{name}_width"}
        for name, tensor in (graph.inputs | outputs).items()
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Constant folding")  # said of padding, though folding is off
        # The tracing exporter, because the newer one writes this machine's source paths into the file.
        # Unfolded weights keep their names, for fine-tuning; ONNX Runtime folds them as it loads.
        torch.onnx.export(
            module,
            inputs,
            buffer,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(outputs),
            dynamic_axes=free_axes,
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_model_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The weights at `path`, a file that `export` wrote and `load_model` has accepted."""
    graph = onnx.load_model_from_string(path.read_bytes()).graph
    weights = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in graph.initializer
        if not onnx.external_data_helper.uses_external_data(tensor)
    }
    for node in graph.node:  # equal tensors are stored once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return weights


def load_weights(path: Path, module: torch.nn.Module) -> None:
    """Start `module` from those that `read_weights` finds at `path`."""
    weights = read_weights(path)
    for name, parameter in module.named_parameters():
        if name not in weights or weights[name].shape != parameter.shape:
            raise InputError(f"cannot start from {path}: it was made for another width, depth or grid of views")
    module.load_state_dict(weights, strict=False)
