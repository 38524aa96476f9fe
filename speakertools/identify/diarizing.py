"""Who spoke when, with names for the voices that are enrolled."""

import logging
import os
from pathlib import Path

from speakertools.backend.decisions import UNKNOWN, UNKNOWN_PRIOR, Answer, require_prior
from speakertools.backend.embeddings import Embeddings
from speakertools.diarization.clustering import SpeakerCount
from speakertools.diarization.naming import name_voices, numbered, turns_of
from speakertools.diarization.pipeline import Diarizer
from speakertools.diarization.voices import Voice
from speakertools.encoders.pretrained import NETWORKS, path_of
from speakertools.errors import InputError
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.parts import Name, choose_system, diarizer_of
from speakertools.identify.speakers import Speakers
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn
from speakertools.store.detector import read_detector

log = logging.getLogger(__name__)


def make_diarizer(
    speakers: Speakers | None, encoder: Name, backend: Name, background: Name, segmentation: Name, threads: int
) -> Diarizer:
    """With the parts of the enrolled speakers, if there are any."""
    if speakers and (backend or background):
        raise InputError("a speaker database has its own back end and background model; give them to sid-enroll")
    if speakers:
        return diarizer_of(speakers.detector, speakers.encoder, speakers.backend, segmentation, threads)
    missing = [name for name in NETWORKS if not os.path.lexists(path_of(name))]
    if missing and not (encoder or background or segmentation):
        log.info("for far fewer errors, and to find people who talk at once, run 'sid-model get'")
    return diarizer_of(read_detector(), *choose_system(encoder, backend, background), segmentation, threads)


def labelled_voices(
    clip: Clip,
    diarizer: Diarizer,
    speakers: Speakers | None,
    how_many: SpeakerCount,
    unknown_prior: float,
    with_embeddings: bool = False,
) -> list[tuple[Voice, Answer]]:
    """Each with its name or number."""
    voices = diarizer.voices(clip, how_many, 1 if speakers or with_embeddings else None)
    answers = [Answer(UNKNOWN, None)] * len(voices)
    if speakers:
        scores = [speakers.scores_of(voice.embedding) for voice in voices]
        answers = name_voices(voices, scores, speakers.names, unknown_prior)
    return list(zip(voices, numbered(answers, speakers.names if speakers else None), strict=True))


def embeddings_by_name(labelled: list[tuple[Voice, Answer]]) -> dict[str, Embeddings]:
    """Two voices can have one name, if they never talk to each other."""
    rows: dict[str, list[Embeddings]] = {}
    for voice, answer in labelled:
        if voice.embedding:
            rows.setdefault(answer.speaker, []).append(voice.embedding)
    return {name: Embeddings.joined(own).mean() for name, own in rows.items()}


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
    exclusive: bool = False,
    encoder: Path | str | None = None,
    backend: Path | str | None = None,
    background: Path | str | None = None,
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
    exclusive: give one speaker at a time, so that no turns overlap.
    encoder, backend, background: as for `enroll`. Enrolled speakers bring their own.
    segmentation: "network", "detector" or an ONNX file. The default is the network, if it is installed and the encoder
        is a network too. The detector finds no overlap.
    channel: "auto", which takes channels that may be different people one by one; "mix"; or a number from 0.
    threads: they do not change the result.
    """
    how_many = SpeakerCount.of(num_speakers, min_speakers, max_speakers)
    enrolled = open_for_naming(speakers, encoder, unknown_prior)
    diarizer = make_diarizer(enrolled, encoder, backend, background, segmentation, threads)
    return turns_of(labelled_voices(as_clip(audio, channel), diarizer, enrolled, how_many, unknown_prior), exclusive)
