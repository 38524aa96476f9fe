"""A recording's speakers in its transcript, or on a page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from speakertools.identify.audio import Audio, as_clip
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.turns import Turn
from speakertools.transcripts.page import write_timeline
from speakertools.transcripts.transcript import Transcript


def label_transcript(
    transcript: Path | str, turns: Iterable[Turn], *, output: Path | str | None = None, audio: Audio | None = None
) -> str:
    """The file's text with the speakers in it.

    transcript: an SRT or WebVTT file, or a speech recogniser's JSON.
    turns: from `diarize`.
    output: a file to write it to, with the transcript's own encoding and line ends.
    audio: the recording, as for `Speakers`. With it, a transcript that runs far past its end raises `InputError`.
    """
    document = Transcript(transcript)
    if audio is not None:
        document.require_within(as_clip(audio).playing_seconds)
    text = document.labelled(turns)
    if output is not None:
        document.write(Path(output), text)
    return text


def write_page(
    path: Path | str, audio: Audio, turns: Sequence[Turn], *, title: str = "Who spoke when", channel: Channel = "auto"
) -> None:
    """Write one HTML file that needs no other. It holds the sound too, so share it as you would the recording.

    path: the file.
    audio: the recording, as for `Speakers`.
    turns: from `diarize`.
    title: the heading.
    channel: as for `diarize`.
    """
    write_timeline(path, as_clip(audio, channel), turns, title)
