"""Tiny ONNX speaker encoders, in the form that WeSpeaker and 3D-Speaker export."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from speakertools.backend.campplus import campplus_backend
from speakertools.store.backend import read_shipped_channel_model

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


def campplus_without_projection():
    """CAM++'s back end, but for the part that takes the network to make."""
    return campplus_backend(np.zeros((192, 1), np.float32), read_shipped_channel_model())


def miniature_campplus(seed, mel_bins=16):
    """CAM++'s architecture with few channels and random weights. No norm is folded, and some have negative gains."""
    rng, nodes, constants = np.random.default_rng(seed), [], []

    def constant(values, dtype="f4"):
        constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(constants)}"))
        return constants[-1].name

    def node(operator, *inputs, **attributes):
        nodes.append(helper.make_node(operator, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def conv(source, *shape, strides=None, dilation=1):
        kernel = shape[2:]
        filters = constant(rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape))
        settings = {"strides": strides or [1] * len(kernel), "dilations": [dilation] * len(kernel)}
        return node("Conv", source, filters, pads=[dilation * (size // 2) for size in kernel] * 2, **settings)

    def norm(source, size):
        gains = rng.uniform(0.5, 1.2, size) * np.where(rng.random(size) < 0.1, -1, 1)
        arrays = gains, rng.normal(0, 0.3, size), rng.normal(0, 0.3, size), rng.uniform(0.5, 2, size)
        return node("BatchNormalization", source, *map(constant, arrays))

    def relu(source):
        return node("Relu", source)

    x = node("Unsqueeze", node("Transpose", "x", perm=[0, 2, 1]), constant([1], "i8"))
    x = relu(norm(conv(x, 8, 1, 3, 3), 8))
    for strides in [2, 1], None, [2, 1], None:
        branch = norm(conv(relu(norm(conv(x, 8, 8, 3, 3, strides=strides), 8)), 8, 8, 3, 3), 8)
        x = relu(node("Add", branch, norm(conv(x, 8, 8, 1, 1, strides=strides), 8) if strides else x))
    x = node("Reshape", relu(norm(conv(x, 8, 8, 3, 3, strides=[2, 1]), 8)), constant([0, mel_bins, -1], "i8"))
    x, size = relu(norm(conv(x, 16, mel_bins, 5, strides=[2]), 16)), 16
    for dilation in 1, 2:
        for _ in range(2):
            hidden = relu(norm(conv(relu(norm(x, size)), 16, size, 1), 16))
            segments = node("AveragePool", hidden, kernel_shape=[100], strides=[100], ceil_mode=1)
            segments = node(
                "Resize",
                segments,
                "",
                constant([1, 1, 100]),
                coordinate_transformation_mode="asymmetric",
                nearest_mode="floor",
            )
            length = node("Gather", node("Shape", hidden), constant([2], "i8"))
            segments = node("Slice", segments, constant([0], "i8"), length, constant([2], "i8"))
            context = node("Add", segments, node("ReduceMean", hidden, axes=[2]))
            gate = node("Sigmoid", conv(relu(conv(context, 8, 16, 1)), 8, 8, 1))
            x, size = node("Concat", x, node("Mul", gate, conv(hidden, 8, 16, 3, dilation=dilation)), axis=1), size + 8
        x, size = conv(relu(norm(x, size)), size // 2, size, 1), size // 2
    mean = node("ReduceMean", x := relu(norm(x, size)), axes=[2])
    spread = node("Sqrt", node("ReduceMean", node("Pow", node("Sub", x, mean), constant(2)), axes=[2]))
    x = norm(node("Flatten", conv(node("Concat", mean, spread, axis=1), 24, 2 * size, 1)), 24)
    ends = ("x", ["N", "T", mel_bins]), (x, ["N", 24])
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in ends]
    graph = helper.make_graph(nodes, "miniature", *ends, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
