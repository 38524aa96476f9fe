"""A tiny ONNX speaker encoder, in the form that WeSpeaker and 3D-Speaker export."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

METADATA = {
    "framework": "3d-speaker",
    "sample_rate": "16000",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}


def weights(seed):
    return np.random.default_rng(seed).normal(0, 0.1, (80, 96)).astype(np.float32)


def literal_embedding(features, seed=0):
    pooled = np.log(np.abs(features @ weights(seed)).mean(axis=0))
    return (pooled - pooled.mean()) / np.linalg.norm(pooled - pooled.mean())


def write_network(path, seed=0, metadata=METADATA, names=("x", "embedding"), frames="T"):
    """The log of the mean size of random projections of the frames, less its own mean."""
    nodes = [
        helper.make_node("MatMul", [names[0], "weights"], ["projected"]),
        helper.make_node("Abs", ["projected"], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], ["pooled"], axes=[1], keepdims=0),
        helper.make_node("Log", ["pooled"], ["logs"]),
        helper.make_node("ReduceMean", ["logs"], ["level"], axes=[1]),
        helper.make_node("Sub", ["logs", "level"], [names[1]]),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in zip(names, (["N", frames, 80], ["N", 96]), strict=True)
    ]
    graph = helper.make_graph(nodes, "tiny", *ends, [numpy_helper.from_array(weights(seed), "weights")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
