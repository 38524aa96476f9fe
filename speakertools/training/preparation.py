"""Prepare the networks on the user's machine, from generated speech: their 8-bit graphs, and a nuisance projection."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.processing import draw_processing
from speakertools.augment.sounds import Sounds
from speakertools.corpora.synthetic import stray_sentence
from speakertools.diarization.network import WINDOW_FRAMES, as_segmentation, with_quantised_lstms
from speakertools.encoders.campplus.graph import quantised, quantised_network
from speakertools.encoders.campplus.weights import read_campplus
from speakertools.encoders.onnx import Network, OnnxEncoder, as_network
from speakertools.encoders.pretrained import pools_rightly
from speakertools.errors import InputError
from speakertools.io.tables.table import progress
from speakertools.models.kernels import new_session
from speakertools.store.prepared import PreparedNetwork
from speakertools.training import margins
from speakertools.training.degraded_set import SPEAKERS_PER_CONDITION, nuisance_axes
from speakertools.transforms.vector import unit
from speakertools.vad.speech import FRAME_SHIFT, RATE, Speech

if TYPE_CHECKING:
    from onnx import ModelProto

log = logging.getLogger(__name__)
_VOICES, _SOUNDS_OF_A_KIND = 48, 12
_FRAMES = 250  # of each example. The last pooling window is then not full, as in most real speech.
_RANGE_EXAMPLES, _CHECK_EXAMPLES = 40, 12
_NUISANCE_CONDITIONS = 400
_PROCESSING_SHARE, _TELEPHONE_SHARE = 0.6, 0.3  # of the conditions, and of the rest, about as in training
_GAIN_DEVIATION, _GAIN_CHANGES = 0.5, 6  # in nepers, and for each example: real speech swells and fades more than ours
_CHECK_WINDOWS, _SENTENCES_PER_WINDOW = 4, 3
# Of the outputs in 8 bits and in floats, on average. A right graph gives 0.99, and a wrong one under 0.9.
_LEAST_COSINE = 0.97
_LEAST_SPEED_UP = 1.1


class _GeneratedSpeech:
    """A network's features of a few synthetic voices under random conditions. Each `use` has other voices."""

    def __init__(self, encoder: OnnxEncoder, use: str, voices: int) -> None:
        self._encoder, self._use = encoder, use
        sentences = (stray_sentence(seeded(0, use, "voice", str(number))) for number in range(voices))
        self.sentences = [np.resize(each, _FRAMES * FRAME_SHIFT + RATE // 10) for each in sentences]

    @cached_property
    def _sounds(self) -> Sounds:
        return Sounds.gather(None, None, None, 0, _SOUNDS_OF_A_KIND)

    def features(self, all_samples: list[Floats]) -> Floats:
        """(recordings, _FRAMES, mel bins)"""
        rows = [self._encoder.features(Speech(each, np.array([[0, len(each)]])))[:_FRAMES] for each in all_samples]
        return np.array([each - self._encoder.settings.remove_mean * each.mean(axis=0) for each in rows], np.float32)

    def degraded(self, condition: int, all_samples: list[Floats]) -> Floats:
        rng = seeded(0, self._use, "condition", str(condition))
        is_processed, telephone = rng.random(2) < (_PROCESSING_SHARE, _TELEPHONE_SHARE)
        drawn = (
            draw_processing(self._sounds, rng)
            if is_processed
            else Condition.draw(self._sounds, [], telephone, not telephone, rng)
        )
        return self.features([np.asarray(drawn.apply(each, rng), np.float32) for each in all_samples])

    def examples(self) -> Floats:
        """Each voice once. Every fourth is clean."""
        rows = []
        for number, sentence in enumerate(self.sentences):
            gains = seeded(0, self._use, "gain", str(number)).normal(0, _GAIN_DEVIATION, _GAIN_CHANGES)
            swelling = sentence * np.exp(
                np.interp(np.linspace(0, len(gains) - 1, len(sentence)), range(len(gains)), gains), dtype="f4"
            )
            rows.append(self.degraded(number, [swelling]) if number % 4 else self.features([swelling]))
        return np.concatenate(rows)


def generated_nuisances(encoder: OnnxEncoder) -> Floats:
    """The directions in which the embeddings of different voices agree, where they pass through one condition."""
    speech, rows = _GeneratedSpeech(encoder, "nuisances", _VOICES), []
    for condition in progress(range(_NUISANCE_CONDITIONS), _NUISANCE_CONDITIONS, "condition"):
        voices = seeded(0, "nuisances", "voices", str(condition)).permutation(_VOICES)[:SPEAKERS_PER_CONDITION]
        rows.append(encoder.network(speech.degraded(condition, [speech.sentences[voice] for voice in voices])))
    return nuisance_axes(unit(np.vstack(rows)), margins.NETWORK_NUISANCE_TOLERANCE, 0)


def _with_other_pooling(encoder: OnnxEncoder) -> bytes:
    """Older versions of onnxruntime count the frames that the last window lacks as padding, of which CAM++ has none."""
    import onnx

    model = onnx.load(encoder.path)
    for attribute in (each for node in model.graph.node if node.op_type == "AveragePool" for each in node.attribute):
        if attribute.name == "count_include_pad":
            attribute.i = 0
    return bytes(model.SerializeToString())


def _timed(network: Network, examples: Floats) -> tuple[Floats, float]:
    """The outputs as unit vectors, and the least time that one took, which other work on the machine changes least."""
    rows, times = [], []
    for example in examples:
        start = time.thread_time()
        rows.append(network(example[None]).ravel())
        times.append(time.thread_time() - start)
    return unit(np.vstack(rows)), min(times)


def _checked(
    build: Callable[[], "ModelProto"], load: Callable[[bytes], Network], original: Network, examples: Floats
) -> bytes:
    """A graph in 8 bits. It raises an InputError that says why the float network is the better one here."""
    try:
        graph = bytes(build().SerializeToString())
    except (ValueError, LookupError):
        raise InputError("its graph has a form that we cannot read") from None
    try:
        found, seconds = _timed(load(graph), examples)
    except Exception:  # onnxruntime's errors have no common class
        raise InputError("this version of onnxruntime cannot run it in 8 bits") from None
    expected, float_seconds = _timed(original, examples)
    if not (cosine := np.vecdot(found, expected).mean()) >= _LEAST_COSINE:
        raise InputError(f"in 8 bits its outputs have a cosine of only {cosine:.2f} with the right ones")
    if float_seconds < _LEAST_SPEED_UP * seconds:
        raise InputError("it is not faster in 8 bits on this processor")
    log.debug("in 8 bits it is %.1f times as fast, at a cosine of %.3f", float_seconds / seconds, cosine)
    return graph


def _checked_quantised(encoder: OnnxEncoder) -> bytes:
    import onnx

    examples = _GeneratedSpeech(encoder, "ranges", _RANGE_EXAMPLES).examples()
    return _checked(
        lambda: quantised(read_campplus(onnx.load(encoder.path).graph), examples, progress),
        quantised_network,
        encoder.network,
        _GeneratedSpeech(encoder, "check", _CHECK_EXAMPLES).examples(),
    )


def prepare_segmentation(path: Path, original: Network) -> bytes:
    """Its graph in 8 bits, or nothing if the float network is the better one here."""
    import onnx

    def window(number: int) -> Floats:
        voices = (seeded(0, "window", str(number), str(turn)) for turn in range(_SENTENCES_PER_WINDOW))
        return np.resize(np.concatenate(list(map(stray_sentence, voices))), WINDOW_FRAMES * FRAME_SHIFT)

    try:
        return _checked(
            lambda: with_quantised_lstms(onnx.load(path)),
            lambda graph: as_segmentation(new_session(graph)),
            original,
            np.array(list(map(window, range(_CHECK_WINDOWS)))),
        )
    except InputError as reason:
        log.warning("the segmentation network will run as the float network, since %s", reason)
        return b""


def prepare_campplus(encoder: OnnxEncoder) -> PreparedNetwork:
    mended, graph = b"", b""
    if not pools_rightly(encoder):
        encoder = replace(encoder, network=as_network(new_session(mended := _with_other_pooling(encoder))))
        if not pools_rightly(encoder):
            log.warning(
                "%s gives other embeddings of short speech than CAM++ should; upgrade onnxruntime", encoder.path
            )
    try:
        encoder = replace(encoder, network=quantised_network(graph := _checked_quantised(encoder)))
    except InputError as reason:
        log.warning("CAM++ will run as the float network, since %s", reason)
    return PreparedNetwork(encoder.settings, encoder.probe, generated_nuisances(encoder), graph, mended)
