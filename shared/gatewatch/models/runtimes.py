"""What runs a bundle's graph. Each takes a batch of inputs and gives `[clips, classes]` logits."""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from types import ModuleType

import numpy as np

from gatewatch.encoders import Inputs
from gatewatch.skeleton import Floats

Runtime = Callable[[Inputs], Floats]

HEAVY_GRAPH = 2_000_000
"""Bytes. A lighter graph gains less from OpenVINO than it takes to compile."""


def fastest_runtime(graph: bytes, threads: int = 1) -> Runtime:
    heavy = len(graph) > HEAVY_GRAPH and find_spec("openvino") is not None
    return openvino_runtime(graph, threads) if heavy else onnx_runtime(graph, threads)


def has_fast_int8() -> bool:
    """Whether OpenVINO can use VNNI here. Without it, 8-bit sums overflow and gain little."""
    found = np.show_config("dicts")["SIMD Extensions"].get("found", ())
    return "AVX512_ICL" in found and find_spec("openvino") is not None


def lead(logits: Floats) -> Floats:
    """How far each clip's best class is ahead of its next."""
    leads: Floats = np.ptp(np.sort(logits)[:, -2:], axis=1)
    return leads


def rechecking(rough: Runtime, exact: Runtime, close_call: float) -> Runtime:
    """`rough`'s answers, except where its two best logits are within `close_call` of each other."""

    def run(inputs: Inputs) -> Floats:
        logits = rough(inputs)
        close = lead(logits) < close_call
        if close.any():
            logits[close] = exact({name: batch[close] for name, batch in inputs.items()})
        return logits

    return run


def import_onnxruntime(part: str = "") -> ModuleType:
    # ONNX Runtime reports usage to its makers unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module(f".{part}", "onnxruntime")


def onnx_runtime(graph: bytes, threads: int = 1) -> Runtime:
    """In fp32, on any processor."""
    onnxruntime = import_onnxruntime()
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
    request, one_at_a_time = core.compile_model(model, "CPU", settings).create_infer_request(), Lock()

    def run(inputs: Inputs) -> Floats:
        clips = (dict(zip(inputs, rows, strict=True)) for rows in zip(*inputs.values(), strict=True))
        with one_at_a_time:
            return np.concatenate(
                [request.infer({name: row[None] for name, row in clip.items()})[0] for clip in clips]
            )

    return run
