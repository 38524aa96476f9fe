"""Give each cue or word of a transcript its speaker."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from speakertools.errors import InputError
from speakertools.io.data.transcripts import SpeakerAt, Transcript
from speakertools.io.data.turns import Turn

_NEAR_SECONDS = 1.0  # recognisers' times are often off by half of this


def _speaker_at(turns: Iterable[Turn]) -> SpeakerAt:
    """Whoever speaks most in that time, or else is nearest. In an overlap, the longer turn wins."""
    ordered = sorted(turns, key=lambda turn: turn.start)
    starts, ends = np.array([(turn.start, turn.end) for turn in ordered]).reshape(-1, 2).T
    reached = np.maximum.accumulate(ends)

    def speaker_at(start: float, end: float) -> str | None:
        near = ordered[np.searchsorted(reached, start - _NEAR_SECONDS) : np.searchsorted(starts, end + _NEAR_SECONDS)]
        shared: dict[str, float] = {}  # seconds, or minus the distance
        for turn in sorted(near, key=lambda turn: turn.start - turn.end):
            own, before = min(end, turn.end) - max(start, turn.start), shared.get(turn.speaker, -np.inf)
            shared[turn.speaker] = own + before if min(own, before) > 0 else max(own, before)
        return max((name for name in shared if shared[name] >= -_NEAR_SECONDS), key=shared.__getitem__, default=None)

    return speaker_at


def labelled(transcript: Transcript, turns: Iterable[Turn]) -> str:
    speaker_at = _speaker_at(turns)
    if 2 * (missed := sum(speaker_at(*times) is None for times in transcript.times)) > len(transcript.times):
        raise InputError(
            f"nobody speaks during {missed} of the transcript's {len(transcript.times)} cues or words; "
            "give the transcript of this recording"
        )
    return transcript.labelled(speaker_at)


def label_transcript(transcript: Path | str, turns: Iterable[Turn]) -> str:
    """The file's text with the speakers in it. Its line ends are kept, so write it with `newline=""`.

    transcript: an SRT, WebVTT or Whisper JSON file.
    turns: from `diarize`.
    """
    return labelled(Transcript(transcript), turns)
