"""What speakers are enrolled from: a folder of them, a data directory, or a mapping from names to recordings."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from speakertools.errors import InputError
from speakertools.identify.audio import Audio, as_clip, is_samples_and_rate
from speakertools.io.audio.file import Channel
from speakertools.io.data.datadir import clips_in
from speakertools.io.data.folders import list_recordings, list_speakers
from speakertools.io.data.recordings import Clip
from speakertools.io.data.sources import is_data_dir, read_data_dir
from speakertools.io.names import composed, is_visible
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import fail

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Audio | Iterable[Audio]]


def _recordings_of(given: Any, tally: Tally) -> Iterator[Any]:
    is_one = (
        isinstance(given, str | os.PathLike | bytes) or is_samples_and_rate(given) or not isinstance(given, Iterable)
    )
    for audio in [given] if is_one or hasattr(given, "read") or hasattr(given, "shape") else given:
        if isinstance(audio, str | os.PathLike) and os.path.isdir(audio):
            (listing := list_recordings(Path(audio))).account(tally)
            yield from listing.files
        else:
            yield audio


def _of_mapping(speakers: Mapping[str, Any], tally: Tally) -> dict[str, tuple[str, Any]]:
    """Each recording and its speaker, under a key that messages can show."""
    found: dict[str, tuple[str, Any]] = {}
    for name, given in speakers.items():
        if not isinstance(name, str) or not name.strip() or not is_visible(name):
            raise InputError(f"{name!r} cannot be a speaker's name; give text without invisible characters")
        if not (recordings := list(_recordings_of(given, tally))):
            tally.reject(name, InputError(f"'{name}' has no recordings; add some, or leave the name out"))
        found |= {
            f"recording {number} of '{name}'": (composed(name), audio) for number, audio in enumerate(recordings, 1)
        }
    return found


def labelled_clips(source: Source, channel: Channel, skip_bad: bool) -> tuple[dict[str, str], Table[Clip], bool]:
    """Each recording's speaker, its audio, and whether the speakers are a table's ids, which cannot hold spaces."""
    tally = Tally("", skip_bad)
    if isinstance(source, Mapping):
        found = _of_mapping(source, tally)
    elif is_data_dir(Path(source)):
        tally.name = str(source)
        report = (lambda problem: tally.reject("an utterance", InputError(problem))) if skip_bad else fail
        data = read_data_dir(Path(source), report)
        return data.utt2spk, clips_in(data, tally, channel), True
    else:
        speakers, listing = list_speakers(Path(source))
        listing.account(tally)
        found = {str(file): (name, file) for name, files in speakers.items() for file in files}
    clips = Table(found.items(), tally, len(found)).map(lambda _, pair: as_clip(pair[1], channel))
    return {key: name for key, (name, _) in found.items()}, clips, False
