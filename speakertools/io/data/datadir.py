"""A Kaldi data directory in memory, and how it is written in Kaldi's order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from speakertools.errors import InputError, some
from speakertools.io.atomic import transaction
from speakertools.io.audio.file import Channel
from speakertools.io.data.recordings import Clip, Segment, clips_of
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import Map, invert, write_map

Value = TypeVar("Value")
UTTERANCE_TABLES = ("text", "feats.scp", "vad.scp", "utt2*")
_OWN_FILES = ("wav.scp", "segments", "spk2utt", "spk2gender", *UTTERANCE_TABLES)


def _only(table: Mapping[str, Value], keys: Iterable[str]) -> dict[str, Value]:
    return {key: table[key] for key in keys if key in table}


@dataclass(frozen=True)
class DataDir:
    wav: dict[str, str]  # by recording, which is the utterance where there are no segments
    utt2spk: dict[str, str]
    segments: dict[str, Segment] = field(default_factory=dict)
    spk2gender: dict[str, str] = field(default_factory=dict)
    tables: dict[str, dict[str, str]] = field(default_factory=dict)  # text, feats.scp, utt2dur...; may be partial

    @property
    def spk2utt(self) -> dict[str, list[str]]:
        return invert(self.utt2spk)

    def segment(self, utterance: str) -> Segment:
        return self.segments[utterance] if self.segments else Segment(utterance)

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        utt2spk = {utterance: self.utt2spk[utterance] for utterance in utterances}
        return DataDir(
            _only(self.wav, (self.segment(utterance).recording for utterance in utt2spk)),
            utt2spk,
            _only(self.segments, utt2spk),
            _only(self.spk2gender, utt2spk.values()),
            {name: _only(table, utt2spk) for name, table in self.tables.items()},
        )

    def of_speakers(self, speakers: Iterable[str]) -> "DataDir":
        chosen = set(speakers)
        return self.subset(utterance for utterance, speaker in self.utt2spk.items() if speaker in chosen)

    def renamed(self, names: Mapping[str, str]) -> "DataDir":
        def rename(table: Mapping[str, Value]) -> dict[str, Value]:
            return {names[key]: value for key, value in table.items()}

        tables = {name: rename(table) for name, table in self.tables.items()}
        wav = self.wav if self.segments else rename(self.wav)
        return DataDir(wav, rename(self.utt2spk), rename(self.segments), self.spk2gender, tables)


def clips_in(data: DataDir, tally: Tally, channel: Channel = "auto") -> Table[Clip]:
    segments = Map("segments", data.segments.items()) if data.segments else None
    return clips_of(Map("wav.scp", data.wav.items()), segments, tally, channel)


def combine(parts: list[DataDir]) -> DataDir:
    """All the parts' utterances. A speaker id that is in several parts is one speaker."""
    whole = DataDir({}, {})
    segmented = any(part.segments for part in parts)
    for part in parts:
        clashes = {key for key, entry in part.wav.items() if whole.wav.get(key, entry) != entry}
        if shared := sorted(clashes | (whole.utt2spk.keys() & part.utt2spk.keys())):
            raise InputError(f"the id(s) {some(shared)} are in two data directories; give each its own id")
        whole.wav.update(part.wav)
        whole.utt2spk.update(part.utt2spk)
        whole.segments.update({utterance: part.segment(utterance) for utterance in part.utt2spk if segmented})
        whole.spk2gender.update(part.spk2gender)
        for name, table in part.tables.items():
            whole.tables.setdefault(name, {}).update(table)
    return whole


def sorts_by_speaker(utt2spk: Mapping[str, str]) -> bool:
    """Kaldi needs the order of utterances to be the order of their speakers too."""
    speakers = [utt2spk[utterance] for utterance in sorted(utt2spk)]
    return speakers == sorted(speakers)


def in_kaldi_order(data: DataDir) -> DataDir:
    """Put the speaker before each utterance id, if the two orders disagree. The table utt2orig keeps the old ids."""
    if sorts_by_speaker(data.utt2spk):
        return data
    # The separator must sort before whatever continues a speaker id: 1-, 13- and 1_2- do, but a- and a-b- may not.
    for separator in "-#!":
        names = {utterance: f"{speaker}{separator}{utterance}" for utterance, speaker in data.utt2spk.items()}
        renamed = replace(data, tables={"utt2orig": {name: name for name in names}, **data.tables}).renamed(names)
        if len(renamed.utt2spk) == len(names) and sorts_by_speaker(renamed.utt2spk):
            return renamed
    raise InputError("no prefix sorts these utterances by speaker; take '!' out of the speaker ids")


def write_data_dir(path: Path, data: DataDir) -> None:
    tables: dict[str, Mapping[str, str] | Mapping[str, list[str]]] = {
        "wav.scp": data.wav,
        "utt2spk": data.utt2spk,
        "spk2utt": data.spk2utt,
        "segments": {key: segment.fields() for key, segment in data.segments.items()},
        "spk2gender": data.spk2gender,
        **data.tables,
    }
    if stale := [file.name for name in _OWN_FILES for file in path.glob(name) if not tables.get(file.name)]:
        raise InputError(f"{path} holds {some(stale)} of other data; remove it, or write to a new directory")
    path.mkdir(parents=True, exist_ok=True)
    with transaction():
        for name, table in tables.items():
            if table:
                write_map(path / name, table)
