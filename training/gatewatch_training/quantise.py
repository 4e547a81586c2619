"""A large graph's convolutions in 8-bit integers, and how far that moves its answers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from gatewatch.encoders import Inputs
from gatewatch.models.runtimes import import_onnxruntime, onnx_runtime

SAFETY = 4.0
"""A close call is this many times the worst error seen in training clips, which are easier than new ones."""


def quantised(graph: bytes, clips: Sequence[Inputs]) -> bytes:
    """`clips`, each a batch of one, set the range of every convolution's input."""
    tools, feed = import_onnxruntime("quantization"), iter(clips)
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(graph)
        logging.disable(logging.WARNING)  # It gives advice through the root logger.
        try:
            tools.quantize_static(
                source,
                target,
                SimpleNamespace(get_next=lambda: next(feed, None)),
                op_types_to_quantize=["Conv"],
                per_channel=True,
                activation_type=tools.QuantType.QUInt8,
                extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"]},
            )
        finally:
            logging.disable(logging.NOTSET)
        return target.read_bytes()


def close_call(graph: bytes, rough_graph: bytes, clips: Sequence[Inputs]) -> float:
    """The lead of one logit over the next below which `rough_graph` may have them the wrong way round."""
    exact, rough = (np.concatenate(list(map(onnx_runtime(one), clips))) for one in (graph, rough_graph))
    return SAFETY * float(np.ptp(rough - exact, axis=1).max())
