"""What speakers are enrolled from: a folder of them, a data directory, a mapping from names, or labelled audio."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from speakertools.errors import InputError
from speakertools.identify.audio import Audio, as_clip, is_samples_and_rate
from speakertools.identify.labelled import Stretches, labelled_stretches
from speakertools.identify.naming import require_possible_names
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.datadir import clips_in
from speakertools.io.data.folders import list_recordings, list_speakers
from speakertools.io.data.recordings import Clip
from speakertools.io.data.sources import is_data_dir, read_data_dir
from speakertools.io.names import composed
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import fail
from speakertools.store.database import Recording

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
    require_possible_names(speakers)
    for name, given in speakers.items():
        if not (recordings := list(_recordings_of(given, tally))):
            tally.reject(name, InputError(f"'{name}' has no recordings; add some, or leave the name out"))
        found |= {
            f"recording {number} of '{name}'": (composed(name), audio) for number, audio in enumerate(recordings, 1)
        }
    return found


@dataclass(frozen=True)
class Material:
    recordings: dict[str, Recording]  # by key, and as yet without digests
    audio: Table[Clip] | Table[Stretches]
    are_ids: bool  # whether the speakers are a table's, which cannot hold spaces


def read_source(source: Source, labels: Path | str | None, channel: Channel, skip_bad: bool) -> Material:
    tally = Tally("", skip_bad)
    if isinstance(source, Mapping):
        if labels:
            raise InputError("labels are for a file or a folder of recordings; give its path as the source")
        found = _of_mapping(source, tally)
    elif labels:
        cut = labelled_stretches(os.fspath(source), labels, channel)
        recordings = {key: Recording(each.speaker, "", each.origin, each.stretches) for key, each in cut.items()}
        return Material(recordings, Table(cut.items(), tally, len(cut)), True)
    elif is_data_dir(Path(source)):
        tally.name = str(source)
        report = (lambda problem: tally.reject("an utterance", InputError(problem))) if skip_bad else fail
        data = read_data_dir(Path(source), report)
        recordings = {key: Recording(name, "") for key, name in data.utt2spk.items()}
        return Material(recordings, clips_in(data, tally, channel), True)
    elif os.path.isfile(source):
        raise InputError(
            f"{source} is a file; give a folder with a subfolder per speaker, or say who speaks with --labels"
        )
    else:
        speakers, listing = list_speakers(Path(source))
        listing.account(tally)
        found = {str(file): (name, file) for name, own in speakers.items() for file in own}
    clips = Table(found.items(), tally, len(found)).map(lambda _, pair: as_clip(pair[1], channel))
    return Material({key: Recording(name, "") for key, (name, _) in found.items()}, clips, False)
