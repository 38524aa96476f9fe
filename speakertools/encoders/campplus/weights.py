"""The layers of CAM++, found by their depth and shape. Exports name and order their nodes in different ways."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from speakertools.arrays import Floats

if TYPE_CHECKING:
    from onnx import GraphProto, NodeProto

_NORM_EPSILON = 1e-5  # ONNX's default


@dataclass(frozen=True)
class Norm:
    """A batch normalisation, as gain x + offset for each channel."""

    gain: Floats
    offset: Floats


@dataclass(frozen=True)
class Convolution:
    """It is padded so that a stride of 1 keeps the size."""

    weights: Floats  # (outputs, inputs, time), or (outputs, inputs, time, frequency)
    bias: Floats
    strides: tuple[int, ...]
    dilations: tuple[int, ...]

    @property
    def kernel(self) -> tuple[int, ...]:
        return self.weights.shape[2:]

    @property
    def pads(self) -> list[int]:
        return [dilation * (size // 2) for size, dilation in zip(self.kernel, self.dilations, strict=True)]

    def followed_by(self, norm: Norm) -> "Convolution":
        return replace(self, weights=(self.weights.T * norm.gain).T, bias=self.bias * norm.gain + norm.offset)


@dataclass(frozen=True)
class ResidualStage:
    """Two residual blocks of two convolutions each. The first block halves the frequencies, so it has a shortcut."""

    convolutions: list[Convolution]
    shortcut: Convolution


@dataclass(frozen=True)
class DenseLayer:
    """It appends channels to its input. Without a `local` convolution it is a transition, which replaces its input."""

    norm: Norm
    bottleneck: Convolution
    local: Convolution | None = None
    gate: tuple[Convolution, ...] = ()  # two, on the mean of the whole input plus that of each segment


@dataclass(frozen=True)
class Campplus:
    stem: Convolution
    stages: list[ResidualStage]
    neck: Convolution  # the last one on frequencies
    tdnn: Convolution
    layers: list[DenseLayer]
    output: Convolution  # of the means and deviations over time


def _attributes(node: "NodeProto") -> dict[str, Any]:
    from onnx.helper import get_attribute_value

    return {each.name: get_attribute_value(each) for each in node.attribute}


def _layer(node: "NodeProto", constants: dict[str, Floats]) -> Convolution | Norm:
    attributes, arrays = _attributes(node), [constants[name] for name in node.input[1:] if name]
    if node.op_type == "BatchNormalization":
        scale, shift, mean, variance = arrays
        gain = scale / np.sqrt(variance + np.float32(attributes.get("epsilon", _NORM_EPSILON)))
        return Norm(gain, shift - gain * mean)
    weights, bias = arrays[0], arrays[1] if len(arrays) > 1 else np.zeros(len(arrays[0]), np.float32)
    strides, dilations = (
        tuple(attributes.get(name, [1] * (weights.ndim - 2)))[::-1] for name in ("strides", "dilations")
    )
    return Convolution(weights.swapaxes(2, -1), bias, strides, dilations)  # exports have time last


def _layers_by_depth(graph: "GraphProto") -> list[Convolution | Norm]:
    """At one depth, the wider kernel comes first. A norm that only follows a convolution becomes part of it."""
    from onnx.numpy_helper import to_array

    constants: dict[str, Floats] = {each.name: to_array(each) for each in graph.initializer}
    uses = Counter(name for node in graph.node for name in node.input)
    depths: dict[str, int] = {}
    layers: dict[str, Convolution | Norm] = {}
    for node in graph.node:  # ONNX puts a node after those that feed it
        output, is_layer = node.output[0], node.op_type in ("Conv", "BatchNormalization")
        depths |= dict.fromkeys(node.output, max((depths.get(name, 0) for name in node.input), default=0) + is_layer)
        if node.op_type == "Constant" and "value" in (attributes := _attributes(node)):
            constants[output] = to_array(attributes["value"])
        elif node.op_type == "Identity" and node.input[0] in constants:
            constants[output] = constants[node.input[0]]
        elif is_layer:
            layers[output], before = (layer := _layer(node, constants)), layers.get(source := node.input[0])
            if isinstance(layer, Norm) and isinstance(before, Convolution) and uses[source] == 1:
                layers[output], depths[output] = before.followed_by(layer), depths[source]
                del layers[source]
    return [layers[name] for name in sorted(layers, key=lambda name: (depths[name], -_width(layers[name])))]


def _width(layer: Convolution | Norm) -> int:
    return layer.kernel[0] if isinstance(layer, Convolution) else 0


def read_campplus(graph: "GraphProto") -> Campplus:
    """It raises a ValueError or a LookupError for another architecture."""
    groups: list[tuple[Norm | None, list[Convolution]]] = [(None, [])]  # each norm, with the convolutions after it
    for layer in _layers_by_depth(graph):
        groups.append((layer, [])) if isinstance(layer, Norm) else groups[-1][1].append(layer)
    last_norm = None if groups[-1][1] else groups.pop()[0]
    output = groups[-1][1].pop()
    stem, *residual, neck, tdnn = groups[0][1]
    stages = []
    while residual:
        first, shortcut, second, third, fourth, *residual = residual
        stages.append(ResidualStage([first, second, third, fourth], shortcut))
    layers = [DenseLayer(norm, own[0], own[1] if own[1:] else None, tuple(own[2:])) for norm, own in groups[1:] if norm]
    # Exports flatten the neck's output channel by channel. With channels last, it is frequency by frequency.
    weights = tdnn.weights.reshape(len(tdnn.bias), len(neck.bias), -1, *tdnn.kernel).swapaxes(1, 2)
    tdnn = replace(tdnn, weights=weights.reshape(tdnn.weights.shape))
    return Campplus(stem, stages, neck, tdnn, layers, output.followed_by(last_norm) if last_norm else output)
