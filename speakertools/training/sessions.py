"""The recording sessions of background speakers, from which training takes its speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.corpora.splits import shuffled
from speakertools.errors import InputError
from speakertools.io.data.datadir import DataDir, clips_in
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import invert
from speakertools.vad.speech import RATE

_SESSION_SECONDS = 160  # no more of a session is read


@dataclass(frozen=True)
class Session:
    source: int  # which data directory; speaker ids count only within it
    speaker: str
    name: str
    data: DataDir

    def samples(self, seconds: float = _SESSION_SECONDS) -> Floats:
        parts, count = [], 0
        for _, part in clips_in(self.data, Tally(self.name)).map(lambda _, clip: clip.samples(RATE, seconds)).quietly():
            parts.append(part)
            if (count := count + len(part)) >= seconds * RATE:
                break
        return np.concatenate(parts)[: round(seconds * RATE)]


def sessions_of(sources: Sequence[DataDir], limit: int, seed: int) -> list[Session]:
    """At most `limit` sessions, by utt2session or else by speaker. Speakers come in a seeded order."""
    speakers: dict[str, list[Session]] = {}
    for source, data in enumerate(sources):
        known = data.tables.get("utt2session", {})
        labels = {key: f"{speaker} {known.get(key, speaker)}" for key, speaker in data.utt2spk.items()}
        for label, keys in invert(labels).items():
            speaker, name = label.split(maxsplit=1)
            speakers.setdefault(f"{source} {speaker}", []).append(Session(source, speaker, name, data.subset(keys)))
    return [session for speaker in shuffled(speakers, seed) for session in speakers[speaker]][:limit]


def _wideband_seconds(_: str, clip: Clip) -> float:
    if clip.audio.rate < RATE:
        raise InputError(f"{clip.audio.name} is at {clip.audio.rate} Hz; train on speech of {RATE} Hz or more")
    return clip.seconds


def hold_out(sessions: Sequence[Session], count: int) -> tuple[list[Session], list[Session], int]:
    """The sessions to train on, those that are held out, and the number of speakers in these.

    Each source gives up to a third of its speakers: those with most sessions, and then with most audio.
    """
    material: dict[int, dict[str, list[float]]] = {}
    for session in sessions:
        clips = clips_in(session.data, Tally(session.name)).map(_wideband_seconds).quietly()
        material.setdefault(session.source, {}).setdefault(session.speaker, []).append(sum(each for _, each in clips))
    chosen = set()
    for source, speakers in material.items():
        ranked = sorted(speakers.items(), key=lambda item: (len(item[1]), sum(item[1])), reverse=True)
        chosen |= {(source, speaker) for speaker, _ in ranked[: min(count, len(ranked) // 3)]}
    if len(chosen) <= len({source for source, _ in chosen}):
        raise InputError(
            "calibration needs two held-out speakers of one source; give a source of at least six speakers"
        )
    unseen = [each for each in sessions if (each.source, each.speaker) in chosen]
    return [each for each in sessions if (each.source, each.speaker) not in chosen], unseen, len(chosen)
