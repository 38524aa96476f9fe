"""Identify recordings against enrolled speakers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.identify.bands import BANDS, RATE, TELEPHONE, WIDEBAND
from speakertools.identify.database import Database, read_database
from speakertools.identify.decisions import UNKNOWN_PRIOR, Answer, Evidence, rank
from speakertools.identify.listening import bands_of, listen, stretches
from speakertools.identify.model import Profiles, Voiceprint
from speakertools.identify.timeline import Turn, join_turns
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import Clip

Audio = Path | str | Clip  # a string is a path, and never a command
_STEPS_PER_WINDOW = 4
_FRAMES_PER_SECOND = 100


def _as_clip(audio: Audio) -> Clip:
    return audio if isinstance(audio, Clip) else Clip(AudioFile(Path(audio)))


class Speakers:
    """A speaker database, ready to answer."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.names = database.names
        places = {name: place for place, name in enumerate(self.names)}
        self._places = {band: [places[name] for name in roster.names] for band, roster in database.rosters.items()}
        self._profiles: dict[str, Profiles] = {}

    @classmethod
    def open(cls, path: Path | str) -> Self:
        if not (speakers := cls(read_database(path))).names:
            raise InputError(f"{path} has no speakers; add some with sid-enroll")
        return speakers

    def _needed(self, bands: list[str]) -> list[str]:
        """Each speaker is compared in the widest band that both sides have."""
        if WIDEBAND not in bands or not self._places[WIDEBAND]:
            return [TELEPHONE]
        return [WIDEBAND] if len(self._places[WIDEBAND]) == len(self.names) else bands

    def _enrolled(self, band: str) -> Profiles:
        """Stored as float16. Widening them all pays only from the second use on."""
        profiles = self._profiles.get(band)
        if profiles is None:
            self._profiles[band] = self._database.rosters[band].profiles
        elif profiles.directions.dtype == np.float16:
            self._profiles[band] = replace(profiles, directions=profiles.directions.astype(np.float32))
        return self._profiles[band]

    def _compare(self, voiceprints: Mapping[str, Voiceprint]) -> Evidence | None:
        if not voiceprints:
            return None
        ratios, ordinary = np.full(len(self.names), -np.inf), np.zeros(len(self.names))
        for band in reversed(BANDS):  # so that the wider band's score stands
            if band in voiceprints and (places := self._places[band]):
                model = self._database.background[band]
                found = model.log_ratios(self._enrolled(band), model.profiles([voiceprints[band]]))
                ratios[places], ordinary[places] = found[0][0], found[1][0]
        return Evidence(ratios, ordinary)

    def _evidence(self, audio: Audio) -> Evidence | None:
        return self._compare(listen(self._database.background, _as_clip(audio), self._needed).voiceprints)

    def log_ratios(self, audio: Audio) -> Floats | None:
        """The log-likelihood ratio of each of `names` against a stranger, or `None` if there is no speech."""
        return found.log_ratios if (found := self._evidence(audio)) else None

    def rank(self, audio: Audio, top: int, *, unknown_prior: float = UNKNOWN_PRIOR) -> list[Answer]:
        """The `top` likeliest answers, best first. With a prior of 0 the answer is never UNKNOWN."""
        return rank(self.names, self._evidence(audio), unknown_prior, top)

    def identify(self, audio: Audio, *, unknown_prior: float = UNKNOWN_PRIOR) -> Answer:
        return self.rank(audio, 1, unknown_prior=unknown_prior)[0]

    def timeline(self, audio: Audio, window: float = 3.0, *, unknown_prior: float = UNKNOWN_PRIOR) -> list[Turn]:
        """Who speaks when. Windows of `window` seconds overlap, and each decides for its middle."""
        return list(join_turns(self._pieces(_as_clip(audio), window, unknown_prior)))

    def _pieces(self, clip: Clip, window: float, unknown_prior: float) -> Iterator[Turn]:
        step = max(1, round(window * _FRAMES_PER_SECOND / _STEPS_PER_WINDOW))  # in frames
        shift, margin = step * RATE // _FRAMES_PER_SECOND, (_STEPS_PER_WINDOW - 1) * step // 2
        length = _STEPS_PER_WINDOW * shift
        windows = stretches(clip.blocks(RATE), length, shift, length + shift)
        index, samples = 0, next(windows, None)
        while samples is not None:
            following = next(windows, None)
            models = {band: self._database.background[band] for band in self._needed(bands_of(clip, samples))}
            if voices := {band: voice for band, model in models.items() if (voice := model.voice(samples))}:
                found = self._compare({band: models[band].voiceprint(voice.frames) for band, voice in voices.items()})
                (answer,) = rank(self.names, found, unknown_prior, 1)
                times = next(iter(voices.values())).times
                # The first and the last window also decide for the recording's ends.
                times = times[((times >= margin) | (index == 0)) & ((times < margin + step) | (following is None))]
                if len(times):
                    start, end = (np.array([times[0], times[-1] + 1]) + index * step) / _FRAMES_PER_SECOND
                    yield Turn(answer.speaker, float(start), float(end), answer.probability)
            index, samples = index + 1, following
