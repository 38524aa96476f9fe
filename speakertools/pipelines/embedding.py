"""Spans of speech and embeddings of the recordings in a table."""

from collections.abc import Iterator

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.encoders.builtin.settings import BANDS
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError, LeftOut
from speakertools.io.data.recordings import Clip, Segment, read_segments
from speakertools.io.tables.readers import read_table
from speakertools.io.tables.specifiers import as_specifier, is_specifier
from speakertools.vad.detector import SpeechDetector, detected_speech, marked_speech
from speakertools.vad.speech import (
    FRAME_LENGTH,
    FRAME_SHIFT,
    FRAMES_PER_SECOND,
    RATE,
    merged,
    runs_of,
    speech_spans,
    within,
)

_LATEST_SECONDS = 1e9  # stands for a recording's end
# A frame's length costs a few frames at the end, and at 22,050 Hz Kaldi's shift is 220 samples and not 220.5.
_LENGTH_SLACK_SECONDS, _LENGTH_SLACK_SHARE = 0.1, 0.003


def detect(clip: Clip, detector: SpeechDetector) -> tuple[Ints, int]:
    """A clip's spans of speech, and its number of samples."""
    return speech_spans(detected_speech(clip.blocks(RATE), detector))


def _origin(key: str, clip: Clip) -> tuple[str, int]:
    """The recording that a clip is of, and the sample at which it starts there."""
    return (clip.segment.recording, round(clip.segment.start * RATE)) if clip.segment else (key, 0)


def as_segments(key: str, clip: Clip, spans: Ints) -> Iterator[tuple[str, Segment]]:
    """With Kaldi's usual ids: the key, and the start and end in hundredths of a second."""
    recording, offset = _origin(key, clip)
    channel = clip.segment.channel if clip.segment else None
    for start, stop in spans.tolist():
        segment = Segment(recording, (offset + start) / RATE, (offset + stop) / RATE, channel)
        yield f"{key}-{start // FRAME_SHIFT:07}-{stop // FRAME_SHIFT:07}", segment


def as_decisions(spans: Ints, samples: int) -> Floats:
    """1 for each of Kaldi's whole frames whose middle is speech, and 0 for the rest."""
    middles = np.arange(max(0, (samples - FRAME_LENGTH) // FRAME_SHIFT + 1)) * FRAME_SHIFT + FRAME_LENGTH // 2
    return (np.searchsorted(spans.ravel(), middles, "right") % 2).astype(np.float32)


class KnownSpeech:
    """Spans of speech from a segments file, in place of a detector."""

    def __init__(self, name: str) -> None:
        spans: dict[tuple[str, int | None], list[tuple[float, float]]] = {}
        for segment in read_segments(name).values():
            end = _LATEST_SECONDS if segment.end == -1 else segment.end
            spans.setdefault((segment.recording, segment.channel), []).append((segment.start, end))
        self._spans = {
            key: (np.minimum(times, _LATEST_SECONDS) * RATE).round().astype(int) for key, times in spans.items()
        }

    def spans(self, key: str, clip: Clip) -> Ints:
        recording, offset = _origin(key, clip)
        channel = clip.channel if isinstance(clip.channel, int) else None
        found = (self._spans.get((recording, each), np.zeros((0, 2), int)) for each in {None, channel})
        return within(merged(np.concatenate(list(found))), offset, int(_LATEST_SECONDS * RATE))


class DecidedSpeech:
    """Spans of speech from a table of 0 or 1 for each frame, such as Kaldi's vad.scp."""

    def __init__(self, rspecifier: str) -> None:
        self._name = rspecifier
        self._runs = {key: (runs_of(own > 0.5), len(own)) for key, own in read_table(rspecifier, "vector").quietly()}

    def spans(self, key: str, clip: Clip) -> Ints:
        """The inverse of `as_decisions`."""
        if key not in self._runs:
            raise InputError(f"{self._name} has no decisions for it; give the table that was made of this audio")
        runs, frames = self._runs[key]
        if abs(frames / FRAMES_PER_SECOND - clip.seconds) > _LENGTH_SLACK_SECONDS + _LENGTH_SLACK_SHARE * clip.seconds:
            problem = f"{self._name} has {frames} decisions for its {clip.seconds:.2f} s"
            raise InputError(f"{problem}; give one for every 10 ms of this audio, with its --segments if it has any")
        return np.asarray((runs + 1) * FRAME_SHIFT)


def read_speech(name: str) -> KnownSpeech | DecidedSpeech:
    """From a table of decisions, or else a segments file."""
    if is_specifier(name) or name.endswith((".scp", ".ark")):
        return DecidedSpeech(name if is_specifier(name) else as_specifier(name))
    return KnownSpeech(name)


def embed_clip(
    key: str, clip: Clip, speech: SpeechDetector | KnownSpeech | DecidedSpeech, encoder: Encoder
) -> Embeddings:
    stretches = (
        marked_speech(clip.blocks(RATE), speech.spans(key, clip))
        if isinstance(speech, KnownSpeech | DecidedSpeech)
        else detected_speech(clip.gapless_blocks(RATE), speech)
    )
    if (embedding := embed(encoder, stretches)) is None:
        raise LeftOut("it holds no speech, so it has no embedding")
    return embedding


def of_one_band(embedding: Embeddings, band: str) -> Embeddings:
    """One part of the built-in encoder's embedding."""
    part = list(BANDS).index(band)
    if not embedding.seconds[0, part]:
        raise InputError("it is telephone speech, so it lacks this band; leave out --band")
    return Embeddings.of_parts(
        [embedding.parts()[part]], embedding.seconds[:, [part]], embedding.out_of_domain[:, [part]], embedding.acoustics
    )
