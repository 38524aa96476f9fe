"""Put the speakers of a recording into its transcript, from Python."""

from collections.abc import Iterable
from pathlib import Path

from speakertools.identify.audio import Audio, as_clip
from speakertools.io.data.turns import Turn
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
