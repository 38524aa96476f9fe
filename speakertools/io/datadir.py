"""Kaldi data directories: read in any order, checked as a whole, and written in Kaldi's order."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from speakertools.errors import InputError, some
from speakertools.io.atomic import transaction
from speakertools.io.audio import Channel
from speakertools.io.folders import as_key, speaker_files, wav_entry
from speakertools.io.recordings import Clip, Segment, clips_of, read_segments
from speakertools.io.streams import is_command, split_offset
from speakertools.io.table import Table, Tally
from speakertools.io.text import Map, Report, check_key, fail, invert, read_entries, read_lists, read_map, write_map

Value = TypeVar("Value")
SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}
_UTTERANCE_TABLES = ("text", "feats.scp", "vad.scp", "utt2*")
_OWN_FILES = ("wav.scp", "segments", "spk2utt", "spk2gender", *_UTTERANCE_TABLES)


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


def _read_speakers(path: Path, report: Report) -> dict[str, str]:
    listed: dict[str, list[str]] = {}
    if (path / "spk2utt").exists():
        for speaker, utterances in read_lists(path / "spk2utt", report=report).items():
            for utterance in utterances:
                listed.setdefault(utterance, []).append(speaker)
    if listed and not (path / "utt2spk").exists():
        utt2spk = {utterance: speakers[0] for utterance, speakers in listed.items() if len(speakers) == 1}
    else:
        utt2spk = dict(read_map(path / "utt2spk", report))
    for utterance in sorted(listed.keys() | utt2spk.keys()) if listed else []:
        if listed.get(utterance) != [utt2spk.get(utterance)]:
            report(f"{path / 'spk2utt'}: it disagrees with utt2spk on {utterance}; delete it, as utt2spk is enough")
    return utt2spk


def _read_sexes(path: Path, report: Report) -> dict[str, str]:
    sexes = {}
    for speaker, sex in (read_map(path, report) if path.exists() else {}).items():
        if sex.lower() in SEXES:
            sexes[speaker] = SEXES[sex.lower()]
        else:
            report(f"{path}: key {speaker}: '{sex}' is not known; write m or f, or leave the line out")
    return sexes


def _locate(entry: str, folder: Path) -> str | None:
    """An entry that works from any directory, or `None` if its file is nowhere.

    Relative paths start from the current directory, as in Kaldi. Published directories are
    often relative to their corpus, so the data directory and the two above it come next.
    """
    if is_command(entry):
        return entry if entry.startswith(("cd /", "cd '/", "cat '/")) else f"cd {shlex.quote(os.getcwd())} && {entry}"
    name, offset = split_offset(entry)
    for base in (Path(), folder, *list(folder.absolute().parents)[:2]):
        if os.path.isfile(base / name):
            return wav_entry(base / name) if offset is None else f"{os.path.abspath(base / name)}:{offset}"
    return None


def read_data_dir(path: Path, report: Report = fail, locate: bool = True) -> DataDir:
    """Read and check. If `report` returns, the result holds only the utterances that are sound."""
    utt2spk = _read_speakers(path, report)
    listed = read_entries(path / "wav.scp", report=report)
    wav = {}
    for recording, entry in listed.items():
        if found := _locate(entry, path) if locate else entry:
            wav[recording] = found
        else:
            report(f"{listed.name}: key {recording}: there is no file {entry}; correct the path")
    segments = read_segments(path / "segments", report) if (path / "segments").exists() else None
    audio = listed if segments is None else segments
    for utterance in sorted(audio.keys() - utt2spk.keys()):
        report(f"{path / 'utt2spk'} has no line for {utterance} of {audio.name}; add one, or remove the utterance")
    sound = []
    for utterance in utt2spk:
        recording = segments[utterance].recording if segments and utterance in segments else utterance
        if utterance not in audio or recording not in listed:
            lacking, key = (listed, recording) if utterance in audio else (audio, utterance)
            report(f"{lacking.name} has no line for {key}; add one, or remove the utterance {utterance}")
        elif recording in wav:
            sound.append(utterance)
    tables: dict[str, dict[str, str]] = {}
    for file in sorted(file for name in _UTTERANCE_TABLES for file in path.glob(name)):
        if file.name != "utt2spk" and (file.suffix == ".scp" or file.name.replace("_", "").isalnum()):
            tables[file.name] = read_entries(file, allow_bare=file.name == "text", report=report)
            for utterance in sorted(tables[file.name].keys() - utt2spk.keys() - audio.keys()):
                report(f"{file}: key {utterance}: there is no such utterance; remove the line")
    return DataDir(wav, utt2spk, segments or {}, _read_sexes(path / "spk2gender", report), tables).subset(sound)


def read_speaker_folders(folder: Path) -> DataDir:
    wav, utt2spk, names = {}, {}, dict[str, str]()
    for name, files in speaker_files(folder).items():
        speaker = as_key(name)
        if names.setdefault(speaker, name) != name:
            raise InputError(f"{folder}: '{name}' and '{names[speaker]}' both become {speaker}; rename one")
        stems = [as_key("-".join(file.relative_to(folder).with_suffix("").parts)) for file in files]
        counts = Counter(stems)
        for index, (file, stem) in enumerate(zip(files, stems, strict=True)):
            entry, key = wav_entry(file), stem if counts[stem] == 1 else f"{stem}-{index}"
            while key in wav:
                key += "+"
            check_key(key)
            wav[key], utt2spk[key] = entry, speaker
    return DataDir(wav, utt2spk)


def is_data_dir(path: Path) -> bool:
    return (path / "wav.scp").exists() or (path / "utt2spk").exists()


def read_any(path: Path, report: Report = fail) -> DataDir:
    """A data directory, or a folder with a subfolder per speaker."""
    return read_data_dir(path, report) if is_data_dir(path) else read_speaker_folders(path)
