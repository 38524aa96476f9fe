import os
import sys
from collections.abc import Iterator

import click

from speakertools.backend.decisions import UNKNOWN_PRIOR
from speakertools.backend.embeddings import Embeddings
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.cli.printing import Lines, print_lines, turn_lines
from speakertools.diarization.clustering import MAX_SPEAKERS, SpeakerCount
from speakertools.diarization.naming import turns_of
from speakertools.identify.diarizing import embeddings_by_name, labelled_voices, make_diarizer, open_for_naming
from speakertools.identify.labelled import require_within
from speakertools.io.atomic import require_folder_for
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import ANY_RECORDING, Turn, read_labels, turns_for, with_spaced_names
from speakertools.io.tables.specifiers import parse_write
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.writers import open_writer
from speakertools.transcripts.page import write_timeline
from speakertools.transcripts.passages import Paragraph, paragraphs_of
from speakertools.transcripts.readable import READABLE_FORMS
from speakertools.transcripts.transcript import Transcript

_FINDING = (
    *("speakers", "num_speakers", "min_speakers", "max_speakers", "unknown_prior"),
    *("exclusive", "write_embeddings", "encoder", "precision", "backend", "background", "segmentation"),
)


@command(
    "sid-diarize",
    "sid-diarize meeting.wav >voices.rttm\n"
    "sid-diarize --speakers=speakers.h5 --format=summary --html=meeting.html meeting.wav",
)
@option("--speakers", None, "A database from sid-enroll, whose speakers get their names.", metavar="FILE")
@option("--num-speakers", None, "How many speak, if you know.", int, 1, MAX_SPEAKERS)
@option("--min-speakers", None, "At least this many speak.", int, 1, MAX_SPEAKERS)
@option("--max-speakers", None, "At most this many speak.", int, 1, MAX_SPEAKERS)
@option("--unknown-prior", UNKNOWN_PRIOR, "The share of voices that you expect from strangers.", low=0, high=0.999999)
@option("--exclusive", False, "Give one speaker at a time, so that no turns overlap.")
@option(
    "--format",
    None,
    "text is for people to read. With --transcript, text and markdown give its words in paragraphs. summary is each "
    "one's talk time.  [default: text at a terminal, or else rttm]",
    ("rttm", "text", "markdown", "jsonl", "audacity", "summary"),
)
@option("--transcript", None, "Print this SRT, VTT or recogniser's JSON with the speakers in it.", metavar="FILE")
@option("--html", None, "Also write a page to hear and correct the turns. It holds the sound too.", metavar="FILE")
@option("--labels", None, "Take the turns from this RTTM or Audacity file, as you corrected them.", metavar="FILE")
@option("--write-embeddings", None, "Write each voice's embedding, under the key RECORDING-SPEAKER.", metavar="W")
@option("--write-quality", None, "With those, write each one's length and acoustics, for a back end.", metavar="W")
@options.system
@option(
    "--segmentation",
    None,
    "network, detector or an ONNX file. The detector finds no overlap.  "
    "[default: network if it is installed, unless the encoder is builtin]",
    metavar="NAME",
)
@options.channel_option("takes channels that may be different people one by one")
@options.skip_bad
@options.threads
@arguments("<file|folder|scp:wav.scp>...")
def main(
    file_folder_scp_wav_scp: tuple[str, ...],
    speakers: str | None,
    num_speakers: int | None,
    min_speakers: int | None,
    max_speakers: int | None,
    unknown_prior: float,
    exclusive: bool,
    format: str | None,
    transcript: str | None,
    html: str | None,
    labels: str | None,
    write_embeddings: str | None,
    write_quality: str | None,
    encoder: str | None,
    backend: str | None,
    background: str | None,
    segmentation: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> Tally:
    """Find the speakers of each recording and their turns.

    Voices are called speaker-1, speaker-2 and so on, afresh in each recording. With --speakers they have their names,
    and strangers are unknown-1, unknown-2 and so on. Channels that may be different people are taken one by one.
    """
    for is_given, what, unused in (
        (labels, "a search for turns, which --labels replaces", _FINDING),
        (transcript and format not in READABLE_FORMS, "turns to print, which --transcript replaces", ("format",)),
        (not speakers, "--speakers", ("unknown_prior",)),
        (not write_embeddings, "--write-embeddings", ("write_quality",)),
    ):
        refuse_without(what, *(unused if is_given else ()))
    if any(
        "-" in (each.archive, each.script) for each in map(parse_write, filter(None, (write_embeddings, write_quality)))
    ):
        raise click.UsageError("the turns go to standard output, so write the table to a file, as in ark:voices.ark")
    if format == "markdown" and not transcript:
        raise click.UsageError("--format=markdown needs --transcript")
    inputs = Inputs(file_folder_scp_wav_scp, None, channel, skip_bad)
    if (transcript or html or format == "audacity") and len(inputs.files) != 1:
        raise click.UsageError("--transcript, --html and --format=audacity are for one file at a time")
    how_many, text = SpeakerCount.of(num_speakers, min_speakers, max_speakers), transcript and Transcript(transcript)
    if html:
        require_folder_for(html)
    enrolled, is_alone = open_for_naming(speakers, encoder, unknown_prior), len(inputs.files) == 1
    given = read_labels(labels) if labels else {}
    system = encoder, backend, background, segmentation
    diarizer = None if labels else make_diarizer(enrolled, *system, num_threads if is_alone else 1)
    form, names = format or ("text" if sys.stdout.isatty() else "rttm"), enrolled.names if enrolled else []
    lines, ids = Lines(inputs, form, names), Lines(inputs, "rttm", names)

    def readable(found: list[Turn]) -> list[Turn]:
        return with_spaced_names(found) if given and ANY_RECORDING not in given else found

    def paragraphs(turns: list[Turn]) -> list[Paragraph]:
        return list(paragraphs_of(text.words(turns), turns)) if text else []

    def heard(key: str, clip: Clip) -> tuple[list[Turn], dict[str, Embeddings]]:
        if text:
            text.require_within(clip.playing_seconds)
        voices = []
        if diarizer:
            voices = labelled_voices(clip, diarizer, enrolled, how_many, unknown_prior, bool(write_embeddings))
            found = turns_of(voices, exclusive)
        else:
            require_within(clip, found := turns_for(lines.file_id(key), given, labels or ""), labels or "")
        if html:
            write_timeline(html, clip, readable(found), inputs.short_names()[key], paragraphs(readable(found)))
        return found, embeddings_by_name(voices)

    with open_writer(write_embeddings) as write_vector, open_writer(write_quality) as write_measures:

        def results() -> Iterator[tuple[str, list[Turn]]]:
            for key, (found, embeddings) in inputs.map(heard, 1 if is_alone else num_threads):
                for name, embedding in embeddings.items():
                    write_vector(voice := f"{ids.file_id(key)}-{ids.speaker_id(name)}", embedding.vectors[0])
                    write_measures(voice, embedding.quality[0])
                yield key, readable(found) if text or form == "text" else found

        if text:
            for key, found in results():
                if format:
                    write_lines("-", READABLE_FORMS[format](os.path.basename(key), paragraphs(found)))
                else:
                    text.write("-", text.labelled(found))
        else:
            print_lines(lines, ((key, turn_lines(lines, key, found)) for key, found in results()))
    return inputs.tally
