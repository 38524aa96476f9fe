"""Identify recordings against enrolled speakers."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from speakertools.arrays import Floats
from speakertools.backend.decisions import UNKNOWN_PRIOR, Answer, rank, require_prior
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.backend.protocol import Backend
from speakertools.diarization.windows import join_turns, windows_of
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError, naming
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.parts import encoder_of, warn_if_unsafe
from speakertools.identify.several import VoiceCheck
from speakertools.io.audio.adapters import resampled
from speakertools.io.audio.array import ArrayDecoder
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.turns import Turn
from speakertools.store.database import Database, read_database
from speakertools.vad.detector import LIVE_STRETCH_SAMPLES, SpeechDetector, detected_speech
from speakertools.vad.speech import RATE, Speech


class Speakers:
    """Enrolled speakers, ready to answer. `enroll` and `Speakers.open` give one. Several threads may share it.

    Its methods have these parameters in common.

    audio: a path, a binary file object, or `(samples, rate)`. Samples are floats from -1 to 1 or integers such as
        int16, with the shape (frames,), (frames, channels) or (channels, frames).
    channel: "auto", which refuses channels that may be different people; "mix"; or a number from 0.
    unknown_prior: the share of recordings that you expect from strangers. With 0 the answer is never UNKNOWN.

    They raise `speakertools.errors.InputError` for audio that cannot be used.
    """

    def __init__(
        self,
        detector: SpeechDetector,
        encoder: Encoder,
        backend: Backend,
        names: list[str],
        embeddings: Embeddings,
        side_statistics: Floats | None = None,
    ) -> None:
        """From any three parts, and one row of `embeddings` for each of `names`."""
        self.detector, self.encoder, self.backend, self.names = detector, encoder, backend, names
        statistics = backend.side_statistics(embeddings) if side_statistics is None else side_statistics
        self._scorer = backend.enrol(embeddings, statistics)
        self._check = VoiceCheck(detector, encoder, backend)
        self._widest_suffices = bool((embeddings.wide_shares == 1).all())  # since it then decides every trial

    @classmethod
    def of_database(cls, database: Database, encoder: Encoder) -> Self:
        embeddings = database.speaker_embeddings(database.names)
        return cls(database.detector, encoder, database.backend, database.names, embeddings, database.side_statistics)

    @classmethod
    def open(cls, path: Path | str, *, encoder: Path | str | None = None) -> Self:
        """Open a database.

        path: a file from `enroll` or sid-enroll.
        encoder: where the database's ONNX network is, if it has moved.
        """
        if not (database := read_database(path)).names:
            raise InputError(f"{path} has no speakers; add some with sid-enroll")
        with naming(path):
            speakers = cls.of_database(database, encoder_of(database, path, encoder))
        warn_if_unsafe(database, path)
        return speakers

    def _speech(self, audio: Audio, channel: Channel) -> Iterable[Speech]:
        return self._check.speech_of_one(as_clip(audio, channel))

    def _scores(self, speech: Iterable[Speech]) -> Floats | None:
        return self.scores_of(embed(self.encoder, speech, self._widest_suffices))

    def scores_of(self, embedding: Embeddings | None) -> Floats | None:
        """As `scores`, of what the encoder gave."""
        return None if embedding is None else self._scorer.scores(embedding)[0]

    def require_calibration(self) -> None:
        """Raise `InputError` if the back end gives no probabilities."""
        if not self.backend.is_calibrated:
            remedy = "enrol with a --backend from sid-backend-train"
            raise InputError(f"this encoder has no trained back end, so it cannot tell a stranger; {remedy}")

    def embed(self, audio: Audio, *, channel: Channel = "auto") -> Floats | None:
        """The recording's embedding, of unit length, or `None` if it holds no speech."""
        embedding = embed(self.encoder, self._speech(audio, channel))
        return None if embedding is None else embedding.vectors[0]

    def scores(self, audio: Audio, *, channel: Channel = "auto") -> Floats | None:
        """As `log_ratios`, or cosines for an encoder without a trained back end."""
        return self._scores(self._speech(audio, channel))

    def log_ratios(self, audio: Audio, *, channel: Channel = "auto") -> Floats | None:
        """The log-likelihood ratio of each of `names` against a stranger, or `None` if there is no speech."""
        self.require_calibration()
        return self.scores(audio, channel=channel)

    def rank(
        self, audio: Audio, top: int, *, unknown_prior: float = UNKNOWN_PRIOR, channel: Channel = "auto"
    ) -> list[Answer]:
        """The `top` likeliest answers, best first."""
        require_prior(unknown_prior, self.backend.is_calibrated)
        return rank(self.names, self.scores(audio, channel=channel), self.backend.is_calibrated, unknown_prior, top)

    def identify(self, audio: Audio, *, unknown_prior: float = UNKNOWN_PRIOR, channel: Channel = "auto") -> Answer:
        """The likeliest answer: a name, UNKNOWN or NO_SPEECH, with its probability."""
        return self.rank(audio, 1, unknown_prior=unknown_prior, channel=channel)[0]

    def timeline(
        self, audio: Audio, window: float = 3.0, *, unknown_prior: float = UNKNOWN_PRIOR, channel: Channel = "auto"
    ) -> list[Turn]:
        """Who speaks when.

        window: the seconds that each decision hears. Windows overlap, and each decides for its middle.
        """
        speech = detected_speech(as_clip(audio, channel).blocks(RATE), self.detector)
        return list(join_turns(self._decisions(speech, window, unknown_prior)))

    def follow(
        self, blocks: Iterable[ArrayLike], rate: int, window: float = 3.0, *, unknown_prior: float = UNKNOWN_PRIOR
    ) -> Iterator[Turn]:
        """As `timeline`, for live audio. Each answer is given as it is decided, and covers a quarter of a window.

        blocks: the samples of one channel as they arrive, in blocks of any length.
        rate: in Hz.
        """
        mono = (part[:, 0] for block in blocks for part in ArrayDecoder(np.ravel(block), rate).blocks(0, None))
        samples = resampled(mono, rate, RATE)
        return self._decisions(detected_speech(samples, self.detector, LIVE_STRETCH_SAMPLES), window, unknown_prior)

    def _decisions(self, speech: Iterable[Speech], window: float, unknown_prior: float) -> Iterator[Turn]:
        require_prior(unknown_prior, self.backend.is_calibrated)
        for heard, decided in windows_of(speech, window):
            (answer,) = rank(self.names, self._scores([heard]), self.backend.is_calibrated, unknown_prior, 1)
            spans = (decided / RATE).tolist()
            yield from join_turns(Turn(answer.speaker, start, end, answer.probability) for start, end in spans)
