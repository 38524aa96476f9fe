"""onnxruntime sessions, and small graphs of our own. Without AVX-512, its exp is three times as fast as numpy's.

The graphs are encoded here, because importing the onnx package would add 0.4 s to every command that scores a GMM.
"""

from functools import cache
from typing import Any

import numpy as np

from speakertools.arrays import Floats

_FLOAT, _INT_ATTRIBUTE, _INTS_ATTRIBUTE, _IR_VERSION, _OPSET = 1, 2, 7, 8, 13
_LEAST_POSTERIOR = np.array(1e-13, np.float32)  # less is lost next to 1, and products of denormals are very slow


def new_session(model: str | bytes, is_optimised: bool = False) -> Any:
    """From a path or a serialised graph. One that is optimised already loads sooner."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # --num-threads spreads whole items instead
    if is_optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # which keeps a plan for every size of input
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """In the wire format of protocol buffers. The numbers of the fields are those of onnx.proto."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _node(operator: str, inputs: str, output: str, *attributes: bytes) -> bytes:
    return _message(
        *((1, name) for name in inputs.split()), (2, output), (4, operator), *((5, each) for each in attributes)
    )


def _graph(inputs: str, outputs: str, *nodes: bytes) -> Any:
    """A session on float32 tensors of any shape."""
    float_type = _message((1, _message((1, _FLOAT))))
    ends = [
        (field, _message((1, name), (2, float_type)))
        for field, names in ((11, inputs), (12, outputs))
        for name in names.split()
    ]
    graph = _message(*((1, node) for node in nodes), (2, "kernel"), *ends)
    return new_session(_message((1, _IR_VERSION), (7, graph), (8, _message((2, _OPSET)))))


@cache
def _exponential_graph() -> Any:
    steps = (
        _node("MatMul", "left right", "product"),
        _node("Clip", "product floor", "floored"),
        _node("Exp", "floored", "result"),
    )
    return _graph("left right floor", "result", *steps)


def exponentials(left: Floats, right: Floats, floor: float) -> Floats:
    """exp(max(left @ right, floor)) of float32 matrices."""
    inputs = {"left": left, "right": right, "floor": np.array(floor, np.float32)}
    return np.asarray(_exponential_graph().run(None, inputs)[0])


@cache
def _moments_graph(with_peaks: bool) -> Any:
    transposed = _message((1, "transA"), (3, 1), (20, _INT_ATTRIBUTE))
    by_row = _message((1, "axes"), (8, 1), (20, _INTS_ATTRIBUTE))
    steps = [
        _node("Gemm", "frames table", "scores", transposed),
        _node("Softmax", "scores", "posteriors"),
        _node("Clip", "posteriors floor", "floored"),
        _node("MatMul", "frames floored", "moments"),
    ]
    peaks = [_node("ReduceMax", name, f"top_{name}", by_row) for name in ("scores", "posteriors")] * with_peaks
    return _graph("frames table floor", "moments" + " top_scores top_posteriors" * with_peaks, *steps, *peaks)


def posterior_moments(table: Floats, frames: Floats, with_likelihood: bool) -> tuple[Floats, float]:
    """Of a (features, Gaussians) table and (features, frames): the posterior-weighted sums, in the table's shape.

    The log-likelihood of all frames is 0 unless it is asked for.
    """
    moments, *peaks = _moments_graph(with_likelihood).run(
        None, {"frames": frames, "table": table, "floor": _LEAST_POSTERIOR}
    )
    return moments, float((peaks[0] - np.log(peaks[1])).sum(dtype=np.float64)) if peaks else 0.0
