"""Build CAM++ anew, with activations of 8 bits and channels last, which is the form of onnxruntime's fastest kernels.

Each layer is first run in floats on some example speech. That gives each of its channels a range, whose scale is folded
into the weights on both sides. So every scale that onnxruntime sees on an activation is a plain number such as 1.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.encoders.campplus.rounding import convolved, integer_weights
from speakertools.encoders.campplus.weights import Campplus, Convolution, DenseLayer, ResidualStage
from speakertools.encoders.onnx import Network
from speakertools.models.kernels import new_session

if TYPE_CHECKING:
    from onnx import ModelProto

_SEGMENT_FRAMES, _TIME_STRIDE = 100, 2  # of CAM++: a gate holds for 100 frames of 20 ms
_HEADROOM = 2.0  # times the range that the examples reach, since real speech goes further than generated speech
_FEATURE_RANGE = 12.0  # nepers on each side of the mean. A wider range costs more by its coarse steps than it saves.
_MOST_CODE, _MIDDLE_CODE = 255, 128
_MOST_BIAS = 1 << 30  # in steps of the weights, which leaves room for the sum in 32 bits
_LEAST_RANGE = 1e-20  # a dead channel can have a tiny range and a huge gain after it, so no usual floor will do
_OPSET, _IR_VERSION, _MICROSOFT = 13, 8, "com.microsoft"


def _graph_inputs(features: Floats) -> dict[str, Floats | Ints]:
    """For (recordings, frames, mel bins). A row of `pooling` gives the mean of all frames plus that of one segment."""
    segments = np.arange(-(-features.shape[1] // _TIME_STRIDE)) // _SEGMENT_FRAMES
    members = segments == np.arange(segments[-1] + 1)[:, None]
    pooling = members / members.sum(axis=1, keepdims=True) + 1 / len(segments)
    return {"features": features, "pooling": pooling.astype(np.float32), "segments": segments}


def quantised_network(graph: bytes) -> Network:
    session = new_session(graph, is_optimised=True)
    return lambda features: np.asarray(session.run(None, _graph_inputs(features))[0])


@dataclass(frozen=True)
class _Tensor:
    """A tensor of the new graph, whose codes stand for steps x (code - zeros), and its true values on the examples."""

    name: str
    values: Floats
    steps: Floats  # (channels)
    zeros: Floats

    @property
    def codes(self) -> Floats:
        return np.stack(
            [(one / self.steps + self.zeros).round().clip(0, _MOST_CODE).astype("i2") for one in self.values]
        )


def _steps(values: Floats, is_rectified: bool) -> Floats:
    """A channel that the examples hardly switch on still gets room for one deviation."""
    rows = values.reshape(-1, values.shape[-1])
    reach = np.maximum(
        rows.max(axis=0), values[:4].std(axis=tuple(range(values.ndim - 1))) if is_rectified else -rows.min(axis=0)
    )
    return np.asarray(_HEADROOM * reach.clip(_LEAST_RANGE) / (_MOST_CODE if is_rectified else _MIDDLE_CODE))


class _Builder:
    def __init__(self, examples: Floats) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._inputs = _graph_inputs(examples)
        self.one = self.constant(1, "f4")
        self._zeros = {code: self.constant(code, "u1") for code in (0, _MIDDLE_CODE)}

    def constant(self, values: Any, dtype: str = "f4") -> str:
        from onnx.numpy_helper import from_array

        self.constants.append(from_array(np.asarray(values).astype(dtype), name := f"c{len(self.constants)}"))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        from onnx.helper import make_node

        self.nodes.append(make_node(operator, inputs, [name := f"t{len(self.nodes)}"], **attributes))
        return name

    def features(self, examples: Floats) -> _Tensor:
        step, planes = _FEATURE_RANGE / _MIDDLE_CODE, self.node("Unsqueeze", "features", self.constant([3], "i8"))
        name = self.node("QuantizeLinear", planes, self.constant(step), self._zeros[_MIDDLE_CODE])
        return _Tensor(name, examples[..., None], np.array([step], "f4"), np.array([_MIDDLE_CODE], "f4"))

    def _convolution(
        self,
        layer: Convolution,
        name: str,
        codes: Floats,
        gains: Floats,
        outputs: Floats,
        steps: Floats,
        zeros: tuple[int, int],
    ) -> _Tensor:
        """`zeros` are the codes of 0 in the input and in the output. In the output, a code of 0 makes the rectifier."""
        weights, weight_steps, bias = integer_weights(layer, codes - zeros[0], gains, outputs)
        # A channel that is all bias has weights too small to matter, and its bias must still fit.
        wider = np.maximum(weight_steps, np.abs(bias) / _MOST_BIAS)
        weights = (weights.T * (weight_steps / wider)).T.round()
        name = self.node(
            "QLinearConv",
            *(name, self.one, self._zeros[zeros[0]]),
            *(self.constant(weights, "i1"), self.constant(wider / steps), self.constant(0, "i1")),
            *(self.one, self._zeros[zeros[1]], self.constant((bias / wider).round(), "i4")),
            domain=_MICROSOFT,
            channels_last=1,
            strides=layer.strides,
            dilations=layer.dilations,
            pads=layer.pads * 2,
        )
        return _Tensor(name, outputs if zeros[1] else np.maximum(0, outputs), steps, np.full_like(steps, zeros[1]))

    def convolution(self, layer: Convolution, source: _Tensor, signed_steps: Floats | None = None) -> _Tensor:
        """With a rectifier, unless it is given the steps of a signed output."""
        outputs = convolved(layer, source.values)
        steps, zero = (_steps(outputs, True), 0) if signed_steps is None else (signed_steps, _MIDDLE_CODE)
        return self._convolution(
            layer, source.name, source.codes, source.steps, outputs, steps, (int(source.zeros[0]), zero)
        )

    def _rectified_sum(self, first: _Tensor, second: _Tensor, steps: Floats) -> _Tensor:
        """The steps of each term are one multiple of those of the sum."""
        terms = [
            name
            for term in (first, second)
            for name in (term.name, self.constant(term.steps[0] / steps[0]), self._zeros[int(term.zeros[0])])
        ]
        name = self.node("QLinearAdd", *terms, self.one, self._zeros[0], domain=_MICROSOFT)
        return _Tensor(name, np.maximum(0, first.values + second.values), steps, np.zeros_like(steps))

    def residual_stage(self, stage: ResidualStage, source: _Tensor) -> _Tensor:
        """All that is added up in a stage shares one range for each channel, so the floats go first."""
        first, second, third, fourth = stage.convolutions
        hidden = self.convolution(first, source)
        terms = [convolved(second, hidden.values), convolved(stage.shortcut, source.values)]
        middle = np.maximum(0, terms[0] + terms[1])
        terms.append(convolved(fourth, np.maximum(0, convolved(third, middle))))
        sums = [_steps(each, True) for each in (middle, middle + terms[2])]
        signed = np.max([*(_steps(term, False) for term in terms), *sums], axis=0)
        steps = signed * np.max(sums / signed)
        del terms, middle
        joined = self._rectified_sum(
            self.convolution(second, hidden, signed), self.convolution(stage.shortcut, source, signed), steps
        )
        return self._rectified_sum(self.convolution(fourth, self.convolution(third, joined), signed), joined, steps)

    def flattened(self, source: _Tensor) -> _Tensor:
        """The frequencies become channels."""
        values, count = source.values.reshape(*source.values.shape[:2], -1), source.values.shape[2]
        name = self.node("Reshape", source.name, self.constant([0, 0, -1], "i8"))
        return _Tensor(name, values, np.tile(source.steps, count), np.tile(source.zeros, count))

    def bottleneck(self, layer: DenseLayer, source: _Tensor, is_rectified: bool) -> _Tensor:
        """For a > 0, relu(a x + b) = a max(x, -b / a) + b, and a and b go into the convolution. For a < 0 it is min."""
        gain, offset = layer.norm.gain, layer.norm.offset
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            kinks = np.nan_to_num(-offset / gain / source.steps + source.zeros).round().clip(0, _MOST_CODE)
        least, most = np.where(gain > 0, kinks, 0), np.where(gain < 0, kinks, _MOST_CODE)
        name = self.node("Max", source.name, self.constant(least, "u1"))
        name = self.node("Min", name, self.constant(most, "u1")) if (most < _MOST_CODE).any() else name
        outputs = convolved(layer.bottleneck, np.maximum(0, source.values * gain + offset))
        codes, gains = source.codes.clip(least, most), np.where(least < most, gain * source.steps, 0)
        zeros = (0, 0 if is_rectified else _MIDDLE_CODE)
        return self._convolution(layer.bottleneck, name, codes, gains, outputs, _steps(outputs, is_rectified), zeros)

    def _linear(self, layer: Convolution, name: str, gains: Floats | float = 1) -> str:
        product = self.node("MatMul", name, self.constant((layer.weights[..., 0] * gains).T))
        return self.node("Add", product, self.constant(layer.bias))

    def _as_floats(self, source: _Tensor) -> str:
        """In units of its steps."""
        return self.node("DequantizeLinear", source.name, self.one, self._zeros[int(source.zeros[0])])

    def dense_layer(self, layer: DenseLayer, local: Convolution, source: _Tensor) -> _Tensor:
        """The gate is the same for all frames of a segment, so it is computed once for each, in floats."""
        from scipy.special import expit

        hidden, (squeeze, excite) = self.bottleneck(layer, source, True), layer.gate
        ungated = self.convolution(local, hidden, _steps(convolved(local, hidden.values), False))
        gates = expit(convolved(excite, np.maximum(0, convolved(squeeze, self._inputs["pooling"] @ hidden.values))))
        steps = _steps(values := ungated.values * gates[:, self._inputs["segments"]], False)

        name = self._linear(squeeze, self.node("MatMul", "pooling", self._as_floats(hidden)), hidden.steps)
        name = self.node("Sigmoid", self._linear(excite, self.node("Relu", name)))
        name = self.node("Gather", self.node("Mul", name, self.constant(ungated.steps / steps)), "segments", axis=1)
        name = self.node(
            "QuantizeLinear", self.node("Mul", name, self._as_floats(ungated)), self.one, self._zeros[_MIDDLE_CODE]
        )
        pairs = (source.values, values), (source.steps, steps), (source.zeros, ungated.zeros)
        return _Tensor(self.node("Concat", source.name, name, axis=2), *(np.concatenate(pair, -1) for pair in pairs))

    def embedding(self, layer: Convolution, source: _Tensor) -> str:
        """From the mean and the unbiased deviation over time."""
        frames = self._as_floats(source)
        mean = self.node("ReduceMean", frames, axes=[1])
        spread = self.node("ReduceL2", self.node("Sub", frames, mean), axes=[1])
        count = self.node("Sub", self.node("Cast", self.node("Size", "segments"), to=1), self.one)
        joined = self.node("Concat", mean, self.node("Div", spread, self.node("Sqrt", count)), axis=2)
        return self.node("Flatten", self._linear(layer, joined, np.tile(source.steps, 2)))


def quantised(
    network: Campplus, examples: Floats, progress: Callable[[list[DenseLayer]], Iterable[DenseLayer]] = iter
) -> "ModelProto":
    """The graph for `quantised_network`. The examples are (recordings, frames, mel bins) features."""
    from onnx import TensorProto, helper

    builder = _Builder(examples)
    tensor = builder.convolution(network.stem, builder.features(examples))
    for stage in network.stages:
        tensor = builder.residual_stage(stage, tensor)
    tensor = builder.convolution(network.tdnn, builder.flattened(builder.convolution(network.neck, tensor)))
    for layer in progress(network.layers):
        is_last = layer is network.layers[-1]  # a rectifier follows only the last transition
        tensor = (
            builder.dense_layer(layer, layer.local, tensor)
            if layer.local
            else builder.bottleneck(layer, tensor, is_last)
        )
    output = helper.make_tensor_value_info(builder.embedding(network.output, tensor), TensorProto.FLOAT, None)
    inputs = [
        helper.make_tensor_value_info("features", TensorProto.FLOAT, ["recordings", "frames", examples.shape[2]]),
        helper.make_tensor_value_info("pooling", TensorProto.FLOAT, ["segments", "halved_frames"]),
        helper.make_tensor_value_info("segments", TensorProto.INT64, ["halved_frames"]),
    ]
    graph = helper.make_graph(builder.nodes, "campplus", inputs, [output], builder.constants)
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
