"""A recording's speakers in its transcript, or on a page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from speakertools.identify.audio import Audio, as_clip
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.turns import Turn
from speakertools.transcripts.page import write_timeline
from speakertools.transcripts.passages import paragraphs_of
from speakertools.transcripts.readable import markdown_lines, text_lines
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


def readable_transcript(
    transcript: Path | str, turns: Sequence[Turn], *, title: str = "Transcript", markdown: bool = False
) -> str:
    """The file's words in paragraphs by speaker, with times.

    transcript, turns: as for `label_transcript`.
    title: the heading.
    markdown: write Markdown, and not plain text.
    """
    paragraphs = paragraphs_of(Transcript(transcript).words(turns), turns)
    return "\n".join((markdown_lines if markdown else text_lines)(title, paragraphs))


def write_page(
    path: Path | str,
    audio: Audio,
    turns: Sequence[Turn],
    *,
    title: str = "Who spoke when",
    transcript: Path | str | None = None,
    channel: Channel = "auto",
) -> None:
    """Write one HTML file that needs no other. It holds the sound too, so share it as you would the recording.

    path: the file.
    audio: the recording, as for `Speakers`.
    turns: from `diarize`.
    title: the heading.
    transcript: a file as for `label_transcript`, whose words are shown in step with the sound.
    channel: as for `diarize`.
    """
    paragraphs = paragraphs_of(Transcript(transcript).words(turns), turns) if transcript else ()
    write_timeline(path, as_clip(audio, channel), turns, title, paragraphs)
