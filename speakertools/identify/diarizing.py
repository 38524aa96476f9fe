"""Who spoke when, with names for the voices that are enrolled."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.diarization.pipeline import Diarizer, SpeakerCount, Voice
from speakertools.encoders.encoder import FRAMES_PER_SECOND
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.decisions import UNKNOWN, UNKNOWN_PRIOR, Answer, rank, require_prior
from speakertools.identify.parts import Name, choose_encoder, choose_segmenter
from speakertools.identify.speakers import Speakers
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn
from speakertools.store.detector import read_detector

ANONYMOUS = "speaker"  # what a voice is called, with a number, where nobody is enrolled


def make_diarizer(speakers: Speakers | None, encoder: Name, segmentation: Name, threads: int) -> Diarizer:
    """With the parts of the enrolled speakers, if there are any."""
    if speakers:
        return Diarizer(
            speakers.detector,
            speakers.encoder,
            speakers.backend,
            choose_segmenter(segmentation, speakers.encoder),
            threads,
        )
    model, backend = choose_encoder(encoder)
    return Diarizer(read_detector(), model, backend, choose_segmenter(segmentation, model), threads)


def name_voices(voices: list[Voice], scores: list[Floats | None], names: list[str], prior: float) -> list[Answer]:
    """The best match chooses first. Its name is then out for every voice that talks to it."""
    answers = [Answer(UNKNOWN, None)] * len(voices)
    scored = [(number, own) for number, own in enumerate(scores) if own is not None]
    for number, own in sorted(scored, key=lambda pair: -pair[1].max()):
        others = zip(voices, answers, strict=True)
        taken = [
            answer.speaker for other, answer in others if answer.speaker != UNKNOWN and voices[number].talks_to(other)
        ]
        if not (is_taken := np.isin(names, taken)).all():
            (answers[number],) = rank(names, np.where(is_taken, -np.inf, own), True, prior, 1)
    return answers


def _labels(stem: str, taken: list[str]) -> Iterator[str]:
    return (label for number in count(1) if (label := f"{stem}-{number}") not in taken)


def turns_of(
    clip: Clip, diarizer: Diarizer, speakers: Speakers | None, how_many: SpeakerCount, unknown_prior: float
) -> list[Turn]:
    voices = diarizer.voices(clip, how_many)
    answers = [Answer(UNKNOWN, None)] * len(voices)
    if speakers:
        scores = list(map(speakers.scores_of, diarizer.embeddings(clip, voices)))
        answers = name_voices(voices, scores, speakers.names, unknown_prior)
    labels, turns = _labels(UNKNOWN, speakers.names) if speakers else _labels(ANONYMOUS, []), []
    for voice, answer in zip(voices, answers, strict=True):
        name = next(labels) if answer.speaker == UNKNOWN else answer.speaker
        times = (voice.turns / FRAMES_PER_SECOND).tolist()
        turns += [Turn(name, start, end, answer.probability, voice.channel) for start, end in times]
    return sorted(turns, key=lambda turn: turn.start)


def open_for_naming(speakers: Speakers | Path | str | None, encoder: Name, unknown_prior: float) -> Speakers | None:
    if speakers is None:
        return None
    speakers = speakers if isinstance(speakers, Speakers) else Speakers.open(speakers, encoder=encoder)
    require_prior(unknown_prior, True)
    speakers.require_calibration()
    return speakers


def diarize(
    audio: Audio,
    speakers: Speakers | Path | str | None = None,
    *,
    num_speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    unknown_prior: float = UNKNOWN_PRIOR,
    encoder: Path | str | None = None,
    segmentation: Path | str | None = None,
    channel: Channel = "auto",
    threads: int = 1,
) -> list[Turn]:
    """Who spoke when, in the order of time. Turns may overlap.

    audio: a recording, as for `Speakers`.
    speakers: enrolled speakers, or their database. Voices are then called by name, or unknown-1, unknown-2 and so on.
        Otherwise they are speaker-1, speaker-2 and so on.
    num_speakers, min_speakers, max_speakers: how many speak, if you know.
    unknown_prior: the share of voices that you expect to be strangers.
    encoder: as for `enroll`.
    segmentation: "network", "detector" or an ONNX file. The default is the network, if it is installed and the encoder
        is a network too. The detector finds no overlap.
    channel: "auto", which takes channels that may be different people one by one; "mix"; or a number from 0.
    threads: they do not change the result.
    """
    how_many = SpeakerCount.of(num_speakers, min_speakers, max_speakers)
    enrolled = open_for_naming(speakers, encoder, unknown_prior)
    diarizer = make_diarizer(enrolled, encoder, segmentation, threads)
    return turns_of(as_clip(audio, channel), diarizer, enrolled, how_many, unknown_prior)
