"""Notice several people in a recording that is taken to hold one."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.backend.embeddings import Embeddings
from speakertools.backend.protocol import Backend, Side
from speakertools.diarization.clustering import SpeakerCount
from speakertools.diarization.pipeline import Diarizer
from speakertools.encoders.builtin.encoder import BUILTIN
from speakertools.encoders.encoder import Encoder
from speakertools.encoders.pretrained import CAMPPLUS
from speakertools.errors import InputError
from speakertools.identify.audio import as_clip
from speakertools.identify.parts import diarizer_of
from speakertools.io.audio.decoder import FULL_SCALE
from speakertools.io.data.recordings import Clip
from speakertools.vad.detector import SpeechDetector, detected_speech
from speakertools.vad.speech import RATE, Speech

log = logging.getLogger(__name__)
# Of speech. These three were chosen on background speakers.
_LEAST_SECONDS = 1.5  # that another voice has, since a shorter one is often the main speaker's own aside
_LEAST_SHARE = 0.05  # of all speech that the others have. Less hardly moves an embedding.
_MOST_LOG_RATIO = 0.0  # of another voice being the main speaker's
_DOMINANT_SHARE = 0.75  # of all speech
_LONG_SECONDS = 15  # of speech. Looking for several voices doubles the time, so a shorter test is left alone.
_SAMPLE_STRETCHES = 4  # at most, of 20 s each


@dataclass(frozen=True)
class MainVoice:
    embedding: Embeddings
    share: float  # of the recording's speech


@dataclass(frozen=True)
class VoiceCheck:
    detector: SpeechDetector
    encoder: Encoder
    backend: Backend

    @cached_property
    def _diarizer(self) -> Diarizer:
        """The result must not depend on whether the segmentation network is installed."""
        return diarizer_of(self.detector, self.encoder, self.backend, "detector")

    def main_voice(self, clip: Clip) -> MainVoice | None:
        """`None` if it is the only one. The clustering proposes others, and the back end must agree.

        The clustering's constants are known to hold for our own encoders only, and no file is refused on a guess.
        """
        if self.encoder.name not in (BUILTIN, CAMPPLUS) or not self.backend.is_calibrated:
            return None
        found = self._diarizer.voices(clip, SpeakerCount(), embeds_from=2)
        if len(rows := [voice.embedding for voice in found if voice.embedding]) < 2:
            return None
        seconds, side = (voices := Embeddings.joined(rows)).seconds.max(axis=1), Side.of(voices, self.backend)
        ratios = self.backend.compare(side, side[[main := int(seconds.argmax())]], mutually=True)[0]
        is_other = (ratios < _MOST_LOG_RATIO) & (np.arange(len(rows)) != main)
        if not (is_other & (seconds >= _LEAST_SECONDS)).any() or seconds[is_other].sum() < _LEAST_SHARE * seconds.sum():
            return None
        return MainVoice(voices[np.flatnonzero(~is_other)].mean(), float(seconds[~is_other].sum() / seconds.sum()))

    def to_enrol(self, clip: Clip, whole: Embeddings) -> Embeddings:
        """The embedding of the whole clip, or of the voice that clearly dominates it."""
        if whole.seconds.max() < 2 * _LEAST_SECONDS or (main := self.main_voice(clip)) is None:
            return whole
        if main.share < _DOMINANT_SHARE:
            problem = f"several people speak in it, and the main voice has only {main.share:.0%} of the speech"
            remedy = "say who speaks when with --labels, which sid-diarize can write, or give --one-voice if it has one"
            raise InputError(f"{problem}; {remedy}")
        log.warning(
            "%s: several people speak in it, so only the main voice is enrolled, which has %.0f%% of the speech",
            clip.name,
            100 * main.share,
        )
        return main.embedding

    def speech_of_one(self, clip: Clip) -> Iterator[Speech]:
        """All its stretches. At the end of a long clip, a few from all over it are checked, for a warning."""
        sample: list[Speech] = []
        step, spoken, seconds = 1, 0, 0.0
        for stretch in detected_speech(clip.gapless_blocks(RATE), self.detector):
            yield stretch
            if len(stretch.spans):
                sample += [stretch] * (spoken % step == 0)
                spoken, seconds = spoken + 1, seconds + np.diff(stretch.spans).sum() / RATE
                if len(sample) > _SAMPLE_STRETCHES:
                    sample, step = sample[::2], 2 * step
        if seconds >= _LONG_SECONDS:
            samples = np.concatenate([stretch.samples for stretch in sample]) / FULL_SCALE
            if self.main_voice(as_clip((samples, RATE))):
                remedy = "sid-diarize tells them apart"
                log.warning(
                    "%s: several people speak in it, so one answer for it all can mislead; %s", clip.name, remedy
                )
