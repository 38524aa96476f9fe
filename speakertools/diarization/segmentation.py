"""Where people speak, as tracks. Each holds one speaker at a time, so speakers who overlap are on different ones."""

from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Protocol

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.encoders.onnx import open_session
from speakertools.errors import InputError
from speakertools.parallel import ordered_map
from speakertools.vad.speech import FRAME_SHIFT, FRAMES_PER_SECOND, Speech, runs_of, stretches

# pyannote's segmentation-3.0, from its ONNX metadata.
_WINDOW_FRAMES, _HOP_FRAMES = 10 * FRAMES_PER_SECOND, 5 * FRAMES_PER_SECOND
_OUTPUT_SHIFT, _OUTPUT_WIDTH = 270, 991  # samples
_CLASSES = ((), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2))  # who speaks
_TRACKS = 3
# From the classes' probabilities to those of each track, of any speech, and of overlap.
_MARGINALS = np.array([[*(t in who for t in range(_TRACKS)), len(who) > 0, len(who) > 1] for who in _CLASSES], "f4")
_ORDERS = np.array([[*order, _TRACKS, _TRACKS + 1] for order in permutations(range(_TRACKS))])
_TAPER = np.hamming(_WINDOW_FRAMES).astype(np.float32)[:, None]  # the network knows least at a window's ends
_LEVEL = 0.05  # RMS to which a window is brought, of a full scale of 1
_CONFIRMING_FRAMES = FRAMES_PER_SECOND  # how near the detector must find speech too


class Segmenter(Protocol):
    margin_frames: int  # by which its speech tends to start late and end early

    def tracks(self, speech: Iterable[Speech], threads: int) -> Mask:
        """(frames, tracks), for every 10 ms of the recording."""


def _frame_marks(stretch: Speech) -> Mask:
    return stretch.sample_marks()[FRAME_SHIFT // 2 :: FRAME_SHIFT][: len(stretch.samples) // FRAME_SHIFT]


class DetectorSegmenter:
    """All that the speech detector finds, on one track."""

    margin_frames = 8

    def tracks(self, speech: Iterable[Speech], threads: int) -> Mask:
        return np.concatenate([np.zeros(0, bool), *map(_frame_marks, speech)])[:, None]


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
    counts = (probabilities[:, _TRACKS:] > 0.5).sum(axis=1, keepdims=True)
    return np.asarray((-probabilities[:, :_TRACKS]).argsort(axis=1).argsort(axis=1) < counts)


def _confirmed(tracks: Mask, detected: Mask) -> Mask:
    """The network takes many noises for speech, and the detector does not."""
    before = np.append(0, np.cumsum(detected))
    for track in tracks.T:
        for start, stop in runs_of(track):
            if before[min(stop + _CONFIRMING_FRAMES, len(detected))] == before[max(0, start - _CONFIRMING_FRAMES)]:
                track[start:stop] = False
    return tracks


class NetworkSegmenter:
    """Up to three speakers in any 10 s, of whom two may speak at once."""

    margin_frames = 0

    def __init__(self, path: Path) -> None:
        remedy = "run 'sid-model get' to replace it"
        try:
            self._session = open_session(path)
            (source,) = self._session.get_inputs()
            self._input = source.name
            self._probabilities(np.ones(_WINDOW_FRAMES * FRAME_SHIFT, np.float32))
        except Exception:  # onnxruntime's errors have no common class
            raise InputError(f"{path} is damaged, or is not pyannote's segmentation network; {remedy}") from None

    def _probabilities(self, samples: Floats) -> Floats:
        """(frames, tracks + 2) of one window."""
        scaled = (samples * (_LEVEL / (samples.std() + 1e-9))).astype(np.float32)
        found = np.exp(self._session.run(None, {self._input: scaled[None, None]})[0][0]) @ _MARGINALS
        places = ((np.arange(_WINDOW_FRAMES) + 0.5) * FRAME_SHIFT - _OUTPUT_WIDTH / 2) / _OUTPUT_SHIFT
        return np.asarray(found[places.round().astype(int).clip(0, len(found) - 1)])

    def _window(self, frames: Floats) -> Floats:
        """From (frames, FRAME_SHIFT samples and the detector's mark). Where that found nothing, nobody speaks."""
        if not frames[:, -1].any():
            return np.zeros((_WINDOW_FRAMES, _TRACKS + 2), np.float32)
        return self._probabilities(np.pad(frames[:, :-1], ((0, _WINDOW_FRAMES - len(frames)), (0, 0))).ravel())

    def tracks(self, speech: Iterable[Speech], threads: int) -> Mask:
        marks = [np.zeros(0, bool)]

        def as_frames(stretch: Speech) -> Floats:
            marks.append(own := _frame_marks(stretch))
            return np.column_stack([stretch.samples[: len(own) * FRAME_SHIFT].reshape(-1, FRAME_SHIFT), own])

        windows = stretches(map(as_frames, speech), _WINDOW_FRAMES, _HOP_FRAMES, _WINDOW_FRAMES + 1)
        parts = map(_decided, _stitched(ordered_map(self._window, windows, threads)))
        tracks, detected = np.concatenate([np.zeros((0, _TRACKS), bool), *parts]), np.concatenate(marks)
        return _confirmed(tracks[: len(detected)], detected)
