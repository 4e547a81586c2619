"""What runs a bundle's graph. Each takes a batch of inputs and gives `[clips, classes]` logits."""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from gatewatch.encoders import Inputs
from gatewatch.skeleton import Floats

Runtime = Callable[[Inputs], Floats]

HEAVY_GRAPH = 2_000_000
"""Bytes. A lighter graph gains less from OpenVINO than it takes to compile."""


def fastest_runtime(graph: bytes, threads: int = 1) -> Runtime:
    heavy = len(graph) > HEAVY_GRAPH and find_spec("openvino") is not None
    return openvino_runtime(graph, threads) if heavy else onnx_runtime(graph, threads)


def onnx_runtime(graph: bytes, threads: int = 1) -> Runtime:
    """In fp32, on any processor."""
    # ONNX Runtime reports usage to its makers unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


def openvino_runtime(graph: bytes, threads: int = 1) -> Runtime:
    """In bf16 where the processor has it, else in fp32."""
    # OpenVINO's converter reports usage when it is imported. The runtime does without it.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    core = openvino.Core()
    model = core.read_model(graph)
    # One clip at a time: fixed shapes compile to faster code, and a clip's tensors stay in the cache.
    model.reshape({port.any_name: [1, *list(port.partial_shape)[1:]] for port in model.inputs})
    precision = "bf16" if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run(inputs: Inputs) -> Floats:
        clips = (dict(zip(inputs, rows, strict=True)) for rows in zip(*inputs.values(), strict=True))
        return np.concatenate(
            [request.infer({name: row[None] for name, row in clip.items()})[0] for clip in clips]
        )

    return run
