import click

from speakertools.backend.decisions import UNKNOWN_PRIOR
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.cli.printing import Lines, print_lines, turn_lines
from speakertools.diarization.pipeline import MAX_SPEAKERS, SpeakerCount
from speakertools.identify.diarizing import make_diarizer, open_for_naming, turns_of
from speakertools.identify.labelled import require_within
from speakertools.identify.transcribing import write_page
from speakertools.io.atomic import require_folder_for
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import ANY_RECORDING, Turn, read_labels, turns_for, with_spaced_names
from speakertools.io.tables.table import Tally
from speakertools.transcripts.transcript import Transcript

_FINDING = ("speakers", "num_speakers", "min_speakers", "max_speakers", "unknown_prior", "encoder", "segmentation")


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
@option("--format", "rttm", "summary is each person's talk time, as TSV.", ("rttm", "jsonl", "audacity", "summary"))
@option("--transcript", None, "Print this SRT, VTT or recogniser's JSON with the speakers in it.", metavar="FILE")
@option("--html", None, "Also write a page that plays each turn. It holds the sound too.", metavar="FILE")
@option("--labels", None, "Take the turns from this RTTM or Audacity file, as you corrected them.", metavar="FILE")
@options.encoder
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
    format: str,
    transcript: str | None,
    html: str | None,
    labels: str | None,
    encoder: str | None,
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
        (transcript, "turns to print, which --transcript replaces", ("format",)),
        (not speakers, "--speakers", ("unknown_prior",)),
    ):
        refuse_without(what, *(unused if is_given else ()))
    inputs = Inputs(file_folder_scp_wav_scp, None, channel, skip_bad)
    if (transcript or html or format == "audacity") and len(inputs.files) != 1:
        raise click.UsageError("--transcript, --html and --format=audacity are for one file at a time")
    how_many, text = SpeakerCount.of(num_speakers, min_speakers, max_speakers), transcript and Transcript(transcript)
    if html:
        require_folder_for(html)
    enrolled, is_alone = open_for_naming(speakers, encoder, unknown_prior), len(inputs.files) == 1
    given = read_labels(labels) if labels else {}
    diarizer = None if labels else make_diarizer(enrolled, encoder, segmentation, num_threads if is_alone else 1)
    lines = Lines(inputs, format, enrolled.names if enrolled else [])

    def readable(found: list[Turn]) -> list[Turn]:
        return with_spaced_names(found) if given and ANY_RECORDING not in given else found

    def turns(key: str, clip: Clip) -> list[Turn]:
        if text:
            text.require_within(clip.playing_seconds)
        if diarizer:
            found = turns_of(clip, diarizer, enrolled, how_many, unknown_prior)
        else:
            require_within(clip, found := turns_for(lines.file_id(key), given, labels or ""), labels or "")
        if html:
            write_page(html, clip, readable(found), title=inputs.short_names()[key])
        return found

    results = inputs.map(turns, 1 if is_alone else num_threads)
    if not text:
        print_lines(lines, ((key, turn_lines(lines, key, found)) for key, found in results))
        return inputs.tally
    for _, found in results:
        text.write("-", text.labelled(readable(found)))
    return inputs.tally
