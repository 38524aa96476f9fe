"""pyannote's segmentation network as an ONNX graph: as it is, or with the weights of its LSTMs in 8 bits."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.onnx import Network, open_session
from speakertools.errors import InputError
from speakertools.vad.speech import FRAME_SHIFT, FRAMES_PER_SECOND

if TYPE_CHECKING:
    from onnx import ModelProto

# From the network's metadata.
WINDOW_FRAMES, TRACKS = 10 * FRAMES_PER_SECOND, 3
_OUTPUT_SHIFT, _OUTPUT_WIDTH = 270, 991  # samples
_CLASSES = ((), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2))  # who speaks
# From the classes' probabilities to those of each track, of any speech, and of overlap.
_MARGINALS = np.array([[*(t in who for t in range(TRACKS)), len(who) > 0, len(who) > 1] for who in _CLASSES], "f4")
_LEVEL = 0.05  # RMS to which a window is brought, of a full scale of 1
_MOST_WEIGHT = 63  # 7 bits, since sums of 8-bit products can saturate on processors without VNNI
_LSTM_INPUTS = 8  # with those that may be left out
_MICROSOFT = "com.microsoft"


def as_segmentation(session: Any) -> Network:
    """From (windows, samples) to the (windows, WINDOW_FRAMES, TRACKS + 2) probabilities of `_MARGINALS`."""
    (source,) = session.get_inputs()
    places = ((np.arange(WINDOW_FRAMES) + 0.5) * FRAME_SHIFT - _OUTPUT_WIDTH / 2) / _OUTPUT_SHIFT

    def run(windows: Floats) -> Floats:
        scaled = (windows * (_LEVEL / (windows.std(axis=1, keepdims=True) + 1e-9))).astype(np.float32)
        found = np.exp(session.run(None, {source.name: scaled[:, None]})[0]) @ _MARGINALS
        return np.asarray(found[:, places.round().astype(int).clip(0, found.shape[1] - 1)])

    return run


def open_segmentation(path: Path) -> Network:
    """The file as it is."""
    try:
        (network := as_segmentation(open_session(path)))(np.ones((1, WINDOW_FRAMES * FRAME_SHIFT), np.float32))
    except Exception:  # onnxruntime's errors have no common class
        remedy = "run 'sid-model get' to replace it"
        raise InputError(f"{path} is damaged, or is not pyannote's segmentation network; {remedy}") from None
    return network


def with_quantised_lstms(model: "ModelProto") -> "ModelProto":
    """It changes the model. The LSTMs take 60% of its time, and onnxruntime rounds their inputs as it runs."""
    from onnx import helper, numpy_helper

    constants = {each.name: each for each in model.graph.initializer}
    for node in (each for each in model.graph.node if each.op_type == "LSTM"):
        node.op_type, node.domain = "DynamicQuantizeLSTM", _MICROSOFT
        node.input.extend([""] * (_LSTM_INPUTS - len(node.input)))
        for name in node.input[1:3]:  # the weights of the input, and those of the state
            weights = numpy_helper.to_array(constants[name]).transpose(0, 2, 1)  # (directions, inputs, 4 x units)
            steps = np.abs(weights).max(axis=1).clip(1e-20) / _MOST_WEIGHT
            constants[name].CopyFrom(numpy_helper.from_array((weights / steps[:, None]).round().astype("i1"), name))
            added = {f"{name}_steps": steps, f"{name}_zeros": np.zeros(steps.shape, "i1")}
            model.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in added.items())
            node.input.extend(added)
    model.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))
    return model
