"""Join, trim and window each speaker's speech: as features, or as the audio behind them."""

import logging
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.errors import InputError, LeftOut
from speakertools.features.cutting import frames_in, windows
from speakertools.io.data.recordings import Clip
from speakertools.vad.energy import no_speech, speech_mask

log = logging.getLogger(__name__)
AUDIO_RATE, _SHIFT, _SHIFT_MS = 16000, 160, 10  # Hz; samples and ms between speech decisions
_AUDIO_FRAME = np.dtype([("samples", np.float32, _SHIFT), ("is_speech", bool)])


@dataclass(frozen=True)
class Cutter:
    """Lengths are seconds of the frames that it is given."""

    first: float | None
    window: float | None
    shift: float | None
    min_seconds: float = 0
    frame_shift: float = _SHIFT_MS  # ms

    def _windows(self, key: str, frames: Array) -> list[tuple[str, Array]]:
        if not self.window:
            return [(key, frames)]
        length, step = (frames_in(span, self.frame_shift) for span in (self.window, self.shift or self.window))
        return list(windows(key, frames, length, step))

    def features(self, key: str, parts: dict[str, Floats]) -> list[tuple[str, Floats]]:
        frames = np.vstack(list(parts.values()))
        seconds = len(frames) * self.frame_shift / 1000
        if seconds < self.min_seconds:
            raise LeftOut(f"it lasts {seconds:g} s, less than --min-seconds")
        if not len(frames):
            raise no_speech()
        if self.first:
            if len(frames) < (count := frames_in(self.first, self.frame_shift)):
                log.warning("%s has only %g s of the %g s asked for", key, seconds, self.first)
            frames = frames[:count]
        if not (excerpts := self._windows(key, frames)):
            raise InputError(
                f"its {len(frames)} frames are less than a window of {self.window:g} s; skip it with --min-seconds"
            )
        return excerpts

    def audio(self, key: str, parts: dict[str, Array]) -> list[tuple[str, Floats]]:
        """From the frames of `audio_frames`. Each excerpt keeps the pauses within it."""
        frames = np.concatenate(list(parts.values()))
        times = np.flatnonzero(frames["is_speech"])[: frames_in(self.first, _SHIFT_MS) if self.first else None]
        if not len(times):
            raise no_speech()
        return [(name, frames["samples"][span[0] : span[-1] + 1].ravel()) for name, span in self._windows(key, times)]


def audio_frames(clip: Clip, decisions: Floats) -> Array:
    """Every 10 ms of samples, with its speech decision."""
    samples = clip.samples(AUDIO_RATE)
    # Whole frames end up to three shifts before the audio does.
    count = len(decisions) if -1 <= len(samples) // _SHIFT - len(decisions) <= 3 else len(samples) // _SHIFT
    frames = np.empty(count, _AUDIO_FRAME)
    frames["samples"], frames["is_speech"] = np.resize(samples, (count, _SHIFT)), speech_mask(decisions, count)
    return frames
