"""Who spoke when, with names for the voices that are enrolled."""

from pathlib import Path

from speakertools.backend.decisions import UNKNOWN, UNKNOWN_PRIOR, Answer, require_prior
from speakertools.diarization.naming import name_voices, named_turns
from speakertools.diarization.pipeline import Diarizer, SpeakerCount
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.parts import Name, choose_encoder, choose_segmenter
from speakertools.identify.speakers import Speakers
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn
from speakertools.store.detector import read_detector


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


def turns_of(
    clip: Clip, diarizer: Diarizer, speakers: Speakers | None, how_many: SpeakerCount, unknown_prior: float
) -> list[Turn]:
    voices = diarizer.voices(clip, how_many)
    answers = [Answer(UNKNOWN, None)] * len(voices)
    if speakers:
        scores = list(map(speakers.scores_of, diarizer.embeddings(clip, voices)))
        answers = name_voices(voices, scores, speakers.names, unknown_prior)
    return named_turns(voices, answers, speakers.names if speakers else None)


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
