"""A Kaldi data directory in memory, and the tables that it may have."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeVar

from speakertools.errors import InputError, some
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip, Segment, clips_of
from speakertools.io.names import composed
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import Map, invert

log = logging.getLogger(__name__)
Value = TypeVar("Value")
# The optional tables, as patterns of names, by what their keys are.
TABLES = {
    "utterance": ("text", "feats.scp", "vad.scp", "utt2*"),
    "speaker": ("cmvn.scp", "spk2*"),
    "recording": ("reco2*",),
}
FRAME_SHIFT = "frame_shift"  # a file with one number
CORE_FILES = ("wav.scp", "utt2spk", "spk2utt", "spk2gender", "segments", FRAME_SHIFT)


def key_kind(table: str) -> str:
    return next(kind for kind, patterns in TABLES.items() if any(fnmatch(table, pattern) for pattern in patterns))


def optional_tables(path: Path) -> list[Path]:
    """Not those that editors leave, such as utt2dur.bak or utt2dur~."""
    files = (file for patterns in TABLES.values() for pattern in patterns for file in path.glob(pattern))
    names = (file for file in files if file.suffix == ".scp" or file.name.replace("_", "").isalnum())
    return sorted(file for file in names if file.name not in CORE_FILES)


def foreign_files(path: Path) -> list[str]:
    """Files that we do not know, and so cannot carry into another directory."""
    known = {*CORE_FILES, *(file.name for file in optional_tables(path))}
    # Scp files point to those.
    files = (file for file in path.glob("[!.]*") if file.is_file() and file.suffix != ".ark")
    return sorted(file.name for file in files if file.name not in known)


def _only(table: Mapping[str, Value], keys: Iterable[str]) -> dict[str, Value]:
    return {key: table[key] for key in keys if key in table}


@dataclass(frozen=True)
class DataDir:
    wav: dict[str, str]  # by recording, which is the utterance where there are no segments; empty with features only
    utt2spk: dict[str, str]
    segments: dict[str, Segment] = field(default_factory=dict)
    spk2gender: dict[str, str] = field(default_factory=dict)
    tables: dict[str, dict[str, str]] = field(default_factory=dict)  # text, cmvn.scp, reco2dur...; may be partial
    frame_shift: str = ""

    @property
    def spk2utt(self) -> dict[str, list[str]]:
        return invert(self.utt2spk)

    def segment(self, utterance: str) -> Segment:
        return self.segments[utterance] if self.segments else Segment(utterance)

    def keys(self, kind: str) -> list[str]:
        """The ids of all utterances, speakers or recordings."""
        if kind == "recording":
            return list(dict.fromkeys(self.segment(utterance).recording for utterance in self.utt2spk))
        return list(dict.fromkeys(self.utt2spk.values() if kind == "speaker" else self.utt2spk))

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        utt2spk = {utterance: self.utt2spk[utterance] for utterance in utterances}
        part = DataDir({}, utt2spk, _only(self.segments, utt2spk))
        keys = {kind: part.keys(kind) for kind in TABLES}
        return replace(
            part,
            wav=_only(self.wav, keys["recording"]),
            spk2gender=_only(self.spk2gender, keys["speaker"]),
            tables={name: _only(table, keys[key_kind(name)]) for name, table in self.tables.items()},
            frame_shift=self.frame_shift,
        )

    def of_speakers(self, speakers: Iterable[str]) -> "DataDir":
        chosen = set(speakers)
        return self.subset(utterance for utterance, speaker in self.utt2spk.items() if speaker in chosen)

    def renamed(self, names: Mapping[str, str]) -> "DataDir":
        def rename(table: Mapping[str, Value]) -> dict[str, Value]:
            return {names[key]: value for key, value in table.items()}

        kinds = ("utterance",) if self.segments else ("utterance", "recording")
        tables = {name: rename(table) if key_kind(name) in kinds else table for name, table in self.tables.items()}
        wav = self.wav if self.segments else rename(self.wav)
        return replace(self, wav=wav, utt2spk=rename(self.utt2spk), segments=rename(self.segments), tables=tables)

    def with_speaker_ids(self, rename: Callable[[str], str]) -> "DataDir":
        def rekeyed(table: Mapping[str, str]) -> dict[str, str]:
            return {rename(speaker): value for speaker, value in table.items()}

        return replace(
            self,
            utt2spk={utterance: rename(speaker) for utterance, speaker in self.utt2spk.items()},
            spk2gender=rekeyed(self.spk2gender),
            tables={name: rekeyed(each) if key_kind(name) == "speaker" else each for name, each in self.tables.items()},
        )


def clips_in(data: DataDir, tally: Tally, channel: Channel = "auto") -> Table[Clip]:
    if not data.wav:
        raise InputError(f"{tally.name} has features only; add a wav.scp, since this needs the audio")
    segments = Map("segments", data.segments.items()) if data.segments else None
    return clips_of(Map("wav.scp", data.wav.items()), segments, tally, channel)


def combine(parts: list[DataDir]) -> DataDir:
    """All the parts' utterances. A speaker id in several parts is one speaker, however its accents are encoded."""
    if len({bool(part.wav) for part in parts}) > 1:
        raise InputError("some of the data directories have audio and others only features; give each a wav.scp")
    if len(shifts := {float(part.frame_shift): part.frame_shift for part in parts if part.frame_shift}) > 1:
        raise InputError(f"the data directories have the frame shifts {some(list(shifts.values()))}; keep to one")
    whole = DataDir({}, {}, frame_shift="".join(shifts.values()))
    segmented = any(part.segments for part in parts)
    spellings: dict[str, str] = {}
    for part in parts:
        if returning := sorted(speaker for speaker in part.keys("speaker") if composed(speaker) in spellings):
            log.info("in several sources, and taken as one speaker each: %s", some(returning))
        part = part.with_speaker_ids(lambda speaker: spellings.setdefault(composed(speaker), speaker))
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
