"""What runs a bundle's graph. Each takes a batch of inputs and gives `[clips, classes]` logits."""

import os
from collections.abc import Callable

from gatewatch.encoders import Inputs
from gatewatch.skeleton import Floats

Runtime = Callable[[Inputs], Floats]


def onnx_runtime(graph: bytes, threads: int = 1) -> Runtime:
    # ONNX Runtime reports usage to its makers unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]
