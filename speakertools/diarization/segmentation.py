"""Where people speak, as tracks. Each holds one speaker at a time, so speakers who overlap are on different ones."""

from collections.abc import Iterable, Iterator
from itertools import chain, permutations
from typing import Protocol

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.diarization.network import TRACKS, WINDOW_FRAMES
from speakertools.encoders.onnx import Network
from speakertools.parallel import batched, ordered_map
from speakertools.vad.speech import FRAME_SHIFT, Speech, stretches

_HOP_FRAMES = WINDOW_FRAMES // 2  # on background speakers, a half or a quarter of this found no more speech
_BATCH_WINDOWS = 4  # which run a fifth faster than one at a time. More gain nothing.
_ORDERS = np.array([[*order, TRACKS, TRACKS + 1] for order in permutations(range(TRACKS))])
_TAPER = np.hamming(WINDOW_FRAMES).astype(np.float32)[:, None]  # the network knows least at a window's ends
# Of any speech, and of overlap. Quiet and far voices stay under a half, and what is only noise is rejected later.
_LEAST_PROBABILITIES = (0.3, 0.5)


class Segmenter(Protocol):
    margin_frames: int  # by which its speech tends to start late and end early

    def tracks(self, speech: Iterable[Speech], threads: int) -> tuple[Mask, Floats]:
        """For every 10 ms of the recording: (frames, tracks), and the probability that several speak at once."""


def frame_marks(stretch: Speech) -> Mask:
    return stretch.sample_marks()[FRAME_SHIFT // 2 :: FRAME_SHIFT][: len(stretch.samples) // FRAME_SHIFT]


class DetectorSegmenter:
    """All that the speech detector finds, on one track."""

    margin_frames = 8

    def tracks(self, speech: Iterable[Speech], threads: int) -> tuple[Mask, Floats]:
        marks = np.concatenate([np.zeros(0, bool), *map(frame_marks, speech)])
        return marks[:, None], np.zeros(len(marks), np.float32)


def _stitched(windows: Iterable[Floats]) -> Iterator[Floats]:
    """The network numbers its speakers afresh in each window, so each is put in the order that fits the last best."""
    held = None  # the second half of the last window
    for window in windows:
        if held is None:
            yield window[:_HOP_FRAMES]
        else:
            window = window[:, _ORDERS[np.einsum("ft,fot->o", held, window[:_HOP_FRAMES, _ORDERS]).argmax()]]
            rising, falling = np.split(_TAPER, 2)
            yield (falling * held + rising * window[:_HOP_FRAMES]) / (falling + rising)
        held = window[_HOP_FRAMES:]
    if held is not None:
        yield held


def _decided(probabilities: Floats) -> Mask:
    """First how many speak, and then who, so that a tie between two speakers does not become silence."""
    counts = (probabilities[:, TRACKS:] > _LEAST_PROBABILITIES).sum(axis=1, keepdims=True)
    return np.asarray((-probabilities[:, :TRACKS]).argsort(axis=1).argsort(axis=1) < counts)


class NetworkSegmenter:
    """Up to three speakers in any 10 s, of whom two may speak at once."""

    margin_frames = 0

    def __init__(self, network: Network) -> None:
        self._network = network

    def _probabilities(self, windows: list[Floats]) -> Floats:
        """Each window is (frames, FRAME_SHIFT samples and the detector's mark). Without a mark, nobody speaks in it."""
        found = np.zeros((len(windows), WINDOW_FRAMES, TRACKS + 2), np.float32)
        if spoken := [number for number, frames in enumerate(windows) if frames[:, -1].any()]:
            samples = np.zeros((len(spoken), WINDOW_FRAMES, FRAME_SHIFT), np.float32)
            for row, number in zip(samples, spoken, strict=True):
                row[: len(windows[number])] = windows[number][:, :-1]
            found[spoken] = self._network(samples.reshape(len(spoken), -1))
        return found

    def tracks(self, speech: Iterable[Speech], threads: int) -> tuple[Mask, Floats]:
        frames = 0

        def as_frames(stretch: Speech) -> Floats:
            nonlocal frames
            frames += len(own := frame_marks(stretch))
            return np.column_stack([stretch.samples[: len(own) * FRAME_SHIFT].reshape(-1, FRAME_SHIFT), own])

        windows = stretches(map(as_frames, speech), WINDOW_FRAMES, _HOP_FRAMES, WINDOW_FRAMES + 1)
        batches = ordered_map(self._probabilities, batched(windows, lambda _: 1, _BATCH_WINDOWS), threads)
        found = np.concatenate([np.zeros((0, TRACKS + 2), np.float32), *_stitched(chain.from_iterable(batches))])
        return _decided(found[:frames]), found[:frames, -1]
